"""Whatever a spreadsheet saves over the file, and whenever, neither its edits nor the review's decisions are lost."""

import shutil
import signal
import subprocess

import pytest
from playwright.sync_api import expect

from tests.training.review.browsing import Sheet, accept, calls_like, outline, press
from tests.training.review.conftest import open_review
from turntrack import TurntrackError
from turntrack_training.corpus import read_corpus
from turntrack_training.decision_log import log_path
from turntrack_training.labels.file.label_file import LabelFile
from turntrack_training.labels.rows import label_rows
from turntrack_training.review.web import ReviewServer

SHAPE = "HhhhRrrr"


def serving(path):
    return ReviewServer(open_review(path, 20), "turntrack learn")


def checked(path):
    return {call.id for call in read_corpus(path) if call.checked}


def topics(path, name):
    return "".join((turn.topic or ".")[0] for call in read_corpus(path) if call.id == name for turn in call.utterances)


def check(server, calls):
    names = []
    for _ in range(calls):
        names.append(server.review.shown.id)
        server.review.accept()
    return names


@pytest.fixture
def path(write):
    return write(calls_like(SHAPE, calls=20))


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_ten_calls_outlast_a_save_by_libreoffice(page, path, visit, tmp_path):
    server = visit(path, sample=20)
    three = accept(page, 3)
    sheet = Sheet(path)
    press(page, "0")
    ten = accept(page, 10)
    sheet.row(three[0], 7)["tag"] = "B-BANK"
    sheet.row(ten[0], 7).update(tag="B-BANK", labelled_by="person", note="ask; again")
    (tmp_path / "opened").mkdir()
    sheet.save(opened := tmp_path / "opened" / path.name)
    filters = "Text - txt - csv (StarCalc):"
    command = ["soffice", f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}", "--headless"]
    command += [f"--infilter={filters}44,34,76", "--convert-to", f"csv:{filters}59,34,76", "--outdir", tmp_path, opened]
    subprocess.run(command, check=True, capture_output=True, timeout=300)
    assert checked(path) == {*three, *ten}
    ten += accept(page)
    expect(page.locator("#news")).to_contain_text("Another program has saved the file")
    server.close()
    log_path(path).unlink()
    assert checked(path) == {*three, *ten}
    assert (outline(page, path, three[0]), outline(page, path, ten[0])) == ("HhhhRrrB", "....RrrB")
    assert ';"ask; again"' in path.read_text()


def test_ctrl_c_writes_the_decisions_into_the_file_as_it_then_is(page, path, serve):
    process, address = serve(path, sample=20)
    page.goto(address)
    expect(page.locator("#why")).to_contain_text("1 of 20")
    sheet = Sheet(path)
    names = accept(page, 2)
    sheet.row("call-0", 0)["note"] = "kept"
    sheet.save()
    process.send_signal(signal.SIGINT)
    assert "2 of 20 calls are checked" in process.communicate(timeout=60)[0]
    assert {row["session_id"] for row in Sheet(path).rows if row["checked"]} == set(names)
    assert Sheet(path).row("call-0", 0)["note"] == "kept"


def test_undo_after_an_old_save_takes_back_one_decision(page, path, visit):
    visit(path, sample=20)
    sheet = Sheet(path)
    names = accept(page, 12)
    sheet.save()
    press(page, "u")
    expect(page.locator("#name")).to_have_text(names[-1])
    expect(page.locator("#progress")).to_contain_text("11 of 20")
    assert checked(path) == set(names[:-1])


@pytest.mark.parametrize("columns", [("tag",), ("tag", "machine_tag")])
def test_a_find_and_replace_and_a_moved_boundary_in_an_old_copy_stay(page, path, visit, columns):
    server = visit(path, sample=20)
    sheet = Sheet(path)
    press(page, "ArrowRight", "Shift+ArrowDown")
    moved_here, moved_there = accept(page, 2)
    sheet.replace("HOTEL", "STAY", columns)
    sheet.row(moved_there, 3)["tag"], sheet.row(moved_there, 4)["tag"] = "B-RIDE", "I-RIDE"
    sheet.save()
    press(page, "p")
    expect(page.locator(".segment h3")).to_have_text(["STAY", "RIDE"])
    assert (outline(page, path, moved_here), outline(page, path, moved_there)) == ("SssssRrr", "SssRrrrr")
    assert server.review.accuracy().share == 14 / 16
    server.close()
    assert "HOTEL" not in path.read_text()


def test_a_rename_after_an_old_save_keeps_the_checked_calls(page, path, visit):
    server = visit(path, sample=20)
    sheet = Sheet(path)
    names = accept(page, 3)
    server.close()
    sheet.save()
    visit(path, sample=20)
    press(page, "r", "STAY", "Enter")
    expect(page.locator("#progress")).to_contain_text("3 of 20")
    assert (checked(path), topics(path, names[0])) == (set(names), "SSSSRRRR")


