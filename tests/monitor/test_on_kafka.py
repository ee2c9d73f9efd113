"""The monitor from end to end: a real broker, a worker and Chromium."""

import json
import signal
import sys
import urllib.request
from contextlib import contextmanager

from confluent_kafka.admin import ConfigResource
from playwright.sync_api import expect

from tests.monitor.boards import DOCTOR, HOTEL, MANAGER, MARKUP, start
from tests.support import end, plain, say, traffic, values, wait_until
from turntrack.history.queries import all_calls


def start_monitor(pipeline, *options, worker_seconds=15, quiet_seconds=600, **settings):
    """Its patience can be cut, so that a test need not wait a minute for a banner."""
    code = f"""
from turntrack.cli import main
from turntrack.monitor.kafka import acknowledgements, live
live.WORKER_SECONDS, live.QUIET_SECONDS, acknowledgements.RETRY_SECONDS = {worker_seconds}, {quiet_seconds}, 1
main()"""
    monitor = pipeline.start("monitor", *options, command=[sys.executable, "-c", code], **settings)
    return monitor.ready("/healthz"), f"http://127.0.0.1:{monitor.port}/"


@contextmanager
def frozen(process):
    process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


def test_two_thousand_calls_on_two_monitors_and_a_restart(pipeline, page):
    pipeline.rules.write_text('[[rule]]\nname = "Help/é"\nwhen = "said"\nphrases = ["a manager", "my doctor"]\n')
    pipeline.send([*(say(f"c{call}", HOTEL) for call in range(2000)), start("ringing", meta={"queue": MARKUP})])
    pipeline.worker()
    (monitor, address), (other, _) = start_monitor(pipeline), start_monitor(pipeline)
    page.goto(address)
    expect(page.locator("#live")).to_have_text("2,001")
    angry, meta = f"a/{MARKUP}", {"agent": MARKUP, "queue": MARKUP}
    pipeline.send([say(angry, f"{MANAGER} {MARKUP}", meta=meta, audio_time=9), end("c1")])
    expect(page.locator("#ended a")).to_have_text(["c1"])
    pipeline.send([say("ill", DOCTOR, meta=meta)])
    page.select_option("[name=queue]", MARKUP)
    links = page.locator("#calls a")
    expect(links).to_have_text([angry, "ill", "ringing"])

    for action, unseen in (("Acknowledge", 1), ("Undo", 2), ("Acknowledge", 1)):
        page.locator("#calls tr", has_text=angry).get_by_role("button", name=action).press("Enter")
        expect(page.locator("#unseen")).to_have_text(str(unseen))
        wait_until(lambda unseen=unseen: json.loads(other.get("/api/calls")[1])["unseen"] == unseen)
    other.stop()
    topic = ConfigResource("topic", f"{pipeline.prefix}.acknowledgements")
    assert pipeline.admin.describe_configs([topic])[topic].result()["cleanup.policy"].value == "compact"
    page.get_by_role("link", name=angry).press("Enter")

    monitor.kill()
    expect(page.locator("#feed")).to_contain_text("stale")
    pipeline.send([say(angry, "spoken before that", audio_time=4)])
    start_monitor(pipeline, port=monitor.port)
    expect(page.locator(".said span")).to_have_text([f"{MANAGER} {MARKUP}", "spoken before that"])
    expect(page.locator(".said small").last).to_contain_text("came out of order")
    page.keyboard.press("Escape")
    expect(links).to_have_text(["ill", angry, "ringing"])
    assert page.locator("main img").count() == 0
    page.click("#clear")
    expect(page.locator("#live")).to_have_text("2,002")


def test_the_banners_appear_and_clear(own_pipeline, page):
    pipeline = own_pipeline
    pipeline.create()
    feed, broker = page.locator("#feed"), pipeline.cluster.broker
    with frozen(broker._process):
        monitor, address = start_monitor(pipeline, worker_seconds=3, quiet_seconds=6)
        page.goto(address)
        expect(feed).to_contain_text("Waiting for the broker")
        expect(page.locator("#showing")).to_contain_text("not known")
    expect(page.locator("#showing")).to_have_text("No calls are live.")

    pipeline.send([say("a", HOTEL, utterance_id=1)])
    expect(feed).to_contain_text("for a worker")
    pipeline.worker()
    expect(page.locator("#calls a")).to_have_text(["a"])
    expect(feed).to_have_text("● Live")

    # None of these gives an update. Were they thought to be waiting, that banner would outrank this one.
    pipeline.send([start("b"), {"session_id": "c"}, say("a", HOTEL, utterance_id=1), say("a", "hm", final=False)])
    pipeline.wait_for("dead-letters", 1)
    page.wait_for_timeout(5000)
    expect(feed).to_contain_text("No update has come")
    pipeline.send([end("a")])
    expect(feed).to_have_text("● Live")

    with frozen(broker._process):
        expect(feed).to_contain_text("The broker has not answered")
    expect(feed).to_have_text("● Live")
    monitor.stop()


