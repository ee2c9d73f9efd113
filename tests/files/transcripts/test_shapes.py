"""One model-written call in each service's shape."""

import base64
import json

import pytest

from tests.files.support import BLOCK, CALL, HELLO, LOST, STARTS, as_lines, events_of, problems_of, said, saved
from turntrack import TurntrackError
from turntrack.files.transcripts.words import Word, as_turns

BEGAN = 1779182040
NAMES = {name.format(side): role for side, role in enumerate(["agent", "customer"]) for name in ("{}", "s{}")}
NAMES |= {"g1": "agent", "g2": "customer"}
TURNS = [(turn % 2, text, start) for turn, ((_, text), start) in enumerate(zip(CALL, STARTS, strict=True))]


def words(text, start, split_marks=False):
    """Each word with its start and end. A mark that is split off has neither."""
    for place, word in enumerate(text.split()):
        has_mark = split_marks and not word[-1].isalpha()
        yield word[:-1] if has_mark else word, start + place / 2, start + place / 2 + 0.25
        if has_mark:
            yield word[-1], None, None


def each_word(make, split_marks=False, sides=(0, 1)):
    return [make(side, *word) for side, text, at in TURNS if side in sides for word in words(text, at, split_marks)]


def each_turn(make):
    return [make(*turn) for turn in TURNS]


def amazon(side, word, start, end):
    item = {"type": "pronunciation" if start else "punctuation", "alternatives": [{"content": word}]}
    return item | ({"start_time": str(start), "end_time": str(end)} if start else {})


def google(side, word, start, end):
    return {"word": word, "startTime": f"{start}s", "endTime": f"{end}s", "speakerLabel": f"g{side + 1}"}


def google_v1(side, word, start, end):
    as_object = {"seconds": str(int(start)), "nanos": int(start % 1 * 10**9)}
    return {"word": word, "start_time": as_object, "speaker_tag": f"g{side + 1}"}


def scribe(side, word, start, end):
    return {"text": word, "start": start, "end": end, "type": "word", "speaker_id": f"s{side}"}


def alternative(found, **more):
    return {"alternatives": [{"words": found}], **more}


