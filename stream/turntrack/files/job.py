"""Tracks a source from end to end, in one process or with its calls shared among several."""

import logging
import multiprocessing
import queue
import signal
import threading
import zlib
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import replace
from itertools import chain
from multiprocessing.connection import Connection
from operator import itemgetter
from typing import NamedTuple

import msgspec

from turntrack.core.errors import InvalidEvent, TurntrackError
from turntrack.core.events import Event
from turntrack.core.updates import Refusal, Summary
from turntrack.files.entries import Block
from turntrack.files.source import Reader, Source
from turntrack.intake.calls import warn_of_splits
from turntrack.runtime.garbage import collect_rarely
from turntrack.runtime.interrupts import on_interrupt
from turntrack.step import Settings, Step
from turntrack.tracker import RecordTracker

log = logging.getLogger(__name__)
_BLOCKS_AHEAD = 2
_WIDE_RECORD_BYTES, _RECORDS_AFTER_WIDE = 1024, 512
_position = itemgetter(0)
_encode_lines = msgspec.json.Encoder().encode_lines


class Results(NamedTuple):
    """What a share gives. Its lists go by the position of the record that caused each item."""

    lines: list[tuple[int, bytes]]  # updates as JSON Lines
    problems: list[tuple[int, str]]  # messages about bad records
    findings: "_Findings | None" = None  # at the end of the input


class _Findings(NamedTuple):
    split_calls: int
    speakers: set[str]
    unheard: list[str]  # about rules whose speaker is none of these


class _Share:
    """One of `count` shares of the calls. It is sent every record, and picks out its own."""

    def __init__(self, source: Source, settings: Settings, index: int = 0, count: int = 1) -> None:
        self._reader, self._tracker = Reader(source), RecordTracker(settings)
        self._index, self._count = index, count
        self._position, self._is_live = 0, not (source.path.is_file() or source.path.is_dir())
        self._split_calls: set[str] = set()
        collect_rarely()

    def track(self, block: Block) -> Results:
        first = self._position
        self._position += len(block.records)
        events, problems = self._read(block, first)
        self._tracker.forget_before(first)
        lines = []
        for position, updates in self._tracker.end_waits(first, self._is_live) + self._tracker.apply(events):
            if updates and isinstance(updates[0], Refusal):
                problems.append((position, updates[0].reason))
                continue
            lines.append((position, _encode_lines(updates)))
            for update in updates:
                if type(update) is Summary and update.reason == "idle":
                    self._split_calls.add(update.session_id)
        return Results(lines, [(at, f"{block.file}, line {block.lines[at - first]}: {why}") for at, why in problems])

    def _read(self, block: Block, first: int) -> tuple[list[tuple[int, Event]], list[tuple[int, str]]]:
        """This share's events, and the bad records that are its to report."""
        events, problems = [], []
        for position, raw in enumerate(block.records, first):
            call = self._reader.session_id(raw, block.native) if self._count > 1 else None
            if call is not None and not self._owns(call):
                continue
            try:
                found = self._reader.read(raw, block.native)[1]
            except InvalidEvent as error:
                if call is not None or self._index == 0:
                    problems.append((position, str(error)))
                continue
            for event in found:
                if call is not None or self._count == 1 or self._owns(event.session_id):
                    events.append((position, event))
        return events, problems

    def _owns(self, session_id: str | int) -> bool:
        return zlib.crc32(str(session_id).encode()) % self._count == self._index

    def close(self) -> Results:
        lines = [(position, _encode_lines(updates)) for position, updates in self._tracker.closing()]
        alerts = self._tracker.step.alerts
        return Results(lines, [], _Findings(len(self._split_calls), alerts.speakers, alerts.unheard(alerts.speakers)))


