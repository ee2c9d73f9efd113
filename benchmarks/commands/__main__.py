"""Times each command and HTTP route on twelve calls and on many, beside an earlier release."""

import argparse
import compileall
import csv
import gzip
import json
import shutil
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain, cycle, groupby, islice
from operator import itemgetter
from pathlib import Path

from benchmarks.commands import routes
from benchmarks.commands.running import Release, Timings
from benchmarks.load import Event
from benchmarks.release import BASELINE, ROOT, unpack
from deploy.local_kafka import Broker, free_port

FEW_CALLS = 12
TOPICS = ROOT / "benchmarks" / "multiwoz-phrases.toml"
COLUMNS = "session_id", "speaker", "text", "tag"


def start(release: Release) -> Timings:
    for arguments in ("--help", "track --help", "schema event", "states"):
        yield arguments, release.best(arguments)
    yield "samples", release.best("samples copies")
    firsts = []
    for _ in range(routes.REPEATS):
        with release.serving("track -") as service:
            service.answer(json.dumps({"session_id": "a", "speaker": "customer", "text": "I need a taxi."}) + "\n")
            firsts.append(service.seconds())
    yield "track, until its first update", min(firsts)
    with release.serving(f"demo --no-browser --port {free_port()}") as service:
        service.answer()
        yield "demo, until it gives its address", service.seconds()


def files(release: Release) -> Timings:
    yield "track", release.best("track calls.jsonl")
    yield "track, a CSV", release.best("track calls.csv")


def analysis(release: Release) -> Timings:
    yield "check", release.best("check calls.jsonl")
    yield "report", release.best("report calls.jsonl --out report.html")


def others(release: Release) -> Timings:
    yield "track --rows calls", release.best("track calls.jsonl --rows calls --out rows.csv")
    yield "backtest", release.best("backtest calls.jsonl --rules rules.toml")
    yield "evaluate", release.best("evaluate calls.jsonl")


def kafka(release: Release) -> Timings:
    with ExitStack() as cleanup:
        broker = Broker(release.folder / "kafka")
        cleanup.callback(broker.stop)
        broker.start()
        yield "replay", release.once(f"replay calls.jsonl --broker {broker.address}")
        yield "export", release.once(f"export --broker {broker.address} --out heard.csv")


def training(release: Release) -> Timings:
    yield "discover", release.once("discover raw.jsonl --out found.csv")
    yield "train topics", release.once("train topics calls.jsonl --out trained")
    yield "train states", release.once("train states raw.jsonl --out trained")
    yield "train signals", release.once("train signals raw.jsonl --signals signals.toml --out trained")
    yield "compare", release.once("compare calls.jsonl --model trained")


def learn(release: Release) -> Timings:
    yield "learn", release.once("learn raw.jsonl --out model")
    yield "learn, again", release.once("learn raw.jsonl --out model --seed 1")  # another tracker, so one is kept
    yield "restore", release.once("restore model")


QUICK = start, files, analysis, routes.serve
PARTS = {part.__name__: part for part in (*QUICK, others, routes.review, kafka, training, learn)}
NEED_NO_CALLS, NEED_MANY_CALLS = [start], [training, learn]


def calls_in(corpora: Sequence[Path]) -> Iterator[list[Event]]:
    """The corpora's calls over and over, under new ids."""
    calls = []
    for file in corpora:
        with gzip.open(file, "rt", encoding="utf-8") as lines:
            calls += [list(call) for _, call in groupby(map(json.loads, lines), itemgetter("session_id"))]
    for number, call in enumerate(cycle(calls)):
        yield [{name: turn.get(name) for name in COLUMNS} | {"session_id": f"call-{number}"} for turn in call]


def write_inputs(turns: Iterable[Event], folder: Path) -> None:
    with ExitStack() as stack:
        names = "calls.jsonl", "raw.jsonl", "calls.csv"
        tagged, raw, table = (stack.enter_context((folder / name).open("w", newline="")) for name in names)
        writer = csv.DictWriter(table, COLUMNS[:-1])
        writer.writeheader()
        for turn in turns:
            print(json.dumps(turn), file=tagged)
            del turn["tag"]
            print(json.dumps(turn), file=raw)
            writer.writerow(turn)
    shutil.copy(TOPICS, folder / "topics.toml")


def print_table(seconds: dict[str, dict[tuple[str, str], float]], sizes: Sequence[str]) -> None:
    print(f"| Milliseconds | {' | '.join(f'{size}: {BASELINE} | Now | Times as fast' for size in sizes)} |")
    print("| --- " * (1 + 3 * len(sizes)) + "|")
    for name, found in seconds.items():
        cells = [f"`{name}`".replace(", ", "`, ", 1).removesuffix("`" if ", " in name else "")]
        for size in sizes:
            if (size, "now") in found:
                before, now = found[size, BASELINE], found[size, "now"]
                cells += [*(f"{1000 * one:,.{int(one < 0.01)}f}" for one in (before, now)), f"{before / now:.2f}"]
            else:
                cells += [""] * 3
        print(f"| {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.commands", description=__doc__)
    parser.add_argument("corpora", type=Path, nargs="+", help="the first must have tags")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=[part.__name__ for part in QUICK])
    parser.add_argument("--turns", type=int, default=260_000, help="of the large input")
    parser.add_argument("--clock", action="store_true", help="time by the clock, and not by processor time")
    options = parser.parse_args()
    small, large = sizes = f"{FEW_CALLS} calls", f"{options.turns:,} turns"
    seconds: dict[str, dict[tuple[str, str], float]] = defaultdict(dict)
    with tempfile.TemporaryDirectory() as temporary:
        root = Path(temporary)
        for source in ("stream", "training"):  # as an install would have it
            compileall.compile_dir(ROOT / source, quiet=1)
        earlier = ["env", *(f"{name}={value}" for name, value in unpack(root, BASELINE).items()), sys.executable]
        turns = islice(chain.from_iterable(calls_in(options.corpora)), options.turns)
        calls = [list(call) for _, call in groupby(turns, itemgetter("session_id"))]
        releases = {}
        for size, chosen in ((small, calls[:FEW_CALLS]), (large, calls)):
            for version, python in ((BASELINE, earlier), ("now", [sys.executable])):
                releases[size, version] = release = Release(python, Path(tempfile.mkdtemp(dir=root)), options.clock)
                write_inputs(map(dict, chain.from_iterable(chosen)), release.folder)
                release.once("samples copies")
                for name in ("rules.toml", "signals.toml"):
                    shutil.copy(release.folder / "copies" / name, release.folder)
        for part in map(PARTS.__getitem__, options.parts):
            for size in [small] if part in NEED_NO_CALLS else [large] if part in NEED_MANY_CALLS else sizes:
                # The two take turns at each command, since a shared host's speed drifts.
                both = (part(releases[size, version]) for version in (BASELINE, "now"))
                for (name, before), (_, now) in zip(*both, strict=True):
                    print(f"{name}, {size}: {before:.4f} s, and now {now:.4f} s", file=sys.stderr)
                    seconds[name] |= {(size, BASELINE): before, (size, "now"): now}
    print_table(seconds, sizes)


if __name__ == "__main__":
    main()
