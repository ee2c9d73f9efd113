"""Measures our speed beside the peers' and an earlier release's, and prints each figure's median and range."""

import argparse
import os
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from benchmarks import offline, release
from benchmarks.load import CORES, TURNTRACK, Event, Setup, open_calls, read_turns, whole_calls
from benchmarks.step import microseconds
from benchmarks.streaming import Job
from deploy.local_kafka import Broker
from turntrack_training.corpus import read_corpus

Figures = Iterator[tuple[str, float]]
CALLS, MANY_CALLS = 2000, 100_000
WARM_TURNS = 10  # of each call before timing, so that its window is full
JIT_TURNS = 300_000  # in all, by which Java has compiled its hot code
OUR_BACKLOG = 30_000
BACKLOGS = {release.BASELINE: 30_000, "quix": 60_000, "streams": 120_000, "faust": 3000}  # each takes a few seconds
IN_A_BATCH = f"A turn in a batch of 500: times as fast as {release.BASELINE}"
ALONE = f"One turn through Tracker: times as fast as {release.BASELINE}"
AS_SHIPPED = f"track with the shipped bundle: times as fast as {release.BASELINE}"
AGAINST = "One worker's rate against {}"
CROWDED = "100,000 open calls: rate against 2,000"
TAIL = "p99 at 500 events/s against quix"
TARGETS = {IN_A_BATCH: "1.6", ALONE: "1.6", AGAINST.format("quix"): "0.85", CROWDED: "0.8", TAIL: "under 1"}
TARGETS |= {AS_SHIPPED: "1.2"}


@dataclass
class Bench:
    """What the parts share. Two things that are compared take turns, since a shared machine's speed drifts."""

    turns: Sequence[Event]
    folder: Path
    ours: Setup
    baseline: Setup
    cleanup: ExitStack

    @cached_property
    def broker(self) -> str:
        broker = Broker(self.folder / "kafka")
        self.cleanup.callback(broker.stop)
        broker.start()
        return broker.address

    def job(self, tracker: Setup | str, calls: int = CALLS, linger: int = 5) -> Job:
        return Job(tracker, self.broker, self.folder, open_calls(self.turns, calls), linger)


def step(bench: Bench) -> Figures:
    offline.written(whole_calls(bench.turns, len(bench.turns)), file := bench.folder / "calls.jsonl")
    for _ in range(3):
        costs = microseconds(bench.turns, [bench.ours, bench.baseline])
        for name, size, (ours, baseline) in zip((IN_A_BATCH, ALONE), ("in a batch", "alone"), costs, strict=True):
            yield from ((name, baseline / ours), (f"A turn {size}, µs", ours))
        shipped, released = offline.track(Setup(), file), offline.track(bench.baseline, file)
        yield AS_SHIPPED, released.processor_seconds / shipped.processor_seconds


def _against(peer: str, bench: Bench) -> Figures:
    with bench.job(bench.ours) as ours, bench.job(bench.baseline if peer == release.BASELINE else peer) as theirs:
        ours.work_through(CALLS * WARM_TURNS)
        theirs.work_through(JIT_TURNS if peer == "streams" else CALLS * WARM_TURNS)
        for _ in range(5):
            our_rate, their_rate = ours.backlog_rate(OUR_BACKLOG), theirs.backlog_rate(BACKLOGS[peer])
            yield AGAINST.format(peer), our_rate.by_clock / their_rate.by_clock
            yield AGAINST.format(peer) + ", by processor time", our_rate.by_processor / their_rate.by_processor
            yield from (("turntrack, events/s", our_rate.by_clock), (f"{peer}, events/s", their_rate.by_clock))
        yield "turntrack, MB", ours.megabytes


def quix(bench: Bench) -> Figures:
    return _against("quix", bench)


def peers(bench: Bench) -> Figures:
    for peer in sorted(BACKLOGS.keys() - {"quix"}):
        yield from _against(peer, bench)


def delay(bench: Bench) -> Figures:
    with ExitStack() as stack:
        trackers: dict[str, tuple[Setup | str, int]] = {"turntrack": (bench.ours, 0), "quix": ("quix", 5)}
        trackers["quix without linger"] = "quix", 0
        jobs = {name: stack.enter_context(bench.job(t, linger=linger)) for name, (t, linger) in trackers.items()}
        for job in jobs.values():
            job.work_through(CALLS * WARM_TURNS)
            job.delays(4)
        for _ in range(3):
            tails = {}
            for name, job in jobs.items():
                p50, tails[name] = job.delays(10)
                yield from ((f"{name}, p50, ms", p50), (f"{name}, p99, ms", tails[name]))
            yield TAIL, tails.pop("turntrack") / min(tails.values())