def track_source(source: Source, settings: Settings, processes: int = 1) -> Iterator[tuple[bytes, list[str]]]:
    """Updates as JSON Lines and messages about bad records, a block at a time, in the order of the input."""
    source = replace(source, speakers={**settings.speakers, **source.speakers})
    for shares in _alone(source, settings) if processes == 1 else _in_parallel(source, settings, processes):
        lines = sorted((line for share in shares for line in share.lines), key=_position)
        problems = sorted((problem for share in shares for problem in share.problems), key=_position)
        yield b"".join([line for _, line in lines]), [problem for _, problem in problems]
        if findings := [share.findings for share in shares if share.findings]:
            _warn(findings, settings)


def _warn(findings: list[_Findings], settings: Settings) -> None:
    warn_of_splits(sum(share.split_calls for share in findings), settings.idle_seconds)
    unheard = findings[0].unheard
    if len(findings) > 1 and any(share.unheard for share in findings):  # another share may have heard the speaker
        unheard = Step(settings).alerts.unheard({speaker for share in findings for speaker in share.speakers})
    for message in unheard:
        log.warning("%s", message)


def _batches(source: Source) -> Iterator[Block]:
    """The blocks, in small parts once a record has been wide, since each later turn gets a copy of its `meta`."""
    has_been_wide = False
    for block in source.blocks():
        has_been_wide = has_been_wide or max(map(len, block.records)) > _WIDE_RECORD_BYTES
        size = _RECORDS_AFTER_WIDE if has_been_wide else len(block.records)
        for start in range(0, len(block.records), size):
            yield block._replace(lines=block.lines[start : start + size], records=block.records[start : start + size])


def _alone(source: Source, settings: Settings) -> Iterator[list[Results]]:
    share = _Share(source, settings)
    for block in _batches(source):
        yield [share.track(block)]
    yield [share.close()]


def _in_parallel(source: Source, settings: Settings, count: int) -> Iterator[list[Results]]:
    pipes: list[Connection] = []
    with ExitStack() as stack:
        for index in range(count):  # before any thread starts, since these may be forks
            ours, theirs = multiprocessing.Pipe()
            pipes.append(ours)
            arguments = theirs, pipes, source, settings, index, count
            process = multiprocessing.Process(target=_serve, args=arguments, daemon=True)
            with on_interrupt(signal.SIG_IGN):  # the parent reports it
                process.start()
            stack.callback(process.kill)  # a fresh fork can miss a gentler signal
            theirs.close()
        yield from _through(pipes, source)


def _through(pipes: list[Connection], source: Source) -> Iterator[list[Results]]:
    # A thread for each process, so that none waits for another to finish a block.
    lanes = [(ThreadPoolExecutor(1), pipe) for pipe in pipes]
    pending: queue.Queue[list[Future[Results]] | Exception | None] = queue.Queue(_BLOCKS_AHEAD)

    def feed() -> None:
        try:
            for block in chain(_batches(source), [None]):
                pending.put([thread.submit(_exchange, pipe, block) for thread, pipe in lanes])
            pending.put(None)
        except Exception as error:
            pending.put(error)

    threading.Thread(target=feed, daemon=True).start()
    while futures := pending.get():
        if isinstance(futures, Exception):
            raise futures
        yield [future.result() for future in futures]


def _exchange(pipe: Connection, block: Block | None) -> Results:
    try:
        pipe.send(block)
        results: Results | TurntrackError = pipe.recv()
    except (EOFError, OSError):
        raise TurntrackError("a tracking process died: try fewer --processes") from None
    if isinstance(results, TurntrackError):
        raise results
    return results


def _serve(
    pipe: Connection, inherited: list[Connection], source: Source, settings: Settings, index: int, count: int
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Windows it is not inherited
    for parents_end in inherited:
        parents_end.close()
    with suppress(EOFError, ConnectionError):  # the parent has gone
        try:
            share = _Share(source, settings, index, count)
        except TurntrackError as error:
            pipe.recv()
            pipe.send(error)
            return
        while block := pipe.recv():
            pipe.send(share.track(block))
        pipe.send(share.close())
