"""A machine that tags a label file again loses nothing that a person put in it."""

import csv

import pyarrow
import pyarrow.parquet
import pytest

from tests.training.labels.calls import PHRASES, calls, corpus_of
from turntrack import TurntrackError
from turntrack.intake.preparation import Preparer
from turntrack_training import propose, read_corpus
from turntrack_training.labels.file.label_file import LabelFile
from turntrack_training.labels.rows import label_rows
from turntrack_training.review.decisions import Review


def tagged(corpus, out, topic="BANK"):
    """As `propose` does it, but for the tagger."""
    file = LabelFile(out)
    corpus = file.with_its_labels(corpus)
    turns = sum(len(call.utterances) for call in corpus)
    file.write(label_rows(corpus, [f"I-{topic}"] * turns, [0.9] * turns))
    return out


def table(path, delimiter=","):
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream, delimiter=delimiter))


def edit(path, change, delimiter=","):
    rows = [row | (change(row) or {}) for row in table(path)]
    with path.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.DictWriter(
            stream, [name for name in rows[0] if rows[0][name] is not None], extrasaction="ignore", delimiter=delimiter
        )
        writer.writeheader()
        writer.writerows(rows)


def accuracy_of_all(path):
    review = Review(LabelFile(path))
    while review.shown:
        review.accept()
    return review.accuracy()


@pytest.fixture
def corpus(tmp_path):
    return corpus_of(calls(4), tmp_path)  # of twelve turns each


def test_propose_keeps_the_accuracy_the_users_columns_and_the_mode(tmp_path):
    corpus, out = corpus_of(calls(10), tmp_path), tmp_path / "out.csv"
    propose(corpus, PHRASES, out)
    review = Review(LabelFile(out), 2)
    review.retag(["O"] * 12)
    review.accept()
    review.accept()
    review.file.write_decisions()
    edit(out, lambda row: {"note": f"see {row['session_id']}; {row['turn']}"}, ";")
    out.chmod(0o600)
    before = table(out, ";")
    for source, elsewhere in ((out, tmp_path / "a.csv"), (corpus, None)):
        propose(source, {"MONEY": PHRASES["BANK"]}, out)
        after = table(out, ";")
        assert [row["note"] for row in after] == [row["note"] for row in before]
        assert [row for row in after if row["checked"]] == [row for row in before if row["checked"]]
        assert "B-MONEY" in {row["tag"] for row in after}
        assert Review(LabelFile(out), 2).accuracy() == review.accuracy()
        assert out.stat().st_mode & 0o777 == 0o600
        if elsewhere:
            propose(source, PHRASES, elsewhere)
            assert Review(LabelFile(elsewhere), 2).accuracy() == review.accuracy()


@pytest.mark.parametrize("ending", ["csv", "tsv.gz", "jsonl", "parquet"])
def test_calls_come_and_go_in_every_format(tmp_path, ending):
    extra = {"timestamp": "2024-05-01T10:00:00Z", "meta": {"queue": 'a,"b"'}}
    corpus = corpus_of([event | extra | {"text": f"={event['text']}"} for event in calls(4)], tmp_path)
    again = tagged(corpus[1:], tagged(corpus[:2], tmp_path / f"again.{ending}"), "HOTEL")
    assert read_corpus(again) == read_corpus(tagged(corpus[1:], tmp_path / f"fresh.{ending}", "HOTEL"))


def test_own_keys_and_typed_columns_stay_and_are_not_dropped_with_their_calls(corpus, tmp_path):
    lines, parquet = tagged(corpus[:2], tmp_path / "a.jsonl"), tagged(corpus[:2], tmp_path / "a.parquet")
    lines.write_text(lines.read_text().replace("{", '{"own":[1.50],', 1))
    own = pyarrow.array([7, *[None] * 23], "int8")
    pyarrow.parquet.write_table(pyarrow.parquet.read_table(parquet).append_column("own", own), parquet)
    for path in (lines, parquet):
        tagged(corpus, path, "HOTEL")
        with pytest.raises(TurntrackError, match="columns for 1 calls that the input lacks"):
            tagged(corpus[1:], path)
    assert lines.read_text().startswith('{"own":[1.50],')
    assert pyarrow.parquet.read_table(parquet)["own"].to_pylist() == [7, *[None] * 47]


