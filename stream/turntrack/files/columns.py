"""Which of a file's columns or keys hold which of our fields."""

import re
from collections.abc import Container, Iterable, Mapping
from functools import lru_cache
from typing import Any

from turntrack.core.errors import InvalidEvent, TurntrackError
from turntrack.core.events import MAX_SPEAKER_CHARS
from turntrack.intake.feeds import has_own_type, remap
from turntrack.intake.markup import exported_text, without_terminal_codes
from turntrack.intake.vendors import Fields

LABEL_FIELDS = ("turn", "tag", "act", "labelled_by", "confidence", "checked", "machine_tag", "review_mark")
ORDER_FIELDS = ("date", "message_id")  # they serve the readers, and are no part of an event
REQUIRED = ("session_id", "speaker", "text")
# Of label files. Vendors use these names for other things.
_PROVENANCE = ("labelled_by", "confidence", "checked", "machine_tag", "review_mark")
_is_our_labeller = re.compile(r"machine$|person$|model\b", re.IGNORECASE).match

_TIMES_WITH_UNITS = " ".join(
    name + unit
    for name in ("start", "starttime", "begin", "beginoffset", "startoffset", "offset", "time", "timestamp")
    for unit in ("ms", "msec", "millis", "milliseconds", "s", "sec", "secs", "seconds")
)


def _qualified(name: str) -> list[str]:
    """Such names as `msg_time` and `Time (UTC)`."""
    before, after = ("message", "msg", "sent", "event", "created"), ("sent", "utc", "gmt", "local")
    return [word + name for word in before] + [name + word for word in after]


# For each field, groups of names from the surest to the vaguest. Two names of one group are ambiguous.
_USUAL = {
    "session_id": (
        "sessionid",
        "conversationid callid dialogueid dialogid chatid contactid interactionid transcriptid convid",
        "session conversation call dialogue dialog chat",
    ),
    "speaker": ("speaker", "role speakerrole participantrole", "participant author sender party from who speakerid"),
    "text": ("text", "utterance message utterancetext messagetext", "transcript content body sentence"),
    "timestamp": (
        "timestamp",
        "datetime createdat sentat starttime",
        "time",
        "start",
        "absolutetime",
        _TIMES_WITH_UNITS,
        *_qualified("timestamp"),
        *_qualified("time"),
        "uhrzeit heure hora",
    ),
    "date": ("date", *_qualified("date"), "calldate chatdate startdate", "day datum fecha"),
    "message_id": ("messageid msgid",),
    "turn": ("turn", "turnnumber turnindex turnno", "turnid", "sequence seq sequencenumber"),
    "tag": ("tag", "bio biotag", "topic", "label"),
    "act": ("act", "dialogueact dialogact"),
    "labelled_by": ("labelledby labeledby",),
    "confidence": ("confidence",),
    "checked": ("checked",),
    "machine_tag": ("machinetag",),
    "review_mark": ("reviewmark",),
    "utterance_id": ("utteranceid",),
    "audio_time": ("audiotime",),
    "type": ("type",),
    "final": ("final",),
    "meta": ("meta",),
}
_META = "meta."
# For each key of `meta`, the names from the best to show to the vaguest.
_USUAL_META = {
    "agent": "agent agentname agentfullname agentusername advisor advisorname adviser advisername operator "
    "operatorname representative rep repname assignee assigneename assignedto handledby "
    "agentid agentlogin advisorid adviserid operatorid repid assigneeid",
    "queue": "queue queuename skill skillname skillgroup department departmentname queueid skillid",
}
# Where there is no speaker, these may hold a whole transcript. The surest comes first.
_TRANSCRIPTS = (
    "transcript calltranscript chattranscript fulltranscript transcripttext transcription messages conversations "
    "turns text body content dialogue dialog conversation chat chatlog"
)
_ROW_IDS = "id ticketid caseid threadid"  # these name the call only where a record holds all of it
# The columns that mark what only the staff can see. A flag is believed before a type: some tools have public notes.
_PUBLIC_FLAGS, _PRIVATE_FLAGS = ("public", "ispublic", "jsdpublic"), ("private", "isprivate", "internal", "isinternal")
_TYPES = ("type", "parttype", "messagetype", "visibility")
_YES, _NO = ("true", "t", "yes", "y", "1", "1.0", "-1"), ("false", "f", "no", "n", "0", "0.0")
_is_note = re.compile(r"(?:private|internal)(?:[ _-]?(?:note|comment))?|note(?:_\w+)?|conversation_summary").fullmatch


@lru_cache(1024)
def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold()) or name


def match_columns(
    names: Iterable[str], chosen: Mapping[str, str], wanted: Container[str] | None = None
) -> dict[str, str]:
    """The column for each field that has one. `chosen` holds the user's own choices."""
    names = list(names)
    columns = {}
    for field, choice in chosen.items():
        if found := [name for name in names if name == choice] or [n for n in names if plain(n) == plain(choice)]:
            columns[field] = found[0]
    free = [(name, plain(name)) for name in names if name not in columns.values()]
    for field, groups in _USUAL.items():
        if field in chosen or (wanted is not None and field not in wanted):
            continue
        for group in map(str.split, groups):
            found = [name for name, plain_name in free if plain_name in group]
            if len(found) > 1 and found.count(field) != 1 and field not in (*_PROVENANCE, *ORDER_FIELDS, "type"):
                raise InvalidEvent(f"{found[0]!r} and {found[1]!r} could both be the {field}: use --field {field}=NAME")
            if found:
                columns[field] = field if field in found else found[0]
                break
    return columns


