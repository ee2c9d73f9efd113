"""The open chats as they were written, since the models of names must see what masking would hide."""

import gzip
import json
from pathlib import Path
from typing import NamedTuple

from turntrack.core.errors import TurntrackError


class MarkedTurn(NamedTuple):
    call: str
    speaker: str
    text: str
    marks: dict[str, str]  # the words that annotators marked as a name, number, address or email
    tag: str = ""


def read_chats(path: Path) -> list[MarkedTurn]:
    try:
        with gzip.open(path, "rt", encoding="utf-8") as file:
            rows = [json.loads(line) for line in file]
    except OSError as error:
        raise TurntrackError(f"cannot read the corpus {path}: {error}") from None
    return [
        MarkedTurn(row["session_id"], row["speaker"], row["text"], row.get("personal", {}), row.get("tag", ""))
        for row in rows
    ]
