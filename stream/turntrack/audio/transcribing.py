"""`turntrack transcribe`: a folder of recordings to masked turns. A second run does only what is new."""

import logging
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec
from rich.console import Console
from rich.progress import Progress

from turntrack.audio.recognisers import Recogniser, RecogniserFailed
from turntrack.audio.sound import Recording
from turntrack.audio.turns import turns_of
from turntrack.core.errors import TurntrackError
from turntrack.core.events import Event
from turntrack.core.meta import GUESSED_ROLES
from turntrack.core.session import Session
from turntrack.core.timestamps import Timestamp, epoch_seconds
from turntrack.files.source import Source, is_audio, read_events
from turntrack.files.writers import Columns, writing_rows
from turntrack.intake.preparation import Preparer
from turntrack.intake.speakers import Roles
from turntrack.runtime.atomic import replacing

log = logging.getLogger(__name__)
_COLUMNS: Columns = {"session_id": str, "turn": int, "speaker": str, "text": str}
_COLUMNS = {**_COLUMNS, "timestamp": str, "audio_time": float, "meta": str}
_FILE_COLUMNS = ("file", "file name", "recording", "recording file", "session_id", "call id")
_MASKING = threading.Lock()  # a preparer is not made for several threads


class _Done(msgspec.Struct):
    """A line of the progress file."""

    key: str  # a digest of the recording's name, size and time, and of the settings
    turns: list[tuple[str, str, float]]  # speaker, masked text and start
    is_guess: bool


def recordings_in(path: Path) -> dict[str, Path]:
    """By session id, which is the file's stem, or its path in the folder where two have one stem."""
    if not path.is_dir():
        if not path.exists():
            raise TurntrackError(f"{path} does not exist")
        return {path.stem: path}
    names = (file.relative_to(path) for file in sorted(path.rglob("*")) if file.is_file() and is_audio(file))
    visible = [name for name in names if not any(part.startswith(".") for part in name.parts)]
    if not visible:
        raise TurntrackError(f"{path} holds no recording, such as a WAV, MP3, FLAC, Ogg or M4A file")
    stems = Counter(name.stem for name in visible)
    return {name.stem if stems[name.stem] == 1 else name.as_posix(): path / name for name in visible}


def read_table(table: Source, recordings: Mapping[str, Path]) -> dict[str, Event]:
    """Each recording's start and `meta`. The table is read as a transcript with one turn for each file."""
    chosen = table.fields.get("session_id")
    for column in [chosen] if chosen else _FILE_COLUMNS:
        fields = {**table.fields, **dict.fromkeys(("session_id", "speaker", "text"), column)}
        try:
            events, problems = read_events(replace(table, fields=fields))
            break
        except TurntrackError as error:
            if chosen or repr(column) not in str(error):
                raise
    else:
        raise TurntrackError(f"{table.path} needs a column named `file`, or give its name as --field session_id=COLUMN")
    if problems:
        raise TurntrackError(problems[0])
    rows = {str(event.session_id).replace("\\", "/"): event for event in events if event.type == "utterance"}
    rows = {Path(name).name: event for name, event in rows.items()} | rows
    found = {call: row for call, path in recordings.items() if (row := rows.get(call) or rows.get(path.name))}
    if missing := [path.name for call, path in recordings.items() if call not in found]:
        log.warning("%s has no row for %d of the recordings, such as %s", table.path, len(missing), missing[0])
    return found


