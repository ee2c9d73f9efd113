import csv
import io
import json

import pyarrow
import pyarrow.parquet
import pytest

from tests.files.support import CALL, HELLO, LOST, STARTS, as_lines, events_of, problems_of, said, saved
from turntrack import TurntrackError
from turntrack_training import read_corpus

NAMES = {"0": "agent", "1": "customer", "A": "agent", "B": "customer"}
LOG = "\n".join(f"{speaker.title()}: {text}" for speaker, text in CALL)


def turns(speaker, labels, text, /, start=None, per_second=1, **more):
    found = [{speaker: labels[turn % 2], text: words, **more} for turn, (_, words) in enumerate(CALL)]
    return [turn | {start: at * per_second} if start else turn for turn, at in zip(found, STARTS, strict=True)]


MESSAGES = turns("role", ["assistant", "user"], "content")
BY_CHANNEL = sorted(turns("channel", [0, 1], "transcript", "start", speaker=0), key=lambda turn: turn["channel"])
RESULTS = {
    "Call Analytics": {
        "Transcript": turns("ParticipantRole", ["AGENT", "CUSTOMER"], "Content", "BeginOffsetMillis", 1000)
    },
    "Contact Lens": {
        "Participants": [
            {"ParticipantId": "p1", "ParticipantRole": "AGENT"},
            {"ParticipantId": "p2", "ParticipantRole": "CUSTOMER"},
        ],
        "Transcript": turns("ParticipantId", ["p1", "p2"], "Content", "BeginOffsetMillis", 1000),
    },
    "Deepgram": {"results": {"utterances": turns("speaker", [0, 1], "transcript", "start", channel=0)}},
    "Deepgram, two channels": {"results": {"utterances": BY_CHANNEL}},
    "AssemblyAI": {"id": "t", "status": "completed", "utterances": turns("speaker", "AB", "text", "start", 1000)},
    "WhisperX": {"segments": turns("speaker", "AB", "text", "start", score=float("nan")), "language": "en"},
    "larger than an event": {"segments": turns("speaker", "AB", "text", "start", words=["x" * 300_000])},
    "a bare list": turns("speaker", "AB", "text", "start"),
}


@pytest.mark.parametrize("maker", RESULTS)
@pytest.mark.parametrize("indent", [None, 2])
def test_result_files_keep_their_speakers_and_times(tmp_path, caplog, maker, indent):
    events = events_of(saved(tmp_path, "call.json", json.dumps(RESULTS[maker], indent=indent)))
    assert said(events, **NAMES) == CALL
    assert [(event.session_id, event.audio_time) for event in events] == [("call", start) for start in STARTS]
    assert caplog.text == ""


def test_contact_lens_names_its_call(tmp_path):
    file = saved(tmp_path, "a.json", RESULTS["Contact Lens"] | {"CustomerMetadata": {"ContactId": "c1"}})
    assert {event.session_id for event in events_of(file, feed="contact-lens")} == {"c1"}


def test_a_turn_without_a_speaker_is_kept(tmp_path, caplog):
    file = saved(tmp_path, "a.json", {"segments": [{"text": f" {HELLO}", "speaker": "Agent"}, {"text": LOST}]})
    assert said(events_of(file)) == [CALL[0], ("unknown", LOST)]
    assert "without a speaker" in caplog.text


def test_only_what_people_say_is_a_turn(tmp_path):
    parts = [{"type": "text", "text": "I lost"}, {"type": "image_url", "image_url": {}}, "my card."]
    messages = [
        {"role": "system", "content": "Be brief."},
        MESSAGES[0],
        {"role": "user", "content": parts},
        {"role": "assistant", "content": None, "tool_calls": [{}]},
        {"role": "tool", "content": "blocked"},
        {"role": "user", "content": [{"type": "tool_result", "content": "blocked"}]},
        MESSAGES[2],
    ]
    assert said(events_of(saved(tmp_path, "a.jsonl", as_lines([{"messages": messages}])))) == CALL


