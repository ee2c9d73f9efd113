"""Writes a review's answers into the signals file, and leaves the rest as the user wrote it."""

import codecs
from collections.abc import Mapping
from typing import Any

import tomlkit
from tomlkit.items import Array, Table

from turntrack.core.errors import TurntrackError
from turntrack.runtime.atomic import replacing
from turntrack_training.signals.file import SignalsFile, parse_signals


def write_answers(file: SignalsFile) -> None:
    """Each signal that gains any also gets the log's mark, so that a later edit of its lists is the user's."""
    answered = {
        name: taught.model_copy(update={"review_mark": file.log.mark})
        for name, taught in file.signals.items()
        if file.decisions(name, file.log.position(file.written[name].review_mark))
    }
    if not answered:
        return
    path, document = file.path, tomlkit.parse(file.text.replace("\r\n", "\n"))
    for name, taught in answered.items():
        _update(document[name], {key: value for key, value in taught if value != getattr(file.written[name], key)})

    text = tomlkit.dumps(document).replace("\n", "\r\n" if "\r\n" in file.text else "\n")
    if parse_signals(text, path) != file.written | answered:
        raise TurntrackError(f"the answers cannot be added to {path} as it is laid out: give each signal a [heading]")
    byte_order_mark = codecs.BOM_UTF8 if path.read_bytes().startswith(codecs.BOM_UTF8) else b""
    with replacing(path) as draft:
        draft.write_bytes(byte_order_mark + text.encode())
        if file.has_changed:  # last of all, to leave the least time for a change to slip in
            raise TurntrackError(f"{path} was changed meanwhile, and is left as it is")


def _update(table: Any, changed: Mapping[str, Any]) -> None:
    # The parser gives a table the comments that head the next one, and a new key must go above those.
    body, trailing = table.value.body if isinstance(table, Table) else [], []
    while body and body[-1][0] is None:
        trailing.append(body.pop())
    for key, value in changed.items():
        if isinstance(value, list):
            _fill(table.setdefault(key, tomlkit.array()), value)
        else:
            table[key] = value
    body += reversed(trailing)


def _fill(entries: Array, texts: list[str]) -> None:
    """Only its end changes, so the comments among the entries stay."""
    while list(entries) != texts[: len(entries)]:
        del entries[-1]
    entries.extend(texts[len(entries) :])
    entries.multiline(True)
