"""Results as tables for the terminal."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from turntrack.models.bundle import Bundle, Signal

Results = Mapping[Any, Any]
_PRF = ("precision", "recall", "f")
_HEADLINES = {
    "call_topic_f": 'F of "this call was about that topic"',
    "settled_tag_f": "tag F, settled",
    "tag_f": "tag F, live",
}


def show(results: Results, as_json: bool, as_tables: Callable[[Results], None]) -> None:
    if as_json:
        print(json.dumps(results, indent=1))
    else:
        as_tables(results)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    rows = list(rows)
    drawn = Table(box=box.SIMPLE_HEAD)
    for column, title in enumerate(header):
        drawn.add_column(
            _plain(title), justify="left" if any(isinstance(row[column], str) for row in rows) else "right"
        )
    for row in rows:
        drawn.add_row(*map(_plain, row))
    console = Console(markup=False, emoji=False, highlight=False)
    console.width = console.width if console.is_terminal else 250
    console.print(drawn)


def _plain(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.2f}" if abs(cell) >= 10 else f"{cell:.3f}"
    return "-" if cell is None else re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", str(cell))  # no escape codes from a label


def headline(scores: Results) -> None:
    """The main scores with their intervals, under a line that says what they are worth."""
    print(scores["note"])
    rows = (
        [title, scores[name], "{:.1f} to {:.1f}".format(*scores["intervals"][name])]
        for name, title in _HEADLINES.items()
        if name in scores
    )
    table(["", scores["measure"], "95% interval"], rows)


def topic_scores(scores: Results) -> None:
    headline(scores)
    groups = {"tags": scores["tags"]}
    for key, title in (("by_speaker", "tags"), ("segments", "segments"), ("by_topic", "topic")):
        groups |= {f"{title}: {name.replace('_', ' ')}": found for name, found in scores[key].items()}
    rows = ([name, *(group[key] for key in _PRF), group["support"]] for name, group in groups.items())
    table([f"live {scores['measure']}", "P", "R", "F", "support"], rows)
    others = {name: value for name, value in scores.items() if isinstance(value, float) and name not in _HEADLINES}
    others |= {f"errors: {name}": count for name, count in scores["errors"].items()}
    titles = (name.replace("_", " ").replace("accuracy", scores["measure"]) for name in others)
    table(["", scores["measure"]], zip(titles, others.values(), strict=True))
    if "cross_validated" in scores:
        headline(scores["cross_validated"])


def evaluation(results: Results) -> None:
    if "topics" in results:
        topic_scores(results["topics"])
    if "states" in results:
        table(["states", "value"], ([name.replace("_", " "), value] for name, value in results["states"].items()))


def topic_comparison(results: Results) -> None:
    print(next(iter(results.values()))["note"])
    groups = {name: {**scores["by_speaker"], "all": scores["tags"]} for name, scores in results.items()}
    titles = [f"{group} {key[0].upper()}" for group in next(iter(groups.values())) for key in _PRF]
    table(["model", *titles], ([name, *(g[k] for g in found.values() for k in _PRF)] for name, found in groups.items()))
    others = ("likeliest_tag_f", "pk", "window_diff", "calibration_error")
    best = max(results, key=lambda name: results[name]["tag_f"])
    table(
        ["model", "segment F", "within", "between", "likeliest tag F", "Pk", "WindowDiff", "ECE", f"p against {best}"],
        (
            [name, *(found["f"] for found in s["segments"].values()), *map(s.get, others), s["p_values"].get(best)]
            for name, s in results.items()
        ),
    )
    kinds = [kind.replace("_", " ") for kind in results[best]["errors"]]
    table(["errors", *kinds], ([name, *scores["errors"].values()] for name, scores in results.items()))


def state_comparison(results: Results) -> None:
    keys = ("nll_per_word", "nll_shared_weights", "ordering_tau", "nmi_live", "nmi_hindsight")
    rows = ([name, int(j), *map(s.get, keys)] for j, models in results.items() for name, s in models.items())
    table(["model", "J", "NLL a word", "without own topic", "tau", "NMI live", "NMI in hindsight"], rows)


def states(bundle: Bundle) -> None:
    found = bundle.state_part().states
    rows = ([i, s.name, s.speaker, s.share, " ".join(s.words), s.named_by] for i, s in enumerate(found))
    table(["state", "name", "speaker", "share", "telling words", "named by"], rows)


def findings(results: Results) -> None:
    sizes = results["files"]
    keys = ("sessions", "turns", "labelled_turns", "longest_session", "empty_turns")
    table(["file", *(key.replace("_", " ") for key in keys)], ([name, *map(s.get, keys)] for name, s in sizes.items()))
    for key, title in (("speakers", "turns by"), ("tags", "tag")):
        if names := sorted({name for size in sizes.values() for name in size[key]}, key=lambda n: (n[2:], n)):
            table([title, *sizes], ([name, *(size[key].get(name, 0) for size in sizes.values())] for name in names))
    for kind in ("warning", "error"):
        for finding in results[f"{kind}s"]:
            print(f"{kind}: {_plain(finding)}")


def backtest(results: Results) -> None:
    rules = results["rules"]
    labels = {name: f"{name} (unchecked)" if found.get("unchecked") else name for name, found in rules.items()}
    shares = ([labels[name], found["calls"], f"{found['share']:.1%}"] for name, found in rules.items())
    table(["rule", f"calls, of {results['calls']:,}", "share"], shares)
    examples = [[name, *example.values()] for name, found in rules.items() for example in found["examples"]]
    if examples:
        table(["rule", "call", "turn", "speaker", "the turn at or after which it fired"], examples)
    if results["never_fire"]:
        print(f"Rules that never fire: {_plain(', '.join(results['never_fire']))}")


def signals(listed: Sequence[Signal]) -> None:
    rows = (
        [signal.name, signal.speaker or "anyone", f"{signal.share:.1%}".rjust(6), signal.trust] for signal in listed
    )
    table(["signal", "speaker", "calls", "how far to trust it"], rows)
    if not all(signal.precision for signal in listed):
        print("`turntrack review FILE --signals F` teaches a signal in a few minutes, and checks it.")
