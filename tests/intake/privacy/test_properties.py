import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.intake.privacy.calls import DEFAULT, masked
from turntrack.core.errors import TurntrackError
from turntrack.core.events import MAX_TEXT_CHARS
from turntrack.core.packing import pack, unpack
from turntrack.core.session import Session
from turntrack.intake.masking import Masker
from turntrack.intake.preparation import Preparer

seeded = settings(derandomize=True, max_examples=200, deadline=None)
CARDS = ["4000056655665556", "5200828282828210", "378282246310005", "6011000990139424"]
NAMES = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
FILLERS = [
    " ",
    "-",
    ", ",
    ". ",
    "/",
    ":",
    ".",
    " … ",
    " um ",
    ", uh, ",
    " and then ",
    " okay ",
    "<br>",
    "&nbsp;",
    "\u200b",
]
BREAKS = [" | ", " | A: uh-huh | ", " | A: okay, go on | ", " | A: yes | and ", " | um | ", " | A: got it, thanks | "]
REQUESTS = [
    "A: What is your card number?",
    "A: and your pin please",
    "A: 请提供您的卡号",
    "A: may i have your id",
    "my ssn is",
]


@st.composite
def split(draw, secrets, gaps):
    """A secret cut at random places, with a random gap at each, and each piece typed or said."""
    secret = draw(secrets)
    cuts = sorted(draw(st.sets(st.integers(1, len(secret) - 1), max_size=7)))
    text = ""
    for start, end in zip([0, *cuts], [*cuts, len(secret)], strict=True):
        piece = secret[start:end]
        text += f" {' '.join(NAMES[int(digit)] for digit in piece)} " if draw(st.integers(0, 3)) == 0 else piece
        text += draw(st.sampled_from(gaps)) if end < len(secret) else ""
    return text


def shows_a_digit(text):
    return re.search(rf"\d|\b({'|'.join(NAMES)})\b", text)


@seeded
@given(split(st.sampled_from(CARDS), FILLERS))
def test_a_card_is_hidden_however_it_is_split_in_a_turn(card):
    assert masked(f"here it is {card} thanks").split() == ["here", "it", "is", "[CARD]", "thanks"]


@seeded
@given(st.sampled_from(REQUESTS), split(st.text("0123456789", min_size=3, max_size=16), FILLERS + BREAKS))
def test_an_answer_is_hidden_however_it_is_split_over_turns(request, answer):
    result = masked(f"{request} | {answer} | A: Thank you. How many are coming? | 12")
    assert result.endswith(" | 12")
    assert not shows_a_digit(result.removesuffix("12"))


WORDS = "my your pin password email is what ? , 4 1596 0566 five oh at dot com @ sam x7k b um and dollars [CARD] 密码"
WORDS += " born may $ pressed"
calls = st.lists(st.sampled_from([*WORDS.split(), "|", "|", "| A:"]), max_size=24).map(" ".join)


@seeded
@given(calls)
def test_masking_a_masked_call_changes_nothing(call):
    once = masked(call)
    assert masked(once) == once


def test_the_context_survives_storage_and_is_the_same_for_any_secret_of_a_length():
    stored = []
    for pin in ("1596", "8241"):
        session = Session("a", "call")
        for speaker, text in [("agent", "Your PIN?"), ("customer", pin), ("agent", f"{pin}, thanks")]:
            assert pin not in DEFAULT.next_turn(session, speaker, text).text
            stored.append(pack(session))
            session = unpack(stored[-1])
    assert stored[:3] == stored[3:]


@pytest.mark.slow
@pytest.mark.parametrize(
    "unit",
    [
        "1 ",
        "a.",
        "a@",
        "um ",
        "<a 1",
        "pin 1 ",
        "at a dot ",
        "one hundred ",
        "a ",
        "a.co/",
        "%40a",
        "dob may ",
        "pressed 1 ",
        "pin to $1 ",
    ],
)
def test_a_long_text_of_any_repeated_piece_is_masked_to_its_end(unit):
    text = unit * (MAX_TEXT_CHARS // 2 // len(unit)) + "; write to sam@example.org"
    assert Masker(strict=True)(text).endswith("[EMAIL]")


def test_a_users_pattern_leaves_masks_alone():
    prepare = Preparer(masks=["[A-Z]{4,}"])
    assert masked("policy ABCDE and [CARD]", prepare) == "policy [MASKED] and [CARD]"


def test_users_add_cues(tmp_path):
    file = tmp_path / "cues.toml"
    file.write_text(
        'pin = ["Geheimzahl"]\nlinking = ["äh", "und dann"]\nharmless = ["door code"]', encoding="utf-8-sig"
    )
    call = "A: Ihre Geheimzahl? | 15 äh 96 | A: What is the door code? | 4471"
    assert masked(call, Preparer(cues=file)) == call.replace("15 äh 96", "[NUMBER]")


def test_a_preparer_is_made_again_from_its_settings_without_the_file_of_cues(tmp_path):
    (file := tmp_path / "cues.toml").write_text('pin = ["magic number"]\n[language.it]\n')
    stored = json.dumps(Preparer({"Kim": "agent"}, ["ZZ.."], "strict", file).settings)
    file.unlink()
    again = Preparer(**json.loads(stored))
    assert again("Kim", "ZZab, my magic number is 12")[:2] == ("agent", "[MASKED], my magic number is [NUMBER]")
    assert masked("A: Il suo PIN? | quattro otto", again).endswith("| [NUMBER]")
    assert json.dumps(again.settings) == stored


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("pin = 4", "list of words"),
        ('pin = [""]', "list of words"),
        ('pins = ["x"]', "no list `pins`"),
        ("pin", "TOML"),
    ],
)
def test_bad_cues_are_refused(tmp_path, content, message):
    (tmp_path / "cues.toml").write_text(content)
    with pytest.raises(TurntrackError, match=message):
        Preparer(cues=tmp_path / "cues.toml")


def test_an_unknown_level_is_refused():
    with pytest.raises(TurntrackError, match="default or strict"):
        Preparer(privacy="high")


def test_a_file_without_cues_is_reported(tmp_path, caplog):
    (file := tmp_path / "cues.toml").write_text("pin = []")
    Preparer(cues=file)
    assert "cues.toml has no cues" in caplog.text
