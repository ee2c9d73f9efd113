"""What users get from audio, with one Whisper model, which is a name or a folder. Times are processor time.

python -m benchmarks.audio MODEL recordings FILE...   each FILE has two channels, and its words in STEM.words.json
python -m benchmarks.audio MODEL mixed FILE...        two-channel calls mixed down, with the customer on the left
python -m benchmarks.audio MODEL mono CORPUS FILE...  one-channel calls, whose turns are in CORPUS under their stems
python -m benchmarks.audio MODEL topics CORPUS CALLS  so many calls of the corpus, spoken by Piper through µ-law
python -m benchmarks.audio MODEL secrets COUNT        so many spoken requests for a secret, and their answers
python -m benchmarks.audio MODEL live FILE            the cost and the delay of a live call
"""

import asyncio
import json
import random
import re
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from difflib import SequenceMatcher
from pathlib import Path
from statistics import median
from typing import Any, TypeVar

from faster_whisper import WhisperModel, decode_audio

from benchmarks.speaking import call_of, save
from examples.play import play
from turntrack import Summary, Tracker
from turntrack.audio.listening import Listener, Listening
from turntrack.audio.recognisers import Whisper
from turntrack.audio.sending import Outbox
from turntrack.audio.sound import RATE, Recording
from turntrack.audio.speech import SpeechFinder
from turntrack.audio.turns import turns_of
from turntrack.core.events import Event
from turntrack.intake.speakers import Roles
from turntrack.runtime.serving import serve
from turntrack_training.corpus import read_corpus

Said = list[tuple[str, str]]  # speakers and texts
Result = TypeVar("Result")
DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
SECRETS = [
    ("Could you tell me your pin?", 4),  # Piper would spell out capitals
    ("What is the security code on the back of the card?", 3),
    ("Please read me the code that we have just sent you.", 6),
    ("Can I have your account number, please?", 8),
    ("And the long number on the front of your card?", 16),
]
ANSWERS = ["{}.", "Yes, it's {}.", "Sure, {}.", "I think it is {}, thanks."]


def timed(work: Callable[..., Result], *arguments: Any) -> tuple[Result, float]:
    began = time.process_time()
    return work(*arguments), time.process_time() - began


def heard(recogniser: Whisper, path: Path, roles: Roles | None = None) -> Said:
    with ThreadPoolExecutor(recogniser.threads) as pool:
        turns, _ = turns_of(Recording(path), recogniser, pool, None, roles or Roles(), lambda _: None)
    return [(turn.speaker, turn.text) for turn in turns]


def words_of(text: str) -> list[str]:
    """Without fillers, and with each digit as a word, however it is written."""
    spelled = re.sub(r"\d", lambda digit: f" {DIGITS[int(digit[0])]} ", text.lower().replace("okay", "ok"))
    return [word for word in re.findall(r"[a-z]+", spelled.replace("'", "")) if word not in ("um", "uh", "mm", "hmm")]


def edits(true: Sequence[str], found: Sequence[str]) -> int:
    row = list(range(len(found) + 1))
    for word in true:
        before, row = row, [row[0] + 1]
        for place, other in enumerate(found):
            row.append(min(before[place] + (word != other), before[place + 1] + 1, row[-1] + 1))
    return row[-1]


def peer_model(model: str) -> WhisperModel:
    """It gets our int8 arithmetic, which is faster than its default."""
    return WhisperModel(model, "cpu", compute_type="int8", cpu_threads=1)


def recordings(model: str, *files: str) -> None:
    recogniser, peer, sides = Whisper(model, None), peer_model(model), Roles({"left": "A", "right": "B"})

    def ours(path: Path) -> list[str]:
        said = heard(recogniser, path, sides)
        return [" ".join(text for speaker, text in said if speaker == side) for side in "AB"]

    def theirs(path: Path) -> list[str]:
        channels = decode_audio(str(path), split_stereo=True)
        return [" ".join(segment.text for segment in peer.transcribe(channel)[0]) for channel in channels]

    for name, transcribe in (("turntrack", ours), ("faster-whisper", theirs)):
        wrong = words = cost = seconds = 0.0
        for path in map(Path, files):
            texts, spent = timed(transcribe, path)
            given = json.loads(path.with_suffix(".words.json").read_text())
            for side, text in zip("AB", texts, strict=True):
                true = words_of(" ".join(word["word"] for word in given if word["speaker"] == side))
                wrong, words = wrong + edits(true, words_of(text)), words + len(true)
            cost, seconds = cost + spent, seconds + Recording(path).seconds
        print(f"{name}: {seconds / cost:.1f} times real time, and {wrong / words:.1%} of the words differ")


def right_roles(true: Said, found: Said) -> list[bool]:
    """For each word that both have, whether it has the right role."""
    first, second = ([(word, by) for by, text in said for word in words_of(text)] for said in (true, found))
    matcher = SequenceMatcher(None, [word for word, _ in first], [word for word, _ in second], autojunk=False)
    return [first[a + n][1] == second[b + n][1] for a, b, size in matcher.get_matching_blocks() for n in range(size)]


