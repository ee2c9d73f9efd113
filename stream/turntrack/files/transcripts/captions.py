"""Captions, as Teams, Zoom, Webex and WhisperX write them. Each cue is a turn."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise, starmap

from turntrack.files.entries import UNKNOWN_SPEAKER, Context, Entry
from turntrack.files.transcripts.cues import Cue, read_cues
from turntrack.files.transcripts.openings import Opening, before_colon, in_brackets, on_own_line, speaker_of
from turntrack.files.transcripts.speaker_labels import LABEL_AS_TEXT, is_field, is_remark, told_apart
from turntrack.files.transcripts.words import join_words
from turntrack.intake.markup import without_direction_marks, without_entities
from turntrack.intake.text import is_unspaced

_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s([^<>]*)>")
_TAG = re.compile(r"</?(?:[cibuv]|ruby|rt|lang|font)(?:[.\s][^<>]*)?>|<\d[\d:.]*>|\{\\[^{}]*\}", re.IGNORECASE)
_NEW_SPEAKER_MARK = re.compile(r"^(?:>>|-) ")
_NAME_IN_IDENTIFIER = re.compile(r'\d+ "(.+)" \(\d+\)')  # Webex
_MOST_ROLLED = 4  # lines, as on a television
Speech = tuple[str | None, str]  # the speaker, if the cue names one, and the text


def read_captions(name: str, session_id: str, text: str, context: Context) -> list[Entry]:
    cues = _without_roll_up(list(_without_highlights(sorted(read_cues(name, text), key=lambda cue: cue.start))))
    if not cues:
        context.note(name, "the file holds no cues")
    marked = [_marked_parts(cue, context) for cue in cues]
    if any(speaker for parts in marked for speaker, _ in parts):
        by_cue = marked
    else:
        is_bare = "WEBVTT" not in text and not any(cue.identifier for cue in cues)  # as Teams' transcripts are
        by_cue = list(_labelled_parts(name, cues, is_bare, context))
    entries: list[Entry] = []
    speaker = UNKNOWN_SPEAKER
    for cue, parts in zip(cues, by_cue, strict=True):
        for named, said in parts:
            if not named and speaker != UNKNOWN_SPEAKER and is_remark(said):
                context.note_remarks(name)
                continue
            # A cue that names nobody continues the last speaker, except that WhisperX names all whom it can.
            speaker = named or (UNKNOWN_SPEAKER if speaker.startswith("SPEAKER_") else speaker)
            if speaker == UNKNOWN_SPEAKER:
                context.note_unknown_speaker(name)
            fields = {"session_id": session_id, "speaker": speaker, "text": said, "audio_time": max(0.0, cue.start)}
            entries.append(Entry(name, cue.line, fields))
    return entries


def _shown(markup: str) -> str:
    return " ".join(without_direction_marks(without_entities(_TAG.sub("", markup))).split())


def _without_highlights(cues: list[Cue]) -> Iterator[Cue]:
    """WhisperX may write a cue again for each of its words, with that word underlined, and for each gap."""
    if not any("<u>" in line for cue in cues for line in cue.lines):
        yield from cues
        return
    letters, underlined = None, -1
    for cue in cues:
        markup = "".join("".join(cue.lines).split())
        place = markup.find("<u>")
        if _TAG.sub("", markup) != letters or 0 <= place <= underlined:
            letters, underlined = _TAG.sub("", markup), -1
            yield cue._replace(lines=list(map(_unspaced, cue.lines))) if place >= 0 else cue
        underlined = max(underlined, place)


def _without_roll_up(cues: list[Cue]) -> list[Cue]:
    """Live captions show a line again above the next, or again with each new word. People only repeat now and then."""
    texts = [list(map(_shown, cue.lines)) for cue in cues]
    repeated = [0, *starmap(_lines_repeated, pairwise(texts))]
    if sum(count > 0 and texts[at] != texts[at - 1] for at, count in enumerate(repeated)) < max(2, len(cues) / 3):
        return cues
    kept: list[Cue] = []
    for cue, count in zip(cues, repeated, strict=True):
        if count:
            kept[-1].lines[-1] = cue.lines[count - 1]  # it may have grown
        kept += [cue._replace(lines=cue.lines[count:])] if cue.lines[count:] else []
    return kept


def _lines_repeated(above: list[str], below: list[str]) -> int:
    counts = range(min(len(above), len(below), _MOST_ROLLED), 0, -1)
    return next((n for n in counts if f"{'|'.join(below[:n])} ".startswith(f"{'|'.join(above[-n:])} ")), 0)


def _unspaced(line: str) -> str:
    """Where it underlines, it puts spaces between the characters of Mandarin and Japanese, and of their numbers too."""
    label, colon, words = _shown(line).rpartition("]: ")
    if not any(map(is_unspaced, words)):
        return line
    pieces = words.split()
    return label + colon + ("".join(pieces) if max(map(len, pieces)) == 1 else join_words(pieces))


def _marked_parts(cue: Cue, context: Context) -> list[Speech]:
    """Where the format itself names the speaker: `<v Kim>Hello</v>`, Teams' JSON, or the cue's identifier."""
    markup = "\n".join(cue.lines)
    identifier = _NAME_IN_IDENTIFIER.fullmatch(cue.identifier)
    pieces = [identifier[1] if identifier else "", *_VOICE.split(markup)]
    if markup.startswith("{"):
        with suppress(ValueError, KeyError, RecursionError):
            fields = json.loads(markup)
            pieces = [str(fields.get("speakerName") or UNKNOWN_SPEAKER), str(fields["spokenText"] or "")]
    parts: list[Speech] = []
    for voice, said in zip(map(_shown, pieces[::2]), map(_shown, pieces[1::2]), strict=True):
        opening = speaker_of(voice, context.roles)
        parts += [(opening.speaker if opening and opening.is_role else voice or None, said)] if said else []
    return parts


def _labelled_parts(name: str, cues: list[Cue], is_bare: bool, context: Context) -> Iterator[list[Speech]]:
    """Where the text names the speaker: `Kim: Hello`, `[SPEAKER_00]: Hello`, or a line above what is said."""
    texts = [list(map(_shown, cue.lines)) for cue in cues]
    openings = _names_above(texts, is_bare, context) or _labels_before(texts, context)
    counts = Counter(first.speaker for first, *_ in openings if first)
    most_have_one = 2 * counts.total() > len(cues)
    # The labels that are speakers: those that recur, or all of them where most cues start with one.
    speakers = {label for label, count in counts.items() if (most_have_one and not is_field(label)) or count > 1}
    for cue, lines, labels in zip(cues, texts, openings, strict=True):
        parts: list[tuple[str | None, list[str]]] = [(None, [])]
        for line, opening in zip(lines, labels, strict=True):
            if opening and (opening.is_role or opening.speaker in speakers):
                parts.append((opening.speaker, [opening.text]))
            else:
                parts[-1][1].append(line)
        unheeded = before_colon(lines[0], context.roles) if most_have_one and parts[0][1] else None
        if unheeded and not is_field(unheeded.speaker):
            context.note(f"{name}, line {cue.line}", LABEL_AS_TEXT)
        yield [(speaker, said) for speaker, lines in parts if (said := " ".join(filter(None, lines)))]


def _labels_before(texts: list[list[str]], context: Context) -> list[list[Opening | None]]:
    def opening(line: str) -> Opening | None:
        spoken = _NEW_SPEAKER_MARK.sub("", line)
        bracketed, labelled = in_brackets(spoken, context.roles), before_colon(spoken, context.roles)
        if bracketed and bracketed.text and not (labelled or bracketed.is_role):
            return bracketed._replace(is_name=False) if bracketed.speaker[0].isupper() else None  # not [music]
        return bracketed if bracketed and bracketed.is_role else labelled

    all_named = all(before_colon(lines[0], context.roles) for lines in texts)
    found = iter(told_apart([opening(line) for lines in texts for line in lines], len(texts), all_named))
    return [[next(found) for _ in lines] for lines in texts]


def _names_above(texts: list[list[str]], is_bare: bool, context: Context) -> list[list[Opening | None]]:
    """The labels, if most cues have one of a few names for their first line. Wrapped speech does not recur so."""
    firsts = [on_own_line(first, context.roles, may_be_any=True) if rest else None for first, *rest in texts]
    firsts = told_apart(firsts, len(texts), all_named=is_bare and all(firsts))
    counts = Counter(opening.speaker for opening in firsts if opening)
    sure = [opening for opening in firsts if opening and (opening.is_role or counts[opening.speaker] > 1)]
    are_all_names = is_bare and all(opening and opening.is_name for opening in firsts)
    if 2 * len(sure) <= len(texts) and not are_all_names:
        return []
    return [[first, *[None] * (len(lines) - 1)] for first, lines in zip(firsts, texts, strict=True)]
