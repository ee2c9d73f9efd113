"""The wall, in Chromium."""

import re

from playwright.sync_api import expect

from tests.monitor.boards import BANK, DOCTOR, HOTEL, LEAVING, MANAGER, start
from tests.support import end, say

SPIES = """
window.signals = [];
OscillatorNode.prototype.start = () => signals.push("tone");
OscillatorNode.prototype.stop = () => {};
window.Notification = class {
    static requestPermission = async () => "granted";
    constructor(title, { body }) { signals.push(`${title}: ${body}`); }
};
"""


def row_of(page, name):
    return page.locator("#wall tr", has=page.get_by_role("link", name=name, exact=True))


def test_an_alert_is_acknowledged_and_undone_and_a_new_one_brings_the_call_back(page, server):
    server.send(say("quiet", HOTEL), say("angry", f"{MANAGER}, now!"), say("ill", DOCTOR))
    page.goto(server.address)
    links, angry = page.locator("#calls a"), row_of(page, "angry")
    expect(links).to_have_text(["angry", "ill", "quiet"])
    expect(angry.locator(".age")).to_have_text(re.compile(r"0:\d\d ago"))
    expect(page.locator("#calls .alerts q")).to_have_text([f"{MANAGER}, now!", ""])  # the second is only `info`

    for action, order in (("Acknowledge", ["ill", "angry"]), ("Undo", ["angry", "ill"]), ("Ack", ["ill", "angry"])):
        button = angry.get_by_role("button", name=action)
        expect(button).to_be_enabled()
        button.press("Enter")
        expect(links).to_have_text([*order, "quiet"])
        expect(row_of(page, order[0]).get_by_role("button")).to_be_focused()
    expect(page.locator("#unseen")).to_have_text("1")
    server.send(say("angry", LEAVING))
    expect(links).to_have_text(["angry", "ill", "quiet"])


def test_a_double_press_acknowledges_one_alert_and_the_page_stays(page, server):
    server.send(*(say(f"c{number}", HOTEL) for number in range(60)), *(say(name, MANAGER) for name in "abc"))
    page.goto(server.address)
    row_of(page, "a").get_by_role("button").focus()
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    expect(row_of(page, "b").get_by_role("button")).to_be_focused()
    expect(page.locator("#unseen")).to_have_text("2")
    assert page.evaluate("scrollY") == 0

    button = row_of(page, "c").get_by_role("button")
    button.hover()
    for count in (1, 2):  # the second click comes when the button says "Undo"
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        expect(button).to_have_text("Undo")
        expect(button).to_be_enabled()
    assert len(server.source.board.acknowledged) == 2


def test_the_arrows_reach_every_call_from_a_fresh_page_and_from_the_search(page, server):
    server.send(say("live", HOTEL), say("over", HOTEL), end("over"))
    page.goto(server.address)
    expect(page.locator("#wall tbody a")).to_have_count(2)
    for key, name in (("ArrowDown", "live"), ("ArrowDown", "over"), ("ArrowUp", "live")):
        page.keyboard.press(key)
        expect(page.locator(":focus")).to_have_text(name)
    page.keyboard.press("ArrowUp")
    page.keyboard.type("over")
    expect(page.locator("#wall tbody a")).to_have_count(1)
    page.keyboard.press("ArrowDown")
    expect(page.locator(":focus")).to_have_text("over")


def test_a_new_critical_alert_is_always_in_view(page, server):
    server.send(*(event for number in range(10) for event in (say(f"e{number}", HOTEL), end(f"e{number}"))))
    page.set_viewport_size({"width": 1280, "height": 720})
    page.goto(server.address)
    page.locator("#ended tr").nth(2).hover()
    server.send(*(say(f"c{number}", HOTEL) for number in range(8)))
    expect(page.locator("#calls a")).to_have_count(8)
    server.send(say("angry", MANAGER))
    for part in ("#calls .alert", "#critical-tile"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1, timeout=8000)  # before the mouse counts as forgotten
    assert page.evaluate("scrollY") == 0

    server.send(*(say(f"c{number}", HOTEL) for number in range(60)))
    expect(page.locator("#calls a")).to_have_count(61)
    page.evaluate("scrollTo(0, 900)")  # the reader's own place is kept, and the header tells
    server.send(say("leaving", LEAVING))
    banner = page.locator("#newest-critical a")
    expect(banner).to_have_text(re.compile(r": leaving \(and 1 more\)"))
    expect(banner).to_be_in_viewport(ratio=1)
    assert page.evaluate("scrollY") >= 900
    banner.click()
    expect(page.locator("#title")).to_have_text("leaving")


