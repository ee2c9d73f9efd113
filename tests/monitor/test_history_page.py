"""The History page, in Chromium."""

import time
from datetime import date, timedelta

import pytest
from playwright.sync_api import expect

from tests.monitor.boards import HOTEL, MANAGER, MARKUP, topic_update
from tests.support import end, say
from turntrack.core.updates import Note, Quote, Summary
from turntrack.history import queries
from turntrack.history.store import Storing

DAY = 86_400


@pytest.fixture
def storing(server, tmp_path):
    server.restart(storing=(storing := Storing(tmp_path / "calls.db")))
    return storing


def test_it_follows_new_and_deleted_calls_and_says_when_the_server_is_gone(page, server, storing):
    page.goto(f"{server.address}/history?alerted=false")
    expect(page.locator("#showing-history")).to_have_text("No call has ended yet.")
    links = page.locator("#stored a")
    for name in "abc":
        server.send(say(name, HOTEL, meta={"queue": "Rooms"}), end(name))
    expect(links).to_have_text(["c", "b", "a"])
    expect(page.locator("#history [name=queue] option")).to_have_text(["All queues", "Rooms"])
    page.request.delete(f"{server.address}/api/calls/b")
    expect(links).to_have_text(["c", "a"])

    for answer, left in (("dismiss", ["c", "a"]), ("accept", ["a"])):
        page.once("dialog", lambda dialog, answer=answer: getattr(dialog, answer)())
        page.get_by_role("button", name="Delete c").press("Enter")
        expect(links).to_have_text(left)
    expect(page.locator(":focus")).to_have_text("a")
    assert [call.session_id for call in queries.all_calls(storing.path)] == ["a"]

    expect(page.locator("#feed")).to_have_text("● Live")
    server.stop()
    expect(page.locator("#feed")).to_contain_text("does not answer")


def test_the_reason_shows_at_once_and_the_whole_note_can_be_copied(page, server, storing):
    reason, promise = Quote(0, f"My sofa is torn {MARKUP}"), Quote(1, "We will collect it.")
    note = Note(reason, [promise], "promised")
    first = topic_update(0, "O", text=reason.text, unfamiliar=0.9, reason=reason)
    summary = Summary("c.session", "a", "end", 1, [], [], [], [], [], note=note)
    page.goto(server.address)
    server.show(first)
    expect(page.locator("#calls .noted")).to_have_text(reason.text)

    server.source.archive.store.write([(time.time(), first), (time.time(), summary)])
    server.restart(storing=storing)
    expect(page.locator("#ended .state")).to_have_text("promise made")
    expect(page.locator("#ended-panel .doubt")).to_be_visible()
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    for address in ("/history", "/calls/a"):
        page.goto(server.address + address)
        page.evaluate("navigator.clipboard.writeText('')")
        page.get_by_role("button", name="Copy note").press("Enter")
        copied = page.evaluate("navigator.clipboard.readText()")
        assert copied.splitlines() == [
            f"Reason: “{reason.text}”",
            f"Promised: “{promise.text}”",
            "Ended: promise made",
        ]


def test_its_queue_filter_hides_no_other_queues_critical_alert(page, server, storing):
    server.send(say("over", HOTEL, meta={"queue": "Rooms"}), end("over"))
    page.goto(f"{server.address}/history")
    expect(page.locator("#history [name=queue] option")).to_have_count(2)
    page.locator("#history [name=queue]").press("ArrowDown")
    expect(page).to_have_url(f"{server.address}/history?queue=Rooms")
    server.send(say("angry", MANAGER, meta={"queue": "Cards"}))
    expect(page.locator("#newest-critical")).to_contain_text("angry")
    page.locator("#stored a").press("Enter")
    server.send(say("cross", MANAGER, meta={"queue": "Cards"}))
    expect(page.locator("#newest-critical")).to_contain_text("cross")


def test_it_finds_yesterdays_call_and_leads_back(page, server, storing, monkeypatch):
    monkeypatch.setattr("turntrack.monitor.local.KEPT_ENDED", 0)  # so that the store alone has them after the restart
    monkeypatch.setattr(queries, "PAGE_CALLS", 2)
    server.source.now = lambda: time.time() - DAY
    server.send(say("old", f"{MANAGER}, the wi-fi is down {MARKUP}", meta={"agent": MARKUP}), end("old"))
    server.source.now = time.time
    for name in "ab":
        server.send(say(name, HOTEL, meta={"agent": "Ada", "queue": "Rooms"}), end(name))
    server.restart(storing=storing)
    page.goto(server.address)
    page.get_by_role("link", name="History").click()
    links = page.locator("#stored a")
    expect(links).to_have_text(["b", "a"])
    page.get_by_role("link", name="Next page").click()
    expect(page.locator("#showing-history")).to_have_text("Showing 3 to 3 of 3.")

    yesterday = str(date.today() - timedelta(1))
    for name, value, shown in (
        ("from", str(date.today()), ["b", "a"]),
        ("to", yesterday, ["old"]),
        ("queue", "Rooms", ["b", "a"]),
        ("agent", MARKUP, ["old"]),
        ("topic", "HOTEL", ["b", "a"]),
        ("rule", "Asked for a manager", ["old"]),
    ):
        (page.fill if name in ("from", "to") else page.select_option)(f"#history [name={name}]", value)
        expect(links).to_have_text(shown)
        expect(page.locator("#showing-history")).to_contain_text(f"of {len(shown)}.")
        page.click("#clear-history")
    page.fill("#history [name=search]", "wifi")
    expect(page.locator("#stored mark")).to_have_text(["wi-fi"])
    page.get_by_role("button", name="Acknowledge: Asked for a manager").click()
    expect(page.get_by_role("button", name="Undo")).to_be_visible()
    links.press("Enter")
    page.reload()
    expect(page.locator("#transcript mark")).to_have_text(["wi-fi"])
    page.keyboard.press("Escape")
    expect(page.locator(":focus")).to_have_text("old")
    expect(page.locator("#history [name=search]")).to_have_value("wifi")
    assert page.locator("main img, main b:text-is('bold')").count() == 0
