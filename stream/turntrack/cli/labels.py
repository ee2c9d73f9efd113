"""The commands that give labels to unlabelled calls."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Option

from turntrack.cli.options import Corpora, File, with_groups
from turntrack.files.writers import TRAINING_COLUMNS, writing_rows

log = logging.getLogger(__name__)
Out = Annotated[Path, Option(metavar="FILE", help="Ends in .jsonl, .csv, .tsv or .parquet.")]


@with_groups
def propose(
    file: File,
    topics: Annotated[
        Path, Option(metavar="FILE", help='TOML, with a line such as HOTEL = ["hotel", "room"] a topic.')
    ],
    out: Out,
    corpora: Corpora,
) -> None:
    """Propose tags for unlabelled dialogues, in a file to correct and train on."""
    corpus = corpora.read(file)
    from turntrack_training.labels.proposal import propose_tags, read_phrases

    with writing_rows(out, TRAINING_COLUMNS) as write:
        write(propose_tags(corpus, read_phrases(topics)))
    log.info("wrote %s: correct its tags, least confident first, and give it to `turntrack train topics`", out)


COMMANDS = (propose,)
