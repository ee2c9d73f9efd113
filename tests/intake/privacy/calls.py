"""Calls written on one line: turns are parted by " | ", and an agent's begin with "A: ".

A customer's turn that begins with "Late: " has a time which shows that it was spoken before the turn above it.
"""

import re

from turntrack.core.packing import pack, unpack
from turntrack.core.session import Session
from turntrack.intake.preparation import Preparer

DEFAULT = Preparer()


def masked(call, prepare=DEFAULT):
    session, turns = Session("a", "call"), []
    for turn in call.split(" | "):
        lead = re.match("A: |Late: |", turn)[0]
        speaker = "agent" if lead == "A: " else "customer"
        turns.append(lead + prepare.next_turn(session, speaker, turn.removeprefix(lead), lead == "Late: ").text)
        session = unpack(pack(session))
    return " | ".join(turns)


def assert_hides_the_braces(call, prepare=DEFAULT):
    """What stands in braces becomes a mask, all else stays, and masking the result changes nothing."""
    result = masked(re.sub("[{}]", "", call), prepare)
    assert re.sub(r"\[[A-Z]+\]", "{}", result) == re.sub(r"\{[^}]*\}", "{}", call)
    assert masked(result, prepare) == result