SPANS = each_turn(lambda side, text, at: {"speaker_label": f"s{side}", "start_time": str(at), "transcript": text})
DEEPGRAM = {
    "results": {"utterances": each_turn(lambda side, text, at: {"speaker": side, "transcript": text, "start": at})}
}
RETELL = {
    "call_id": "r",
    "start_timestamp": BEGAN * 1000,
    "transcript_object": each_turn(
        lambda side, text, at: {"role": ["agent", "user"][side], "content": text, "words": [{"start": at}]}
    ),
}
VAPI = [
    {"role": "system", "message": "Be kind.", "secondsFromStart": 0},
    {"role": "tool_calls", "message": "look_up", "secondsFromStart": 5},
    *each_turn(
        lambda side, text, at: (
            {"role": ["bot", "user"][side], "message": text, "secondsFromStart": at} | {"time": (BEGAN + at) * 1000}
        )
    ),
]
PARTS = each_turn(
    lambda side, text, at: {
        "author": {"type": ["admin", "lead"][side]},
        "body": f"<p>{text}</p>",
        "created_at": BEGAN + at,
    }
)
COMMENTS = each_turn(lambda side, text, at: {"author_id": 70 + side, "body": text, "created_at": BEGAN + at})
# Each record, and its call's id.
RECORDS = {
    "Amazon, spans": (
        {"jobName": "j", "results": {"items": each_word(amazon, True), "speaker_labels": {"segments": SPANS}}},
        "j",
    ),
    "Amazon, channels": (
        {
            "results": {
                "items": each_word(amazon, True),
                "channel_labels": {
                    "channels": [{"channel_label": f"s{n}", "items": each_word(amazon, True, [n])} for n in (0, 1)]
                },
            }
        },
        "call",
    ),
    "Amazon, segments": ({"results": {"items": each_word(amazon, True), "audio_segments": SPANS}}, "call"),
    "Google, all words again": (
        {"results": [{"alternatives": [{"transcript": HELLO}]}, alternative(each_word(google_v1))]},
        "call",
    ),
    "Google, an operation": (
        {"response": {"results": [alternative([google(s, *w) for w in words(t, at)]) for s, t, at in TURNS]}},
        "call",
    ),
    "Google, channels": (
        {
            "results": each_turn(
                lambda side, text, at: (
                    {"alternatives": [{"transcript": text}], "channelTag": f"g{side + 1}"} | {"resultEndTime": f"{at}s"}
                )
            )
        },
        "call",
    ),
    "Google's conversation": (
        {
            "entries": each_turn(
                lambda side, text, at: (
                    {"role": ["AUTOMATED_AGENT", "END_USER"][side], "text": text}
                    | {"start_timestamp_usec": str(int((BEGAN + at) * 10**6))}
                )
            )
        },
        "call",
    ),
    "Teams": (
        {
            "entries": each_turn(
                lambda s, t, at: {"speakerDisplayName": f"s{s}", "text": t, "startOffset": f"0:00:0{at}"}
            )
        },
        "call",
    ),
    "Azure": (
        {
            "recognizedPhrases": each_turn(
                lambda s, t, at: {"channel": 0, "speaker": s, "nBest": [{"display": t}], "offsetInTicks": at * 10**7}
            )[::-1]
        },
        "call",
    ),
    "Azure fast": (
        {
            "combinedPhrases": [],
            "phrases": each_turn(
                lambda side, text, at: {"channel": side, "text": text, "offsetMilliseconds": at * 1000}
            ),
        },
        "call",
    ),
    "Speechmatics": (
        {
            "job": {"id": "j"},
            "results": each_word(
                lambda side, word, start, end: (
                    {"type": "word" if start else "punctuation", "start_time": start}
                    | {"end_time": end, "alternatives": [{"content": word, "speaker": f"s{side}"}]}
                ),
                True,
            ),
        },
        "j",
    ),
    "Rev.ai": (
        {
            "monologues": each_turn(
                lambda side, text, at: {
                    "speaker": side,
                    "elements": [
                        {"type": "text" if start else "punct", "value": word, "ts": start}
                        for word, start, _ in words(text, at, True)
                    ],
                }
            )
        },
        "call",
    ),
    "Scribe": (
        {"words": [{"text": "(music)", "type": "audio_event"}, *each_word(scribe)], "transcription_id": "t"},
        "t",
    ),
    "Scribe, channels": (
        {"transcripts": [{"channel_index": n, "words": each_word(scribe, sides=[n])} for n in (0, 1)]},
        "call",
    ),
    "Deepgram's words": (
        {
            "results": {
                "channels": [
                    alternative(
                        each_word(lambda s, w, start, end: {"punctuated_word": w, "speaker": s, "start": start})
                    )
                ]
            }
        },
        "call",
    ),
    "ElevenLabs agents": (
        {
            "data": {
                "conversation_id": "e",
                "transcript": each_turn(
                    lambda side, text, at: {"role": ["agent", "user"][side], "message": text, "time_in_call_secs": at}
                ),
            }
        },
        "e",
    ),
    "Genesys": (
        {
            "conversationId": "g",
            "transcripts": [
                {"phrases": [{"participantPurpose": ["internal", "external"][s], "text": t, "startTimeMs": at * 1000}]}
                for s, t, at in sorted(TURNS)
            ],
        },
        "g",
    ),
    "Zendesk": (
        {
            "comments": [*COMMENTS, COMMENTS[0] | {"public": False}],
            "users": [{"id": 70, "role": "admin"}, {"id": 71, "role": "end-user"}],
        },
        "call",
    ),
    "Zendesk's tickets": ({"tickets": [{"id": 5, "requester_id": 71, "assignee_id": 70, "comments": COMMENTS}]}, "5"),
    "Intercom": (
        {
            "id": "i",
            "created_at": BEGAN + STARTS[0],
            "source": {"author": {"type": "bot"}, "body": HELLO},
            "conversation_parts": {"conversation_parts": [PARTS[0] | {"part_type": "note_and_reopen"}, *PARTS[1:]]},
        },
        "i",
    ),
    "LiveKit": (
        {
            "items": [
                {"type": "function_call_output", "call_id": "f", "output": "done"},
                *each_turn(
                    lambda s, t, at: {"role": ["assistant", "user"][s], "content": [t], "created_at": BEGAN + at}
                ),
            ]
        },
        "call",
    ),
    "Retell": ({"event": "call_analyzed", "call": RETELL}, "r"),
    "Vapi": ({"message": {"type": "end-of-call-report", "call": {"id": "v"}, "artifact": {"messages": VAPI}}}, "v"),
    "Vapi's list of calls": ([{"id": "v", "artifact": {"messages": VAPI}}], "v"),
    "vCon": (
        {
            "vcon": "0.0.2",
            "uuid": "u",
            "parties": [{"meta": {"role": "agent"}}, {"name": "s1"}],
            "dialog": each_turn(
                lambda side, text, at: (
                    {"type": "text", "parties": [side, 1 - side], "start": BEGAN + at}
                    | {"encoding": "base64url", "body": base64.urlsafe_b64encode(text.encode()).decode().rstrip("=")}
                )
            ),
        },
        "u",
    ),
    "vCon, a transcript": (
        {
            "vcon": "0.0.2",
            "uuid": "u",
            "parties": [],
            "analysis": [{"type": "transcript", "body": json.dumps(DEEPGRAM)}],
        },
        "u",
    ),
}