def test_stricter_masking_reaches_a_checked_call(tmp_path):
    events = [event | {"text": f"{event['text']}, says John Smith"} for event in calls(2)]
    out = tagged(corpus_of(events, tmp_path), tmp_path / "out.csv")
    accuracy_of_all(out)
    tagged(read_corpus(tmp_path / "calls.jsonl", Preparer(masks=["John Smith"])), out, "HOTEL")
    assert "Smith" not in out.read_text()
    assert {(row["tag"][2:], row["checked"]) for row in table(out)} == {("BANK", "sample")}


def test_another_call_under_the_same_id_does_not_get_a_persons_labels(tmp_path):
    first, second = corpus_of(calls(2, reasons=1), tmp_path)  # half of their turns are the same greeting and farewell
    second.id = first.id
    out = tagged([first], tmp_path / "out.csv")
    accuracy_of_all(out)
    tagged([second, first], out, "HOTEL")
    saved = {call.id: (call.utterances[3].text, call.utterances[3].topic) for call in read_corpus(out)}
    assert saved == {"call-0": (first.utterances[3].text, "BANK"), "call-0#2": (second.utterances[3].text, "HOTEL")}
    assert LabelFile(out).find([second, first]) == [1, 0]


@pytest.mark.parametrize(
    ("ids", "saved", "cause"),
    [
        ("000{}", lambda name: str(int(name)), "stripped their leading zeros"),
        ("+44700{}", lambda name: name.lstrip("'+"), "stripped their leading zeros"),
        ("123456789012345{}", lambda name: f"{int(name):.5E}", "has rounded the session_id"),
    ],
)
def test_ids_that_a_spreadsheet_changed_are_refused(corpus, tmp_path, ids, saved, cause):
    for number, call in enumerate(corpus):
        call.id = ids.format(number)
    out = tagged(corpus, tmp_path / "out.csv")
    accuracy_of_all(out)
    edit(out, lambda row: {"session_id": saved(row["session_id"])})
    for use in (LabelFile(out).find, LabelFile(out).with_its_labels):
        with pytest.raises(TurntrackError, match=cause):
            use(corpus)


def test_calls_that_only_their_zeros_told_apart_are_not_read_as_one(corpus, tmp_path):
    corpus[0].id, corpus[1].id = "01", "001"
    edit(out := tagged(corpus, tmp_path / "out.csv"), lambda row: {"session_id": row["session_id"].lstrip("0")})
    with pytest.raises(TurntrackError, match=r"line 14: a second call has the session_id 1.*stripped their zeros"):
        Review(LabelFile(out))


@pytest.mark.parametrize(
    "also",
    [
        {"labelled_by": "person"},
        {},  # the author was forgotten
        {"labelled_by": "person", "confidence": "1.0", "machine_tag": None},  # as an earlier release wrote it
    ],
)
@pytest.mark.parametrize("tagged_again", [False, True])
def test_corrections_in_a_spreadsheet_count_against_the_machine(corpus, tmp_path, also, tagged_again):
    dropped = {name: None for name, value in also.items() if value is None}
    out = tagged(corpus, tmp_path / "out.csv")
    edit(out, lambda row: {"tag": "O"} | also if int(row["turn"]) >= 8 else dropped)
    if tagged_again:
        tagged(corpus, out)
    assert accuracy_of_all(out).share == Review(LabelFile(out)).accuracy().share == 2 / 3


def test_another_models_tags_are_not_taken_for_a_persons(corpus, tmp_path):
    out = tagged(corpus, tmp_path / "out.csv")
    edit(out, lambda row: row["turn"] == "0" and {"tag": "O", "labelled_by": "some-llm"})
    assert not any(turn.by_person for call in LabelFile(out).calls for turn in call.turns)


def test_a_call_that_was_corrected_throughout_stays_in_the_sample(corpus, tmp_path):
    out = tagged(corpus, tmp_path / "out.csv")
    edit(out, lambda row: row["session_id"] == "call-0" and {"tag": "O", "labelled_by": "person"})
    assert accuracy_of_all(out).share == 3 / 4


def test_neither_a_name_that_was_replaced_nor_the_inputs_own_labels_are_errors(corpus, tmp_path):
    corpus[0].utterances[0].tag = "B-OPEN"
    out = tagged(corpus, tmp_path / "out.csv")
    edit(out, lambda row: {"tag": row["tag"].replace("BANK", "Money")})
    assert sum(turn.by_person for call in LabelFile(out).calls for turn in call.turns) == 1
    accuracy = accuracy_of_all(out)
    assert (accuracy.share, accuracy.turns) == (1, 47)
