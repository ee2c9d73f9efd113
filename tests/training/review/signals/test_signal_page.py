"""In Chromium: the review of signals."""

import pytest
from playwright.sync_api import expect

from tests.support import say, write_lines
from tests.training.review.browsing import PHONE, press, read, run_printed
from tests.training.signals.calls import SIGNALS, calls
from turntrack.models.bundle import Bundle
from turntrack_training.corpus import read_corpus
from turntrack_training.decision_log import log_path
from turntrack_training.signals.file import read_signals
from turntrack_training.signals.review.questions import SignalReview
from turntrack_training.signals.review.web import SignalServer

ASKED = ".turn[aria-selected] .text"


@pytest.fixture
def teach(visit, signals, corpus):
    return lambda corpus=corpus: visit(server=SignalServer(SignalReview(signals, corpus, 5), "turntrack train"))


def answer(page, keys):
    for key in keys:
        read(page)
        press(page, key)


def test_one_key_gives_each_answer_and_text_stays_text(page, teach, signals, tmp_path):
    rows = []
    for row in calls():  # markup just before whichever match is drawn
        rows += [say(row["session_id"], "<img src=x onerror=alert(1)>"), row] if row.get("act") == "upset" else [row]
    teach(read_corpus(write_lines(tmp_path / "calls.jsonl", rows)))
    asked = page.text_content(ASKED)
    answer(page, "n")
    assert read_signals(signals)["upset"].unlike == [asked]
    answer(page, "uy")
    assert read_signals(signals)["upset"].unlike == [] and read_signals(signals)["upset"].examples[-1] == asked
    answer(page, "ug")
    expect(page.locator("#turns")).to_contain_text("<img src=x")
    page.set_viewport_size(PHONE)
    expect(page.locator("[data-action=yes]")).to_be_in_viewport()
    answer(page, "yyyyn")
    expect(page.locator("#why")).to_contain_text("It did not match")
    answer(page, "nnnny")
    expect(page.locator("#result")).to_contain_text("It has precision 80% (")
    expect(page.locator("#result")).to_contain_text("You found it in 1 of 5 turns that did not match")
    answer(page, "d")
    expect(page.locator("#progress")).to_contain_text("precision: 0 of 5")
    assert signals.read_text() == SIGNALS


def test_a_double_click_or_press_answers_only_the_turn_that_was_seen(page, teach, signals):
    teach()
    page.dblclick("[data-action=no]", delay=100)
    expect(page.locator("#progress")).to_contain_text("1 of 40")
    press(page, "n")
    page.click("[data-action=no]")
    answer(page, "n")
    press(page, "n")
    expect(page.locator("#progress")).to_contain_text("2 of 40")
    assert len(read_signals(signals)["upset"].unlike) == 2


def test_after_a_restart_a_signal_stands_where_it_was_and_teaching_keeps_its_sample(page, teach, signals):
    teach()
    answer(page, "nn")
    server = teach()
    expect(page.locator("#progress")).to_contain_text("teaching: 2 of 40")
    answer(page, "gyyyyynnnnn")
    result, sampled = page.text_content("#result"), read_signals(signals)["upset"].sampled
    server.close()
    log_path(signals).unlink()  # as for a file that a colleague reviewed

    teach()
    expect(page.locator("#name")).to_have_text("identity_check")
    page.click("#signals >> text=upset")
    expect(page.locator("#result")).to_have_text(result)
    answer(page, "ytng")
    expect(page.locator("#result")).to_contain_text("It has precision 100%")
    assert read_signals(signals)["upset"].sampled == sampled and len(sampled) == 10


def test_an_editors_older_copy_loses_no_answer(page, teach, signals):
    server = teach()
    answer(page, "nngyyyyy")
    server.close()
    teach()
    signals.write_text(SIGNALS.replace("postcode", "surname"))
    answer(page, "n")
    expect(page.locator("#news")).to_contain_text("Another program has saved the file")
    expect(page.locator("#precision p")).to_have_text("100%")
    upset, check = read_signals(signals).values()
    assert (len(upset.unlike), len(upset.sampled)) == (2, 6) and "Please confirm your surname" in check.examples

    signals.write_text(SIGNALS.replace("[upset]", "[cross]").replace("furious", "seething"))
    page.reload()
    expect(page.locator("#news")).to_contain_text("no longer has upset")


def test_a_signal_without_matches_is_not_said_to_be_absent(page, teach, signals):
    signals.write_text('[weather]\nspeaker = "agent"\nexamples = ["heavy snow is forecast", "heavy snow is falling"]')
    teach()
    answer(page, "gg")
    expect(page.locator("#result")).to_contain_text("None was found beyond its examples")


@pytest.mark.slow
def test_the_printed_command_reads_the_calls_as_the_review_did(page, serve, signals, tmp_path):
    roles = {"agent": "Zoë", "customer": "Line 2"}
    rows = [f'{row["session_id"]},{roles[row["speaker"]]},"{row["text"]} ZX-77"' for row in calls()]
    (path := tmp_path / "my calls.csv").write_text("\n".join(["session_id,speaker,text", *rows]), encoding="cp1252")
    options = [
        "--encoding",
        "cp1252",
        "--speaker",
        "Zoë=agent",
        "--speaker",
        "Line 2=customer",
        "--mask",
        r"ZX-\d+",
    ]
    page.add_init_script("performance.now = () => 0")
    process, address = serve(path, "--signals", signals, *options, sample=5)
    page.goto(address)
    assert "ZX-" not in page.locator(ASKED).text_content()
    answer(page, "gyyyyn")
    page.reload()
    expect(page.locator("#next-step code")).to_be_visible()
    command = page.text_content("#next-step code")
    answer(page, "q")
    said = process.communicate(timeout=60)[0]
    assert "upset: precision 80%" in said and "identity_check: unchecked" in said and command in said
    assert "# Kept by the quality team." in signals.read_text() and "sample_wrong" in signals.read_text()

    run_printed(command, tmp_path)
    part = Bundle(tmp_path / "model").signal_part()
    assert part.signals[0].precision.share == 0.8 and "ZX-" in str(part.preparation)