@pytest.mark.parametrize("maker", RECORDS)
def test_each_shape_keeps_its_speakers_times_and_id(tmp_path, maker):
    record, call = RECORDS[maker]
    events = events_of(saved(tmp_path, "call.json", record))
    assert said(events, **NAMES) == CALL
    assert [(event.session_id, event.seconds % BEGAN) for event in events] == [(call, start) for start in STARTS]


def spoilt(value, wrong):
    """The value with each of its parts in turn replaced. Of a list, the first two items stand for all."""
    yield wrong
    if isinstance(value, dict):
        yield from (value | {key: other} for key in value for other in spoilt(value[key], wrong))
    elif isinstance(value, list):
        for place, item in enumerate(value[:2]):
            yield from ([*value[:place], other, *value[place + 1 :]] for other in spoilt(item, wrong))


@pytest.mark.parametrize("maker", RECORDS)
def test_a_field_of_the_wrong_type_spoils_only_its_own_call(tmp_path, maker):
    record = RECORDS[maker][0]
    good = record[0] if isinstance(record, list) else record
    records = [other for wrong in (None, "x", -1, [[]], {"a": {}}) for other in spoilt(good, wrong)]
    for problem in problems_of(saved(tmp_path, "a.jsonl", as_lines([good, *records]))):
        assert "a.jsonl, line " in problem and "line 1:" not in problem


def test_of_a_call_s_webhooks_one_is_read(tmp_path):
    kinds = ("call_started", "transcript_updated", "call_ended", "call_analyzed")
    hooks = as_lines({"event": kind, "call": RETELL} for kind in kinds)
    assert said(events_of(saved(tmp_path, "hooks.jsonl", hooks))) == CALL


def spoken(speaker, text, start, pace=0.4):
    return [Word(speaker, word, start + n * pace, start + n * pace + 0.3) for n, word in enumerate(text.split())]


@pytest.mark.parametrize(
    ("stretches", "texts"),
    [
        ([("a", LOST, 0), ("b", BLOCK, 0.5)], [LOST, BLOCK]),
        ([("a", "I lost", 0), ("b", "Oh.", 0.8), ("a", "my card.", 1.2)], ["I lost", "Oh.", "my card."]),
        ([("a", LOST, 0), ("a", "Help.", 4)], [LOST, "Help."]),
        ([("a", "four one", 0), ("a", "two two", 3.5)], ["four one two two"]),
        ([("a", "我 的 卡 丢 了 。", 0)], ["我的卡丢了。"]),
    ],
)
def test_words_become_turns(stretches, texts):
    assert [turn["text"] for turn in as_turns(word for part in stretches for word in spoken(*part))] == texts


def test_a_monologue_is_cut_between_sentences_and_marks_join_their_words():
    texts = [turn["text"] for turn in as_turns(spoken("a", f"{LOST} " * 300, 0))]
    assert " ".join(texts) == " ".join([LOST] * 300) and all(text.endswith(".") and len(text) < 700 for text in texts)
    marks = [Word("a", text, None, None, not text.isalpha()) for text in ("Hola", ",", " ", "¿", "qué", "tal", "?")]
    assert as_turns(marks)[0]["text"] == "Hola, ¿qué tal?"


@pytest.mark.parametrize("name", ["call.WAV", "calls/a.mp3"])
def test_audio_is_named_as_such(tmp_path, name):
    saved(tmp_path, name, b"\xff\xfb\x90")
    with pytest.raises(TurntrackError, match=r"audio.*: turntrack transcribe \S+ --out calls\.csv$"):
        events_of(tmp_path / name.partition("/")[0])
