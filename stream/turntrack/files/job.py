"""Tracks a source from end to end, in one process or with its calls shared among several."""

import gc
import multiprocessing
import queue
import signal
import threading
import zlib
from collections.abc import Iterator
from multiprocessing.connection import Connection
from typing import Any

import msgspec

from turntrack.core.errors import InvalidEvent, TurntrackError
from turntrack.core.step import Settings
from turntrack.core.tracker import Calls
from turntrack.core.updates import Refusal
from turntrack.files.source import Block, Reader, Source

_encode_lines = msgspec.json.Encoder().encode_lines
# By the position of the record that caused them: updates as JSON Lines, and messages about bad records.
Results = tuple[list[tuple[int, bytes]], list[tuple[int, str]]]


class _Share:
    """One of `count` shares of the calls. It reads every record, which costs less than sending it its own."""

    def __init__(self, source: Source, settings: Settings, index: int = 0, count: int = 1) -> None:
        self._reader, self._calls = Reader(source), Calls(settings)
        self._index, self._count = index, count
        self._position = 0
        gc.freeze()  # what start-up made need not be searched for garbage again

    def track(self, block: Block) -> Results:
        first, events, problems = self._position, [], []
        self._position += len(block.records)
        for position, raw in enumerate(block.records, first):
            try:
                found = self._reader.read(raw, block.native)[1]
            except InvalidEvent as error:
                problems += [(position, str(error))] if self._index == 0 else []
                continue
            for event in found:
                if self._count == 1 or zlib.crc32(str(event.session_id).encode()) % self._count == self._index:
                    events.append((position, event))
        self._calls.forget_before(first)
        lines = []
        for position, updates in self._calls.apply(events):
            if updates and isinstance(updates[0], Refusal):
                problems.append((position, updates[0].reason))
            else:
                lines.append((position, _encode_lines(updates)))
        return lines, [(at, f"{block.file}, line {block.lines[at - first]}: {why}") for at, why in problems]

    def close(self) -> Results:
        return [(position, _encode_lines(updates)) for position, updates in self._calls.close()], []


def track_source(source: Source, settings: Settings, processes: int = 1) -> Iterator[tuple[bytes, list[str]]]:
    """Updates as JSON Lines and messages about bad records, a block at a time, in the order of the input."""
    for shares in _alone(source, settings) if processes == 1 else _in_parallel(source, settings, processes):
        lines, problems = (sorted((p for share in shares for p in share[part]), key=_position) for part in (0, 1))
        yield b"".join([line for _, line in lines]), [problem for _, problem in problems]


def _position(pair: tuple[int, Any]) -> int:
    return pair[0]


def _alone(source: Source, settings: Settings) -> Iterator[list[Any]]:
    share = _Share(source, settings)
    for block in source.blocks():
        yield [share.track(block)]
    yield [share.close()]


def _in_parallel(source: Source, settings: Settings, count: int) -> Iterator[list[Any]]:
    spawn = multiprocessing.get_context("spawn")
    pipes = []
    for index in range(count):
        ours, theirs = spawn.Pipe()
        spawn.Process(target=_serve, args=(theirs, source, settings, index, count), daemon=True).start()
        theirs.close()
        pipes.append(ours)
    sent: queue.SimpleQueue[bool | Exception] = queue.SimpleQueue()  # for each block, whether more follow

    def feed() -> None:
        try:
            for block in source.blocks():
                sent.put(True)
                for pipe in pipes:
                    pipe.send(block)
            sent.put(False)
            for pipe in pipes:
                pipe.send(None)
        except Exception as error:
            sent.put(error)

    threading.Thread(target=feed, daemon=True).start()
    more: bool | Exception = True
    while more:
        if isinstance(more := sent.get(), Exception):
            raise more
        yield [_receive(pipe) for pipe in pipes]


def _receive(pipe: Connection) -> Any:
    try:
        results = pipe.recv()
    except (EOFError, OSError):
        raise TurntrackError("a tracking process died: try fewer --processes") from None
    if isinstance(results, TurntrackError):
        raise results
    return results


def _serve(pipe: Connection, source: Source, settings: Settings, index: int, count: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent reports it
    try:
        share = _Share(source, settings, index, count)
        while block := pipe.recv():
            pipe.send(share.track(block))
        pipe.send(share.close())
    except TurntrackError as error:
        pipe.send(error)
    except (EOFError, OSError):  # the parent has gone
        pass
