"""Secrets that are words: a password, a code of letters, or an e-mail address that is given in pieces."""

import re
from collections.abc import Iterator
from itertools import zip_longest

from turntrack.intake.privacy.context import GIVEN, OVERTAKEN, Context, ScannedTurn
from turntrack.intake.privacy.cues import NAMED_AFTER, WORD, Cues
from turntrack.intake.privacy.digits import NUMBER_WORDS
from turntrack.intake.privacy.lexicon import is_everyday_word, is_known_word, is_listed_name, looks_personal
from turntrack.intake.privacy.spans import LETTERS, MASK, Span, find_mask
from turntrack.intake.privacy.spelling import MIXED_WORD, RADIO_ALPHABET, SPELLED_CODE, is_spelling

_MASKS = {"password": "[PASSWORD]", "email": "[EMAIL]", "code": "[NUMBER]", "identity": "[NUMBER]", "pin": "[NUMBER]"}
# The most words of substance in an answer, letters that are spelled out aside. A longer one is talk.
_LONGEST = {"password": 6, "email": 3}
_LONGEST_READ_BACK = 4
_LONGEST_MASK = len(" [password]")
_REACH = 300  # characters in which an answer is looked for
_introduction = re.compile(
    r"(?: address| id)?(?: (?:for|on|to|of|i|we|that) (?:[\w'-]+ ){1,3}?(?=is\b|was\b))?"
    r"(?:[\s,]*(?:(?:is|was|(?:it)?'s|(?:should|will|would|used to) be)\b"
    r"|\"?[:=是为]|- |就是)|(?P<changed> to\b))[\s:,]*"
).match
_reply = re.compile(r"[.?](?: (?:yes|yeah|sure|okay|ok|um|uh)\b[,.]?){0,3} it(?:'s| is)\b[\s:,]*").match
_old_and_new = re.compile(r" from ([!-~]+) to ([!-~]*[^\s,.;?])").match
_sets = re.compile(r"chang|set\b").search
_CLAUSE_END = re.compile(
    r"[,;.!?](?:\s|$)|[,.?](?=[^ -~])|\n"
    r"| (?:and|but|so|because) (?=(?:i|it|my|the|can|not|now|need|want|have)\b)|$"
)
_may_be_odd = re.compile(
    rf"\d[^\s\d]?[a-z]|[a-z][^\s\d]?\d|(?<![a-z'])(?:[a-z]|{RADIO_ALPHABET}|dot|underscore|dash|hyphen)(?![a-z'])"
).search
_hidden_answer = re.compile(rf"(?!\[date\]){MASK}").search  # a date of birth is often asked for too
_last_chunk = re.compile(r"[!-~]+$").search
_LETTERS = re.compile(r"(?<![^\s,])[a-z']{2,}(?![^\s,.?!])")
_PLAIN_WORD = re.compile(rf"(?<![\w@])[{LETTERS}]++(?:['_.-][{LETTERS}]++)*+(?!\d)")
_CHUNK = re.compile(rf"[!-~{LETTERS}]+|\S")


def find_answers(turn: ScannedTurn, context: Context, cues: Cues) -> Iterator[Span]:
    text = turn.text
    named = [cue for cue in turn.cues if cue.kind in _MASKS and not text[cue.end : cue.end + 1].isdigit()]
    if context.kinds and (kind := next((kind for kind in _MASKS if kind in context.kinds), None)):
        end = next((cue.start for cue in named), len(text))
        yield from _in_context(turn, min(end, _REACH), kind, context, cues)

    for cue, following in zip_longest(named, named[1:]):
        end = min(following.start if following else len(text), cue.end + _REACH)
        introduced = _introduction(text, cue.end, end)
        is_set = cue.kind == "password" and _sets(text, max(0, cue.start - 24), cue.start)
        if is_set and (both := _old_and_new(text, cue.end, end)):
            passwords = (both.span(group) for group in (1, 2) if _has_substance(both[group], cues))
            yield from (Span(*span, "[PASSWORD]") for span in passwords)
            continue
        if introduced and introduced["changed"] and not is_set:
            introduced = None
        if introduced and cue.kind == "email" and _is_adjective(text, introduced.end(), cues):
            continue
        if not introduced and cue.kind == "password" and "your " in text[max(0, cue.start - 16) : cue.start]:
            introduced = _reply(text, cue.end, end)  # audio on one channel has the request and its answer in one turn
        if introduced:
            yield from _answer(text, introduced.end(), end, cue.kind, cues)
        elif word := MIXED_WORD.match(text, cue.end + 1, end):
            yield Span(*word.span(), _MASKS[cue.kind])
        elif cue.kind == "password":
            yield from _named_after(text, cue.start, cues)