@dataclass
class Transcriber:
    recogniser: Recogniser
    language: str | None
    prepare: Preparer
    settings: object  # all that decides the turns; if it changes, earlier results are not used

    def run(self, recordings: Mapping[str, Path], facts: Mapping[str, Event], out: Path) -> int:
        """Write all the turns to `out`. Gives the number of recordings that could not be read."""
        keys = {call: self._key(call, path) for call, path in recordings.items()}
        progress_file = out.with_name(f"{out.name}.progress")
        done = _resume(progress_file, set(keys.values()))
        if done:
            log.info("%d of %d recordings are in %s already", len(done), len(keys), progress_file)
        with progress_file.open("ab", buffering=0) as file:
            for result in self._results({call: recordings[call] for call in keys if keys[call] not in done}, keys):
                done[result.key] = result
                file.write(msgspec.json.encode(result) + b"\n")
        with writing_rows(out, _COLUMNS) as write:
            for call, key in keys.items():
                write(list(_rows(call, done[key], facts.get(call))) if key in done else [])
        log.info(
            "wrote %d turns of %d recordings to %s", sum(len(each.turns) for each in done.values()), len(done), out
        )
        return len(keys) - len(done)

    def _key(self, call: str, path: Path) -> str:
        return sha256(ascii((call, path.stat().st_size, path.stat().st_mtime_ns, self.settings)).encode()).hexdigest()

    def _results(self, recordings: Mapping[str, Path], keys: Mapping[str, str]) -> Iterator[_Done]:
        """Some threads each decode a file, and share the recogniser's, so that one long file uses every core too."""
        readers, pool = ThreadPoolExecutor(self.recogniser.threads), ThreadPoolExecutor(self.recogniser.threads)
        console = Console(stderr=True)
        with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
            task = bar.add_task("transcribing", total=len(recordings))
            work = partial(self._transcribe, pool=pool, advance=partial(bar.advance, task))
            jobs = {readers.submit(work, path, keys[call]): path for call, path in recordings.items()}
            try:
                for count, job in enumerate(as_completed(jobs), 1):
                    if result := job.result():
                        yield result
                        if bar.disable:
                            log.info("%d of %d: %s has %d turns", count, len(jobs), jobs[job], len(result.turns))
            finally:
                for threads in (readers, pool):
                    threads.shutdown(wait=False, cancel_futures=True)

    def _transcribe(self, path: Path, key: str, pool: Executor, advance: Callable[[float], None]) -> _Done | None:
        try:
            recording, roles = Recording(path), Roles(self.prepare.settings["speakers"])
            turns, is_guess = turns_of(recording, self.recogniser, pool, self.language, roles, advance)
        except RecogniserFailed:
            raise
        except TurntrackError as error:
            log.warning("%s is passed over, as %s", path, error)
            return None
        if not turns:
            log.warning("no speech was found in %s", path)
        session = Session(key, key)
        with _MASKING:
            masked = [self.prepare.next_turn(session, turn.speaker, turn.text) for turn in turns]
        starts = (round(turn.start, 2) for turn in turns)
        return _Done(key, [(said.speaker, said.text, at) for said, at in zip(masked, starts, strict=True)], is_guess)


def _resume(file: Path, wanted: set[str]) -> dict[str, _Done]:
    """Earlier results. The file is written again without those of other recordings, and without a torn last line."""
    lines = file.read_bytes().split(b"\n")[:-1] if file.exists() else []
    try:
        done = {each.key: each for line in lines if (each := msgspec.json.decode(line, type=_Done)).key in wanted}
    except ValueError:
        raise TurntrackError(f"{file} is damaged, or is not ours: delete it to start afresh") from None
    with replacing(file) as draft:
        draft.touch(0o600)
        draft.write_bytes(msgspec.json.Encoder().encode_lines(done.values()))
    return done


def _rows(call: str, done: _Done, facts: Event | None) -> Iterator[dict[str, Any]]:
    meta = ((facts.meta if facts else None) or {}) | ({GUESSED_ROLES: True} if done.is_guess else {})
    for number, (speaker, text, start) in enumerate(done.turns):
        stamp = _later(facts.timestamp, start) if facts and facts.timestamp is not None else None
        yield dict(zip(_COLUMNS, (call, number, speaker, text, stamp, start, meta or None), strict=True))


def _later(stamp: Timestamp, seconds: float) -> str:
    """In the zone that the table has, since a report goes by the date as it is written."""
    is_iso = isinstance(stamp, str) and stamp[4:5] == "-"
    began = datetime.fromisoformat(str(stamp)) if is_iso else datetime.fromtimestamp(epoch_seconds(stamp), UTC)
    return (began + timedelta(seconds=seconds)).isoformat(timespec="milliseconds")
