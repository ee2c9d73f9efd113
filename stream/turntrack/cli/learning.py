"""`learn`, from raw calls to a bundle and a report in one command, and `restore`, which takes its bundle back."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from turntrack.cli import tables
from turntrack.cli.labels import Count, Encoder, PerCall, show_topics
from turntrack.cli.options import Corpora, File, Seed, output
from turntrack.cli.options.groups import with_groups
from turntrack.cli.options.judging import Judging
from turntrack.cli.options.llm import Llm
from turntrack.core.errors import require_extra
from turntrack.models.bundle import Bundle

if TYPE_CHECKING:
    from turntrack_training.learning import Learned
    from turntrack_training.upkeep.comparison import Accuracies, Comparison
    from turntrack_training.upkeep.news import News

_MOVES_SHOWN, _LEAST_MOVE = 5, 0.001


@with_groups
def learn(
    file: File,
    out: Annotated[Path, output("DIR", "For the bundle, the report and the files to edit.")],
    corpora: Corpora,
    count: Count = None,
    per_call: PerCall = None,
    encoder: Encoder = None,
    by: Annotated[list[str] | None, Option(metavar="KEY", help="A key of meta to split the report by.")] = None,
    seed: Seed = 0,
    *,
    judging: Judging,
    signals: Annotated[
        Path | None, Option(metavar="FILE", help="Learn these signals too, from their examples.")
    ] = None,
    topics: Annotated[
        Path | None, Option(metavar="FILE", help="Start from your own topics. A name on each line is enough.")
    ] = None,
    llm: Llm,
) -> None:
    """Find your calls' topics and states, learn to track them, and write a report. Needs no labels.

    Run it again with new calls, after a review, or after editing the topics file. Topics keep their names, and states
    their ids. It then says what is new, and how the tracker differs from the last.
    """
    require_extra("train", "torch", "learning")
    corpora.inherit(out)
    model, corpus = llm.model(), corpora.read(file, judging.columns(by))
    from turntrack_training import learning

    learned = learning.learn(
        corpus,
        out,
        count=count,
        per_call=per_call and per_call.value,
        encoder=encoder,
        by=by or (),
        seed=seed,
        title=file.name,
        prepare=corpora.preparer(),
        signals=signals,
        topics=topics,
        llm=model,
        **judging.choices,
    )
    if learned.new_calls:
        print(f"{learned.new_calls:,} new calls have joined {learned.labels}.")
    if learned.found:
        show_topics(learned.found)
    tables.headline(learned.scores)
    if signals:
        tables.signals(Bundle(out).signal_part().signals)
    if learned.comparison:
        _show_news(learned.news)
        _show_comparison(learned.comparison)
    steps = _next_steps(learned, file, out)
    print("What to do next:", *(f"  {number}. {step}" for number, step in enumerate(steps, 1)), sep="\n")


def _show_news(news: Sequence["News"]) -> None:
    from turntrack_training.discovery.topics_file import topic_entry

    print("What is new:" if news else "What is new: no subject was found that needs a new topic.")
    for item in news:
        fate = f"It is learned now, as {item.learned_as}" if item.learned_as else "It has no topic yet"
        print(f"  {', '.join(item.topic.phrases[:3])}: {item.calls:,} calls. {fate}.")
    print(*(topic_entry(item.topic) for item in news if not item.learned_as), sep="")


def _show_comparison(comparison: "Comparison") -> None:
    changed = f"{comparison.changed:.1%} of turns"
    print(f"On the same {comparison.calls:,} calls, {changed} have another topic than the last tracker gave them.")
    for topic in comparison.added:
        print(f"  {topic} is a new topic.")
    for topic, heir in comparison.dropped.items():
        print(f"  {topic} is gone, and most of its turns are {heir} now.")
    if moves := [move for move in comparison.moves[:_MOVES_SHOWN] if move.share >= _LEAST_MOVE]:
        rows = ([move.old, move.new, f"{move.share:.1%}".rjust(6), move.calls] for move in moves)
        tables.table(["last tracker", "new tracker", "turns", "calls"], rows)
    print(_verdict(comparison.checked), end="\n\n")


def _verdict(checked: "Accuracies | None") -> str:
    if checked is None:
        return "No call is checked, so it is not known which tracker is better."
    finding = "is worse" if checked.is_worse else "holds up"
    verdict = f"On {checked.calls:,} checked calls, the new tracker {finding}: it has the right topic on "
    verdict += f"{checked.new:.1%} of turns, and the last had {checked.old:.1%}."
    if checked.may_be_chance and checked.new != checked.old:
        verdict += " The difference may be chance."
    if not checked.is_unseen:
        verdict += " Training saw these calls' labels, which flatters a tracker."
    return verdict


def _next_steps(learned: "Learned", file: Path, out: Path) -> Iterator[str]:
    from turntrack_training.discovery.topics_file import topics_path

    if learned.comparison and learned.comparison.checked and learned.comparison.checked.is_worse:
        yield f"To have the last tracker back, run `{shlex.join(['turntrack', 'restore', str(out)])}`."
    yield f"Open {learned.report}."
    if learned.labels and (topics := topics_path(learned.labels)).exists():
        if any(not item.learned_as for item in learned.news):
            yield f"To learn a new subject, paste its lines from above into {topics} and run this again."
        yield f"To rename, merge or delete topics, edit {topics} and run this again."
    if learned.labels or learned.scores["measure"] != "accuracy":
        yield _review_step(learned.labels or file, out)
    use = f"To use it, give {shlex.join(['--model', str(out)])} to `track`, `serve` or `worker`."
    use += f" A server needs only the folder {Bundle(out).folder}, which holds no transcripts."
    yield from Bundle(out).topic_part().warnings or [use]


def _review_step(file: Path, out: Path) -> str:
    from turntrack_training.labels.file.formats import can_hold_labels

    advice = "To measure the tracker and improve it, check some calls with"
    if can_hold_labels(file):
        return f"{advice} `{shlex.join(['turntrack', 'review', str(file)])}` and run this again."
    rows = shlex.join(["turntrack", "track", str(file), "--model", str(out), "--rows", "turns", "--out", "turns.csv"])
    return f"{advice} `{rows}` and `turntrack review turns.csv`, and learn from that file."


def restore(folder: Annotated[Path, Argument(metavar="DIR", help="The --out of `learn`.")]) -> None:
    """Have back the bundle that `learn` last replaced. A second run swaps them again."""
    from turntrack_training.upkeep import previous

    previous.restore(folder)
    print(f"{folder} holds the previous bundle and report, and {folder / previous.PREVIOUS} those that it had.")
    print("The label file and the topics file are as they were.")