def _is_adjective(text: str, start: int, cues: Cues) -> bool:
    """As in "the email is late"."""
    words = cues.substance(text[start : start + _REACH])[:2]
    return all(len(word) > 1 and is_known_word(word) and not is_listed_name(word) for word in words)


def _named_after(text: str, cue: int, cues: Cues) -> Iterator[Span]:
    """As in "hunter2 is my password"."""
    link = NAMED_AFTER.search(text, max(0, cue - 24), cue)
    if link and link.end() == cue:
        word = _last_chunk(text, max(0, link.start() - 64), link.start())
        if word and _has_substance(word[0], cues) and not cues.pattern("remarks").fullmatch(word[0]):
            yield Span(*word.span(), "[PASSWORD]")


def _in_context(turn: ScannedTurn, end: int, kind: str, context: Context, cues: Cues) -> Iterator[Span]:
    text = turn.text
    is_unfinished = kind == "email" and context.stage == GIVEN and context.length > 0
    is_answer = context.awaits(turn.speaker) and end == min(len(text), _REACH)
    goes_on = is_unfinished and turn.speaker == context.speaker and len(set(cues.substance(text[:end])) - {"at"}) == 1
    is_late = context.stage == OVERTAKEN and kind == "password" and turn.speaker != context.speaker
    is_other_secret = kind == "password" != context.kinds and _is_all_numbers(turn, cues)
    if kind == "email" and is_answer and _is_talk(text, end, context, cues):
        yield from _odd_words(text, 0, end, kind)
    elif (is_answer or goes_on or (is_late and _is_one_word(text, cues))) and not is_other_secret:
        yield from _answer(text, 0, end, kind, cues)
    elif context.stage == OVERTAKEN:
        yield from _odd_words(text, 0, end, kind) if kind != "email" and len(cues.substance(text)) <= 2 else ()
    elif context.stage == GIVEN and (kind == "password" or _may_be_odd(text, 0, end)):
        end = min([end, *(cue.start for cue in turn.cues if cue.kind == "harmless")])  # "your flight is BA2490"
        if len(cues.substance(SPELLED_CODE.sub(" ", text[:end]))) <= _LONGEST_READ_BACK or kind == "password":
            yield from _odd_words(text, 0, end, kind)
    if kind == "password" and context.length:
        yield from _read_back(turn, context, cues)


def _is_talk(text: str, end: int, context: Context, cues: Cues) -> bool:
    """Dictionary words begin an e-mail address only if they are the whole turn, and come right after the request."""
    words = cues.substance(text[:end])
    first_clause = cues.substance(text[slice(*_first_clause(text, 0, end, cues))])
    is_plain = all(is_known_word(word) and not looks_personal(word) for word in first_clause)
    return is_plain and (context.is_stale or len(words) > len(first_clause))


def _is_all_numbers(turn: ScannedTurn, cues: Cues) -> bool:
    return all(word.isdecimal() or word in NUMBER_WORDS for word in cues.substance(turn.text))


def _is_one_word(text: str, cues: Cues) -> bool:
    return len(cues.substance(text)) == 1 and "?" not in text