def scale(bench: Bench) -> Figures:
    with bench.job(bench.ours, MANY_CALLS) as many:
        many.work_through(MANY_CALLS * WARM_TURNS)
        with bench.job(bench.ours) as few:
            few.work_through(CALLS * WARM_TURNS)
            for _ in range(7):
                with many.held():
                    usual = few.backlog_rate(24_000)
                with few.held():
                    crowded = many.backlog_rate(24_000)
                yield CROWDED, crowded.by_clock / usual.by_clock
                yield f"{CROWDED}, by processor time", crowded.by_processor / usual.by_processor
                yield "100,000 open calls, events/s", crowded.by_clock
        yield "100,000 open calls, MB", many.megabytes
        many.process.kill()
        began = time.perf_counter()
        many.start()
        many.work_through(1)
        yield "100,000 open calls, from kill -9 to the next update, s", time.perf_counter() - began
        yield "100,000 open calls, MB after recovery", many.megabytes


def memory(bench: Bench) -> Figures:
    with bench.job(bench.ours) as job:
        job.work_through(100_000)
        early = job.megabytes
        job.work_through(900_000)
        yield "MB after 1,000,000 turns / after 100,000", job.megabytes / early


def files(bench: Bench) -> Figures:
    from benchmarks import peer_models

    ours, small, large = bench.ours, bench.folder / "small.jsonl", bench.folder / "large.jsonl"
    few = offline.written(whole_calls(bench.turns, 25_000), small)
    many = offline.written(whole_calls(bench.turns, 10 * few), large)
    one, two, short = offline.track(ours, large), offline.track(ours, large, 2), offline.track(ours, small)
    yield "track, one core, turns/s", many / one.seconds
    dialogues = read_corpus(small)[:200]
    for dialogue in dialogues:  # the traffic has no tags, and speed does not depend on them
        for number, said in enumerate(dialogue.utterances):
            said.tag = f"B-{number % 14}"
    texts = [turn["text"] for turn in bench.turns]
    rates = {
        "Bi-LRCN as we export it": peer_models.bi_lrcn_exported(dialogues),
        "Bi-LRCN as the paper writes it": peer_models.bi_lrcn(texts[:100]),
        "MiniLM": peer_models.minilm(texts[:1500]),
    }
    yield from ((f"track / {name}", many / one.seconds / rate) for name, rate in rates.items())
    yield "track, two cores / one", one.seconds / two.seconds
    yield "track, cost of a turn at ten times the file", one.seconds / many / (short.seconds / few)
    yield "track, MB", one.megabytes
    yield "track, first update, s", offline.first_update(ours, small)
    yield "API, turn 10,000 / turn 1", offline.late_against_early(ours, bench.turns)


def long_calls(bench: Bench) -> Figures:
    early, late = offline.cost_by_depth(bench.ours, bench.turns, (10, 180))
    yield "a call's 180th turn / its 10th", late / early


def monitor(bench: Bench) -> Figures:
    from benchmarks import wallboard

    with bench.job(bench.ours) as job:
        job.work_through(CALLS * WARM_TURNS)
        names = "monitor, median turn to show, s", "monitor, slowest turn to show, s", "monitor, longest frame, s"
        yield from zip(names, wallboard.seconds_to_show(job, bench.broker), strict=True)


def training(bench: Bench) -> Figures:
    for copies in (1, 10):
        file, bundle = bench.folder / "train.jsonl", bench.folder / f"bundle-{copies}"
        count = offline.written(whole_calls(bench.turns, copies * len(bench.turns)), file)
        seconds, _, megabytes = offline.measured([*TURNTRACK, "train", "states", file, "--out", bundle], 2)
        yield from ((f"train states, {count:,} turns, s", seconds), (f"train states, {count:,} turns, MB", megabytes))


PARTS = {
    part.__name__: part for part in (step, quix, delay, scale, peers, memory, files, long_calls, monitor, training)
}


def print_table(figures: dict[str, list[float]]) -> None:
    """Those that have a target come first."""
    print("| Figure | Median | Range | Target |\n| --- | --- | --- | --- |")
    for name in filter(figures.__contains__, dict.fromkeys([*TARGETS, *figures])):
        values = statistics.median(figures[name]), min(figures[name]), max(figures[name])
        middle, low, high = (f"{value:,.0f}" if value >= 100 else f"{value:.3g}" for value in values)
        print(f"| {name} | {middle} | {low} to {high} | {TARGETS.get(name, '')} |")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("dialogues", type=Path)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=["step", "quix", "delay", "scale"])
    parser.add_argument("--rounds", type=int, default=1)
    shipped = f"give today's code the shipped bundle and rules, and not those of {release.BASELINE}"
    parser.add_argument("--shipped", action="store_true", help=shipped)
    options = parser.parse_args()
    figures = defaultdict(list)
    os.sched_setaffinity(0, CORES[:-1] or CORES)
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        baseline = release.with_seven_signals(folder, options.dialogues)
        ours = Setup() if options.shipped else Setup(baseline.model, baseline.rules)
        bench = Bench(read_turns(options.dialogues), folder, ours, baseline, cleanup)
        for part in options.parts * options.rounds:
            for name, value in PARTS[part](bench):
                print(f"{name}: {value:.2f}", file=sys.stderr)
                figures[name].append(value)
    print_table(figures)


if __name__ == "__main__":
    main()
