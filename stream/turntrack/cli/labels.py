"""The commands that give labels to unlabelled calls."""

import logging
import shlex
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from turntrack.cli.options import Corpora, File, Seed, output
from turntrack.cli.options.groups import with_groups
from turntrack.cli.options.llm import Llm
from turntrack.cli.tables import table

if TYPE_CHECKING:
    from turntrack_training.discovery.findings import Labelling

log = logging.getLogger(__name__)


class Reasons(StrEnum):
    one = "one"
    several = "several"


Out = Annotated[Path, output("FILE", "Ends in .jsonl, .csv, .tsv or .parquet.")]
Count = Annotated[int | None, Option(metavar="N", help="How many topics. [default: chosen from the calls]")]
PerCall = Annotated[Reasons | None, Option(help="How many topics a call has. [default: chosen from the calls]")]
Encoder = Annotated[str | None, Option(metavar="hf:NAME", help="A pretrained sentence encoder, or its folder.")]


@with_groups
def discover(
    file: File,
    out: Out,
    corpora: Corpora,
    llm: Llm,
    count: Count = None,
    per_call: PerCall = None,
    encoder: Encoder = None,
    seed: Seed = 0,
) -> None:
    """Find the topics of unlabelled calls, tag every turn, and write a topics file to edit."""
    model, corpus = llm.model(), corpora.read(file)
    from turntrack_training.discovery import topics

    reasons = per_call and per_call.value
    found = topics.discover(corpus, out, count=count, per_call=reasons, encoder=encoder, seed=seed, llm=model)
    show_topics(found)
    again = ["turntrack", "propose", out, "--topics", found.topics_file, "--out", out]
    again += ["--per-call", reasons] if reasons else []
    log.info("wrote %s and %s", out, found.topics_file)
    log.info("to rename, merge or delete topics, edit the second and run `%s`", shlex.join(map(str, again)))
    _advise(found, out)


@with_groups
def propose(
    file: File,
    topics: Annotated[
        Path, Option(metavar="FILE", help='A line for each topic: its name, or HOTEL = ["hotel", "room"].')
    ],
    out: Out,
    corpora: Corpora,
    per_call: PerCall = None,
) -> None:
    """Propose tags for unlabelled dialogues, in a file to correct and train on."""
    corpus = corpora.read(file)
    from turntrack_training.discovery import proposal

    found = proposal.propose(corpus, topics, out, per_call=per_call and per_call.value)
    if str(out) != "-" and out.is_file():  # else the rows went to standard output or the like
        show_topics(found)
        log.info("wrote %s", out)
        _advise(found, out)


def show_topics(found: "Labelling") -> None:
    verdicts = {True: "firm", False: "shaky", None: ""}
    rows = ([topic.name, f"{topic.share:.1%}".rjust(6), verdicts[topic.is_firm], topic.line] for topic in found.topics)
    table(["topic", "calls", "", "a typical line"], rows)
    if written := [topic for topic in found.topics if topic.named_by]:
        print(f"These names are {written[0].named_by}: {', '.join(topic.name for topic in written)}.")
    method = "one topic for each call" if found.per_call == Reasons.one else "several topics for each call"
    print(f"Looked for {method}: {found.reason}.")
    print(f"{found.calls_without:.1%} of the calls have no topic. {found.other:.1%} of the turns fit none, and are O.")
    if found.firmness is not None and not found.warnings:
        print(f"As a whole the topics are firm: each half of the calls gives {found.firmness:.0%} the same.")
    for warning in found.warnings:
        print(warning)


def _advise(found: "Labelling", out: Path) -> None:
    if all(row["labelled_by"] == "person" for row in found.rows):
        return
    command = shlex.join(["turntrack", "review", str(out)])
    log.info("these tags are a machine's guesses: to learn how good they are, and correct them, run `%s`", command)
