"""One call's page and the demo's box, in Chromium."""

import json
import shutil

import pytest
from playwright.sync_api import expect

from deploy.local_kafka import free_port
from tests.kafka.cluster import Service
from tests.monitor.boards import BANK, HOTEL, MARKUP, post_to, topic_update
from tests.signalled import CHECK, UPSET
from tests.support import COMMAND, end, say, write_lines
from turntrack.core.updates import Alert, Revision, StateUpdate, Summary


@pytest.fixture
def launch(tmp_path):
    services = []

    def launch(*arguments):
        port = free_port()
        command = [*COMMAND, *map(str, arguments), "--port", str(port)]
        services.append(Service(command, port, tmp_path / f"{port}.log", {}))
        return f"http://127.0.0.1:{services[-1].ready('/healthz').port}"

    yield launch
    for service in services:
        service.stop()


def test_the_demo_by_keyboard_with_a_typed_call(page, launch):
    page.goto(launch("demo", "--no-browser"))
    expect(page.locator("#calls tbody tr").nth(5)).to_be_visible()
    page.keyboard.press("/")
    page.keyboard.type("late-driver")
    expect(page.locator("#calls tbody tr")).to_have_count(1)
    for key in ("Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#transcript")).to_contain_text("the driver still isn't here")
    expect(page.locator("#chart .current")).to_have_count(1)

    said = ["What is my bank balance? Get me a manager!", MARKUP]
    for count, text in enumerate(said, 1):
        page.fill("#words", text)
        page.keyboard.press("Enter")
        expect(page.locator(".said span")).to_have_text(said[:count])
        if count == 1:  # the markup may then make the whole call unfamiliar
            expect(page.locator("#transcript h3")).to_have_text("BANK")
        page.reload()
    expect(page.locator("#facts")).to_contain_text("Asked for a manager")
    assert page.locator("main img, #transcript b").count() == 0

    page.keyboard.press("Escape")
    expect(page.locator("#calls")).to_be_visible()
    expect(page.locator("#hang-up")).to_be_hidden()
    page.go_back()
    page.click("#hang-up")
    expect(page.locator("#facts")).to_contain_text("ended")


def test_signals_stand_on_their_turns_and_the_bundles_doubts_are_told(page, launch, signal_bundle, tmp_path):
    manifest = shutil.copytree(signal_bundle, tmp_path / "bundle") / "manifest.json"
    described = json.loads(manifest.read_text())
    described["topics"]["warnings"] = ["Do not rely on this tracker."]
    for signal in described["signals"]["signals"]:
        signal["precision"] = None if signal["name"] == "upset" else {"share": 1, "low": 0.9, "high": 1, "turns": 40}
    manifest.write_text(json.dumps(described))
    address = launch("serve", "--model", manifest.parent)
    post_to(address, [say("a", "which room", "agent"), say("a", UPSET)])
    page.goto(f"{address}/calls/a")
    expect(page.locator(".signal")).to_have_text(["upset"])
    post_to(address, [say("a", CHECK, "agent"), end("a")])
    expect(page.locator(".said:has(.signal) span")).to_have_text([UPSET, CHECK])
    expect(page.locator(".signal")).to_have_text(["upset", "identity_check"])
    expect(page.locator("#unchecked")).to_have_text("These signals are unchecked, and may be wrong: upset.")
    page.keyboard.press("Escape")
    expect(page.locator("#notices")).to_have_text("Do not rely on this tracker.")


def test_typed_turns_arrive_once_and_as_typed_however_the_replies_fare(page, server):
    server.restart(demo=True)
    page.goto(server.address)
    held = []
    page.route("**/api/events", lambda route: held.append(route), times=1)
    said = ["<p> is the tag", "<p>Fish &amp; chips</p>", "1 < 2"]
    for text in said:
        page.fill("#words", text)
        page.keyboard.press("Enter")
    page.fill("#words", "a draft")
    expect(page.locator("#say output")).to_contain_text("Sending")
    held[0].fetch()  # the turn is tracked, and its reply is lost
    held[0].abort()
    expect(page.locator(".said span")).to_have_text(said)
    expect(page.locator("#say output")).to_be_hidden()
    expect(page.locator("#words")).to_have_value("a draft")

    page.route("**/api/events", lambda route: route.fulfill(status=429, body="Too many calls."))
    page.press("#words", "Enter")
    expect(page.locator("#say output")).to_have_text("Not sent: a draft. Too many calls.")
    expect(page.locator("#words")).to_have_value("a draft")

    page.context.new_cdp_session(page).send(
        "Input.imeSetComposition", {"text": "ni", "selectionStart": 2, "selectionEnd": 2}
    )
    page.keyboard.press("Escape")
    assert "/calls/" in page.url


def test_typing_does_not_scroll_the_page_and_an_empty_turn_is_not_sent(page, server):
    server.restart(demo=True)
    server.send(*(say(f"c{number}", HOTEL) for number in range(60)))
    page.goto(server.address)
    expect(page.locator("#calls a")).to_have_count(60)
    page.click("#words")
    page.keyboard.type("   \n")
    page.keyboard.type("Hello")
    assert page.evaluate("scrollY") == 0
    page.keyboard.press("Enter")
    expect(page.locator(".said span")).to_have_text(["Hello"])
    expect(page.locator(".said small")).to_contain_text("0 · customer")