def show_roles(by_call: list[list[bool]]) -> None:
    shares, words = sorted(sum(call) / len(call) for call in by_call), sum(map(len, by_call))
    print(f"{sum(map(sum, by_call)) / words:.1%} of {words:,} words have the right role; worst call {shares[0]:.0%}")


def through_a_line(sound: Any, recogniser: Whisper) -> Said:
    with tempfile.TemporaryDirectory() as folder:
        return heard(recogniser, save(Path(folder, "call.wav"), sound))


def mixed(model: str, *files: str) -> None:
    recogniser, sides = Whisper(model, None), Roles({"left": "customer", "right": "agent"})
    found = (through_a_line(decode_audio(file, 8000), recogniser) for file in files)
    show_roles([right_roles(heard(recogniser, Path(file), sides), next(found)) for file in files])


def calls_in(corpus: str) -> dict[str, Said]:
    return {call.id: [(turn.speaker, turn.text) for turn in call.utterances] for call in read_corpus(corpus)}


def mono(model: str, corpus: str, *files: str) -> None:
    recogniser, calls = Whisper(model, None), calls_in(corpus)
    show_roles([right_roles(calls[path.stem], heard(recogniser, path)) for path in map(Path, files)])


def tracked(said: Said) -> list[Any]:
    tracker = Tracker()
    return tracker.track({"session_id": 1, "speaker": by, "text": text} for by, text in said) + tracker.close()


def topics(model: str, corpus: str, count: str) -> None:
    def main_topic(said: Said) -> str | None:
        return next(update.main_topic for update in tracked(said) if isinstance(update, Summary))

    recogniser, calls = Whisper(model, None), random.Random(0).sample(list(calls_in(corpus).values()), int(count))
    same = sum(main_topic(said) == main_topic(through_a_line(call_of(said)[0], recogniser)) for said in calls)
    print(f"{same} of {count} calls have the main topic of their true text")


def secret_calls(count: int) -> Iterator[tuple[Said, int]]:
    rng = random.Random(0)
    for number in range(count):
        request, length = SECRETS[number % len(SECRETS)]
        groups = [rng.choices(DIGITS, k=min(4, length - start)) for start in range(0, length, 4)]
        answer = rng.choice(ANSWERS).format(", ".join(map(" ".join, groups)))
        yield [("agent", request), ("customer", answer)], length


def secrets(model: str, count: str) -> None:
    """A digit shows if the masked call has it as a figure, as a word, or as a word that sounds like it."""
    recogniser, calls = Whisper(model, None), [(call_of(said)[0], length) for said, length in secret_calls(int(count))]
    for channels in ("two channels", "one channel"):
        shown, digits = 0, sum(length for _, length in calls)
        for sound, length in calls:
            updates = tracked(through_a_line(sound if channels == "two channels" else sound.sum(0), recogniser))
            masked = " | ".join(update.text for update in updates if getattr(update, "text", None))
            if showing := sum(word in (*DIGITS, "oh", "to", "too", "for", "won", "ate") for word in words_of(masked)):
                shown += min(length, showing)
                print(f"shown: {masked}")
        print(f"on {channels}, {1 - shown / digits:.1%} of {digits} secret digits are hidden")


def live(model: str, file: str) -> None:
    """The peer gets each utterance that our voice detector finds, and the language, at no cost."""
    recogniser, peer, recording = Whisper(model, "en"), peer_model(model), Recording(Path(file))
    finder = SpeechFinder(recording.channels, 0.5, 15)
    speech = [each for block in recording.blocks() for each in finder.hear(dict(enumerate(block)))]
    ends = {round(each.start, 2): each.start + len(each.samples) / RATE - 0.2 for each in speech}  # less its margin
    _, theirs = timed(lambda: [list(peer.transcribe(each.samples, language="en")[0]) for each in speech])
    delays: list[float] = []

    async def call() -> None:
        began = 0.0

        async def note(events: Sequence[Event]) -> None:
            nonlocal began
            for event in events:
                if event.audio_time is not None:
                    start = min(ends, key=lambda start: abs(start - (event.audio_time or 0)))
                    delays.append(time.monotonic() - began - ends[start])
                elif event.type == "start":
                    began = time.monotonic()

        listener = Listener(Listening(recogniser, "en", {}, 1, None, None), Outbox(note))
        sender = asyncio.create_task(listener.outbox.run())
        async with serve(listener.app(), "127.0.0.1", 0) as port:
            await play(Path(file), f"ws://127.0.0.1:{port}/")
        sender.cancel()

    _, ours = timed(asyncio.run, call())
    print(f"calls on a busy core: {recording.seconds / ours:.1f}, with the player's own work counted against them")
    print(f"with each utterance given to faster-whisper: {recording.seconds / theirs:.1f}")
    print(f"from an utterance's last word to its event: a median of {median(delays):.2f} s, at most {max(delays):.2f}")


if __name__ == "__main__":
    parts: list[Callable[..., None]] = [recordings, mixed, mono, topics, secrets, live]
    {part.__name__: part for part in parts}[sys.argv[2]](sys.argv[1], *sys.argv[3:])
