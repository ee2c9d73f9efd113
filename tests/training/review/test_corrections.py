"""In Chromium: a correction lands on what the person sees, by key or by mouse, on a desk or a phone."""

import pytest
from playwright.sync_api import expect

from tests.training.review.browsing import PHONE, accept, calls_like, outline, press, read
from turntrack_training.corpus import read_corpus


def keys_and_colours(page):
    describe = "button => [button.dataset.topic, [button.firstChild.textContent, getComputedStyle(button).color]]"
    return dict(page.eval_on_selector_all("[data-topic]", f"buttons => buttons.map({describe})"))


def test_a_click_on_a_segments_label_chooses_that_segment(page, write, visit):
    visit(path := write(calls_like("HhRrBb")))
    page.click(".segment h3 >> text=RIDE")
    page.click("[data-topic=O]")
    assert outline(page, path) == "Hh..Bb"


@pytest.mark.parametrize("scroll", ["Space", "wheel"])
def test_a_key_changes_a_segment_that_is_in_view(page, write, visit, scroll):
    visit(path := write(calls_like("Hhhh" + "R" + "r" * 50)))
    if scroll == "Space":
        press(page, "Space", "0")
    else:
        page.evaluate("document.querySelector('#segments').scrollTop = 600")
        press(page, "0")
    assert outline(page, path) == "Hhhh" + "." * 51
    expect(page.locator(".turn[aria-selected]")).to_be_in_viewport()
    expect(page.locator("#turn-0")).not_to_be_in_viewport()


@pytest.mark.parametrize("how", ["key", "mouse"])
def test_a_double_press_accepts_one_call(page, write, visit, how):
    visit(path := write(calls_like("HhRr")), sample=3)
    read(page)
    for _ in range(2):  # the second comes when the next call is there
        page.click("[data-command=accept]") if how == "mouse" else press(page, "Enter")
        expect(page.locator("#why")).to_contain_text("2 of 3")
    press(page, "0")
    assert sum(bool(call.checked) for call in read_corpus(path)) == 1


@pytest.mark.parametrize(
    ("shape", "slip", "joined", "mended"),
    [("HhRrBb", "2", "HhhhBb", "Hh..Bb"), ("HhRrHhB", "2", "HhhhhhB", "Hh..HhB"), ("HhRrBb", "1", "HhBbbb", "Hh..Bb")],
)
def test_the_right_key_after_a_wrong_one_changes_only_that_segment(page, write, visit, shape, slip, joined, mended):
    visit(path := write(calls_like(shape)))
    press(page, "ArrowRight", slip)
    assert outline(page, path) == joined
    press(page, "0")
    assert outline(page, path) == mended


def test_keys_and_colours_keep_their_meaning(page, write, visit):
    visit(path := write(calls_like("HhRrBb", calls=2)))
    first = keys_and_colours(page)
    press(page, "ArrowRight", "r", "TAXI", "Enter")
    press(page, "ArrowRight", "m", "hot", "Enter", "y")
    press(page, "t", "AIR", "Enter")
    later = keys_and_colours(page)
    assert later == {"HOTEL": first["HOTEL"], "TAXI": first["RIDE"], "O": first["O"], "AIR": later["AIR"]}
    assert later["AIR"][0] == "4"
    visit(path)
    assert keys_and_colours(page) == later
    press(page, first["BANK"][0])
    assert outline(page, path) == "HhTtAa"


@pytest.mark.parametrize("opener", ["r", "m"])
def test_no_merge_is_made_without_asking(page, write, visit, opener):
    visit(path := write(calls_like("HhRr")))
    before = path.read_bytes()
    press(page, opener, "o", "Enter", "Enter")
    expect(page.locator("#choices [aria-selected=true]")).to_have_count(0)
    page.click("#choices >> text=Merge into no topic")
    expect(page.locator("#warning")).to_have_text("Merge HOTEL into no topic, in 4 calls?")
    press(page, "Enter", opener, "ride", "ArrowDown", "Enter", "Enter")
    assert path.read_bytes() == before
    press(page, opener, "ride", "ArrowDown", "Enter")
    page.click("#agree")
    assert outline(page, path) == "Rrrr"


def test_the_mouse_closes_a_dialog_and_each_quick_click_counts(page, write, visit):
    visit(path := write(calls_like("HRrrrrrBb")))
    for close in (lambda: page.click("#picker .cancel"), lambda: page.mouse.click(5, 5)):
        page.click("[data-command=topic]")
        page.click("#question")
        expect(page.locator("#picker")).to_be_visible()
        close()
        expect(page.locator("#picker")).to_be_hidden()
    page.click("#turn-1")
    page.click("[data-command=later]", click_count=4)
    assert outline(page, path) == "HhhhhRrBb"
    page.click("[data-command=later]", click_count=4)
    assert outline(page, path) == "HhhhhhRBb"


def test_on_a_phone_refusals_tools_and_corrected_turns_are_in_view(page, write, visit):
    page.set_viewport_size(PHONE)
    visit(path := write(calls_like("H" + "h" * 20 + "R" + "r" * 20)))
    page.click("#turn-40")
    for control in page.locator("[data-command]:visible").all() + page.locator("[data-topic]").all():
        expect(control).to_be_in_viewport(ratio=0.99)
    page.click("[data-topic=O]")
    assert outline(page, path).endswith("h" + "." * 21)
    assert page.locator("#turn-40 .text").bounding_box()["width"] > 300
    path.write_bytes(path.read_bytes() + b"\r\n")
    accept(page)
    expect(page.locator("#news")).to_be_in_viewport(ratio=1)
    press(page, "u", "u", "u")
    expect(page.locator("#refusal")).to_be_in_viewport(ratio=1)
    assert page.locator("#segments").bounding_box()["height"] > 150
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
