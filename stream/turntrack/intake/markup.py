"""What a speaker said, without what a tool has put around it: HTML, voice markup, quoted e-mail, terminal codes."""

import html
import re

TERMINAL_CODE = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\(B)"
_BLOCKS = "html|body|p|div|ul|ol|li|table|tr|td|th|h[1-6]|blockquote|pre"
_INLINE = "span|a|b|i|u|em|strong|font|code"
_ATTRIBUTES = r"(?:\s[^<>]*)?/?>"

_terminal_codes = re.compile(TERMINAL_CODE)
_starts_as_html = re.compile(rf"\s*<(?:!doctype|{_BLOCKS}){_ATTRIBUTES}", re.IGNORECASE).match
_holds_html = re.compile(rf"</(?:{_BLOCKS}|{_INLINE})>|<br ?/?>", re.IGNORECASE).search
# What is never closed runs to the end, as in a browser. That also keeps the search linear.
_UNSEEN = re.compile(r"<!--.*?(?:-->|\Z)|<(head|style|script)[\s>].*?(?:</\1>|\Z)", re.IGNORECASE | re.DOTALL)
_LINE_BREAK = re.compile(rf"</?(?:{_BLOCKS}|br|hr){_ATTRIBUTES}", re.IGNORECASE)
_TAG = re.compile(rf"<[/!?]?[a-z][a-z0-9:]*{_ATTRIBUTES}", re.IGNORECASE)  # not <kim@example.com>, nor 1 < 2
_BLOCKQUOTE = re.compile(rf"<(/?)blockquote{_ATTRIBUTES}", re.IGNORECASE)
# SSML, and what speech synthesisers add to it. The tags of pauses and sentences stand between words.
_VOICE = "speak|prosody|emphasis|say-as|phoneme|sub|voice|lang|mark|audio|spell|emotion|speed|volume"
_VOICE_TAG = re.compile(rf"</?(?:{_VOICE}|(?:amazon|mstts|google):[a-z-]+|(break)){_ATTRIBUTES}")
_SENTENCE_TAG = re.compile(r"</?[ps]>")
# What a mail program writes above the message that is answered. It has a time of day, and a person's "wrote:" has none.
_WROTE = "wrote|a écrit|escribió|escreveu|ha scritto|(?:schrieb|schreef).{0,120}"
_HISTORY = re.compile(
    rf"^(?:On|Le|El|Em|Il|Am|Op) .{{0,60}}\d:\d\d.{{0,140}}\s(?:{_WROTE})\s?:[ \r]*$"
    rf"|^(?:On|Le|El|Em|Il) .{{0,60}}\d:\d\d.{{0,140}}\n\S{{1,80}} (?:{_WROTE})\s?:[ \r]*$"
    r"|(?<=\n)-{3,8} ?(?:Original Message|Ursprüngliche Nachricht|Message d'origine|Mensaje original) ?-{3}"
    r"|(?<=\n)(?:_{8,80}\r?\n)?\*?(?:From|Von|De) ?:.{1,200}\n\*?(?:Sent|Gesendet|Envoyé|Enviado(?: el)?) ?:",
    re.MULTILINE,
)
_DIRECTION_MARK = re.compile("[\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]")
_ENTITY = re.compile(r"&#?\w{1,32};")  # with its semicolon, so that a link's &copy=1 stays


def without_terminal_codes(text: str) -> str:
    return _terminal_codes.sub("", text) if "\x1b" in text else text


def without_direction_marks(text: str) -> str:
    """Chat tools put these unseen marks around names and numbers, and at the start of lines."""
    return text if text.isascii() else _DIRECTION_MARK.sub("", text)


def without_entities(text: str) -> str:
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)


def event_text(text: str) -> str:
    """An event's text is HTML only if it starts as a document or a block does: people also type tags."""
    text = without_terminal_codes(text)
    if "<" in text:
        text = _own_words(text) if _starts_as_html(text) else _without_voice_markup(text)
    return _without_history(text) if "\n" in text else text


def exported_text(text: str, is_transcript: bool = False) -> str:
    """In another tool's export, a closing tag or a line break anywhere is its markup. A transcript keeps its lines."""
    if "<" in text and (_starts_as_html(text) or _holds_html(text)):
        return "\n".join(_shown_lines(text)) if is_transcript else _own_words(text)
    return without_entities(text) if "&" in text else text


def _without_voice_markup(text: str) -> str:
    spoken, tags = _VOICE_TAG.subn(lambda tag: " " if tag[1] else "", text)
    return " ".join(without_entities(_SENTENCE_TAG.sub(" ", spoken)).split()) if tags else text


def _without_history(text: str) -> str:
    """A reply without the earlier mail. Where that has marks at the start of its lines, answers may stand between."""
    if not (history := _HISTORY.search(text)):
        return text
    below = text[history.end() :].lstrip()
    answers = [line for line in below.split("\n") if not line.startswith(">")] if below.startswith(">") else []
    return "\n".join([text[: history.start()].rstrip(), *answers]).strip() or text


def _own_words(markup: str) -> str:
    """On one line, and without what it quotes, unless that is all."""
    first, *pieces = _BLOCKQUOTE.split(_UNSEEN.sub("", markup))
    lines, depth = _shown_lines(first), 0
    for is_closing, piece in zip(pieces[::2], pieces[1::2], strict=True):
        depth = max(0, depth - 1) if is_closing else depth + 1
        lines += [">"] if depth else _shown_lines(piece)
    own = [line for line in _without_history("\n".join(lines)).split("\n") if line != ">"]
    return " ".join(own or _shown_lines(markup))


def _shown_lines(markup: str) -> list[str]:
    blocks = _LINE_BREAK.split(_UNSEEN.sub("", markup))
    lines = (line for block in blocks for line in without_entities(_TAG.sub("", block)).split("\n"))
    return [" ".join(words) for line in lines if (words := line.split())]
