import random
from datetime import date
from types import SimpleNamespace

import pytest

from tests.training.reporting.tables import call, read
from turntrack_training.reporting.subjects.novelty import novelty
from turntrack_training.reporting.subjects.words import Words
from turntrack_training.vocabulary import word_shares

WORDS = {
    "BANK": "balance account transfer savings overdraft statement",
    "HOTEL": "room night towel suite lobby breakfast",
    "RIDE": "taxi driver pickup fare street luggage",
    "PARCEL": "parcel courier tracking damaged warehouse label",
    "ZOO": "zoo giraffe penguins feeding aquarium reptiles",
}


def calls_on(subject, count, tag=None, days=range(14)):
    rng = random.Random(f"{subject} {count}")

    def texts():
        return [
            f"well um I need the {' and '.join(rng.sample(WORDS[subject].split(), 2))} kx{rng.randrange(10**9)}"
            for _ in range(6)
        ]

    return [call(f"{tag or subject} " * 6, rng.choice(days), texts=texts()) for _ in range(count)]


TRAINING = [*calls_on("BANK", 150), *calls_on("HOTEL", 90), *calls_on("RIDE", 15), *calls_on("PARCEL", 45, "O")]
FAMILIAR = [*calls_on("BANK", 95), *calls_on("HOTEL", 55), *calls_on("RIDE", 10), *calls_on("PARCEL", 30, "O")]


def trained_on(corpus):
    """As much of a bundle as is asked for: its topics, and the share of its calls that had each word."""
    shares = word_shares([[token for said in each.utterances for token in said.tokens] for each in corpus], 2, 1000)
    part = SimpleNamespace(topics={each.utterances[0].topic for each in corpus} - {None})
    manifest = SimpleNamespace(parts=[part], states=None)
    return SimpleNamespace(manifest=manifest, topic_part=lambda: part, word_shares=lambda _: shares)


def found_in(corpus, unfamiliar=None, since=None, trained=TRAINING, earlier=None):
    """The model gives each call the tags that it was made with."""
    calls, topics = read(corpus, None, unfamiliar)
    return novelty(Words(calls), topics, trained_on(trained), since, earlier and trained_on(earlier))


def names_of(subjects):
    return [next(name for name in WORDS if {*subject.phrases} <= {*WORDS[name].split()}) for subject in subjects]


@pytest.mark.parametrize(("tag", "unfamiliar"), [("HOTEL", 1), ("O", 0), ("HOTEL", 0)])
def test_a_new_subject_in_one_call_of_twenty_is_seen_wherever_it_lands(tag, unfamiliar):
    found = found_in([*calls_on("ZOO", 10, tag), *FAMILIAR], [unfamiliar] * 60 + [0] * 6 * len(FAMILIAR))
    assert (names_of(found.new), names_of(found.others)) == (["ZOO"], ["PARCEL"])
    assert found.new[0].calls.tolist() == list(range(10)) and found.new[0].lines


def test_nothing_is_new_in_familiar_calls_even_if_some_seem_unfamiliar():
    assert found_in(FAMILIAR, [1] * 60 + [0] * 6 * (len(FAMILIAR) - 10)).new == []


def test_one_odd_word_is_no_subject():
    odd = [call("BANK BANK", texts=["oh", "cheer me up"])] * 5
    assert found_in([*odd, *FAMILIAR], [1] * 10 + [0] * 6 * len(FAMILIAR)).new == []


def test_a_known_topic_that_fills_the_report_is_not_new():
    assert found_in(calls_on("RIDE", 100)).new == []


def test_calls_without_a_topic_are_new_once_they_rise():
    assert names_of(found_in([*FAMILIAR, *calls_on("PARCEL", 60, "O", days=range(7, 14))]).new) == ["PARCEL"]


@pytest.mark.parametrize(("tag", "new"), [("HOTEL", ["ZOO"]), ("ZOO", [])])
def test_after_training_on_the_calls_a_subject_stays_new_until_it_has_a_topic(tag, new):
    corpus = [*calls_on("ZOO", 20, tag), *FAMILIAR]
    assert names_of(found_in(corpus, trained=corpus, earlier=TRAINING).new) == new


def test_each_known_topic_has_its_own_words_without_fillers():
    calls, topics = read(FAMILIAR)
    phrases = dict(zip(topics.names, map(set, Words(calls).phrases_of(topics)), strict=True))
    assert phrases == {"No topic": set()} | {name: {*WORDS[name].split()} for name in ("BANK", "HOTEL", "RIDE")}


def test_a_subject_is_new_to_a_model_of_scripted_calls():
    bank, hotel, zoo = (
        [call(f"{tag} " * 4, texts=[WORDS[name]] * 4)]
        for name, tag in (("BANK", "BANK"), ("HOTEL", "HOTEL"), ("ZOO", "O"))
    )
    assert names_of(found_in(zoo * 10 + (bank + hotel) * 95, trained=(bank + hotel) * 50).new) == ["ZOO"]


def test_since_a_date_only_what_came_after_it_is_new():
    since = date(2025, 3, 10)
    assert names_of(found_in([*FAMILIAR, *calls_on("ZOO", 10, "O", days=range(7, 14))], since=since).new) == ["ZOO"]
    found = found_in([*FAMILIAR, *calls_on("ZOO", 20, "O")], since=since)
    assert (found.new, names_of(found.others)) == ([], ["PARCEL", "ZOO"])
