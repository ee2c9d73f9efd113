"""The real command, in Chromium."""

from urllib.parse import urlsplit

from playwright.sync_api import expect

from tests.training.review.browsing import accept, outline, press, read, saved

MARKUP = 'a<img src=x onerror="document.title=1"><b>bold</b>'


def test_a_review_by_keyboard(page, rows, write, serve):
    for row in rows:
        row["tag"] = row["tag"][:2] + ("HOTEL" if row["turn"] < 4 else "RIDE")
        row["text"] += MARKUP
    path = write(rows)
    process, address = serve(path)
    page.goto(address)
    expect(page.locator("#why")).to_contain_text("1 of 2 drawn at random")
    name = page.text_content("#name")

    for keys, expected in [
        (["ArrowRight", "Shift+ArrowUp", "Shift+ArrowUp"], "HhRrrrrr"),
        (["Shift+ArrowDown"], "HhhRrrrr"),
        (["1"], "Hhhhhhhh"),
        (["u"], "HhhRrrrr"),
        (["ArrowDown", "ArrowDown", "s", "rid", "Enter"], "HhhRrRrr"),
        (["Shift+ArrowUp"], "HhhRRrrr"),
        (["Shift+ArrowDown", "0"], "HhhRr..."),
        (["j"], "HhhRrrrr"),
        (["t", "cancelled", "Escape", "m", "Enter", "Escape"], "HhhRrrrr"),
        (["ArrowDown", "s", MARKUP, "Enter"], "HhhRrrAa"),
        (["ArrowLeft", "ArrowLeft", "r", "酒店", "Enter"], "酒酒酒RrrAa"),
    ]:
        press(page, *keys)
        assert outline(page, path) == expected, keys
    expect(page.locator(".segment h3")).to_have_text(["酒店", "RIDE", MARKUP])
    assert page.locator("body img, #segments b, #topics b").count() == 0
    assert saved(path, name).checked is None

    expect(page.locator("#below")).to_be_hidden()
    page.set_viewport_size({"width": 1400, "height": 300})
    expect(page.locator("#below")).to_contain_text("more turns")

    press(page, "n")
    expect(page.locator("#refusal")).to_contain_text("cannot be skipped")
    accept(page)
    expect(page.locator("#accuracy b")).to_have_text("63%")
    expect(page.locator("#progress")).to_contain_text("1 of 2")
    assert saved(path, name).checked == "sample"

    read(page)
    page.keyboard.down("Enter")
    expect(page.locator("#pause")).to_be_visible()
    read(page)
    press(page, "g")
    expect(page.locator("#why")).to_contain_text("what it would teach")
    read(page)
    page.keyboard.down("Enter")  # still held down
    page.keyboard.up("Enter")
    press(page, "m", "ri", "Enter", "y")
    expect(page.locator("#progress")).to_contain_text("2 of 12 calls")
    expect(page.locator("#accuracy b")).to_have_text("88%")
    press(page, "u", "u", "u")
    expect(page.locator("#name")).to_have_text(name)
    assert (outline(page, path), saved(path, name).checked) == ("酒酒酒RrrAa", None)

    accept(page)
    process.terminate()
    assert "right topic on 62.5% of turns" in process.communicate()[0]


def test_a_kill_and_a_file_that_was_changed_meanwhile_lose_nothing(page, rows, write, serve):
    path = write(rows)
    process, address = serve(path)
    page.goto(address)
    expect(page.locator("#why")).to_contain_text("1 of 2")
    press(page, "0", "Enter")
    press(page, "t", "BILLING", "Enter")
    name = page.text_content("#name")
    process.kill()
    process.wait()
    accept(page)
    expect(page.locator("#refusal")).to_contain_text("does not answer")

    _, address = serve(path, port=urlsplit(address).port)
    accept(page)  # with the token of the earlier run
    expect(page.locator("#refusal")).to_contain_text("was restarted")
    page.goto(address)
    expect(page.locator("#name")).to_have_text(name)
    expect(page.locator(".segment h3").first).to_have_text("BILLING")
    expect(page.locator("#accuracy b")).to_have_text("50%")

    theirs = path.read_bytes().replace(b'"agent"', b'"adviser"')
    path.write_bytes(theirs)
    accept(page)
    expect(page.locator("#news")).to_contain_text("Another program has saved the file")
    assert (saved(path, name).checked, path.read_bytes()) == ("sample", theirs)
    read(page)
    press(page, "g")
    expect(page.locator("#segments")).to_contain_text("adviser")
