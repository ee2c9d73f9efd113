"""Made-up calls with a greeting and a farewell, whose topics are known."""

import random
from collections import Counter

from tests.support import STEPS, TOPIC_WORDS, say, write_lines
from turntrack_training import read_corpus

GREETING = [("customer", "hello there"), ("agent", "good morning how can I help")]
FAREWELL = [("customer", "thanks goodbye"), ("agent", "you are welcome goodbye")]
SPELLING = [("agent", "please spell surname"), ("customer", "alpha bravo delta"), ("agent", "alpha bravo delta noted")]
PHRASES = {topic: words[:3] for topic, words in TOPIC_WORDS.items()}


def calls(count=90, reasons=2, topics=tuple(TOPIC_WORDS), spelling=False):
    """Events, with the true topic in `truth`, which turntrack does not read."""
    rng, events = random.Random(0), []
    for call in range(count):
        turns = [(*turn, "OPEN") for turn in GREETING]
        for topic in rng.sample(topics, reasons):
            for speaker, _, words in STEPS:
                turns.append((speaker, " ".join(rng.choices(words, k=4) + rng.sample(TOPIC_WORDS[topic], 2)), topic))
            if spelling and rng.random() < 0.5:
                turns += [(*turn, topic) for turn in SPELLING * 2]
        turns += [(*turn, "CLOSE") for turn in FAREWELL]
        events += [say(f"call-{call}", text, speaker, truth=topic) for speaker, text, topic in turns]
    return events


def corpus_of(events, folder):
    return read_corpus(write_lines(folder / "calls.jsonl", events))


def topic_of(row):
    return row["tag"][2:] or "O"


def matched(rows, events):
    """The share of turns with the right topic, when each true topic is matched with a found one of its own."""
    right, used = 0, set()
    for (found, true), turns in Counter(
        zip(map(topic_of, rows), (e["truth"] for e in events), strict=True)
    ).most_common():
        if not used & {("found", found), ("true", true)}:
            used |= {("found", found), ("true", true)}
            right += turns
    return right / len(rows)
