"""A server's store, read as dialogues with their settled tags, or as the updates of the live run."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import msgspec

from turntrack.core.errors import TurntrackError
from turntrack.core.timestamps import epoch_seconds
from turntrack.core.transcript import TrackedTurn
from turntrack.core.updates import Summary
from turntrack.files.entries import Context, Entry
from turntrack.history.calls import StoredCall
from turntrack.history.database import is_database
from turntrack.history.queries import all_calls

_Fields = dict[str, object]


def is_store(path: Path) -> bool:
    return path.suffix.lower() == ".db" or is_database(path)


def live_updates(path: Path) -> Iterator[bytes]:
    """Each call's updates as JSON Lines, in the order of their turns and with a summary last."""
    for call in all_calls(path):
        updates = [update for _, update in call.updates.values() if not isinstance(update, Summary)]
        updates.sort(key=lambda update: update.turn)
        yield msgspec.json.Encoder().encode_lines([*updates, call.transcript.summary or _summary_so_far(call)])


def _summary_so_far(call: StoredCall) -> Summary:
    transcript, alerts = call.transcript, sorted(alert.rule for _, alert in call.alerts)
    turns = len(transcript.lines)
    summary = Summary(f"{call.id}.session", call.session_id, "end-of-input", turns, [], [], [], alerts, [])
    summary.meta, summary.main_topic, summary.topics = call.meta or None, transcript.main_topic, transcript.topics
    return summary


def read_store(path: Path, context: Context) -> Iterator[Entry]:
    """An open call is read as far as it has got. An entry's line is its call's place in the store."""
    file, has_text, lacks_text = str(path), False, False
    for number, call in enumerate(all_calls(path), 1):
        lines = call.transcript.in_order()
        if any(line.text is None for line in lines):
            lacks_text = True
            context.note(file, "turns that were stored without their text are left out")
        if lines := [line for line in lines if line.text is not None]:
            has_text, name = True, context.new_call(call.session_id)
            yield from (Entry(file, number, _given({"session_id": name} | event)) for event in _events(call, lines))
    if lacks_text and not has_text:
        raise TurntrackError(f"{path} holds no text to read, since its calls were tracked or stored with --no-text")


def _events(call: StoredCall, lines: list[TrackedTurn]) -> Iterator[_Fields]:
    """A call whose events had no times gets those at which they came."""
    summary = call.transcript.summary
    has_own_times = any(line.timestamp is not None or line.audio_time is not None for line in lines)
    has_own_times = has_own_times or bool(summary and summary.start is not None)
    start, end = _own_ends(summary, lines) if has_own_times else _arrival_ends(call, lines)
    if start:
        yield {"type": "start", "meta": call.meta or None} | start
    for line in lines:
        yield {
            "turn": line.turn,
            "speaker": line.speaker,
            "text": line.text,
            "timestamp": line.timestamp if has_own_times else round(line.time, 3),
            "audio_time": line.audio_time,
            "tag": line.tag,
            "labelled_by": line.labelled_by,
            "meta": call.meta or None,
        }
    if call.ended is not None:
        yield {"type": "end"} | end


def _own_ends(summary: Summary | None, lines: list[TrackedTurn]) -> tuple[_Fields, _Fields]:
    """The times of the start and the end, which only the summary tells. A start at a turn's time is left out."""
    if summary is None:
        return {}, {}
    start: _Fields = {}
    if summary.start not in (None, *(line.timestamp for line in lines)):
        start = {"timestamp": summary.start}
    if summary.seconds is None:
        return start, {}
    if summary.start is not None:
        return start, {"timestamp": round(epoch_seconds(summary.start) + summary.seconds, 3)}
    spoken = [line.audio_time or 0 for line in lines]
    began = round(max(0, max(spoken) - summary.seconds), 3)
    return {"audio_time": began} if began < min(spoken) else {}, {"audio_time": began + summary.seconds}


def _arrival_ends(call: StoredCall, lines: list[TrackedTurn]) -> tuple[_Fields, _Fields]:
    """A call that went idle did not last for the wait."""
    summary = call.transcript.summary
    start: _Fields = {"timestamp": round(call.began, 3)} if call.began < lines[0].time else {}
    return start, {"timestamp": round(call.ended, 3)} if call.ended and summary and summary.reason == "end" else {}


def _given(fields: Mapping[str, object]) -> _Fields:
    return {name: value for name, value in fields.items() if value is not None}
