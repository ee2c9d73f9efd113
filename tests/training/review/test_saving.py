"""A label file comes through a review whole, however it was saved."""

import csv
import errno
import io
import os

import pyarrow
import pyarrow.parquet
import pytest

from turntrack import TurntrackError
from turntrack.files.source import Source
from turntrack_training.corpus import read_corpus
from turntrack_training.decision_log import log_path
from turntrack_training.labels.file.label_file import ChangedMeanwhile
from turntrack_training.labels.file.reading import read_calls, skim_calls

AWKWARD = ['=1+1, "he said"; twice\nand again', "我想订酒店\u2028好的", "tab\there"]


def said(path):
    return {call.id: [(u.speaker, u.text, u.timestamp, u.meta) for u in call.utterances] for call in read_corpus(path)}


def tags(path):
    return {call.id: [u.tag for u in call.utterances] for call in read_corpus(path)}


def end(review):
    """Gives the mark that the rows get."""
    mark = review.file.decided.log.mark
    review.file.write_decisions()
    return mark


def accept_and_end(review):
    review.accept()
    return end(review)


@pytest.mark.parametrize("ending", ["csv", "tsv", "jsonl", "json", "parquet", "csv.gz", "jsonl.gz"])
def test_every_format_keeps_the_calls_and_takes_the_decisions(rows, write, start, ending):
    for place, row in enumerate(rows):
        row["text"] = AWKWARD[place % 3] + row["text"]
        row |= {"timestamp": f"2024-03-01T09:00:0{row['turn']}Z", "meta": {"queue": 'a,"b"'}}
    path = write(rows, f"proposed.{ending}")
    words, expected = said(path), tags(path)
    review = start(path)
    name = review.shown.id
    expected[name][:4] = ['B-账单, "new"', 'I-账单, "new"', "O", "O"]
    review.retag(expected[name])
    review.accept()
    assert tags(path) == expected
    review.file.write_decisions()
    log_path(path).unlink()

    assert (said(path), tags(path)) == (words, expected)
    assert {call.id: call.checked for call in read_corpus(path) if call.checked} == {name: "sample"}
    assert {call.id for call in read_corpus(path) for u in call.utterances if u.by_person} == {name}
    assert start(path).accuracy().share == 0.5


def test_a_spreadsheets_file_changes_only_in_the_cells_that_were_decided(tmp_path, start):
    path = tmp_path / "saved.csv"
    before = [
        "\ufeffLabels, March",
        "Notes;Session ID;Turn;Speaker;Text;Tag;Confidence;Labelled by",
        ' ask again ;007;1;agent;"Which; ""suite""?\nTell me";I-HOTEL;0,41;machine',
        "",
        "=A1;007;0;customer;'-A room;B-HOTEL;93%;machine",
        "Notes;Session ID;Turn;Speaker;Text;Tag;Confidence;Labelled by",
        ";008;0;customer;A taxi;B-RIDE",
    ]
    path.write_bytes("\r\n".join(before).encode())
    review = start(path)
    assert [(turn.text[:7], turn.confidence) for turn in review.shown.turns] == [("-A room", 0.93), ("Which; ", 0.41)]
    review.retag(["B-HOTEL", "B-RIDE"])
    mark = accept_and_end(review)
    assert path.read_bytes().decode().split("\r\n") == [
        before[0],
        before[1] + ";checked;machine_tag;review_mark",
        f' ask again ;007;1;agent;"Which; ""suite""?\nTell me";"B-RIDE";0,41;"person";"sample";"I-HOTEL";"{mark}"',
        "",
        f'=A1;007;0;customer;\'-A room;B-HOTEL;93%;"person";"sample";"B-HOTEL";"{mark}"',
        before[5] + ";checked;machine_tag;review_mark",
        before[6] + f';;;;;"{mark}"',
    ]


def test_a_tsv_without_quoting_stays_one(tmp_path, start):
    path = tmp_path / "plain.tsv"
    path.write_text('session_id\tspeaker\ttext\ttag\tlabelled_by\na\tagent\t"Hi" there\tB-OPEN\tmachine\n')
    mark = accept_and_end(start(path))
    assert path.read_text().splitlines()[1] == f'a\tagent\t"Hi" there\tB-OPEN\tperson\tsample\tB-OPEN\t{mark}'


def test_a_file_keeps_its_encoding_and_a_name_that_it_cannot_hold_is_refused(tmp_path, start):
    path = tmp_path / "western.csv"
    path.write_text("session_id;speaker;text;tag;labelled_by\na;agent;Café?;B-OPEN;machine\n", encoding="cp1252")
    review = start(path, encoding="cp1252")
    with pytest.raises(TurntrackError, match="cannot hold that name"):
        review.rename("OPEN", "问候")
    review.rename("OPEN", "Entrée")
    mark = end(review)
    assert path.read_text(encoding="cp1252").splitlines()[1] == f'a;agent;Café?;"B-Entrée";machine;;;"{mark}"'


