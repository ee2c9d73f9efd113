import json

import pytest

from tests.support import say
from turntrack.core.events import Event
from turntrack.files.source import Source, read_events
from turntrack.intake.feeds import Feed
from turntrack.intake.markup import event_text, exported_text
from turntrack.intake.speakers import Roles

CHIME = {"metadata": json.dumps({"callId": "c", "fromNumber": "+15550100142"})}


def turns(shape, record):
    return [(event.session_id, event.speaker, event.text) for event in Feed(shape).convert(record)]


@pytest.mark.parametrize("shape", ["contact-lens", "lca"])
@pytest.mark.parametrize(
    ("setting", "copy", "is_used"),
    [("RedactedAndRaw", "Raw", False), ("RedactedAndRaw", "Redacted", True), ("Raw", "Raw", True)],
)
def test_a_raw_chat_turn_is_used_only_where_no_redacted_one_comes(shape, setting, copy, is_used):
    record = {"ContactId": "c", "StreamingEventType": "SEGMENTS", "StreamingSettings": {"Output": setting}}
    record |= {"OutputType": copy, "Segments": [{"Transcript": {"ParticipantRole": "CUSTOMER", "Content": "Hi"}}]}
    assert turns(shape, record) == [("c", "CUSTOMER", "Hi")] * is_used


def result(channel, text, is_partial=False):
    return {"ChannelId": channel, "IsPartial": is_partial, "Alternatives": [{"Transcript": text}]}


@pytest.mark.parametrize(
    ("record", "speakers"),
    [
        (CHIME | {"UtteranceEvent": {"ParticipantRole": "AGENT", "Transcript": "Hi"}}, ["AGENT"]),
        (CHIME | {"utteranceEvent": {"participantRole": "AGENT", "transcript": "Hi"}}, ["AGENT"]),
        (CHIME | {"detail-type": "CallAnalyticsMetadata"}, []),
        (CHIME | {"TranscriptEvent": {"Transcript": {"Results": []}}}, []),
        (
            CHIME | {"TranscriptEvent": {"Transcript": {"Results": [result("ch_1", "Hi"), result("ch_0", "Hi")]}}},
            ["AGENT", "CALLER"],
        ),
        (CHIME | {"TranscriptEvent": {"Transcript": {"Results": [result("ch_0", "H", is_partial=True)]}}}, []),
        ({"callId": "c", "eventType": "ADD_TRANSCRIPT_SEGMENT", "channel": "AGENT", "transcript": "Hi"}, ["AGENT"]),
        ({"CallId": "c", "IsCaller": "false", "Transcript": "Hi"}, ["AGENT"]),
        ({"CallId": "c", "IsCaller": True, "Transcript": "Hi"}, ["CALLER"]),
        ({"CallId": "c", "IsCaller": True, "Transcript": " "}, []),
    ],
)
def test_the_shapes_that_lca_takes(record, speakers):
    assert turns("lca", record) == [("c", speaker, "Hi") for speaker in speakers]


def test_twilio_s_status_callback_ends_the_call_at_its_time():
    callback = {"CallSid": "c", "CallStatus": "completed", "Timestamp": "Thu, 01 Jan 2026 00:00:05 +0000"}
    assert [(event.type, event.seconds) for event in Feed("twilio").convert(callback)] == [("end", 1767225605)]


def test_a_mapped_record_may_have_a_type_of_its_own():
    (event,) = Feed(fields={"text": "body"}).convert(say("c", None, body="<p>Hi</p>", type="comment"))
    assert (event.type, event.text) == ("utterance", "Hi")


def test_the_names_of_roles():
    names = ["Visitor", "visitor 1234", "HUMAN", "Bot", "gpt", "Supervisor", "user2"]
    assert list(map(Roles().of, names)) == [*["customer"] * 3, "agent", "agent", None, None]
    assert Roles({"Ivy": "bot"}).of("ivy") == "agent"
    assert list(map(Roles({"Ivy": "bot", "bot": "bot"}).of, ["Ivy", "Bot"])) == ["bot", "bot"]


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<p>Fish &amp; <b>chi</b>ps</p><p>to&nbsp;go<br>now</p>", "Fish & chips to go now"),
        ("<html><head><style>p {}</style></head><body><!-- x -->Hi</body></html>", "Hi"),
        ('<div dir="ltr">Kim <kim@example.com>, 1 < 2 &lt;b&gt;</div>', "Kim <kim@example.com>, 1 < 2 <b>"),
    ],
)
def test_an_html_body_gives_what_a_browser_shows(markup, text):
    assert event_text(markup) == exported_text(markup) == text


