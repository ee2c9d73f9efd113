"""The monitor and the report, in Chromium."""

import pytest
from playwright.sync_api import expect

from deploy.local_kafka import free_port
from tests.kafka.cluster import Service
from tests.support import COMMAND, end, say

MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>'


@pytest.fixture
def demo(tmp_path):
    port = free_port()
    service = Service([*COMMAND, "demo", "--no-browser", "--port", str(port)], port, tmp_path / "demo.log", {})
    yield service.ready("/healthz")
    service.stop()


def test_the_demo_by_keyboard_in_light_and_dark(page, demo):
    page.goto(f"http://127.0.0.1:{demo.port}/")
    expect(page.locator("#calls tbody tr").nth(5)).to_be_visible()
    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.emulate_media(color_scheme="dark")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light

    page.keyboard.press("/")
    page.keyboard.type("late-driver")
    expect(page.locator("#calls tbody tr")).to_have_count(1)
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#transcript")).to_contain_text("the driver still isn't here")
    expect(page.locator("#chart .current")).to_have_count(1)
    page.reload()
    expect(page.locator("#title")).to_contain_text("late-driver")
    page.keyboard.press("Escape")
    expect(page.locator("#calls")).to_be_visible()


def test_a_typed_turn_is_tracked_and_stays_text(page, demo):
    page.goto(f"http://127.0.0.1:{demo.port}/")
    for text in ("What is my bank balance? Get me a manager!", MARKUP):
        page.fill("#words", text)
        page.keyboard.press("Enter")
        expect(page.locator("#transcript")).to_contain_text(text)
    expect(page.locator("#transcript h3").first).to_have_text("BANK")
    expect(page.locator("#facts")).to_contain_text("Asked for a manager")
    assert page.locator("main img, #transcript b").count() == 0
    page.click("#hang-up")
    expect(page.locator("#facts")).to_contain_text("ended")


def test_through_kafka_with_two_thousand_calls_and_a_restart(pipeline, page):
    pipeline.send([say(f"c{call}", "I need a hotel room") for call in range(2000)])
    pipeline.worker()
    monitor = pipeline.start("monitor").ready("/healthz")
    page.goto(f"http://127.0.0.1:{monitor.port}/")
    expect(page.locator("#live")).to_have_text("2,000")
    pipeline.send([say(f"a/{MARKUP}", MARKUP, meta={"agent": MARKUP, "queue": MARKUP}), end("c1")])
    expect(page.locator("#ended a")).to_have_text(["c1"])
    page.select_option("[name=queue]", MARKUP)
    expect(page.locator("#calls td").nth(1)).to_have_text(MARKUP)
    page.click("#calls a")

    monitor.kill()
    expect(page.locator("#feed")).to_contain_text("stale")
    pipeline.send([say(f"a/{MARKUP}", "while the monitor was away")])
    pipeline.start("monitor", port=monitor.port)
    expect(page.locator("#feed")).to_contain_text("Live")
    expect(page.locator(".said span")).to_have_text([MARKUP, "while the monitor was away"])
    assert page.locator("main img").count() == 0
    page.goto(f"http://127.0.0.1:{monitor.port}/")
    expect(page.locator("#live")).to_have_text("2,000")


def test_the_page_says_when_no_worker_answers(pipeline, page):
    monitor = pipeline.start("monitor").ready("/healthz")
    page.goto(f"http://127.0.0.1:{monitor.port}/")
    expect(page.locator("#feed")).to_contain_text("Live")
    page.wait_for_timeout(2500)
    pipeline.send([say("a", "hello")])
    expect(page.locator("#feed")).to_contain_text("for a worker")
