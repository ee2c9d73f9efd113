import numpy as np
import pytest

from turntrack.intake.preparation import Preparer
from turntrack.models.bundle import State
from turntrack_training.corpus import Dialogue, Utterance
from turntrack_training.keywords import Keywords
from turntrack_training.states.bags import StateLexicon
from turntrack_training.states.naming.describing import describe
from turntrack_training.states.naming.names import names_within


def corpus_of(calls):
    """The speakers take turns."""
    prepare, speakers = Preparer(), ("agent", "customer") * 2
    return [
        Dialogue(str(i), [Utterance(*prepare(*turn)) for turn in zip(speakers, call, strict=False)])
        for i, call in enumerate(calls)
    ]


def described(calls, earlier=None):
    """The nth turn of each call is in state n."""
    corpus = corpus_of(calls)
    lexicon, found = StateLexicon.of(corpus), np.tile(np.eye(len(calls[0])), (len(calls), 1))
    return describe(corpus, lexicon, lexicon.bags(corpus), found, earlier or {})


def names_of(calls):
    return [state.name for state in described(calls)[0]]


def test_a_name_is_the_speaker_the_step_and_its_nouns():
    usual = ["Could you kindly provide your full address?", "My parcel never came"]
    assert names_of([usual] * 5 + [["Sorry?", "no"]] * 3) == [
        "agent asks for details: address",
        "customer describes a problem: parcel",
    ]


def test_a_name_is_true_of_most_turns_and_the_others_are_known():
    asking = [["What is your postcode?", "Yes"]] * 3
    (state, _), is_true, _ = described([*asking, *asking, *[["Goodbye, have a nice day", "Yes"]] * 3])
    assert state.name.startswith("agent asks for details")
    assert is_true[::2, 0].tolist() == [True] * 6 + [False] * 3

    (state, _), *_ = described([*asking, *[["Goodbye, have a nice day", "Yes"], ["Please restart it", "Yes"]] * 3])
    assert state.name.startswith("agent: ")


def test_messages_that_a_chat_system_joined_are_read_apart():
    joined = "Good morning and welcome to our lovely shop on this fine day Could you give me your postcode"
    assert names_of([[joined, "Yes"]] * 4)[0].startswith("agent asks for details")


def test_no_name_has_an_identifier_or_a_word_of_one_call():
    calls = [["Hello", "my login is kx93bq77"]] * 6 + [["Hello", "my login is lost"]] * 3
    (_, state), *_ = described([*calls, ["Hello", "my login is zanzibar zanzibar zanzibar"]])
    assert state.name.endswith(": login")
    assert {"kx93bq77", "zanzibar"}.isdisjoint(state.words)


def test_no_two_names_are_the_same():
    assert len(set(names_of([["Goodbye", "Yes", "Goodbye", "Yes"]] * 4))) == 4


def test_another_language_has_the_speaker_and_real_words():
    (asking, answering), *_ = described([["请问您需要什么帮助？", "我想预订一家酒店。"]] * 4)
    assert answering.name.startswith("customer: ") and "酒店" in answering.name
    assert {"预订", "酒店"} <= set(answering.words) <= {"想", "预订", "一家", "酒店"}
    assert "帮助" in asking.words


@pytest.mark.parametrize(
    ("name", "named_by", "now", "former"),
    [
        ("Verification", "user", "Verification", []),
        ("agent asks for details: city", "turntrack", "agent asks for details: postcode", "old"),
        ("agent says goodbye", "turntrack", "agent asks for details: postcode", "old"),
        ("agent: Which city?", "quotation", "agent asks for details: postcode", "old"),
    ],
)
def test_retraining_keeps_a_users_name_and_leaves_any_other_to_the_rules(name, named_by, now, former):
    old = State(name=name, named_by=named_by, words=[], speaker="agent", share=0.5)
    (state, _), *_ = described([["What is your postcode?", "Yes"]] * 4, {0: old})
    assert (state.name, state.former_names) == (now, [name] if former else [])


def test_within_one_topic_a_name_has_that_topics_words_and_only_a_step_that_holds_there():
    calls = [["What is your postcode?", "Yes"]] * 6 + [["What is the destination?", "Yes"], ["Goodbye", "Yes"]] * 3
    states, is_true, _ = described(calls)
    states[1].name, states[1].named_by = "Consent", "user"
    keywords, path = Keywords(corpus_of(calls)), np.tile([0, 1], len(calls))

    def within(call_numbers):
        turns = np.array([2 * call + turn for call in call_numbers for turn in (0, 1)])
        return names_within(states, keywords, turns, path[turns], is_true.any(1)[turns])

    assert within([6, 8, 10]) == ["agent asks for details: destination", "Consent"]
    assert within([7, 9, 11])[0] == "agent: goodbye"
