import subprocess

import pytest
from playwright.sync_api import expect

from tests.support import COMMAND, say, write_lines
from tests.training.review.browsing import PHONE, address_from, press
from tests.training.signals.calls import ANGER, SIGNALS, calls
from turntrack import TurntrackError
from turntrack_training.corpus import read_corpus
from turntrack_training.signals.file import read_signals
from turntrack_training.signals.lessons import Lessons
from turntrack_training.signals.questions import DOUBTFUL_TURNS, SignalReview, Step
from turntrack_training.signals.training import train_signals


def start(corpus, path, sample=10):
    signals = read_signals(path)
    return SignalReview(path, signals, Lessons.taught_by(None, corpus, signals, None), sample)


def answer_truly(review, most=1000):
    step = review.step
    for _ in range(most):
        if review.question and review.step == step:
            review.answer(
                review.lessons.corpus[review.question.call].utterances[review.question.turn].act == step.signal
            )


def test_answers_teach_and_then_a_sample_checks_and_the_bundle_has_its_precision(corpus, path, tmp_path):
    review = start(corpus, path)
    answer_truly(review)
    taught = read_signals(path)["upset"]
    assert review.step == Step("upset", "check") and len(taught.examples + taught.unlike) == 5 + DOUBTFUL_TURNS
    assert all(text.split()[0] in ANGER for text in taught.examples) and taught.unlike

    review.go_to(3)
    answer_truly(review, 9)
    review.answer(False)
    assert review.question is None and len(read_signals(path)["identity_check"].examples) == 5
    upset, check = train_signals(corpus, tmp_path, signals=path)
    assert upset.label == "upset (unchecked)"
    assert (check.label, check.precision) == ("identity_check", review.precision("identity_check"))
    assert check.trust == "precision 90% (52 to 99%)"


def test_a_review_goes_on_with_its_sample_until_the_signal_finds_other_turns(corpus, path, tmp_path, caplog):
    review = start(corpus, path)
    review.go_on()
    answer_truly(review, 6)
    again = start(corpus, path)
    assert (again.step, again.question, again.sample("upset")) == (review.step, review.question, [True] * 6)

    path.write_text(path.read_text().replace('speaker = "caller"', 'speaker = "agent"'))
    assert train_signals(corpus, tmp_path, signals=path)[0].precision is None and "it is unchecked" in caplog.text
    assert start(corpus, path).sample("upset") == []


def test_teaching_calls_for_a_new_sample_and_undo_brings_the_old_one_back(corpus, path):
    review = start(corpus, path)
    review.go_on()
    answer_truly(review)
    checked = read_signals(path)
    review.go_to(0)
    asked = review.question
    review.answer(False)
    assert review.precision("upset") is None and not read_signals(path)["upset"].sample_right
    review.undo()
    assert read_signals(path) == checked and review.question == asked and review.precision("upset")


def test_a_turn_may_be_skipped_in_teaching_and_not_in_the_sample(corpus, path):
    review = start(corpus, path)
    asked = review.question
    review.skip()
    assert review.question != asked and path.read_text() == SIGNALS
    review.go_on()
    with pytest.raises(TurntrackError, match="would flatter"):
        review.skip()


def test_an_edit_during_the_review_is_never_written_over(corpus, path):
    review = start(corpus, path)
    path.write_text(SIGNALS.replace("fuming", "seething").replace("postcode", "surname"))
    with pytest.raises(TurntrackError, match=r"upset was edited .* give it again"):
        review.answer(False)
    review.answer(False)
    assert "seething" in path.read_text() and "surname" in path.read_text()
    assert len(read_signals(path)["upset"].unlike) == 1


def test_answers_are_masked(path, tmp_path):
    rows = [row | {"text": f"{row['text']} my card is 4111 1111 1111 1111"} for row in calls(12)]
    start(read_corpus(write_lines(tmp_path / "calls.jsonl", rows)), path).answer(True)
    assert "[CARD]" in read_signals(path)["upset"].examples[-1] and "4111" not in path.read_text()


def test_the_page_takes_one_key_for_each_answer(page, path, tmp_path):
    rows = []
    for row in calls():  # markup just before whichever match is drawn
        rows += [say(row["session_id"], "<img src=x onerror=alert(1)>"), row] if row.get("act") == "upset" else [row]
    command = [*COMMAND, "review", write_lines(tmp_path / "calls.jsonl", rows), "--signals", path, "--sample", "5"]
    with subprocess.Popen([*command, "--no-browser", "--port", "0"], stdout=subprocess.PIPE, text=True) as process:
        try:
            page.goto(address_from(process))
            expect(page.locator("#name")).to_have_text("upset")
            asked = page.text_content(".turn[aria-selected] .text")
            assert page.locator(".turn").count() > 1 and page.text_content("#trust") == "unchecked"
            press(page, "n")
            assert read_signals(path)["upset"].unlike == [asked]
            press(page, "u")
            press(page, "y")
            assert read_signals(path)["upset"].unlike == [] and read_signals(path)["upset"].examples[-1] == asked
            press(page, "u")

            press(page, "g")
            expect(page.locator("#why")).to_contain_text("drawn at random")
            expect(page.locator("#turns")).to_contain_text("<img src=x")
            page.screenshot(path=tmp_path / "wide.png")
            page.set_viewport_size(PHONE)
            expect(page.locator("[data-action=yes]")).to_be_in_viewport()
            page.screenshot(path=tmp_path / "phone.png")
            for key in "yyyyn":
                press(page, key)
            expect(page.locator("#result")).to_contain_text("5 turns, it has precision 80% (")
            press(page, "q")
            said = process.communicate(timeout=60)[0]
        finally:
            process.kill()
    assert "upset: precision 80%" in said and "identity_check: unchecked" in said
    assert "# Kept by the quality team." in path.read_text()
