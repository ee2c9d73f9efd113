"""The strict level, on model-written calls with invented details."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.intake.privacy.calls import assert_hides_the_braces, masked
from turntrack.intake.preparation import Preparer

STRICT = Preparer(privacy="strict")
NAMES = [
    "A: Who am I speaking with? | {rowan exampleton} | A: Thanks {Rowan}, how can I help with the booking?",
    "Hi, this is {Mark Bell}, I would like to pay my bill",
    "hi this is {mark bell} i would like to pay my bill",
    "my name is {hope fields} and my router is broken",
    "A: May I have your full name? | sure, it's {Oluwaseun Adeyemi-Clarke}",
    "A: And your surname? | {Stone} | A: Thank you, Mrs {Stone}. What is the claim about?",
    "the policy is for my wife, {Zoë García}",
    "it's spelled {r o w a n}",
    "that is {R-O-W-A-N}, thanks",
    "{b for bravo, e for echo, l, l}",
    "{will smith}",
    "{grace}",
    "{romeo oscar whiskey}",
    "我叫{王小明}，想订酒店",
    "A: 请问您贵姓？ | 我姓{李} | A: 好的，{李}先生",
]
PLACES_AND_DATES = [
    "A: Your address and date of birth, please? | {14 Larchfield Road}, born {3 March 1981}",
    "deliver it to {flat 2, 221b larchfield drive, leeds ls1 4ab} please",
    "i live at {forty two elm street} and the boiler is broken",
    "we moved to {Larchfield Avenue} in 2019",
    "A: What is your address? | it's {7 Mill Meadows, Exampleton}",
    "地址是{北京市朝阳区建国路88号}",
    "A: Date of birth? | the {third of march nineteen eighty one}",
    "my address is {Mill Meadows, Chicago}",
    "my dob is {03/03/81}",
    "she was born on {June 5th, 2019}",
]
IDENTIFIERS = [
    "my booking reference is {X7K9QP}",
    "order {4521} has not come",
    "A: The claim number? | {qx 4471}",
    "it is {sam 42 examplecom}",
    "{samexamplegmailcom}",
]
NOT_PERSONAL = [
    "I would like a large pepperoni pizza with bacon and a coke",
    "ham and cheese | french fries | ginger ale",
    "will you mark the bill as paid in may",
    "i need a window seat from chicago to london on 12 June at 1830",
    "my netflix keeps buffering and the ps5 is offline",
    "A: How many people? | 12 | A: That will be $240, for 2 nights",
    "it is a 10 minute drive down a busy road",
    "I bought it in 2019 and want a refund of 349",
    "A: What is your name? | why do you need it",
    "my address is out of date",
    "my name is wrong on the ticket",
]


@pytest.mark.parametrize("call", NAMES + PLACES_AND_DATES + IDENTIFIERS + NOT_PERSONAL)
def test_what_is_personal_is_hidden_and_the_rest_stays(call):
    assert_hides_the_braces(call, STRICT)


def test_each_kind_has_its_mask():
    text = "I'm Mark Bell of 14 Larchfield Road, born 3 March 1981, order AB4471"
    assert masked(text, STRICT) == "I'm [NAME] of [ADDRESS], born [DATE], order [NUMBER]"


@pytest.mark.parametrize(
    ("speaker", "shown"), [("Mark Bell", "[NAME]"), ("Caller", "customer"), ("spk_0", "spk_0"), ("B", "B")]
)
def test_a_speaker_is_not_shown_by_name(speaker, shown):
    assert STRICT.role(speaker) == shown


def test_an_excerpt_holds_no_name():
    assert "Bell" not in STRICT.excerpt(b'{"speaker": "Mark Bell", "text": "this is Mark Bell')


WORDS = "my your name is ? , mark bell rowan 14 4471 road march 1981 born address r b qx mr pin | | A:"


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(WORDS.split()), max_size=16).map(" ".join))
def test_masking_a_masked_call_changes_nothing(call):
    once = masked(call, STRICT)
    assert masked(once, STRICT) == once
