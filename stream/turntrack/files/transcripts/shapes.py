"""The JSON in which each service gives a whole call. To read another, add a `Shape` to `SHAPES`."""

import base64
import json
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

from turntrack.core.errors import InvalidEvent
from turntrack.files.entries import TimeUnit
from turntrack.files.transcripts.lookup import Shape, first_at, listed
from turntrack.intake.feeds import value_at
from turntrack.intake.vendors import Fields, contact_lens_turn

_WRAPPERS = ("call", "message", "data", "data.item", "response", "chat_history", "ticket", "conversation")
_GOOGLE_SPEAKER = "speakerLabel speaker_label speakerTag speaker_tag"
_GOOGLE_START = "startTime start_time startOffset start_offset"


def _contact_lens(record: Fields) -> Iterator[Fields]:
    """The roles are in a list of their own."""
    roles = {party.get("ParticipantId"): party.get("ParticipantRole") for party in listed(record, "Participants")}
    for turn in listed(record, "Transcript"):
        party = turn.get("ParticipantId")
        speaker = turn.get("ParticipantRole") or roles.get(party) or party
        if "ContentType" not in turn and "AbsoluteTime" not in turn and "Time" not in turn:
            yield turn | {"speaker": speaker} if speaker else turn
        elif message := contact_lens_turn({"Content": None} | turn | {"ParticipantRole": speaker}):  # of a chat
            yield turn | {field: value for field, value in message.items() if value is not None}


def _transcribe_words(record: Fields) -> Iterator[Fields]:
    """Older results name the speakers of spans of time, and not of words."""
    spans = listed(record, "results.speaker_labels.segments")
    starts = [float(span["start_time"]) for span in spans]
    for word in listed(record, "results.channel_labels.channels.*.items") or listed(record, "results.items"):
        if spans and "start_time" in word:
            span = spans[max(0, bisect_right(starts, float(word["start_time"])) - 1)]
            word.setdefault("speaker_label", span["speaker_label"])
        yield word


def _deepgram_words(record: Fields) -> Iterator[Fields]:
    for number, channel in enumerate(listed(record, "results.channels")):
        yield from (word | {"channel": number} for word in listed(channel, "alternatives.0.words"))


def _google_words(record: Fields) -> Iterator[Fields]:
    """With speakers, a later result may give all the words again. Without words, a result stands for one."""
    results, with_speakers = [], {}
    for result in listed(record, "results"):
        channel = first_at(result, "channelTag channel_tag")
        whole = {"word": value_at(result, "alternatives.0.transcript")}
        whole["startTime"] = first_at(result, "resultEndTime result_end_time resultEndOffset result_end_offset")
        words = [word | {"channel": channel} for word in listed(result, "alternatives.0.words") or [whole]]
        results.append(words)
        if first_at(words[0], _GOOGLE_SPEAKER):
            with_speakers[str((channel, words[0].get("word"), first_at(words[0], _GOOGLE_START)))] = words
    return (word for words in with_speakers.values() or results for word in words)


def _zendesk(record: Fields) -> Iterator[Fields]:
    """Comments have only their authors' ids, so the roles are known if the export has the users or the ticket."""
    roles = {user.get("id"): user.get("role") for user in listed(record, "users")}
    requester = first_at(record, "requester_id requester.id ticket.requester_id")
    roles = {first_at(record, "assignee_id assignee.id ticket.assignee_id"): "agent"} | roles | {requester: "customer"}
    for comment in listed(record, "comments"):
        yield comment | {"role": roles.get(comment.get("author_id", ""))}


def _intercom(record: Fields) -> list[Fields]:
    opening = [{"created_at": record.get("created_at")} | record["source"]] if record.get("source") else []
    return opening + listed(record, "conversation_parts.conversation_parts")


