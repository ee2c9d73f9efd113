import pytest

from turntrack.intake.privacy.cues import Cues
from turntrack.intake.privacy.languages.detection import Languages
from turntrack.intake.privacy.lexicon import looks_personal


@pytest.mark.parametrize(
    "word", ["4577", "ab1234", "lw36rmh", "sam42", "cb21ab", "john", "smith", "priya", "garcía", "michael's"]
)
def test_a_name_or_an_identifier_looks_personal(word):
    assert looks_personal(word)


@pytest.mark.parametrize(
    "word",
    [
        "pepperoni",
        "deductible",
        "router",
        "5g",
        "mp3",
        "biryani",
        "netflix",
        "sim",
        "bacon",
        "bill",
        "chicago",
        "april",
        "401k",
        "tarjeta",
        "酒店",
        "[card]",
    ],
)
def test_a_topic_word_does_not(word):
    assert not looks_personal(word)


def test_the_stored_telling_words_are_those_of_the_glossaries():
    languages = Languages(Cues())
    assert languages.telling_words == languages.find_telling_words(), "run python -m turntrack_training.privacy.telling"
