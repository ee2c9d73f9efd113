"""Injects faults from a seed, and compares every update with an undisturbed run's. Exits with 1 on any difference."""

import argparse
import random
import signal
import statistics
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from threading import Thread
from typing import NamedTuple

from benchmarks.load import read_turns
from benchmarks.soak.deployment import MONITOR, WORKERS, Deployment, wait_until
from benchmarks.soak.monitor import Webhook, calls_not_over, stored_updates
from benchmarks.soak.traffic import EVENTS_PER_SECOND, Ledger, Load, Subject, undisturbed
from turntrack_models import SAMPLE_CALLS

OVERLAPPING = 1 / 3  # of the faults come before the workers have got over the one before


class Fault(NamedTuple):
    name: str
    first_turn: int  # the first that was spoken under it
    answered: int  # the turns that had their updates before it
    is_alone: bool  # whether the workers had caught up before it


def inject(count: int, rng: random.Random, deployment: Deployment, load: Load, ledger: Ledger) -> list[Fault]:
    def catch_up() -> None:
        goal = len(load.spoken_at) + EVENTS_PER_SECOND

        def has_caught_up() -> bool:
            deployment.supervise()
            return ledger.answered_up_to >= goal

        wait_until(has_caught_up, "the workers")

    kinds: dict[str, tuple[Callable[[], None], int]] = {  # with their weights
        "A worker is killed": (lambda: deployment.replace(WORKERS, signal.SIGKILL), 4),
        "The monitor is killed": (lambda: deployment.replace([MONITOR], signal.SIGKILL), 3),
        "A worker is frozen": (deployment.freeze_worker, 3),
        "A worker hands over": (lambda: deployment.replace(WORKERS, signal.SIGTERM), 4),
        "A broker restarts": (deployment.restart_broker, 2),
        "A broker is frozen until work has resumed": (lambda: deployment.freeze_broker(catch_up), 1),
        "Connections are cut": (deployment.cut_connections, 4),
        "The changelog is compacted": (deployment.compact, 3),
        "Bad records come": (lambda: load.send_bad_records(rng), 3),
    }
    faults: list[Fault] = []
    for name in rng.choices(list(kinds), [weight for _, weight in kinds.values()], k=count):
        if is_alone := not faults or rng.random() >= OVERLAPPING:
            catch_up()
        faults.append(Fault(name, len(load.spoken_at), ledger.answered_up_to, is_alone))
        print(f"{time.strftime('%X')} fault {len(faults)}: {name}", file=sys.stderr)
        kinds[name][0]()
        time.sleep(rng.uniform(0, 1))
    catch_up()
    return faults


def print_delays(faults: list[Fault], load: Load, ledger: Ledger) -> None:
    """A delay counts for a fault only if no other came before the workers had caught up."""
    delays = [ledger.answered_at.get(turn, float("inf")) - spoken for turn, spoken in enumerate(load.spoken_at)]
    longest = defaultdict(list)
    for fault, following in zip(faults, [*faults[1:], Fault("", len(delays), len(delays), True)], strict=True):
        if fault.is_alone and following.is_alone:
            longest[fault.name].append(max(delays[fault.first_turn : following.answered]))
    print("| Fault | Times | Alone | Longest delay when alone, s: median | Most |\n| --- | --- | --- | --- | --- |")
    for name, times in Counter(fault.name for fault in faults).most_common():
        alone = longest[name] or [float("nan")]
        print(f"| {name} | {times} | {len(longest[name])} | {statistics.median(alone):.1f} | {max(alone):.1f} |")
    print(f"\nThe longest delay of any turn was {max(delays):.0f} s.")


def differences(expected: dict[Subject, int], load: Load, ledger: Ledger) -> dict[str, int]:
    found = {subject: digest for subject, (_, digest) in ledger.updates.items()}
    return {
        "missing updates": len(expected.keys() - found.keys()),
        "updates too many": len(found.keys() - expected.keys()),
        "wrong updates": sum(found[subject] != expected[subject] for subject in found.keys() & expected.keys()),
        "repeats that differ": ledger.changed_repeats,
        "shared ids": len(found) - len({name for name, _ in ledger.updates.values()}),
        "dead letters missing or too many": len(load.bad_places ^ ledger.dead_letters),
    }


def soak(dialogues: Path, count: int, seed: int, folder: Path) -> bool:
    rng = random.Random(seed)
    folder.mkdir(exist_ok=True)
    with Webhook() as webhook, closing(Deployment(folder, rng, webhook.url)) as deployment:
        deployment.start()
        load, ledger = Load(deployment.client_options, read_turns(dialogues), seed), Ledger(deployment.client_options)
        sending, reading = (Thread(target=part.run, daemon=True) for part in (load, ledger))
        sending.start()
        reading.start()
        faults = inject(count, rng, deployment, load, ledger)
        load.ending.set()
        sending.join()
        expected, revisions = undisturbed(load.sent)
        alerts = {subject: digest for subject, digest in expected.items() if subject[1] == "alert"}
        with suppress(TimeoutError):  # what is missing is counted below
            wait_until(lambda: expected.keys() <= ledger.updates.keys(), "the last updates", 60)
            wait_until(lambda: alerts.keys() <= dict(webhook.alerts).keys(), "the last alerts", 60)
            wait_until(lambda: not calls_not_over(deployment.store), "the store", 120)
        ledger.ending.set()
        reading.join()

    print_delays(faults, load, ledger)
    kinds = Counter(kind for _, kind, _, _ in expected)
    print(
        f"Compared {kinds['topic']:,} topic updates with {revisions:,} revisions, {kinds['state']:,} state updates, "
        f"{kinds['session']:,} summaries, {kinds['alert']:,} alerts and {len(load.bad_places):,} dead letters. "
        f"{ledger.repeats:,} updates came again, and {len(webhook.alerts) - len(set(webhook.alerts)):,} alerts at the "
        f"webhook. Services exited by themselves {deployment.own_exits} times."
    )
    stored = stored_updates(deployment.store)
    found = differences(expected, load, ledger) | {
        "stored updates missing, wrong or too many": len(expected.items() ^ set(stored)),
        "updates stored twice": len(stored) - len(set(stored)),
        "alerts missing, wrong or too many at the webhook": len(alerts.items() ^ set(webhook.alerts)),
    }
    print(", ".join(f"{name}: {times}" for name, times in found.items()))
    return not any(found.values())


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak", description=__doc__)
    parser.add_argument("dialogues", type=Path, nargs="?", default=SAMPLE_CALLS)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, help="a new folder, in which to leave the logs and the brokers' data")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        is_exact = soak(options.dialogues, options.faults, options.seed, options.keep or Path(scratch))
    sys.exit(not is_exact)


if __name__ == "__main__":
    main()
