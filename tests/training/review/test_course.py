"""In Chromium: the pause after the sample, the way back and forward, and long calls."""

import re
import shlex

import pytest
from playwright.sync_api import expect

from tests.training.labels.calls import calls
from tests.training.review.browsing import accept, calls_like, outline, press, read, run_printed
from turntrack.models.bundle import Bundle


def test_the_complete_sample_brings_a_pause_with_the_accuracy_and_the_next_command(page, write, serve):
    path = write(calls_like("HhRr"), "my calls.csv")
    process, address = serve(path)
    page.goto(address)
    expect(page.locator("#why")).to_contain_text("1 of 2")
    press(page, "0")
    accept(page, 2)
    expect(page.locator("#result")).to_contain_text("75% of turns (95% interval")
    assert shlex.split(page.text_content("#next-command")) == ["turntrack", "learn", str(path), "--out", "model"]
    read(page)
    press(page, "Enter", "0")
    expect(page.locator("#call")).to_be_hidden()
    page.click("text=Go on")
    expect(page.locator("#why")).to_contain_text("what it would teach")
    assert outline(page, path) == "HhRr"

    press(page, "u")
    accept(page)
    read(page)
    page.click("text=Stop here")
    expect(page.locator("#pause h1")).to_contain_text("has ended")
    assert page.text_content("#next-command") in process.communicate(timeout=60)[0]
    assert process.returncode == 0


@pytest.mark.slow
def test_the_next_command_outlasts_a_reload_and_runs_while_the_page_is_open(page, write, serve, tmp_path):
    rows = [
        row | {"text": f"{row['text']} é", "tag": row["truth"], "labelled_by": "machine"}
        for row in calls(12, reasons=1)
    ]
    path = write(rows, "my calls.csv")
    path.write_bytes(path.read_text(encoding="utf-8-sig").replace(",text,", ",Gesagt,").encode("cp1252"))
    page.goto(serve(path, "--encoding", "cp1252", "--field", "text=Gesagt", sample=1)[1])
    expect(page.locator("#why")).to_contain_text("1 of 1")
    press(page, "r", "GREETING", "Enter")
    accept(page)
    page.reload()
    expect(page.locator("#next-step code")).to_contain_text("--encoding cp1252")
    expect(page.locator("#next-step code")).to_be_visible()
    run_printed(page.text_content("#next-step code"), tmp_path)
    assert "B-GREETING" in Bundle(tmp_path / "model").topic_part().tags


def test_after_a_restart_the_checked_calls_are_listed_and_walked_in_their_order(page, rows, write, visit):
    visit(path := write(rows), sample=1)
    order = accept(page)
    read(page)
    press(page, "g")
    order += accept(page, 5)
    waiting = page.text_content("#name")

    visit(path, sample=1)
    for key, expected in [("p", name) for name in order[::-1]] + [("n", name) for name in [*order[1:], waiting]]:
        press(page, key)
        expect(page.locator("#name")).to_have_text(expected)
    page.click("[data-command=list]")
    expect(page.locator("#choices li")).to_have_text([re.compile(rf"\. {name} ·") for name in order])
    page.click("#choices li >> nth=2")
    expect(page.locator("#name")).to_have_text(order[2])
    expect(page.locator("#why")).to_contain_text("checked already, 3 of 6")


def test_a_long_call_shows_its_telling_turns_and_folds_the_rest(page, write, visit):
    rows = calls_like("H" + "h" * 89 + "R" + "r" * 89, calls=8)
    for row in rows:
        subject = f"subject{row['session_id'][-1]}"
        row["text"] = f"our {subject} is costly" if row["turn"] % 30 == 15 else "well yes you know that is what I mean"
    visit(path := write(rows))
    shown = page.locator(".turn .text").all_text_contents()
    assert sum("subject" in text for text in shown) == 6
    assert len(shown) < 180 / 5
    for edge in (0, 89, 90, 179):
        expect(page.locator(f"#turn-{edge}")).to_be_attached()

    press(page, "ArrowRight", "Shift+ArrowUp", "Shift+ArrowUp")
    assert outline(page, path) == "H" + "h" * 87 + "R" + "r" * 91
    expect(page.locator("#turn-88")).to_be_in_viewport()
    page.click(".fold >> nth=-1")
    expect(page.locator("#turn-178")).to_be_visible()
    page.click("#turn-0")
    press(page, "o", "ArrowDown")
    expect(page.locator("#turn-1")).to_have_attribute("aria-selected", "true")
    press(page, "a")
    expect(page.locator(".turn")).to_have_count(180)
