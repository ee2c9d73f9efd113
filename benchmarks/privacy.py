"""What each privacy level hides, loses and costs: python -m benchmarks.privacy --help"""

import gzip
import json
import re
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from importlib import import_module
from pathlib import Path
from typing import Any
from unittest.mock import patch

import typer

from turntrack.core.session import Session
from turntrack.intake.masking import Masker
from turntrack.intake.preparation import LEVELS, Preparer
from turntrack_training.privacy.chats import MarkedTurn, read_chats

app = typer.Typer(add_completion=False)
_SECRET_ACT = re.compile("idnumber|phonenumber")
_ORDINARY_ACT = re.compile("time|leaveat|arriveby|duration|open|price|ticket|fee|people|stay")
_ROUNDS = 5
_LEAST_TURNS = 20_000

Mask = Callable[[str, str, str], str]  # call, speaker, text


def _ours(level: str) -> Mask:
    prepare = Preparer(privacy=level)
    sessions: dict[str, Session] = defaultdict(lambda: Session("", ""))
    return lambda call, speaker, text: prepare.next_turn(sessions[call], speaker, text).text


def _masking_off() -> AbstractContextManager[object]:
    return patch.object(Masker, "in_call", lambda self, speaker, text, tokens, context, out_of_order: (text, context))


def _presidio() -> Mask:
    """With spaCy's large model, and every kind of entity but web sites, nationalities and organisations."""
    engine = import_module("presidio_analyzer").AnalyzerEngine()
    kinds = [kind for kind in engine.get_supported_entities("en") if kind not in ("URL", "NRP", "ORGANIZATION")]

    def mask(call: str, speaker: str, text: str) -> str:
        for found in engine.analyze(text, "en", entities=kinds):
            text = text[: found.start] + " " * (found.end - found.start) + text[found.end :]
        return text

    return mask


def _shares(hidden: Counter[str], total: Counter[str]) -> str:
    return "; ".join(f"{kind} {100 * hidden[kind] / total[kind]:.1f}% of {total[kind]}" for kind in sorted(total))


def _hidden_words(lines: list[MarkedTurn], mask: Mask) -> str:
    total: Counter[str] = Counter()
    hidden: Counter[str] = Counter()
    for line in lines:
        left = set(mask(line.call, line.speaker, line.text).split())
        for word in line.text.split():
            if kind := line.marks.get(word, "other" if word.isalpha() else ""):
                total[kind] += 1
                hidden[kind] += word not in left
    return _shares(hidden, total)


@app.command()
def words(file: Path, presidio: bool = False) -> None:
    """The words hidden, by their mark, in customers' turns without capitals or punctuation."""
    lines = [
        line._replace(text=re.sub(r"[^\w\s]", "", line.text.lower()))
        for line in read_chats(file)
        if line.speaker == "customer"
    ]
    masks = {"presidio": _presidio()} if presidio else {level: _ours(level) for level in LEVELS}
    for name, mask in masks.items():
        print(f"{name}: {_hidden_words(lines, mask)}")


def _rows(file: Path) -> Iterator[dict[str, Any]]:
    with gzip.open(file, "rt", encoding="utf-8") as lines:
        yield from map(json.loads, lines)


@app.command()
def digits(file: Path) -> None:
    """The digits hidden at the default level, in turns whose act is a secret, and a time, price or party size."""
    mask = _ours("default")
    total: Counter[str] = Counter()
    hidden: Counter[str] = Counter()
    for row in _rows(file):
        masked, act = mask(row["session_id"], row["speaker"], row["text"]), row.get("act") or ""
        if kind := "secret" if _SECRET_ACT.search(act) else "ordinary" if _ORDINARY_ACT.search(act) else "":
            said = sum(map(str.isdigit, row["text"]))
            total[kind] += said
            hidden[kind] += said - sum(map(str.isdigit, masked))
    print(_shares(hidden, total))


@app.command()
def languages(file: Path) -> None:
    """The turns that get a [NAME] at the strict level, by the file's `language` column."""
    mask = _ours("strict")
    total: Counter[str] = Counter()
    named: Counter[str] = Counter()
    for row in _rows(file):
        total[row["language"]] += 1
        named[row["language"]] += "[NAME]" in mask(row["session_id"], row["speaker"], row["text"])
    print(_shares(named, total))


def _track(file: Path, out: Path, level: str) -> float:
    """The CPU seconds of `turntrack track`, imports aside."""
    from turntrack.cli.commands import app as turntrack

    began = time.process_time()
    turntrack(["track", str(file), "--out", str(out), "--privacy", level, "--processes", "1"], standalone_mode=False)
    return time.process_time() - began


@app.command()
def keywords(file: Path) -> None:
    """The summaries with a keyword that is marked as personal in their call."""
    personal: dict[str, set[str]] = defaultdict(set)
    for line in read_chats(file):
        personal[line.call].update(line.marks)
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "updates.jsonl")
        for level in LEVELS:
            _track(file, out, level)
            updates = map(json.loads, out.read_text(encoding="utf-8").splitlines())
            summaries = [update for update in updates if update["type"] == "session"]
            leaking = sum(not personal[one["session_id"]].isdisjoint(one["keywords"]) for one in summaries)
            print(f"{level}: {leaking} of {len(summaries)}")


@app.command()
def tags(file: Path, model: Path | None = None) -> None:
    """Tag F of a bundle, the shipped one by default, with masking off and at each level."""
    from turntrack_training.corpus import read_corpus
    from turntrack_training.evaluation import evaluate

    with _masking_off():
        corpora = {"off": read_corpus(file)}
    corpora |= {level: read_corpus(file, Preparer(privacy=level)) for level in LEVELS}
    for name, corpus in corpora.items():
        print(f"{name}: {evaluate(corpus, model)['topics']['tag_f']}")


@app.command()
def cost(file: Path) -> None:
    """The share of `track`'s rate that each level costs, against masking off. The best of five rounds counts."""
    rows = list(_rows(file))
    seconds = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        copies, out = Path(folder, "calls.jsonl"), Path(folder, "updates.jsonl")
        with copies.open("w", encoding="utf-8") as lines:
            for copy in range(-(-_LEAST_TURNS // len(rows))):
                lines.writelines(json.dumps(row | {"session_id": f"{copy}-{row['session_id']}"}) + "\n" for row in rows)
        for _ in range(_ROUNDS):
            with _masking_off():
                seconds["off"].append(_track(copies, out, "default"))
            for level in LEVELS:
                seconds[level].append(_track(copies, out, level))
    for level in LEVELS:
        print(f"{level}: {100 * (1 - min(seconds['off']) / min(seconds[level])):.1f}%")


if __name__ == "__main__":
    app()
