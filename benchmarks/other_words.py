"""Whether a tracker keeps its topics in other people's words, and still calls a new subject unfamiliar.

python -m benchmarks.other_words DIR [--model BUNDLE] [--dev]
"""

import argparse
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from itertools import cycle, takewhile
from pathlib import Path
from typing import NamedTuple

from turntrack import Summary, Tracker
from turntrack.core.reading import is_reason
from turntrack.models.bundle import Bundle
from turntrack_training.corpus import Dialogue, read_corpus

SHORT_CALLS = tomllib.loads(Path(__file__).with_name("other_words.toml").read_text("utf-8"))
ALIASES = {"TAXI": "RIDE", "RIDE": "TAXI"}
MOST_CALLS = 420  # of one corpus


class Call(NamedTuple):
    source: str
    subject: str
    turns: list[tuple[str, str]]  # speaker and text


def until_second_subject(source: str, call: Dialogue, subject: str | None = None) -> Call:
    first = next((said.topic for said in call.utterances if is_reason(said.topic or "")), "")
    kept = takewhile(lambda said: said.topic == first or not is_reason(said.topic or ""), call.utterances)
    return Call(source, subject or first or "", [(said.speaker, said.text) for said in kept])


def calls_in(corpora: Path, is_dev: bool) -> Iterator[Call]:
    def read(name: str, *splits: str) -> list[Dialogue]:
        return read_corpus(corpora / name / f"{splits[is_dev]}.jsonl.gz")

    for call in read("multiwoz", "test", "dev"):
        yield until_second_subject("multiwoz", call)
    for call in read("spokenwoz", "test", "train")[:MOST_CALLS]:  # a call's id names its one subject
        yield until_second_subject("spokenwoz", call, call.id.split("-")[1].upper())
    for call in read("maia", "test", "dev"):
        yield until_second_subject("maia", call)
    for subject, reasons in SHORT_CALLS["reasons"].items():
        for reason, exchange in zip(reasons, cycle(SHORT_CALLS["names"])):
            yield Call("short calls", subject, list(zip(cycle(["customer", "agent"]), [reason, *exchange])))


def main_topics(calls: list[Call], model: Path | None) -> list[str | None]:
    events: list[dict[str, str]] = []
    for number, call in enumerate(calls):
        events += [{"session_id": str(number), "speaker": speaker, "text": text} for speaker, text in call.turns]
        events.append({"session_id": str(number), "type": "end"})
    found = {update.session_id: update for update in Tracker(model).track(events) if isinstance(update, Summary)}
    return [found[str(number)].main_topic for number in range(len(calls))]


def report(calls: list[Call], model: Path | None) -> None:
    known, outcomes = Bundle(model).topic_part().topics, defaultdict[str, list[str]](list)
    for call, found in zip(calls, main_topics(calls, model), strict=True):
        topic = call.subject if call.subject in known else ALIASES.get(call.subject)
        group = f"{call.source}, {'known' if topic in known else 'new'} subjects"
        outcomes[group].append("unfamiliar" if found is None else "right" if found == topic else "wrong")
    for group, own in sorted(outcomes.items()):
        shares = (f"{own.count(outcome) / len(own):.0%} {outcome}" for outcome in ("right", "unfamiliar", "wrong"))
        print(f"{group}: {', '.join(shares)}, of {len(own)} calls")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.other_words", description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--dev", action="store_true", help="use the calls that settings may be chosen on")
    options = parser.parse_args()
    report(list(calls_in(options.corpora, options.dev)), options.model)


if __name__ == "__main__":
    main()
