"""How soon a turn shows in Chromium, while the monitor follows 2,000 busy calls."""

import json
import os
import shutil
import statistics
import subprocess
import threading
import time

from confluent_kafka import Producer
from playwright.sync_api import sync_playwright

from benchmarks.load import TURNTRACK
from benchmarks.streaming import Job
from deploy.local_kafka import free_port, is_listening

PROBES = 40
# The page keeps the times itself: Playwright's waits look only every half second. A row counts as shown at the start
# of the frame after the one that drew it.
_WATCH = """() => {
    let last = performance.now(), drawn = [];
    Object.assign(window, { gap: 0, shown: {} });
    const frame = (now) => {
        for (const name of drawn) shown[name] ??= Date.now();
        drawn = [...document.querySelectorAll("#calls a")].map((link) => link.textContent);
        [gap, last] = [Math.max(gap, now - last), now];
        requestAnimationFrame(frame);
    };
    requestAnimationFrame(frame);
}"""


def seconds_to_show(job: Job, broker: str) -> tuple[float, float, float]:
    """How long the median and the slowest new call take to reach the wall, and the longest gap between two frames."""
    port, producer = free_port(), Producer({"bootstrap.servers": broker, "linger.ms": 0})
    command = [*TURNTRACK, "monitor", "--broker", broker, "--prefix", job.prefix, "--port", str(port)]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as monitor, sync_playwright() as playwright:
        try:
            while not is_listening(port) and monitor.poll() is None:
                time.sleep(0.1)
            browser = playwright.chromium.launch(
                executable_path=shutil.which("chromium"), chromium_sandbox=os.geteuid() != 0
            )
            page, sent = browser.new_page(viewport={"width": 1920, "height": 1080}), {}
            page.goto(f"http://127.0.0.1:{port}/")
            page.locator("#feed", has_text="Live").wait_for()
            job.delays(10)  # Chromium is busy with its own start at first
            traffic = threading.Thread(target=job.delays, args=(20,))
            traffic.start()
            page.evaluate(_WATCH)
            for number in range(PROBES):
                sent[name := f"urgent-{number}"] = time.time()
                event = {"session_id": name, "speaker": "customer", "text": "A manager! Close my account!"}
                producer.produce(f"{job.prefix}.utterances", json.dumps(event | {"utterance_id": -1 - number}), name)
                time.sleep(0.47)  # out of step with the page's requests
            producer.flush()
            traffic.join()
            page.wait_for_function("(names) => names.every((name) => name in shown)", arg=list(sent), timeout=120_000)
            shown = page.evaluate("shown")
            waits = [shown[name] / 1000 - began for name, began in sent.items()]
            return statistics.median(waits), max(waits), page.evaluate("gap") / 1000
        finally:
            monitor.kill()