def _read_back(turn: ScannedTurn, context: Context, cues: Cues) -> Iterator[Span]:
    """Where the password that was just given is said again. Only its length is known."""
    text, end = turn.text, min(len(turn.text), _REACH)
    remarks = cues.pattern("remarks")
    start, stop = _first_clause(text, 0, end, cues)
    if start < stop and stop - start == context.length and not remarks.search(text, start, stop):
        yield Span(start, stop, "[PASSWORD]")
    if "[password]" in text:
        return
    words = [
        word
        for word in _PLAIN_WORD.finditer(text, 0, end)
        if _has_substance(word[0], cues)
        and not remarks.fullmatch(word[0])
        and not any(cue.start <= word.start() < cue.end for cue in turn.cues)
    ]
    ends = {word.end() for word in words}
    stretches = (Span(word.start(), word.start() + context.length, "[PASSWORD]") for word in words)
    fitting = [span for span in stretches if span.end in ends]
    odd = [span for span in fitting if not any(map(is_everyday_word, WORD.findall(text, span.start, span.end)))]
    if turn.speaker != context.speaker and remarks.search(text):  # a refusal, which may name an everyday word too
        yield from odd or fitting
    elif not turn.language:
        yield from odd


def _answer(text: str, start: int, end: int, kind: str, cues: Cues) -> Iterator[Span]:
    """The secret in a stretch where one is due."""
    if kind not in _LONGEST:
        yield from _letters_of_a_code(text, start, end, cues)
        yield from _odd_words(text, start, end, kind)
        return
    first, last = _first_clause(text, start, end, cues)
    if _hidden_answer(text, start, min(end, last + _LONGEST_MASK)):
        end = last  # it is hidden already, and what follows is something else
    elif first < last and not cues.pattern("remarks").search(text, first, last):
        clause = text[first:last]
        words = cues.substance(SPELLED_CODE.sub(" ", clause))
        is_sentence = len(words) > 1 and re.search(r"\b(?:i|you|we|me|(?<!it's )my|the|to)\b", text[start:last])
        if len(words) <= _LONGEST[kind] and not is_sentence:
            yield Span(first, last, _MASKS[kind])
    yield from _odd_words(text, start, end, kind)


def _letters_of_a_code(text: str, start: int, end: int, cues: Cues) -> Iterator[Span]:
    """An answer's only word, if no dictionary has it: "ABCDEF", or the "QQ" of "QQ 12 34 56"."""
    words = [word for word in _LETTERS.finditer(text, start, end) if not cues.is_small_talk(word[0])]
    if len(words) == 1 and not is_known_word(words[0][0].replace("'", "")) and not find_mask(text, start, end):
        yield Span(*words[0].span(), "[NUMBER]")


def _first_clause(text: str, start: int, end: int, cues: Cues) -> tuple[int, int]:
    """From the first word that is not small talk to the last such word of its clause."""
    chunks = [chunk for chunk in _CHUNK.finditer(text, start, end) if _has_substance(chunk[0], cues)]
    if not chunks:
        return start, start
    first = chunks[0].start()
    clause_end = _CLAUSE_END.search(text, first + 1, end)
    stop = clause_end.start() if clause_end else end
    last = max(chunk.end() for chunk in chunks if chunk.start() < stop)
    is_part_of_it = text[stop:last] == "!"
    return first, last if is_part_of_it else min(last, stop)


def _has_substance(chunk: str, cues: Cues) -> bool:
    return not all(map(cues.is_small_talk, WORD.findall(chunk)))


def _odd_words(text: str, start: int, end: int, kind: str) -> Iterator[Span]:
    """What no ordinary sentence holds: words of letters and digits, and letters said one by one."""
    if not _may_be_odd(text, start, end):
        return
    for word in MIXED_WORD.finditer(text, start, end):
        if not re.search("[<&].*[>;]", word[0]):  # markup between digits
            yield Span(*word.span(), _MASKS[kind])
    for stretch in SPELLED_CODE.finditer(text, start, end):
        if is_spelling(stretch[0]):
            yield Span(*stretch.span(), _MASKS[kind])
