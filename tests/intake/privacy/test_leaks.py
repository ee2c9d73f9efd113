"""Secrets that come late, in a link, in `meta`, or in a shape that is not their own."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.intake.privacy.calls import DEFAULT, assert_hides_the_braces, masked
from turntrack.core.packing import pack, unpack
from turntrack.core.session import Session
from turntrack.intake.preparation import Preparer
from turntrack.intake.privacy.meta import masked_meta

MOVED_ON = "A: Thank you, you are verified. What can I do for you today?"
CARD = "4000056655665556"

OVERTAKEN = [
    f"A: Please tell me your PIN. | {MOVED_ON} | {{4827}} | I need 2 new cards",
    f"A: Your PIN? | {MOVED_ON} | A: Which product is it about? | um | it's {{four eight two seven}}",
    f"A: Your PIN? | one moment | {MOVED_ON} | {{4827}}",
    f"A: Your PIN? | {MOVED_ON} | Late: {{48}} | Late: {{27}}",
    f"A: Your PIN? | {{48}} | {MOVED_ON} | Late: {{27}}",
    f"A: Your PIN? | {MOVED_ON} | DTMF: {{4}} | DTMF: {{8}}",
    f"A: What is your password? | {MOVED_ON} | {{tigerlily}}",
    f"A: What is your password? | {MOVED_ON} | it is {{blue42sky}}",
    f"A: What is your password? | {MOVED_ON} | Late: {{purple horse battery}}",
    f"A: Your date of birth? | {MOVED_ON} | {{3 May 1984}}",
    "A: What is your password? | A: And your PIN? | {tigerlily} | {4827}",
    "A: What is your PIN? | A: And your password? | {4827} | {tigerlily}",
    "A: Your PIN? | A: Never mind. How many tickets? | 12",
    "A: Your PIN? | {4827} | A: How much shall I send? | 2500",
    f"A: Your PIN? | {MOVED_ON} | my parcel is late | A: What does it weigh? | 450",
    f"A: What is your password? | {MOVED_ON} | broken chair leg",
    "A: What is your email address? | A: And which item is it? | sofa",
]
BIRTH = [
    "A: For security, what is your date of birth? | the {third of May 1984} | A: Thanks. Your parcel comes on 9 June.",
    "A: Please confirm your name, postcode and DOB | Kim Lee, LS1 4AB, {03/05/84}",
    "A: When were you born? | {May} | the {third} | {nineteen eighty four} | A: So that's {3 May}, thanks",
    "A: Date of birth? | {03051984}",
    "A: Date of birth? | {1984-05-03} | A: I have {3 May 1984} on file",
    "A: Your date of birth and your mother's maiden name, please | {1/2/1990}, {Okafor}",
    "A: Your date of birth and your mother's maiden name, please | {1/2/1990} | {Okafor}",
    "my date of birth is {May 3rd, 1984} and I travel on 9 June",
    "I was born in {1984}",
    "D.O.B: {3.5.84}",
    "A: ¿Cuál es su fecha de nacimiento? | el {3 de mayo de 1984}",
    "A: 请问您的出生日期？ | {1984年5月3日}",
    "A: Date of birth? | one second | may I ask why? I need it by 9 June",
    "a table for a birthday on 9 June at 7 | A: Is it a birthday party? | yes, 12 June",
    "I need a table for my husband's birthday | A: For how many? | 2",
    "he died before I was born so she lived alone until she was ninety, ninety-one",
    "A: When did you order it? | 3 May 2021",
]
MISWRITTEN = [
    "A: What is your PIN? | {$48.21} | A: Your balance is $310.55",
    "A: What is your PIN? | it's {£4,821}. | A: {£4,821}, thank you",
    "A: What is your PIN? | {$48} | {21}",
    "A: The code on the back? | {4:21 PM}",
    "A: What is your PIN? | {4821 dollars}",
    "A: What is your PIN? | {forty-eight dollars and twenty-one cents}",
    "A: What is your PIN? | {48th 21st}",
    "A: What is your PIN? | {April 8, 21}",
    "A: What is your PIN? | {$48.21} I want to check my balance",
    "A: What is your PIN? | {for ate too won}",
    "A: What is your pen number? | {4 8 to 1}",
    "A: What is your PIN? | {4821} for my account | for two people at 7",
    "A: What is your PIN? | for 2 to 3 days it has not worked",
    "My PIN is {for 821}.",
    "My PIN. It's {4821}.",
    "Could you tell me your pin? Yes, it's {8552}.",
    "Please tell me your PIN. {8552}. Thank you.",
    "What is the security code on the back of the card? Sure. {859}.",
    "What is your PIN? It is {for 8 to 1}.",
    "What is your password? Yes, it's {tigerlily}.",
    "What is your password? It is {tigerlily}.",
    "I forgot my password. It is not working.",
    "Can you reset my password? It's urgent.",
    "Do not share your password. It is not needed.",
    "A: And your P-I-N number? | Yes, it is {4821}.",
    "A: And your PI and number? | it is {for 8 to 1}",
    "A: And the expiry? | {September 29th}",
    "A: And the CCV? | {1:23}",
    "It is {for 539 1488 O343 6467}",
    "pay it to {4539 1488 0343 6467} for me",
    "transfer 3000 to {7788998877}",
    "{four five three nine won for eight eight zero three for three six for six one}",
    "A: Your card number? | {$45.39} | {1488} | A: Mm-hmm. | {3:43 PM} | {$6,467}.",
    "A: Your card number? | {4539 1488 0343 6467} | $25.50",
    "it runs from 10:30 to 11:45, 12:30 to 13:15",
    f"A: What is your PIN? | {MOVED_ON} | {{$48.21}}",
    "my PIN is {$48.21}",
    "A: What is your PIN? | give me 2 minutes | I only want to send $250 | {4821}",
    "the code is 100% valid",
    "a new PIN costs $5.50",
    "call me at 4:30 PM",
]
KEYED = [
    *(
        " | ".join([opening, *(sentence % f"{{{key}}}" for key in CARD[1:]), "A: Thank you. How many tickets? | 2"])
        for sentence in ("The caller pressed the %s key on their keypad.", "User's Keypad Entry: %s", "User pressed %s")
        for opening in (sentence % 4, f"A: Key in your card number | {sentence % '{4}'}")
    ),
    "A: Enter your PIN | Received input {4} from the line | Received input {8} from the line",
    "User pressed {4}. User pressed {8}. User pressed {2}. User pressed {7}.",
    "A: For sales, press 1 | User pressed 1 | A: For a new order, press 2, and for anything else hold | User pressed 2",
    "A: What is your PIN? | I have 2 cards here",
]
LINKS = [
    "A: Use https://example.com/reset?token={Zk8qLw3vTnB7xYpRcD2mHs9aQe} within the hour",
    "A: Use example.com/in?next=home&access_token={abcdefgh}&lang=en.",
    "A: https://example.com/a/{3f2b8c1e-9d4a-4b7e-8c21-5e6f7a8b9c0d}/edit",
    "A: https://example.com/reset-password/{aB3xK9}.",
    "A: https://example.com/go?url=https%3A%2F%2Fa.example%2F%3Ftoken%3D{abcdefgh}%26a%3Db",
    "https://shop.example.com/unsubscribe?email={dana.whitlock%40example.org}&list=7 does nothing",
    "it shows {dana%2Bshop%2540example.org}",
    "A: See https://example.com/help/HowToResetYourPassword and example.com/p/iphone-15-pro-256gb?colour=red",
    "A: https://example.com/login/help?zipcode=1234&keyword=sofa",
    "Username: dana77\nPassword: {Tuliprain}\nI cannot log in",
]


@pytest.mark.parametrize("call", [*OVERTAKEN, *BIRTH, *MISWRITTEN, *KEYED, *LINKS], ids=lambda call: call[-60:])
def test_the_secret_is_hidden_and_the_rest_stays(call):
    assert_hides_the_braces(call)


def test_a_password_in_a_links_login_is_hidden():
    assert "tigerlily" not in masked("ftp://kim:tigerlily@example.com/files")


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.permutations("AAACC"), st.sampled_from([("PIN", "4827"), ("password", "tigerlily"), ("DOB", "3 May 1984")]))
def test_an_answer_is_hidden_however_the_two_sides_are_interleaved(order, secret):
    kind, answer = secret
    lines = {
        "A": iter(["A: Thanks.", MOVED_ON, "A: How is the weather there?"]),
        "C": iter([answer, "My bill is wrong"]),
    }
    result = masked(" | ".join([f"A: What is your {kind}?", *(next(lines[side]) for side in order)]))
    assert answer not in result
    assert "My bill is wrong" in result


@pytest.mark.parametrize(
    ("level", "first", "second", "mask"),
    [
        ("default", "kim@example.com", "bob@example.com", "[EMAIL]"),
        ("default", "+14155550132", "+14155550178", "[PHONE]"),
        ("strict", "Mark Bell", "Maria Garcia", "[NAME]"),
    ],
)
def test_speakers_whose_names_are_hidden_stay_two_people(level, first, second, mask):
    prepare, session, turns = Preparer(privacy=level), Session("a", "call"), []
    for speaker, text in [(first, "What is your password?"), (second, "tigerlily"), (first, "Thanks")]:
        turns.append(prepare.next_turn(session, speaker, text)[:2])
        session = unpack(pack(session))
    assert turns == [(mask, "What is your password?"), (f"{mask} 2", "[PASSWORD]"), (mask, "Thanks")]
    assert second.encode() not in pack(session)
    again = Session("b", "call")
    assert [prepare.next_turn(again, speaker, text)[:2] for speaker, text in turns] == turns


def test_a_session_keeps_only_so_many_hidden_speakers():
    session = Session("a", "call")
    names = {DEFAULT.next_turn(session, f"kim{number}@example.com", "hello").speaker for number in range(100)}
    assert len(names) == 33
    assert len(pack(session)) < 1000


@pytest.mark.parametrize(
    ("meta", "shown"),
    [
        ({"card_number": CARD, "queue": "Bank"}, {"card_number": "[CARD]", "queue": "Bank"}),
        ({"creditCard": int(CARD), "PAN": float(CARD)}, {"creditCard": "[CARD]", "PAN": "[CARD]"}),
        ({"cc": "visa 4000 0566 5566 5556, 12/29"}, {"cc": "visa [CARD], 12/29"}),
        ({"pay": {"cards": [{"number": CARD, "id": CARD}]}}, {"pay": {"cards": [{"number": "[CARD]", "id": CARD}]}}),
        ({"card_pin": 4827, "Password": "tigerlily"}, {"card_pin": "[NUMBER]", "Password": "[PASSWORD]"}),
    ],
)
def test_a_secret_in_meta_is_hidden_under_a_key_that_names_it(meta, shown):
    before = repr(meta)
    assert masked_meta(meta) == shown
    assert repr(meta) == before


def test_ids_and_other_meta_stay_as_they_are():
    meta = dict.fromkeys(("order_id", "call", "cardId", "scorecard", "company", ""), CARD)
    meta |= {"card_type": "visa", "card_last4": 5556, "has_pin": True, "password_reset": "sent", "tags": [1, {"a": 2}]}
    assert masked_meta(meta) is meta
