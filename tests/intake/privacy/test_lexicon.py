import pytest

from turntrack.intake.privacy import looks_personal


@pytest.mark.parametrize("word", ["4577", "ab1234", "lw36rmh", "sam42"])
def test_an_identifier_looks_personal(word):
    assert looks_personal(word)


@pytest.mark.parametrize("word", ["pepperoni", "deductible", "router", "5g", "mp3", "酒店", "[card]"])
def test_a_topic_word_does_not(word):
    assert not looks_personal(word)
