"""How soon a turn shows in Chromium, while the monitor follows 2,000 busy calls."""

import json
import os
import shutil
import subprocess
import threading
import time

from confluent_kafka import Producer
from playwright.sync_api import sync_playwright

from benchmarks.load import TURNTRACK
from benchmarks.streaming import Job
from deploy.local_kafka import free_port, is_listening


def seconds_to_show(job: Job, broker: str) -> tuple[float, float]:
    """The slowest of twenty new calls to reach the wall, and the longest gap between two frames, in seconds."""
    port, producer = free_port(), Producer({"bootstrap.servers": broker, "linger.ms": 0})
    command = [*TURNTRACK, "monitor", "--broker", broker, "--prefix", job.prefix, "--port", str(port)]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as monitor, sync_playwright() as playwright:
        try:
            while not is_listening(port) and monitor.poll() is None:
                time.sleep(0.1)
            browser = playwright.chromium.launch(
                executable_path=shutil.which("chromium"), chromium_sandbox=os.geteuid() != 0
            )
            page, delays = browser.new_page(viewport={"width": 1920, "height": 1080}), []
            page.goto(f"http://127.0.0.1:{port}/")
            page.locator("#feed", has_text="Live").wait_for()
            traffic = threading.Thread(target=job.delays, args=(20,))
            traffic.start()
            page.evaluate("""() => {
                let last = performance.now();
                window.gap = 0;
                const frame = (now) => { gap = Math.max(gap, now - last); last = now; requestAnimationFrame(frame); };
                requestAnimationFrame(frame);
            }""")
            for number in range(20):
                name, began = f"urgent-{number}", time.perf_counter()
                event = {"session_id": name, "speaker": "customer", "text": "A manager! Close my account!"}
                producer.produce(f"{job.prefix}.utterances", json.dumps(event | {"utterance_id": -1 - number}), name)
                page.locator("#calls a").get_by_text(name, exact=True).wait_for(state="attached")
                delays.append(time.perf_counter() - began)
            gap = page.evaluate("gap") / 1000
            traffic.join()
            return max(delays), gap
        finally:
            monitor.kill()
