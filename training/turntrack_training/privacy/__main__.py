"""Rebuilds the word lists and weights in turntrack/intake/privacy/data: python -m turntrack_training.privacy DIR

It needs the `bench` extra and Debian's package `scowl`. The lists come from the public data that NOTICE credits, and
hold none of the corpora's own names.
"""

import gzip
import json
from pathlib import Path
from typing import Annotated

import typer

from turntrack.intake.privacy.cues import DATA
from turntrack_training.privacy.chats import read_chats
from turntrack_training.privacy.fitting import fit
from turntrack_training.privacy.word_lists import word_lists


def rebuild(
    corpora: Annotated[Path, typer.Argument(help="Holds finance, star and multiwoz, each with train.jsonl.gz.")],
    scowl: Annotated[Path, typer.Option(help="The folder of SCOWL's word lists.")] = Path("/usr/share/dict/scowl"),
    out: Path = DATA,
    seed: int = 0,
) -> None:
    finance, star, multiwoz = (
        read_chats(corpora / name / "train.jsonl.gz") for name in ("finance", "star", "multiwoz")
    )
    words = word_lists(scowl, finance + star + multiwoz)
    for name, content in fit(words, finance, [star, multiwoz], seed).items():
        packed = gzip.compress(json.dumps(content, sort_keys=True, separators=(",", ":")).encode(), mtime=0)
        (out / f"{name}.json.gz").write_bytes(packed)
        typer.echo(f"{name}.json.gz: {len(packed) // 1000} kB")


if __name__ == "__main__":
    typer.run(rebuild)