def test_signing_in_to_a_wall_without_text_that_may_not_write(pipeline, page):
    topic = f"{pipeline.prefix}.acknowledgements"
    pipeline.create(topic, partitions=2, **{"cleanup.policy": "compact", "max.message.bytes": "1"})
    pipeline.rules.write_text('[[rule]]\nname = "Escalation"\nwhen = "said"\nphrases = ["a manager"]\n')
    pipeline.send([say("a", f"{MANAGER}, zebra"), {"session_id": "b", "kind": "start"}])
    pipeline.worker("--no-text", "--field", "type=kind")
    monitor, address = start_monitor(pipeline, "--field", "type=kind", env={"TURNTRACK_TOKEN": "se+cr&et"})

    page.goto(f"{address}calls/a")
    for token in ("wrong", "se+cr&et"):
        expect(page.get_by_role("alert")).to_have_count(int(token != "wrong"))
        page.fill("#token", token)
        page.keyboard.press("Enter")
    expect(page.locator(".said span")).to_have_text(["(text is not sent)"])
    assert page.url == f"{address}calls/a"
    page.keyboard.press("Escape")
    expect(page.locator("#calls a")).to_have_text(["a", "b"])
    assert page.request.get(f"{address}api/calls?search=zebra").json()["calls"] == []
    assert "zebra" not in page.content() + monitor.log

    expect(page.locator("#notices")).to_contain_text(f"cannot write to {topic}")
    expect(page.get_by_role("button", name="Acknowledge")).to_be_disabled()
    pipeline.configure(topic, {"max.message.bytes": 10_000})
    page.get_by_role("button", name="Acknowledge").click()
    expect(page.locator("#unseen")).to_have_text("0")
    expect(page.locator("#notices")).to_be_empty()


def test_a_monitor_that_was_down_catches_up_and_what_was_deleted_stays_so(pipeline, tmp_path):
    store, events = tmp_path / "calls.db", traffic(20)
    pipeline.rules.write_text('[[rule]]\nname = "Help"\nwhen = "said"\nphrases = ["a manager"]\n')
    pipeline.send([say("angry", MANAGER), end("angry"), say("private", "my aardvark"), *events[:100]])
    pipeline.worker()
    monitor, address = start_monitor(pipeline, "--store", store)
    wait_until(lambda: {"angry", "private"} <= {call.session_id for call in all_calls(store)})
    urllib.request.urlopen(urllib.request.Request(f"{address}api/calls/private", method="DELETE")).close()
    monitor.kill()

    pipeline.send([*events[100:], say("private", "and my aardvark"), end("private")])
    alert = next(alert for alert in pipeline.wait_for("alerts", 1) if alert["session_id"] == "angry")
    pipeline.producer.produce(f"{pipeline.prefix}.acknowledgements", '{"time": 5}', alert["id"])  # another monitor's
    pipeline.producer.flush()
    monitor, _ = start_monitor(pipeline, "--store", store)
    expected = {key: update for key, update in pipeline.expected().items() if key[0] != "private"}
    wait_until(lambda: sum(len(call.updates) for call in all_calls(store)) >= len(expected))
    wait_until(lambda: any(call.acknowledged == {alert["id"]: 5} for call in all_calls(store)))
    wait_until(lambda: json.loads(monitor.get("/api/calls")[1])["trouble"] is None)
    assert json.loads(monitor.get("/api/calls/private")[1])["call"] is None
    assert json.loads(monitor.get("/api/history")[1])["matching"] == 21
    monitor.stop()
    assert values(plain([update for call in all_calls(store) for _, update in call.updates.values()])) == expected
    assert b"aardvark" not in store.read_bytes()


def test_a_call_goes_from_the_wall_to_the_history_and_is_deleted_there(pipeline, page, tmp_path):
    store, rule = tmp_path / "calls.db", 'when = "missed"\nphrases = ["recorded"]'
    pipeline.rules.write_text(f'[[rule]]\nname = "No notice"\nseverity = "critical"\n{rule}')
    pipeline.send([say("a", f"{HOTEL} for my aardvark"), say("b", f"{DOCTOR}, and it is recorded"), end("b")])
    pipeline.worker()
    monitor, address = start_monitor(pipeline, "--store", store)
    page.goto(address)
    expect(page.locator("#calls a")).to_have_text(["a"])
    page.get_by_role("link", name="History").press("Enter")
    links = page.locator("#stored a")
    expect(links).to_have_text(["b"])

    pipeline.send([end("a")])
    expect(links).to_have_count(2)
    expect(page.locator("#newest-critical")).to_have_text("▲ No notice: a")
    page.keyboard.press("/")
    page.keyboard.type("aardv")
    expect(page.locator("#stored mark")).to_have_text(["aardvark"])
    page.get_by_role("button", name="Acknowledge: No notice").press("Enter")
    expect(page.locator("#newest-critical")).to_be_empty()
    expect(page.get_by_role("button", name="Undo")).to_be_visible()

    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete a").press("Enter")
    expect(page.locator("#showing-history")).to_have_text("No stored call matches.")
    monitor.stop()
    expect(page.locator("#feed")).to_contain_text("does not answer")
    assert [call.session_id for call in all_calls(store)] == ["b"]
    assert b"aardvark" not in store.read_bytes()


def test_a_monitor_that_starts_as_a_broker_goes_away_begins_again(pipeline, tmp_path):
    failing = """
import aiokafka, turntrack.cli, turntrack.monitor.kafka.live as live
record, failures = live.record, [aiokafka.errors.NodeNotReadyError()]
async def failing(*arguments):
    if failures:
        raise failures.pop()
    await record(*arguments)
live.record = failing
turntrack.cli.main()
"""
    pipeline.send([say("a", HOTEL), end("a")])
    pipeline.worker()
    monitor = pipeline.start("monitor", "--store", tmp_path / "calls.db", command=[sys.executable, "-c", failing])
    wait_until(lambda: monitor.process.poll() is not None or '"matching":1' in monitor.get("/api/history")[1])
    monitor.stop()