def required_among(names: Iterable[str], chosen: Mapping[str, str]) -> set[str]:
    """The required fields for which there is at least one likely column."""
    likely = {field: " ".join(_USUAL[field]).split() for field in REQUIRED}
    likely |= {field: [plain(chosen[field])] for field in REQUIRED if field in chosen}
    present = set(map(plain, names))
    return {field for field in REQUIRED if not present.isdisjoint(likely[field])}


def transcript_column(names: Iterable[str], chosen: Mapping[str, str]) -> str | None:
    return _first_named(names, [plain(chosen["text"])] if "text" in chosen else _TRANSCRIPTS.split())


def row_id_column(names: Iterable[str]) -> str | None:
    return _first_named(names, _ROW_IDS.split())


def _first_named(names: Iterable[str], usual: Iterable[str]) -> str | None:
    present = {plain(name): name for name in names}
    return next((present[name] for name in usual if name in present), None)


def meta_columns(names: Iterable[str], taken: Container[str], named: Iterable[str] = ()) -> dict[str, str]:
    """The column for each key of `meta`. `taken` are the columns of other fields, and `named` the user's choices.

    Any other column stays out, since it may be personal.
    """
    names = list(names)
    by_plain_name = {plain(name): name for name in reversed(names)}
    free = {plain_name: name for plain_name, name in by_plain_name.items() if name not in taken}
    columns = {}
    for key, usual in _USUAL_META.items():
        if found := [free[name] for name in usual.split() if name in free]:
            columns[key] = found[0]
    for key in named:
        if column := key if key in names else by_plain_name.get(plain(key)):
            columns[key] = column
    return columns | {name[len(_META) :]: name for name in names if name.lower().startswith(_META)}


def add_meta(fields: dict[str, Any], record: Mapping[str, Any], columns: Mapping[str, str]) -> dict[str, Any]:
    """The fields, with those columns of the record in their `meta`. What that already holds comes first."""
    found = {key: record[column] for key, column in columns.items() if _belongs(key, column, record.get(column))}
    own = fields.get("meta") or {}
    return fields | {"meta": found | own} if found and isinstance(own, dict) else fields


def _belongs(key: str, column: str, value: object) -> bool:
    """`meta` is not masked, so a column that only has a usual name must hold a name: no profile, and no speech."""
    if key in _USUAL_META and not column.lower().startswith(_META):
        return type(value) in (str, int) and 0 < len(str(value)) <= MAX_SPEAKER_CHARS
    return value not in (None, "")


@lru_cache(256)
def privacy_columns(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name for name in names if plain(name) in (*_PUBLIC_FLAGS, *_PRIVATE_FLAGS, *_TYPES))


def is_private(record: Mapping[str, Any]) -> bool:
    """Whether the record is a note among the staff, which the customer never saw."""
    flags, is_note = [], False
    for column in privacy_columns(tuple(record)):
        name, value = plain(column), str(record[column]).lower()
        if name in _TYPES:
            is_note |= bool(_is_note(value)) and (name, value) not in (("type", "private"), ("type", "internal"))
        elif value in _YES + _NO:
            flags.append((value in _YES) == (name in _PRIVATE_FLAGS))
        elif value.isalpha() and value not in ("none", "null") and name != "internal":
            raise TurntrackError(f"`{column}` is neither true nor false, so private notes cannot be told from replies")
    return any(flags) if flags else is_note


def is_export(columns: Mapping[str, str]) -> bool:
    """Whether a file is another tool's: ours give the required fields their own names."""
    return any(columns.get(field, field) != field for field in REQUIRED)


def tidy(fields: Fields, exported: bool) -> Fields:
    """Drop what only shares a name with one of our fields, and the markup of an export's text."""
    if isinstance(fields.get("type"), str):
        fields["type"] = fields["type"].lower()
    if has_own_type(fields):
        del fields["type"]
    for field in _PROVENANCE:
        if isinstance(fields.get(field), dict | list):
            del fields[field]
    if exported:
        if not _is_our_labeller(str(fields.get("labelled_by"))):
            fields.pop("labelled_by", None)
        if not isinstance(fields.get("meta"), dict):
            fields.pop("meta", None)
        if isinstance(fields.get("speaker"), str):
            fields["speaker"] = without_terminal_codes(fields["speaker"])
        if isinstance(fields.get("text"), str) and "speaker" in fields:
            fields["text"] = exported_text(fields["text"])
    return fields


class Renamer:
    """Gives the keys of JSON records the names of our fields."""

    def __init__(self, chosen: Mapping[str, str], named: Iterable[str] = ()) -> None:
        self._chosen = chosen
        self.paths = lru_cache(256)(self._find_paths)
        self._meta_columns = lru_cache(256)(lambda keys: meta_columns(keys, chosen.values(), named))

    def _find_paths(self, keys: tuple[str, ...]) -> dict[str, str]:
        """Where each field is that is not under its own name, or may be a vendor's."""
        paths = {**self._chosen, **match_columns(keys, self._chosen)}
        return {field: path for field, path in paths.items() if field != path or field in _PROVENANCE}

    def __call__(self, record: dict[str, Any], exported: bool = False) -> Fields | None:
        """None for a record of the exporter's own type that has no text, such as the news of a transfer."""
        keys = tuple(record)
        paths, for_meta = self.paths(keys), self._meta_columns(keys)
        if not paths and not exported:
            return add_meta(record, record, for_meta) if for_meta else record
        renamed = remap(record, paths)
        was_typed = "type" in renamed
        fields = tidy(renamed, exported or is_export(paths))
        is_news = was_typed and "type" not in fields and fields.get("text") is None
        return None if is_news else add_meta(fields, record, for_meta)