def test_a_critical_alert_at_a_calls_end_is_in_the_header_and_the_count_until_it_is_acknowledged(page, server):
    page.goto(server.address)
    server.send(say("angry", MANAGER), end("angry"))
    expect(page.locator("#newest-critical")).to_have_text("▲ Asked for a manager: angry")
    expect(page.locator(".tile b")).to_have_text(["0", "1", "1", "1"])
    for key in ("ArrowDown", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#newest-critical")).to_be_empty()
    expect(page.locator(".tile b")).to_have_text(["0"] * 4)


def test_a_new_critical_alert_signals_only_once_that_is_chosen(page, server):
    page.add_init_script(SPIES)
    page.goto(f"{server.address}/?search=nothing")
    server.send(say("before", MANAGER))
    expect(page.locator("#critical")).to_have_text("1")
    with page.expect_response("**/api/critical?*"):
        page.select_option("#signal", "notification")
    with page.expect_response("**/api/critical?*"):  # the first may have been asked for before the choice
        pass
    server.send(say("ill", DOCTOR), say("after", MANAGER))
    wait_for_signals(page, ["▲ Asked for a manager: after"])
    page.select_option("#signal", "sound")  # which plays it once, as a trial
    server.send(say("after", LEAVING))
    wait_for_signals(page, ["▲ Asked for a manager: after", *["tone"] * 6])


def wait_for_signals(page, signals):
    page.wait_for_function("(count) => signals.length >= count", arg=len(signals))
    assert page.evaluate("signals") == signals


def test_a_search_shows_its_words_and_leads_to_them(page, server):
    filler = [say("victim", f"Let me see, {number}") for number in range(30)]
    server.send(*filler, say("victim", "It is fraud."), *filler, say("victim", "My card, I mean."), *filler)
    server.send(say("angry", MANAGER, meta={"agent": "Desk 10"}), say("calm", HOTEL, meta={"agent": "Desk 1"}))
    page.goto(server.address)
    page.fill("[name=search]", "Desk 1")
    expect(page.locator("#calls .agent")).to_have_text(["Desk 1", "Desk 10"])
    server.send(say("offline", "The wi-fi is down"))
    page.fill("[name=search]", "wifi")
    expect(page.locator("#calls mark")).to_have_text(["wi-fi"])
    page.fill("[name=search]", "fraud card")
    expect(page.locator("#calls mark")).to_have_text(["fraud", "card"])
    page.click("#calls a")
    expect(page.locator("#transcript mark").first).to_be_in_viewport()
    page.get_by_label("Next match").click()
    expect(page.locator("#transcript mark").last).to_be_in_viewport()


def test_the_lists_and_counts_hide_nothing(page, server):
    calls = ([say(f"e{n}", HOTEL if n else BANK), say(f"e{n}", "Thank you, goodbye"), end(f"e{n}")] for n in range(200))
    server.send(*(event for call in calls for event in call))
    server.send(say("angry", MANAGER, meta={"queue": "Cards"}), start("ringing", meta={"queue": "Rooms"}))
    server.send(say("strange", "My parcel tracking page crashes since the firmware update", meta={"queue": "Cards"}))
    page.goto(server.address)
    expect(row_of(page, "ringing")).to_contain_text("no turn yet")
    expect(row_of(page, "strange").locator(".subject")).to_have_text("Unfamiliar")
    expect(page.locator("#showing-ended")).to_have_text("Showing 10 of 200.")
    page.click("#more-ended")
    expect(page.locator("#ended tr")).to_have_count(110)

    page.locator("#topics button", has_text="BANK").click()
    expect(page.locator("#ended a")).to_have_text(["e0"])
    page.select_option("[name=queue]", "Rooms")
    expect(page.locator(".tile b")).to_have_text(["1", "0", "0", "0"])
    page.check("[name=alerted]")
    page.fill("[name=search]", "nothing")
    page.click("#clear")
    expect(page.locator("#calls a")).to_have_count(3)
    assert page.url == f"{server.address}/"


def test_what_is_pointed_at_stays_under_the_pointer(page, server):
    server.send(*(say(name, HOTEL) for name in "abcd"))
    page.goto(server.address)
    links, target = page.locator("#calls a"), page.get_by_role("link", name="c", exact=True)
    target.hover()
    page.evaluate("performance.now = ((now) => () => window.later ?? now)(performance.now())")  # the hand is active
    place = target.bounding_box()
    server.send(say("a", f"{MANAGER}. {LEAVING}"), end("b"), say("d", MANAGER), say("new", MANAGER))
    expect(links).to_have_text(["a", "b", "c", "d", "new"])
    assert abs(target.bounding_box()["y"] - place["y"]) < 1

    page.evaluate("window.later = performance.now() + 60_000")  # a forgotten mouse holds its own row alone
    expect(links).to_have_text(["a", "d", "c", "new"])
    assert abs(target.bounding_box()["y"] - place["y"]) < 1
    page.mouse.move(5, 5)
    expect(links).to_have_text(["a", "d", "new", "c"])


def test_the_focus_and_the_place_are_never_lost(page, server):
    server.send(*(say(f"c{number}", HOTEL) for number in range(60)))
    page.goto(f"{server.address}/?search=hotel")
    focused = page.locator(":focus")
    page.get_by_role("link", name="c50", exact=True).focus()
    for _ in range(20):
        page.keyboard.press("ArrowUp")
    assert focused.bounding_box()["y"] >= page.locator("header").bounding_box()["height"]
    scroll = page.evaluate("scrollY")
    assert scroll > 500

    for come_back in (lambda: page.keyboard.press("Escape"), page.go_back):
        page.keyboard.press("Enter")
        page.reload()
        expect(page.locator("#title")).to_have_text("c30")
        come_back()
        expect(focused).to_have_text("c30")
        expect(page.locator("[name=search]")).to_have_value("hotel")
        assert page.evaluate("scrollY") == scroll
    server.send(end("c30"))
    expect(focused).to_have_text("c31")
