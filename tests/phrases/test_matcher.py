from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from turntrack.phrases.matcher import Phrase, Texts
from turntrack.phrases.normaliser import plain, spellings

ALIKE = [
    ("can't", "cant", "CAN’T", "canʼt", "can t", "ca n't"),
    ("Wi-Fi", "wifi", "WI\u2011FI"),
    ("Wi-Fi", "wi fi"),
    ("Café", "cafe", "Cafe\u0301", "ＣＡＦＥ"),
    ("Søren", "soren"),
    ("it's", "its"),
    ("o'clock", "o clock"),
    ("COVID-19", "covid19"),
    ("\u095eोन", "फोन"),
]


def is_matched(phrase, text):
    return list(Texts(["something else", text]).having(Phrase(phrase))) == [1]


def is_in_an_index(phrase, text):
    return any(f"{sought} " in f"{kept} " for sought in spellings(plain(phrase)) for kept in spellings(plain(text)))


def test_the_plain_form():
    assert plain("I can’t use the Café's Wi-Fi, 订房 [CARD]!") == " i cant use the cafe-s wi-fi 订 房 [card]"
    assert plain("?!") == ""


@pytest.mark.parametrize("finds", [is_matched, is_in_an_index])
class TestTheMatcherAndAnIndexAgree:
    @pytest.mark.parametrize("alike", ALIKE)
    def test_on_spellings_of_one_word(self, finds, alike):
        assert [pair for pair in permutations(alike, 2) if not finds(pair[0], f"so, {pair[1]}!")] == []

    @pytest.mark.parametrize(("phrase", "text"), [("abonnement", "l’abonnement"), ("manager", "the manager's name")])
    def test_on_a_word_beside_an_apostrophe(self, finds, phrase, text):
        assert finds(phrase, text)

    @pytest.mark.parametrize(
        ("phrase", "text"),
        [("I can", "I can't"), ("I can", "i can t"), ("we", "we'll"), ("pin", "shopping"), ("card", "[CARD]")],
    )
    def test_on_what_is_another_word(self, finds, phrase, text):
        assert not finds(phrase, text)


def test_a_plural_is_found_only_when_asked_for():
    texts = Texts(["two rooms", "a room", "a roomy one", "", "a, um, room"])
    assert list(texts.having(Phrase("room"))) == [1, 4]
    assert list(texts.having(Phrase("room", plural=True))) == [0, 1, 4]


def test_digits_may_be_said():
    texts = Texts(["dial nine one one", "dial 9-1-1", "dial 9111", "911"])
    assert list(texts.having(Phrase("911"))) == list(texts.having(Phrase("nine one one"))) == [0, 1, 3]


@given(st.lists(st.text("ant' -1é한ｶﾞ[]", max_size=8), max_size=6), st.text("ant' -1é한ｶﾞ[]", max_size=5).filter(plain))
def test_the_quick_search_misses_nothing(texts, words):
    phrase = Phrase(words)
    assert list(Texts(texts).having(phrase)) == [index for index, text in enumerate(texts) if phrase.spans(plain(text))]
