"""Calls written on one line: turns are parted by " | ", and an agent's begin with "A: "."""

import re

from turntrack.intake.preparation import Preparer

DEFAULT = Preparer()


def masked(call, prepare=DEFAULT):
    context, turns = [], []
    for turn in call.split(" | "):
        lead, speaker = ("A: ", "agent") if turn.startswith("A: ") else ("", "customer")
        turns.append(lead + prepare.in_call(speaker, turn.removeprefix(lead), context)[1])
    return " | ".join(turns)


def assert_hides_the_braces(call, prepare=DEFAULT):
    """What stands in braces becomes a mask, all else stays, and masking the result changes nothing."""
    result = masked(re.sub("[{}]", "", call), prepare)
    assert re.sub(r"\[[A-Z]+\]", "{}", result) == re.sub(r"\{[^}]*\}", "{}", call)
    assert masked(result, prepare) == result