def test_renames_and_undone_decisions_go_with_a_sort_a_deletion_and_a_conflict(path):
    server = serving(path)
    (first,) = check(server, 1)
    sheet = Sheet(path)
    server.review.retag(["O"] * 4 + ["B-RIDE"] + ["I-RIDE"] * 3)
    second, third = check(server, 2)
    server.review.rename("RIDE", "TAXI")
    check(server, 1)
    server.review.undo()

    sheet.row(second, 0)["tag"] = "B-BANK"
    sheet.row(third, 1)["text"] = "A typo was mended"
    sheet.rows.remove(sheet.row(third, 5))
    sheet.rows.sort(key=lambda row: row["text"], reverse=True)
    for _ in range(2):  # the spreadsheet is still open, and knows nothing of what the review wrote
        sheet.save()
        server.close()
        assert checked(path) == {first, second, third}
        assert [topics(path, name) for name in (first, second, third)] == ["HHHHTTTT", "B...TTTT", "HHHHTTT"]
        assert "RIDE" not in path.read_text()
        assert server.review.accuracy().share == 19 / 23


def test_an_edit_of_what_the_review_wrote_is_taken_as_it_is(path):
    server = serving(path)
    server.review.retag(["O"] * 8)
    first, second = check(server, 2)
    server.close()
    sheet = Sheet(path)
    sheet.row(first, 0)["tag"] = "B-HOTEL"  # back to the machine's
    for turn in range(8):
        sheet.row(second, turn).update(checked="", labelled_by="machine")
    sheet.save()
    theirs = path.read_bytes()
    serving(path).close()
    assert (path.read_bytes(), topics(path, first), checked(path)) == (theirs, "H.......", {first})


def tag_again(path, topic):
    file = LabelFile(path)
    corpus = file.with_its_labels(read_corpus(path))
    file.write(label_rows(corpus, [f"I-{topic}"] * 160, [0.8] * 160))


def test_a_machine_that_tags_the_file_during_a_review_overrules_nobody(path):
    server = serving(path)
    (before,) = check(server, 1)
    tag_again(path, "BANK")
    (after,) = check(server, 1)  # as the page still showed it
    server.review.follow_file()
    assert [topics(path, name) for name in (before, after, server.review.shown.id)] == ["HHHHRRRR"] * 2 + ["B" * 8]
    server.review.undo()
    with pytest.raises(TurntrackError, match="cannot be undone"):
        server.review.undo()
    assert checked(path) == {before}


def test_two_reviews_of_one_file_keep_each_others_decisions(path):
    one, other = serving(path), serving(path)
    names = check(one, 2)
    other.review.rename("RIDE", "TAXI")
    names += check(one, 1)
    other.close()
    one.close()
    assert (checked(path), {topics(path, name) for name in names}) == (set(names), {"HHHHTTTT"})


def test_a_reviewed_file_goes_on_in_another_folder_and_may_come_back(path, tmp_path):
    server = serving(path)
    names = check(server, 3)
    server.close()
    (tmp_path / "colleague").mkdir()
    theirs = serving(copy := shutil.copy(path, tmp_path / "colleague" / path.name))
    theirs.review.rename("RIDE", "TAXI")
    theirs.close()
    names += check(serving(path), 2)
    shutil.copy(copy, path)
    assert (checked(path), {topics(path, name) for name in names}) == (set(names), {"HHHHTTTT"})


def test_a_folder_of_label_files_is_read_with_their_logs(path):
    names = check(serving(path), 2)
    assert checked(path.parent) == set(names)


def test_other_calls_under_the_same_ids_get_none_of_the_decisions(path, write):
    check(serving(path), 3)
    write([row | {"text": row["text"].upper()} for row in calls_like(SHAPE, calls=20)])
    assert checked(path) == set()


def test_a_file_that_is_deleted_and_made_anew_starts_afresh(path):
    corpus, review = read_corpus(path), open_review(path)
    review.accept()
    review.rename("HOTEL", "STAY")
    path.unlink()
    LabelFile(path).write(label_rows(corpus, ["I-HOTEL"] * 160, [0.8] * 160))
    assert (checked(path), topics(path, "call-0")) == (set(), "H" * 8)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda row: row.update(session_id="1.23457E+15"), "has rounded"),
        (lambda row: row.pop("text"), "no column holds the text"),
    ],
)
def test_the_decisions_outlast_a_save_that_spoils_the_file(page, path, visit, spoil, cause):
    server, good, bad = visit(path, sample=20), Sheet(path), Sheet(path)
    for row in bad.rows:
        spoil(row)
    bad.save()
    names = accept(page, 2)
    expect(page.locator("#news")).to_contain_text(cause)
    with pytest.raises(TurntrackError, match=f"{cause}.*are kept in the review's log"):
        server.close()
    good.save()
    assert checked(path) == set(names)


def test_ids_that_lost_their_zeros_keep_their_decisions(write):
    path = write([row | {"session_id": row["session_id"].replace("call-", "001")} for row in calls_like(SHAPE)])
    sheet, names = Sheet(path), check(serving(path), 2)
    sheet.replace("001", "1", ["session_id"])
    sheet.save()
    assert checked(path) == {name[2:] for name in names}


def test_a_checked_call_that_was_deleted_is_named(path):
    server = serving(path)
    (name,) = check(server, 1)
    sheet = Sheet(path)
    sheet.rows = [row for row in sheet.rows if row["session_id"] != name]
    sheet.save()
    assert f"those are left out. The first is {name}." in server.close()


def test_a_log_from_a_later_release_is_refused(path):
    log_path(path).write_text('{"mark": "r1", "decision": {"type": "splitting"}}')
    with pytest.raises(TurntrackError, match="line 1 is no known decision: upgrade"):
        read_corpus(path)
