"""Which of a file's columns or keys hold which of our fields."""

import re
from collections.abc import Iterable, Mapping

from turntrack.core.errors import InvalidEvent

LABEL_FIELDS = ("turn", "tag", "act", "labelled_by", "confidence", "checked")
REQUIRED = ("session_id", "speaker", "text")

# For each field, groups of names from the surest to the vaguest. Two names of one group are ambiguous.
_USUAL = {
    "session_id": (
        "sessionid",
        "conversationid callid dialogueid dialogid chatid contactid interactionid transcriptid convid",
        "session conversation call dialogue dialog chat",
    ),
    "speaker": ("speaker", "role speakerrole participantrole", "participant author sender party from who speakerid"),
    "text": ("text", "utterance message utterancetext messagetext", "transcript content body sentence"),
    "timestamp": ("timestamp", "datetime createdat sentat starttime", "time", "start"),
    "turn": ("turn", "turnnumber turnindex turnno", "turnid", "sequence seq sequencenumber"),
    "tag": ("tag", "bio biotag", "topic", "label"),
    "act": ("act", "dialogueact dialogact"),
    "labelled_by": ("labelledby labeledby",),
    "confidence": ("confidence",),
    "checked": ("checked",),
    "utterance_id": ("utteranceid",),
    "audio_time": ("audiotime",),
    "type": ("type",),
    "final": ("final",),
    "meta": ("meta",),
}


def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold()) or name


def match_columns(names: Iterable[str], chosen: Mapping[str, str]) -> dict[str, str]:
    """The column for each field that has one. `chosen` holds the user's own choices."""
    names = list(names)
    columns = {}
    for field, wanted in chosen.items():
        if found := [name for name in names if name == wanted] or [n for n in names if plain(n) == plain(wanted)]:
            columns[field] = found[0]
    free = [name for name in names if name not in columns.values()]
    for field, groups in _USUAL.items():
        if field in chosen:
            continue
        for group in groups:
            found = [name for name in free if plain(name) in group.split()]
            if len(found) > 1 and found.count(field) != 1:
                raise InvalidEvent(f"{found[0]!r} and {found[1]!r} could both be the {field}: use --field {field}=NAME")
            if found:
                columns[field] = field if field in found else found[0]
                break
    return columns