@pytest.mark.parametrize("text", ["a <b and c> d", "<unk> I <3 it", "<script>alert(1)</script>", "x?a=1&copy=2"])
def test_typed_brackets_stay(text):
    assert event_text(text) == exported_text(text) == text


def test_inline_tags_are_markup_only_in_an_export():
    text = "I&#39;m <b>not</b> happy"
    assert (event_text(f"\x1b[1;31m{text}\x1b[0m"), exported_text(text)) == (text, "I'm not happy")


@pytest.mark.parametrize(
    "item",
    [
        {"ContentType": "application/vnd.amazonaws.connect.message.interactive", "Content": '{"data": {}}'},
        {"ContentType": "application/vnd.amazonaws.connect.message.interactive.response", "Content": '{"a": 1}'},
        {"ContentType": "text/plain", "Content": '{"templateType": "ListPicker", "version": "1.0"}'},
        {"ContentType": "application/vnd.amazonaws.connect.event.participant.left"},
        {"ParticipantRole": "SYSTEM", "Content": "An agent will be with you shortly."},
    ],
)
def test_a_chats_menus_and_notices_are_not_speech(item):
    segments = [{"Transcript": {"ParticipantRole": "CUSTOM_BOT"} | item}]
    assert turns("contact-lens", {"ContactId": "c", "StreamingEventType": "SEGMENTS", "Segments": segments}) == []


def from_vapi(kind, **fields):
    message = {"type": kind, "call": {"id": "v1"}, "customer": {"number": "+15550100142"}, "timestamp": 1772442840000}
    return Feed("vapi").decode(json.dumps({"message": message | fields}).encode())


@pytest.mark.parametrize("kind", ["transcript", 'transcript[transcriptType="final"]'])
def test_only_vapis_final_transcripts_are_turns(kind):
    assert from_vapi("transcript", role="user", transcriptType="partial", transcript="I lost") == []
    said = {"role": "user", "transcriptType": "final", "transcript": "I lost my card", "assistant": {"name": "Ava"}}
    assert from_vapi(kind, **said) == [
        Event(
            "v1", "utterance", "user", "I lost my card", "1772442840000:14", True, 1772442840000, None, {"agent": "Ava"}
        )
    ]


def test_vapis_status_and_its_long_report_begin_and_end_the_call():
    statuses = ("ringing", "in-progress", "forwarding", "ended")
    assert [event.type for status in statuses for event in from_vapi("status-update", status=status)] == [
        "start",
        "end",
    ]
    artifact = {"messages": [{"role": "user", "message": "hello " * 100}] * 2000}
    assert [event.type for event in from_vapi("end-of-call-report", artifact=artifact)] == ["end"]
    assert from_vapi("speech-update", status="started") == from_vapi("chat.created", call=None) == []


def test_a_chat_reads_the_same_from_a_file_and_from_the_feed(tmp_path):
    menu = "application/vnd.amazonaws.connect.message.interactive"
    said = [
        ("SYSTEM", "text/plain", "Welcome."),
        ("CUSTOM_BOT", menu, '{"templateType": "ListPicker", "data": {"content": {"title": "Pick one"}}}'),
        ("CUSTOMER", "text/plain", " Cards &amp; loans "),
        ("AGENT", "text/markdown", "I can **block** it."),
    ]
    items = [
        {"Id": f"t{n}", "ParticipantId": f"p{n}", "ParticipantRole": role, "ContentType": kind, "Content": text}
        for n, (role, kind, text) in enumerate(said)
    ]
    times = [{"AbsoluteTime": f"2026-03-02T09:00:0{n}.000Z"} for n in range(len(said))]
    segments = [{"Transcript": item | {"Time": time}} for item, time in zip(items, times, strict=True)]
    live = Feed("contact-lens").convert({"ContactId": "c", "StreamingEventType": "SEGMENTS", "Segments": segments})
    transcript = [item | time for item, time in zip(items, times, strict=True)]
    (tmp_path / "chat.json").write_text(json.dumps({"CustomerMetadata": {"ContactId": "c"}, "Transcript": transcript}))
    filed, _ = read_events(Source(tmp_path / "chat.json"))
    assert [event.text for event in live] == ["Cards & loans", "I can **block** it."]
    assert [(e.session_id, e.speaker, e.text, e.seconds) for e in filed] == [
        (e.session_id, e.speaker, e.text, e.seconds) for e in live
    ]