_TRANSCRIBE = Shape(
    "results.audio_segments",
    speaker="speaker_label",
    channel="channel_label",
    text="transcript alternatives.0.content",
    start="start_time",
    end="end_time",
    call="jobName",
)
_WORDS = Shape(
    "words",
    speaker="speaker_id speaker",
    channel="channel_index channel",
    text="punctuated_word text word",
    start="start",
    end="end",
    call="transcription_id",
    by_word=True,
)
# The first that fits is taken.
SHAPES = {
    "Transcribe Call Analytics, Contact Lens": Shape(
        _contact_lens, sign="Transcript.0", call="CustomerMetadata.ContactId"
    ),
    "Amazon Transcribe, by segment": _TRANSCRIBE._replace(
        sign="results.audio_segments.0.speaker_label results.audio_segments.0.channel_label"
    ),
    "Amazon Transcribe": _TRANSCRIBE._replace(
        turns=_transcribe_words, sign="results.items.0 results.channel_labels.channels", by_word=True
    ),
    "Amazon Transcribe, without words": _TRANSCRIBE,
    "Deepgram": Shape("results.utterances", speaker="speaker", channel="channel", unit=TimeUnit.s),
    "Deepgram, by word": _WORDS._replace(
        turns=_deepgram_words, sign="results.channels.0.alternatives.0.words.0.speaker results.channels.1.alternatives"
    ),
    "AssemblyAI": Shape("utterances", sign="status", unit=TimeUnit.ms),
    "WhisperX": Shape("segments", sign="language", unit=TimeUnit.s),
    "Speechmatics": Shape(
        "results",
        sign="results.*.alternatives.0.content job.id",
        speaker="alternatives.0.speaker",
        channel="channel",
        text="alternatives.0.content",
        start="start_time",
        end="end_time",
        call="job.id",
        roles={"uu": "unknown"},
        by_word=True,
    ),
    "Google Speech": Shape(
        _google_words,
        sign="results.*.alternatives",
        speaker=_GOOGLE_SPEAKER,
        channel="channel",
        text="word",
        start=_GOOGLE_START,
        end="endTime end_time endOffset end_offset",
        by_word=True,
    ),
    "Google's conversation data, Teams": Shape(
        "entries",
        sign="entries.*.text",
        speaker="role speakerDisplayName speaker user_id userId",
        start="start_timestamp_usec startTimestampUsec startOffset timestamp",
    ),
    "Azure batch": Shape(
        "recognizedPhrases",
        speaker="speaker",
        channel="channel",
        text="nBest.0.display nBest.0.lexical",
        start="offsetInTicks offsetMilliseconds offset",
    ),
    "Azure fast": Shape(
        "phrases", sign="combinedPhrases", speaker="speaker", channel="channel", start="offsetMilliseconds"
    ),
    "Rev.ai": Shape(
        "monologues.*.elements",
        speaker="speaker_info.display_name speaker",
        text="value",
        start="ts timestamp",
        end="end_ts end_timestamp",
        by_word=True,
    ),
    "ElevenLabs Scribe": _WORDS._replace(sign="words.*.type words.*.speaker_id words.*.speaker"),
    "ElevenLabs Scribe, by channel": _WORDS._replace(turns="transcripts.*.words", sign="transcripts.0.channel_index"),
    "ElevenLabs agents": Shape(
        "transcript",
        sign="transcript.*.time_in_call_secs",
        start="time_in_call_secs",
        began="metadata.start_time_unix_secs",
    ),
    "Genesys Cloud": Shape(
        "transcripts.*.phrases",
        sign="transcripts.*.phrases",
        speaker="participantPurpose",
        text="decoratedText text",
        start="startTimeMs",
    ),
    "Zendesk": Shape(
        _zendesk,
        sign="comments.*.author_id",
        speaker="role author_id",
        text="plain_body body html_body",
        call="id ticket.id ticket_id",
        roles={"admin": "agent"},
    ),
    "Intercom": Shape(
        _intercom,
        sign="conversation_parts.conversation_parts source.author",
        speaker="author.type",
        text="body",
        start="created_at",
        call="id",
        roles={"admin": "agent", "team": "agent", "lead": "customer", "contact": "customer"},
    ),
    "LiveKit": Shape(
        "items",
        sign="items.*.role items.*.call_id",
        speaker="role",
        text="content",
    ),
    "Retell": Shape(
        "transcript_object",
        speaker="role",
        start="words.0.start",
        began="start_timestamp",
        roles={"transfer_target": "agent"},
    ),
    "Vapi": Shape("artifact.messages", text="message", start="secondsFromStart time", call="call.id id"),
}
# Lists of turns whose keys have the usual names, such as chat completions and ShareGPT.
_PLAIN = tuple(
    map(
        Shape,
        ("messages", "conversations", "utterances", "segments", "turns", "transcript", "conversation", "dialogue"),
    )
)


