"""`learn`: from raw calls to a bundle and a report, in one command."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Option

from turntrack.cli import tables
from turntrack.cli.labels import Count, Encoder, PerCall, show_topics
from turntrack.cli.options import Corpora, File, Seed, with_groups
from turntrack.core.errors import require_extra

_USABLE_TAG_F = 70


@with_groups
def learn(
    file: File,
    out: Annotated[Path, Option(metavar="DIR", help="For the bundle, the report and the files to edit.")],
    corpora: Corpora,
    count: Count = None,
    per_call: PerCall = None,
    encoder: Encoder = None,
    by: Annotated[list[str] | None, Option(metavar="KEY", help="A key of meta to split the report by.")] = None,
    seed: Seed = 0,
) -> None:
    """Find your calls' topics and states, train both models, and write a report. Needs no labels.

    Run it again after a review, or after editing the topics file: topics keep their names, and states their ids.
    """
    require_extra("train", "torch", "learning")
    corpus = corpora.read(file)
    from turntrack_training import learning
    from turntrack_training.labels.topics_file import topics_path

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
    )
    if learned.found:
        show_topics(learned.found)
    tables.headline(learned.scores)

    steps = [f"Open {learned.report}."]
    if learned.labels and topics_path(learned.labels).exists():
        steps.append(f"To rename, merge or delete topics, edit {topics_path(learned.labels)} and run this again.")
    if learned.labels or learned.scores["measure"] != "accuracy":
        review = shlex.join(["turntrack", "review", str(learned.labels or file)])
        steps.append(f"To measure the tracker and improve it, check some calls with `{review}` and run this again.")
    if learned.scores["settled_tag_f"] < _USABLE_TAG_F:
        steps.append("Do not rely on this tracker, whose scores are poor. Give it more calls, or fewer topics.")
    else:
        steps.append(f"To use it, give {shlex.join(['--model', str(out)])} to `track`, `serve` or `worker`.")
    print("What to do next:", *(f"  {number}. {step}" for number, step in enumerate(steps, 1)), sep="\n")


COMMANDS = (learn,)
