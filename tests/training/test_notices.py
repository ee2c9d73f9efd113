import random

import pytest

from turntrack.intake.words import shown_words
from turntrack_training.corpus import Dialogue, Utterance
from turntrack_training.notices import spoken_texts

WORDS = ["the", "sofa", "lamp", "came", "late", "type", "of", "size", "is", "wrong", "order", "cancel"]


def left_of(line, place, speaker="customer"):
    """What is left of a line that a third of the calls have at that place."""
    rng, corpus = random.Random(0), []
    for call in range(60):
        turns = [Utterance("customer", " ".join(rng.sample(WORDS, 6)), []) for _ in range(3)]
        turns[place:place] = [Utterance(speaker, line, [])] * (call % 3 == 0)
        corpus.append(Dialogue(str(call), turns))
    texts = spoken_texts(corpus)
    assert sum(len(shown_words(text)) == 6 for text in texts) >= 180
    return " ".join(shown_words(texts[place]))


@pytest.mark.parametrize(
    ("line", "place"),
    [
        ("Visitor uploaded: #ID# URL: https://example.com/a Type: image/jpeg", 0),
        ("Guest has joined this chat", 0),
        ("Attachment scanned and no virus found", 2),
        ("#NAME# [PHONE] <PERSON>", 1),
    ],
)
def test_notices_and_marks_are_not_speech(line, place):
    assert left_of(line, place) == ""


@pytest.mark.parametrize(
    ("line", "place", "speaker"),
    [
        ("parcel never arrived at home", 0, "customer"),
        ("where has my parcel gone", 2, "customer"),
        ("please hold while checking that", 2, "agent"),
    ],
)
def test_a_fixed_reason_and_an_agents_script_are(line, place, speaker):
    assert left_of(line, place, speaker) == line