def test_each_record_is_a_call_whatever_its_id(tmp_path):
    shared = {"id": 7, "conversations": turns("from", ["gpt", "human"], "value")}
    records = [shared, shared, {"messages": MESSAGES}, {"call_id": "c", "audio_url": "c.wav", "transcript": LOG}]
    events = events_of(saved(tmp_path, "chats.jsonl", as_lines(records)))
    assert said(events) == CALL * 4
    assert [event.session_id for event in events[::3]] == ["7", "7#2", "chats#3", "c"]


def test_calls_may_be_wrapped_in_one_object(tmp_path):
    events = events_of(saved(tmp_path, "a.json", {"conversations": [{"id": n, "messages": MESSAGES} for n in (1, 2)]}))
    assert (said(events), [event.session_id for event in events]) == (CALL * 2, [*"111222"])


def test_labels_and_chosen_fields_are_read(tmp_path):
    record = {"ref": "r", "queue": "cards", "messages": turns("role", ["assistant", "user"], "words", tag="Bank")}
    file = saved(tmp_path, "a.json", [record])
    first = events_of(file, fields={"session_id": "ref", "text": "words", "meta.queue": "queue"})[0]
    assert (first.session_id, first.text, first.meta) == ("r", HELLO, {"queue": "cards"})
    (call,) = read_corpus(saved(tmp_path, "b.json", {"topic": "Bank", "messages": MESSAGES}))
    assert [utterance.tag for utterance in call.utterances] == ["B-Bank", "I-Bank", "I-Bank"]


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"messages": ["hello"]}, "not a JSON object"),
        ({"messages": [{"role": "user", "words": "hi"}]}, "--field text=KEY"),
        ({"messages": [{"role": "user", "content": "\ud800"}]}, "surrogate"),
        ({"results": {"channels": [{}]}}, "utterances=true"),
        ({"status": "completed", "utterances": None, "text": "Hello."}, "speaker_labels"),
        ({"other": 1}, "no list of turns"),
    ],
)
def test_a_bad_record_is_named_and_the_rest_is_read(tmp_path, record, message):
    (problem,) = problems_of(saved(tmp_path, "a.jsonl", as_lines([{"messages": MESSAGES}, record])))
    assert "a.jsonl, line 2" in problem and message in problem


def table(*rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize(
    "cell", [LOG, LOG.replace("\n", " "), LOG.replace("\n", " | "), LOG.replace("\n", "<br>"), json.dumps(MESSAGES)]
)
@pytest.mark.parametrize("header", [("Call ID", "Transcript"), ("id", "conversation"), ("session_id", "text")])
def test_a_transcript_in_each_cell(tmp_path, header, cell):
    events = events_of(saved(tmp_path, "a.csv", table(["Transcript"], header, (1, cell), (2, cell), delimiter=";")))
    assert said(events) == CALL * 2
    assert [event.session_id for event in events] == [*"111222"]


def test_rows_of_transcripts_pass_on_their_time_and_meta(tmp_path):
    file = saved(tmp_path, "a.csv", table(("time", "Skill", "transcript"), *[("2026-03-02 09:14", "cards", LOG)] * 2))
    firsts = events_of(file, fields={"meta.queue": "Skill"})[::3]
    assert [(e.session_id, e.timestamp, e.meta) for e in firsts] == [
        (name, "2026-03-02 09:14", {"queue": "cards"}) for name in ("a#2", "a#5")
    ]


def test_a_column_that_names_who_took_the_call_is_no_speaker(tmp_path):
    assert said(events_of(saved(tmp_path, "a.csv", table(("call_id", "author", "body"), (1, "Kim", LOG))))) == CALL


def test_chat_messages_in_parquet(tmp_path):
    pyarrow.parquet.write_table(pyarrow.table({"messages": [MESSAGES]}), tmp_path / "a.parquet")
    assert said(events_of(tmp_path / "a.parquet")) == CALL


def test_turns_without_their_speaker_column_are_no_transcripts(tmp_path):
    with pytest.raises(TurntrackError, match="line 1: no column holds the speaker"):
        events_of(saved(tmp_path, "a.csv", table(("call_id", "side", "text"), (1, "a", "Note: x"), (1, "b", LOST))))
