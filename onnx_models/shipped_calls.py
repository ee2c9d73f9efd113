"""Writes the calls that the shipped topic tracker learns from: STAR's, and its topics in other people's words.

python onnx_models/shipped_calls.py CORPORA OUT.jsonl
"""

import gzip
import json
import random
import sys
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby, islice, takewhile
from pathlib import Path
from typing import Any

Call = list[dict[str, Any]]
EVERYDAY = tomllib.loads(Path(__file__).with_name("everyday.toml").read_text("utf-8"))
MULTIWOZ_CALLS, LINES_AN_INTENT = 150, 15
FROM_MULTIWOZ = {"HOTEL": "HOTEL", "RESTAURANT": "RESTAURANT", "TAXI": "RIDE", "OPEN": "OPEN", "CLOSE": "CLOSE"}
FROM_CLINC = {
    "BANK": "balance transfer report_lost_card report_fraud freeze_account pin_change card_declined interest_rate",
    "HOTEL": "book_hotel",
    "MEETING": "schedule_meeting meeting_schedule",
    "PLANE": "book_flight flight_status",
    "RESTAURANT": "restaurant_reservation restaurant_suggestion accept_reservations",
    "RIDE": "uber",
    "TRIP": "directions distance",
    "WEATHER": "weather",
}


def calls_of(corpora: Path, name: str) -> Iterator[Call]:
    with gzip.open(corpora / name / "train.jsonl.gz") as lines:
        for _, turns in groupby(map(json.loads, lines), lambda turn: turn["session_id"]):
            yield list(turns)


def from_multiwoz(corpora: Path) -> Iterator[Call]:
    """Each call until it leaves STAR's topics. Its acts are another set than STAR's, and are left out."""
    for call in calls_of(corpora, "multiwoz"):
        kept = list(takewhile(lambda turn: turn["tag"][2:] in FROM_MULTIWOZ, call))
        if len(kept) > 3:
            yield [turn | {"tag": turn["tag"][:2] + FROM_MULTIWOZ[turn["tag"][2:]], "act": None} for turn in kept]


def short_calls(corpora: Path) -> Iterator[Call]:
    """A reason for calling, from CLINC150 or from everyday.toml, and then an exchange or two."""
    rng, by_intent = random.Random(0), defaultdict(list)
    for (turn,) in calls_of(corpora, "clinc"):
        by_intent[turn["tag"][2:].lower()].append(turn["text"])
    for topic, own in EVERYDAY["topics"].items():
        intents = FROM_CLINC.get(topic, "").split()
        asked = [line for intent in intents for line in rng.sample(by_intent[intent], LINES_AN_INTENT)]
        for number, reason in enumerate(3 * own["reasons"] + asked):
            usual = [(line, rng.choice(answers)) for line, answers in rng.sample([*EVERYDAY["exchanges"].items()], 2)]
            exchanges = [usual[0], *rng.choice([[], usual[1:], [rng.choice(own["exchanges"])]])]
            rng.shuffle(exchanges)
            said = [turn for exchange in exchanges for turn in zip(("agent", "customer"), exchange, strict=True)]
            segments = {"OPEN": rng.choice(EVERYDAY["greetings"]), topic: [("customer", reason), *said]}
            yield [
                {"session_id": f"{topic}-{number}", "speaker": speaker, "text": text, "tag": f"{'BI'[turn > 0]}-{name}"}
                for name, turns in segments.items()
                for turn, (speaker, text) in enumerate(turns)
            ]


def main(corpora: Path, out: Path) -> None:
    calls = [*calls_of(corpora, "star"), *islice(from_multiwoz(corpora), MULTIWOZ_CALLS), *short_calls(corpora)]
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text("".join(json.dumps(turn) + "\n" for call in calls for turn in call))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
