from playwright.sync_api import expect

from tests.support import made_up, run, write_lines

MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>'


def test_the_report(page, small_bundle, tmp_path):
    backwards = [event | {"session_id": MARKUP, "text": f"{event['text']} zebra"} for event in made_up(1)[::-1]]
    file = write_lines(tmp_path / "calls.jsonl", made_up(30, seed=1) + backwards)
    run("report", file, "--model", small_bundle, "--out", tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("#states tr")).to_have_count(5)
    expect(page.locator("section", has_text="most unusual").locator("summary").first).to_contain_text(MARKUP)
    expect(page.locator(".scroll tr").last.locator("td").last).to_contain_text("zebra")
    expect(page.locator(".matrix")).to_have_count(2)
    assert page.locator("img").count() == 0
    edges = page.locator(".edge:visible").count()
    page.fill("#cut-off", "0.7")
    assert 0 < page.locator(".edge:visible").count() < edges