def test_other_keys_and_columns_keep_their_values(tmp_path, start):
    record = '{"session_id":1,"speaker":"agent","text":"Hi","tag":"B-OPEN","labelled_by":"machine","own":[1.50,null]'
    path = tmp_path / "own.jsonl"
    path.write_text(record + "}\n")
    accept_and_end(start(path))
    assert '"own":[1.50,null]' in path.read_text()

    path = tmp_path / "own.parquet"
    columns = {"session_id": [1], "speaker": ["agent"], "text": ["Hi"], "tag": ["B-OPEN"], "labelled_by": ["machine"]}
    table = pyarrow.table(columns | {"checked": [float("nan")], "own": pyarrow.array([1], "int8")})
    pyarrow.parquet.write_table(table, path)
    own = pyarrow.parquet.read_table(path)["own"]
    accept_and_end(start(path))
    saved = pyarrow.parquet.read_table(path)
    assert (saved["own"], saved["checked"].to_pylist()) == (own, ["sample"])


def test_plain_topics_in_a_column_of_another_name_become_bio(rows, tmp_path, start):
    path = tmp_path / "plain.csv"
    with path.open("w", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(["session_id", "speaker", "text", "reason", "labelled_by"])
        writer.writerows([r["session_id"], r["speaker"], r["text"], r["tag"][2:], "some-llm"] for r in rows)
    accept_and_end(start(path, fields={"tag": "reason"}))
    assert [row["reason"] for row in csv.DictReader(io.StringIO(path.read_text()))] == [row["tag"] for row in rows]


def test_a_change_of_the_same_size_and_time_is_not_overwritten(rows, write, start):
    path = write(rows)
    review = start(path)
    review.accept()
    path.touch()
    assert not review.follow_file()  # touching alone changes nothing
    theirs, before = path.read_bytes().replace(b"taxi", b"cabs"), path.stat()
    path.write_bytes(theirs)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(ChangedMeanwhile):
        end(review)
    assert path.read_bytes() == theirs


def test_a_review_without_decisions_leaves_the_folder_as_it_was(rows, write, start):
    path = write(rows)
    before = path.read_bytes()
    end(start(path))
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], before)


def test_a_full_disk_loses_nothing_and_a_private_file_stays_private(rows, write, start, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = write(rows)
    path.chmod(0o600)
    review, before = start(path), path.read_bytes()
    review.accept()
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        with pytest.raises(TurntrackError, match="No space left"):
            review.rename("HOTEL", "STAY")
        with pytest.raises(TurntrackError, match="No space left"):
            end(review)
    assert path.read_bytes() == before
    accept_and_end(start(path))
    assert (b"STAY" in path.read_bytes(), len(start(path).checked)) == (False, 2)
    assert {file.stat().st_mode & 0o777 for file in (path, log_path(path))} == {0o600}


def test_skimming_a_file_gives_the_calls_that_reading_it_does(rows, write):
    def seen(calls):
        fields = ("line", "speaker", "text", "tag", "labelled_by", "checked", "machine_tag", "confidence")
        return [(call.key, [[getattr(turn, field) for field in fields] for turn in call.turns]) for call in calls]

    for place, row in enumerate(rows):
        row["text"] = [*AWKWARD, "<p>Hi</p>", "  "][place % 5]
        row |= {"session_id": f"+{row['session_id']}", "machine_tag": row["tag"], "meta": {"queue": "a"}}
    rows[3] |= {"tag": "i_new", "checked": "Sample"}
    source = Source(write(rows[::-1]))
    assert seen(skim_calls(source)) == seen(read_calls(source))
    assert skim_calls(Source(write(rows + rows))) is None  # only the times could tell these calls apart
    assert skim_calls(Source(write([row | {"text": ""} for row in rows]))) is None  # which reading refuses


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.xlsx", "", "save it as CSV"),
        ("a.json", '{"session_id": "a",\n"speaker": "agent", "text": "Hi"}', "one record on each line"),
        ("a.jsonl", "", "holds no utterances"),
        ("a.csv", "speaker,text,tag,labelled_by\nagent,Hi,B-OPEN,machine\n", "names the columns session_id"),
        ("a.csv", "session_id,speaker,text\na,agent,Hi\n", "turntrack discover"),
        ("a.csv", "session_id,speaker,text,tag\na,agent,Hi,B-OPEN\n", "set `labelled_by`"),
        ("a.json", '[{"session_id": "a", "speaker": "agent", "text": "Hi"}]', "one record on each line"),
        ("a.jsonl", '{"session_id": "a", "speaker": "agent", "text": "Hi"}\n{"session_id": "a"', "line 2"),
    ],
)
def test_what_cannot_be_reviewed_gets_a_reason(tmp_path, start, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(TurntrackError, match=message):
        start(tmp_path / name)
