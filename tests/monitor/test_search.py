import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.monitor.boards import HOTEL, MANAGER, board_of, overview, shown, tracked
from tests.support import end, say
from turntrack.history.search import words_of
from turntrack.monitor.excerpts import marked

UPDATES = tracked(
    [
        say("CA99471", "Someone has my card."),
        say("CA99471", "Yes, please: I can’t pay the café. It is fraud, so freeze"),
        say("CA99471", "Mm-hm.", "agent"),
        say("CA99471", "everything now. 我要投诉你们"),
        say("CA99471", "The Wi-Fi at check-in is down, so email me.", "agent"),
        say("CA99471", "I won t give l'adresse for the parcel"),
        say("other", f"{MANAGER}. I was shopping, and my card is fine."),
    ]
)


@pytest.mark.parametrize(
    ("search", "marks"),
    [
        ("fraud card", ["card", "fraud"]),
        ("fraud,card", ["card", "fraud"]),
        ("yes please", ["Yes", "please"]),
        ("CAN'T", ["can’t"]),
        ("cant", ["can’t"]),
        ("cafe", ["café"]),
        ('"pay the café"', ["pay the café"]),
        ("“freeze everything”", ["freeze", "everything"]),
        ('"freeze every', ["freeze", "everything"]),
        ("投诉", ["投诉"]),
        ("wifi down", ["Wi-Fi", "down"]),
        ('"the wifi at checkin"', ["The Wi-Fi at check-in"]),
        ('"at check in is"', ["at check-in is"]),
        ("wi-fi e-mail", ["Wi-Fi", "email"]),
        ("won't", ["won t"]),
        ("adresse", ["l'adresse"]),
        ("9471", ["CA99471"]),
    ],
)
def test_a_search_finds_the_call_and_shows_why(search, marks):
    for updates in (UPDATES, UPDATES[::-1]):
        (row,) = overview(board_of(updates), search=search)["calls"]
        assert row["session_id"] == "CA99471"
        assert [mark for pieces in row["found"] for mark in pieces[1::2]] == marks


@pytest.mark.parametrize("search", ['"card fraud"', '"freeze every"', "fraud manager", "ping", "投们", "???", ".*"])
def test_what_was_not_said_is_not_found(search):
    assert shown(board_of(UPDATES), search=search) == []


def test_the_goodbye_that_every_call_has_is_no_match_for_close():
    calls = [("leaving", "Please close my account"), ("asking", "What is the balance of my account?")]
    goodbye = [("Is there anything else I can do for you?", "agent"), ("No thanks, goodbye", "customer")]
    events = [say(name, *said) for name, text in calls for said in [(text,), *goodbye]]
    found = board_of(tracked([*events, end("leaving"), end("asking")]))
    assert "CLOSE" in found.find("asking").topics
    assert [row["session_id"] for row in overview(found, search="close account")["ended"]] == ["leaving"]


def test_an_alerts_message_is_found():
    assert shown(board_of(UPDATES), search="the customer asked") == ["other"]


def test_the_desk_that_is_named_comes_before_worse_calls_at_others():
    events = [say(f"c{n}", MANAGER if n > 1 else HOTEL, meta={"agent": f"Desk {n}"}) for n in (10, 11, 1, 12, 2)]
    found = board_of(tracked(events))
    assert shown(found, search="Desk 1") == ["c1", "c10", "c11", "c12"]
    assert shown(found, search='"Desk 1"') == ["c1"]


def test_a_standing_search_takes_in_new_turns():
    updates = tracked([say("a", "hello"), say("b", "a refund"), say("a", "my refund")])
    found = board_of(update for update in updates if update.turn == 0)
    assert shown(found, search="refund") == shown(found, search="refund") == ["b"]
    for update in updates:
        found.apply(update, 0)
    assert shown(found, search="refund") == ["a", "b"]


@given(st.text("ab é\u0301'’,.-\u2011[]\"我がﬁ\n", max_size=20), st.integers(0, 5))
def test_marking_keeps_the_text_and_marks_the_word_asked_for(text, place):
    pieces, words = marked(text, {place}), words_of(text).split()
    assert "".join(pieces) == text
    if place < len(words):
        assert words[place] in words_of(pieces[1]).split()