def test_an_open_page_finds_its_caller_again_after_a_restart(page, server):
    server.send(say("a", HOTEL))
    page.goto(server.address)
    page.click("#calls a")
    expect(page.locator(".said span")).to_have_text([HOTEL])
    expect(page.locator("#succession")).to_be_hidden()
    server.restart()
    expect(page.locator("#title")).to_have_text("This call is no longer kept")
    server.send(say("a", BANK))
    for _ in range(2):
        expect(page.locator(".said span")).to_have_text([BANK])
        expect(page.locator("#succession")).to_be_visible()
        page.reload()


def test_an_ended_calls_page_gives_the_main_topic_as_its_row_does(page, server):
    for turn, tag in enumerate(["B-BANK", "I-BANK", "B-CLOSE"]):
        server.show(topic_update(turn, tag))
    server.show(Summary("c.session", "a", "end", 3, [], [], [], [], [], main_topic="BANK"))
    page.goto(server.address)
    expect(page.locator("#ended .subject")).to_have_text("BANK")
    page.click("#ended a")
    expect(page.locator("#facts div", has_text="Main topic").locator("dd")).to_have_text("BANK")


def test_the_demo_and_serve_take_the_users_own_files(page, launch, tmp_path):
    rules = tmp_path / "rules.toml"
    rules.write_text('[[rule]]\nname = "Rooms"\nwhen = "said"\nphrases = ["hotel room"]\n')
    calls = write_lines(tmp_path / "calls.jsonl", [say("mine", HOTEL, audio_time=time) for time in (0, 900)])
    demo, served = launch("demo", calls, "--rules", rules, "--no-browser"), launch("serve", "--rules", rules)
    assert page.request.post(f"{served}/api/events", data=say("posted", HOTEL)).json()["updates"][-1]["rule"] == "Rooms"
    for address, name in ((demo, "mine-1"), (served, "posted")):
        page.goto(address)
        expect(page.locator("#calls a")).to_have_text([name])
        expect(page.locator("#calls .alert")).to_have_text(["◆ Rooms"])
    expect(page.locator("#say")).to_be_hidden()


def test_headings_follow_the_revisions_and_admit_what_is_unfamiliar(page, server):
    page.goto(f"{server.address}/calls/a")
    for update, headings in (
        (topic_update(0, "B-BANK"), ["BANK"]),
        (topic_update(1, "B-RIDE", revised=[Revision(0, "B-RIDE"), Revision(1, "I-RIDE")]), ["RIDE"]),
        (topic_update(2, "I-RIDE", unfamiliar=0.5), ["RIDE", "Unfamiliar"]),
    ):
        server.show(update)
        expect(page.locator("#transcript h3")).to_have_text(headings)


def test_what_may_be_wrong_is_not_shown_as_a_fact(page, server):
    name, caution = server.source.step.manifest.states.names[0], "The signal upset is unchecked."
    page.goto(server.address)
    for turn, fit, shown in ((0, 0.9, name), (1, 0.2, "unclear step")):
        server.show(StateUpdate(f"c.state.{turn}", "a", turn, "bot", 0, name, [], 0, name, 0, "model", fit=fit))
        expect(page.locator("#calls .state")).to_have_text(shown)
    server.show(Alert("c.alert.Upset", "a", 1, "Upset", "Upset", "warning", caution=caution))
    expect(page.locator("#calls .caution")).to_have_text(caution)
    page.press("#calls a", "Enter")
    expect(page.locator(".said small")).to_have_text([f"0 · bot · {name}", "1 · bot · unclear step"])
    expect(page.locator("#facts")).to_contain_text(caution)
    expect(page.locator("#facts")).not_to_contain_text(name)
    expect(page.locator("#chart .badge")).to_have_text(["0"])
    expect(page.locator("#chart .current")).to_have_count(0)

    following = int(page.locator("#chart [data-from='0']").first.get_attribute("data-to"))
    name = server.source.step.manifest.states.names[following]
    server.show(StateUpdate("c.state.2", "a", 2, "bot", following, name, [], 0, name, 0, "model", fit=0.9))
    expect(page.locator("#chart .rare")).to_have_count(1)  # the chart has that arrow, but the call did not take it
    expect(page.locator("#chart .taken[data-from='0']")).to_have_count(0)


def test_the_transcript_scrolls_alone_and_is_never_another_calls(page, server):
    server.send(*[say("first", HOTEL)] * 40, say("second", BANK))
    page.goto(server.address)
    page.get_by_role("link", name="first").click()
    turns, scrolled = page.locator(".said"), "transcript.scrollTop"
    expect(turns.last).to_be_in_viewport()
    server.send(say("first", "This one is followed"))
    expect(turns.nth(40)).to_be_in_viewport()

    end_of_it = page.evaluate(scrolled)
    page.hover("#transcript")
    page.mouse.wheel(0, -20)
    page.wait_for_function(f"() => {scrolled} === {end_of_it - 20}")
    server.send(say("first", "This one is not"))
    expect(turns).to_have_count(42)
    assert page.evaluate(scrolled) == end_of_it - 20
    page.set_viewport_size({"width": 390, "height": 700})
    page.hover("#transcript")
    page_scroll = page.evaluate("scrollY")
    for _ in range(2):
        page.mouse.wheel(0, 9000)
        page.wait_for_timeout(300)
    assert page.evaluate("scrollY") == page_scroll

    page.keyboard.press("Escape")
    server.stop()
    page.get_by_role("link", name="second").click()
    expect(page.locator("#feed")).to_contain_text("does not answer")
    expect(turns).to_have_count(0)
    expect(page.locator("#title")).not_to_contain_text("first")
