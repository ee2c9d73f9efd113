import pytest

from turntrack.core.session import Session, Turn
from turntrack.intake.text import to_words, tokenize
from turntrack.models.summary.keywords import Keywords


def keywords_of(texts, shares):
    keywords, session, earlier = Keywords(shares), Session("call", "0"), []
    for number, text in enumerate(texts):
        tokens = tokenize(text)
        keywords.track([Turn(session, number, "customer", text, tokens, to_words(text, tokens), earlier)])
        earlier = [("customer", text)]
    return set(keywords.best(session))


def test_names_and_identifiers_are_no_keywords():
    common = dict.fromkeys(["your", "name", "the", "and", "for"], 0.5)
    texts = ["Your name?", "Mark Bell", "the router for Jennifer and muthuraja", "ab4471 [NUMBER]"]
    assert keywords_of(texts, common | {"rare": 0.01}) == {"router"}


def test_a_word_that_the_bundle_knows_is_no_name_for_its_spelling():
    assert keywords_of(["biryani"], {"biryani": 0.01}) == {"biryani"}


@pytest.mark.parametrize(
    ("text", "word"), [("我想预订博物馆的门票", "博物馆"), ("ホテルを予約したい", "ホテル"), ("ต้องการจองโรงแรม", "จอง")]
)
def test_keywords_of_unspaced_scripts_are_real_words(text, word):
    found = keywords_of([text], {"rare": 0.01})
    assert word in found
    assert not found & {"订博", "物馆", "テル", "งโ"}


def test_a_curly_apostrophe_gives_the_keywords_of_a_plain_one():
    assert keywords_of(["the taxi’s late"], {"the": 0.5}) == keywords_of(["the taxi's late"], {"the": 0.5})


def test_a_mandarin_name_is_no_keyword():
    assert keywords_of(["我叫王小明，门票"], {"rare": 0.01}) == {"门票"}


def test_a_mandarin_word_is_common_when_its_pairs_of_characters_are():
    assert keywords_of(["博物馆的门票"], {"博物": 0.5, "物馆": 0.4, "门票": 0.01}) == {"门票"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("hola, es que la factura de mi cuenta está mal", {"factura", "cuenta", "mal"}),
        ("Guten Tag, ich möchte für die Rechnung Geld zurück", {"rechnung", "geld", "zurück"}),
        ("um, yeah, she didn't get the car", {"car"}),
        ("bonjour, j'annule car le colis est perdu", {"annule", "colis", "perdu"}),
        ("こんにちは、ホテルを予約します", {"ホテル", "予約"}),
    ],
)
def test_fillers_and_grammar_are_no_keywords_in_any_language(text, expected):
    assert keywords_of([text], dict.fromkeys(expected, 0.01)) == expected