def shape_of(record: Fields) -> Shape | None:
    return next((shape for shape in _likely_shapes(tuple(record)) if shape.fits(record)), None)


@lru_cache(256)
def _likely_shapes(keys: tuple[str, ...]) -> list[Shape]:
    return [shape for shape in (*SHAPES.values(), *_PLAIN) if shape.could_fit(keys)]


def is_vendors(shape: Shape | None) -> bool:
    return shape is not None and shape not in _PLAIN


def unwrapped(record: Fields) -> Fields:
    """The call inside a webhook or an answer of an API, or else the record itself."""
    inner = (value_at(record, path) for path in (() if shape_of(record) else _WRAPPERS))
    calls = (call for call in inner if isinstance(call, dict) and (shape_of(call) or "transcript" in call))
    return next(calls, record)


def is_early_webhook(record: Fields) -> bool:
    """Whether Retell or Vapi sent the record while the call went on. The last one has all that these have."""
    kind = record.get("event") if value_at(record, "call.call_id") else None
    kind = value_at(record, "message.type") if value_at(record, "message.call.id") else kind
    return kind not in (None, "call_ended", "call_analyzed", "end-of-call-report")


def is_vcon(record: Fields) -> bool:
    return isinstance(record.get("parties"), list) and ("vcon" in record or "dialog" in record)


def calls_in(record: Fields) -> list[Fields]:
    """The calls of a vCon, or of an export such as `{"data": [{"messages": ...}, ...]}`. None, if it is one itself."""
    if is_vcon(record):
        return [{"session_id": record.get("uuid")} | call for call in _vcon_calls(record)]
    for key, value in () if is_vendors(shape_of(record)) else record.items():
        first = value[0] if isinstance(value, list) and value else None
        # A turn that has its `words` is no call.
        if isinstance(first, dict) and (is_vcon(first) or ((shape := shape_of(first)) and shape.turns != "words")):
            return listed(record, key)
    return []


def _vcon_calls(record: Fields) -> list[Fields]:
    """Its messages are a call, and so is each transcript of a recording, in the shape of whoever made it."""
    parties = [first_at(party, "role meta.role name") or place for place, party in enumerate(listed(record, "parties"))]
    messages = []
    for dialog in listed(record, "dialog"):
        if dialog.get("type") == "text":
            party = first_at(dialog, "originator parties.0.0 parties.0 parties")
            speaker = None if party is None else parties[int(party)]
            messages.append({"speaker": speaker, "text": _vcon_body(dialog), "timestamp": dialog.get("start")})
    calls: list[Fields] = [{"turns": messages}] if messages else []
    for analysis in listed(record, "analysis"):
        if "transcript" in str(analysis.get("type")).lower():
            body = _vcon_body(analysis)
            with suppress(ValueError, TypeError, RecursionError):
                body = json.loads(body)
            calls.append(body if isinstance(body, dict) else {"transcript": body})
    if not calls:
        raise InvalidEvent("the vCon holds no text. If it has a recording, save that for `turntrack transcribe`")
    return calls


def _vcon_body(part: Fields) -> Any:
    body = part.get("body")
    return base64.urlsafe_b64decode(f"{body}==").decode() if part.get("encoding") == "base64url" else body


def why_no_turns(record: Fields) -> str | None:
    """What to do about a service's result for which no turns were asked."""
    if value_at(record, "results.channels"):
        return "the Deepgram result has no speakers: ask for it with utterances=true and diarize=true"
    if value_at(record, "results.transcripts"):
        return "the Transcribe result holds no words"
    if "utterances" in record and "status" in record:
        return "the AssemblyAI result has no utterances: ask for it with speaker_labels"
    return None
