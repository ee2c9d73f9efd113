"""From one recording to its turns: who said what, and when."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from dataclasses import dataclass, replace
from itertools import pairwise

from turntrack.audio.recognisers import GAP_SECONDS, WINDOW_SECONDS, Recogniser, Word, text_of
from turntrack.audio.sound import RATE, Recording
from turntrack.audio.speech import Speech, SpeechFinder
from turntrack.audio.voices import QUESTION_MARKS, STOPS, Values, are_agents, voice_of
from turntrack.files.roles.evidence import AGENT, CUSTOMER, Evidence, assign_roles
from turntrack.intake.speakers import Roles

SIDES = "left", "right"
_PAUSES = {1: 0.3, 2: 1.0}  # by the number of channels: on one, any pause may be a change of speaker
_LONGEST_PIECE = 20
_ONE_TURN = 2.0  # seconds of silence within a speaker's turn
_LONGEST_TURN = 1000  # characters
_COMPARED_SENTENCES = 120  # whose voices are held at once
Piece = tuple[Speech, list[Word]]


@dataclass
class SpokenTurn:
    speaker: str
    start: float
    end: float
    text: str


def turns_of(
    recording: Recording,
    recogniser: Recogniser,
    pool: Executor,
    language: str | None,
    roles: Roles,
    advance: Callable[[float], None],
) -> tuple[list[SpokenTurn], bool]:
    """The turns in order, and whether their roles are a guess. `advance` is told of each share that is done."""
    heard = _recognised(_windows(recording, advance), recogniser, pool, language)
    pieces = ((speech, words) for speech, words in heard if words)
    return (_joined(_by_voice(pieces)), True) if recording.channels == 1 else _by_channel(pieces, roles)


def _windows(recording: Recording, advance: Callable[[float], None]) -> Iterator[list[Speech]]:
    """Each has as much of one channel's speech as fits, since Whisper hears more truly in context."""
    finder = SpeechFinder(recording.channels, _PAUSES[recording.channels], _LONGEST_PIECE)

    def all_speech() -> Iterator[Speech]:
        for block in recording.blocks():
            yield from finder.hear(dict(enumerate(block)))
            advance(block.shape[1] / RATE / recording.seconds)
        yield from finder.hear({}, is_last=True)

    windows: list[list[Speech]] = [[] for _ in range(recording.channels)]
    for speech in all_speech():
        if sum(each.seconds + GAP_SECONDS for each in [*windows[speech.channel], speech]) > WINDOW_SECONDS:
            yield windows[speech.channel]
            windows[speech.channel] = []
        windows[speech.channel].append(speech)
    yield from filter(None, windows)


def _recognised(
    windows: Iterable[list[Speech]], recogniser: Recogniser, pool: Executor, language: str | None
) -> Iterator[Piece]:
    """Keeps every thread busy, except that the first window goes alone if it has to tell the language."""
    waiting: deque[tuple[list[Speech], Future[tuple[list[list[Word]], str | None]]]] = deque()
    for number, window in enumerate(windows):
        waiting.append((window, pool.submit(recogniser.window, [speech.samples for speech in window], language)))
        if len(waiting) > recogniser.threads or not (language or number):
            oldest, result = waiting.popleft()
            words, found = result.result()
            language = language or found
            yield from zip(oldest, words, strict=True)
    for window, result in waiting:
        yield from zip(window, result.result()[0], strict=True)


def _by_channel(pieces: Iterable[Piece], known: Roles) -> tuple[list[SpokenTurn], bool]:
    said = (SpokenTurn(SIDES[speech.channel], speech.start, speech.end, text_of(words)) for speech, words in pieces)
    turns = _joined(sorted(said, key=lambda turn: turn.start))
    evidence = {side: Evidence(known.of(side)) for side in SIDES}
    for turn in turns:
        evidence[turn.speaker].add(turn.text)
    found, is_sure = assign_roles(evidence)
    named = [replace(turn, speaker=evidence[turn.speaker].role or found[turn.speaker]) for turn in turns]
    return named, len(found) == len(SIDES) and not is_sure


def _by_voice(pieces: Iterable[Piece]) -> Iterator[SpokenTurn]:
    """Each sentence with its role. A long call is judged some minutes at a time, and the stretches overlap by half."""
    held: list[tuple[SpokenTurn, Values]] = []

    def judged(count: int) -> Iterator[SpokenTurn]:
        sides = are_agents([sentence.text for sentence, _ in held], [voice for _, voice in held])
        for is_agent in sides[:count]:
            yield replace(held.pop(0)[0], speaker=AGENT if is_agent else CUSTOMER)

    for piece in pieces:
        held += _sentences(*piece)
        if len(held) >= _COMPARED_SENTENCES:
            yield from judged(len(held) // 2)
    yield from judged(len(held)) if held else ()


def _sentences(speech: Speech, words: list[Word]) -> Iterator[tuple[SpokenTurn, Values]]:
    """One speaker may follow another with no pause, but seldom within a sentence."""
    firsts = [0, *(place for place in range(1, len(words)) if _ends_sentence(words[place - 1], words[place]))]
    times = [0, *(words[first].start for first in firsts[1:]), speech.seconds]
    for (first, after), (start, end) in zip(pairwise([*firsts, len(words)]), pairwise(times), strict=True):
        sentence = SpokenTurn("", speech.start + start, speech.start + end, text_of(words[first:after]))
        yield sentence, voice_of(speech.samples[int(start * RATE) : int(end * RATE)])


def _ends_sentence(word: Word, following: Word) -> bool:
    is_within_a_word = word.text[-1:].isascii() and not following.text.startswith(" ")  # as in example.com
    return word.text.endswith(STOPS + QUESTION_MARKS) and not is_within_a_word


def _joined(parts: Iterable[SpokenTurn]) -> list[SpokenTurn]:
    turns: list[SpokenTurn] = []
    for part in parts:
        last = turns[-1] if turns and len(turns[-1].text) < _LONGEST_TURN else None
        if last and last.speaker == part.speaker and part.start - last.end < _ONE_TURN:
            last.end, last.text = part.end, f"{last.text} {part.text}"
        else:
            turns.append(part)
    return turns
