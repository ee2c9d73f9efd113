"""A turn holds what its speaker said to the other side, once, and nothing else."""

import pytest

from tests.files.support import BLOCK, CALL, HELLO, LOST, as_lines, events_of, said, saved
from turntrack.core.errors import TurntrackError
from turntrack.core.timestamps import epoch_seconds
from turntrack.intake.feeds import Feed

NOTE = "Looks like fraud to me."


def with_note(folder, suffix, reply, note):
    rows = [{"call": "a", "role": role, "body": text} | reply for role, text in CALL]
    rows.insert(2, {"call": "a", "role": "agent", "body": NOTE} | note)
    table = "\n".join(";".join(map(str, cells)) for cells in [rows[0], *(row.values() for row in rows)])
    return saved(folder, f"a.{suffix}", {"csv": table, "jsonl": as_lines(rows), "json": {"messages": rows}}[suffix])


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "json"])
@pytest.mark.parametrize(
    ("reply", "note"),
    [
        ({"private": "f"}, {"private": "t"}),
        ({"Is Internal": "N"}, {"Is Internal": "Y"}),
        ({"public": 1.0}, {"public": 0.0}),
        ({"internal": False, "type": "note"}, {"internal": True, "type": "phone"}),
        ({"visibility": "all"}, {"visibility": "Internal"}),
    ],
)
def test_a_private_note_is_no_turn(tmp_path, suffix, reply, note):
    assert said(events_of(with_note(tmp_path, suffix, reply, note))) == CALL


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "json"])
def test_a_flag_that_cannot_be_read_is_refused(tmp_path, suffix):
    with pytest.raises(TurntrackError, match="`private` is neither true nor false"):
        events_of(with_note(tmp_path, suffix, {"private": "FALSCH"}, {"private": "WAHR"}))


@pytest.mark.parametrize("suffix", ["csv", "json"])
def test_a_user_beside_a_contact_needs_its_role(tmp_path, suffix):
    messages = [{"role": "Contact", "text": LOST}, {"role": "User", "text": BLOCK}]
    content = f"role;text\nContact;{LOST}\nUser;{BLOCK}" if suffix == "csv" else {"messages": messages}
    file, roles = saved(tmp_path, f"a.{suffix}", content), {"user": "agent", "contact": "customer"}
    with pytest.raises(TurntrackError, match="--speaker user=agent"):
        events_of(file)
    assert said(events_of(file, speakers=roles), **roles) == CALL[1:]


WROTE = "On Fri, 15 Jan 2027 at 08:01, Support <help@example.com> wrote:"


@pytest.mark.parametrize(
    "body",
    [
        f"{LOST}\r\n\r\n{WROTE}\r\n> {HELLO}\r\n>\r\n>> older",
        f"{WROTE}\n\n> {HELLO}\n\n{LOST}",
        f"{LOST}\n\nOn Fri, Jan 15, 2027 at 8:01 AM Support <\nhelp@example.com> wrote:\n\n> {HELLO}",
        f"{LOST}\n\nOn Fri, Jan 15, 2027 at 8:01 AM Support <help@example.com>\nwrote:\n{HELLO}",
        f"{LOST}\n\nAm 15.01.2027 um 08:01 schrieb Support <help@example.com>:\n> {HELLO}",
        f"{LOST}\n\n-----Original Message-----\nFrom: Support\n\n{HELLO}",
        f"{LOST}\n________________________________\nFrom: Support\nSent: Friday\nTo: me\n\n{HELLO}",
        f"<div>{LOST}</div><div><div>On 15 Jan 2027, at 08:01, Kim wrote:</div><blockquote>{HELLO}</blockquote></div>",
        f"<blockquote>{HELLO}<blockquote>older</blockquote>more</blockquote><p>{LOST}</p>",
        f"<p>{LOST}</p><hr><div><b>From:</b> Support<br><b>Sent:</b> Friday</div><p>{HELLO}</p>",
    ],
)
def test_quoted_mail_is_not_the_writer_s(tmp_path, body):
    file = saved(tmp_path, "a.json", {"messages": [{"role": "customer", "body": body}]})
    assert said(events_of(file)) == [("customer", LOST)]


def as_event(text):
    return Feed().convert({"session_id": "a", "speaker": "agent", "text": text})[0].text


@pytest.mark.parametrize(
    "text",
    [
        "On 3 May your colleague wrote:\nwe will refund you\nand nothing has come",
        "I need:\n> a refund\n> an apology",
        "From: Leeds\nTo: York\nDate: Friday",
        "I need a <break from this, and 1 < 2",
    ],
)
def test_what_a_person_types_stays(text):
    assert as_event(text) == text


@pytest.mark.parametrize(
    "text",
    [
        'This call<break time="0.4s"/>may be recorded & kept.',
        '<speak><s>This call</s><s>may be <emphasis level="strong">recorded</emphasis> &amp; kept.</s></speak>',
        '<emotion value="calm"/> This <say-as interpret-as="verbatim">call</say-as> may be recorded & kept.',
        'This call may be <amazon:effect name="whispered">recorded</amazon:effect> & kept.',
    ],
)
def test_voice_markup_is_not_spoken(text):
    assert as_event(text) == "This call may be recorded & kept."


def captions(folder, *cues):
    body = "".join(f"00:00:0{start}.000 --> 00:00:0{start + 1}.000\n{cue}\n\n" for start, cue in enumerate(cues))
    return events_of(saved(folder, "a.vtt", f"WEBVTT\n\n{body}"))


def test_roll_up_captions_give_each_line_once_at_its_first_time(tmp_path):
    one, two, three = (f"{role}: {text}" for role, text in CALL)
    events = captions(tmp_path, one, f"{one}\n{two}", two, f"{two}\n{three}", f"{two}\n{three}\n{two}")
    assert said(events) == [*CALL, CALL[1]] and [event.audio_time for event in events] == [0, 1, 3, 4]


def test_captions_that_grow_word_by_word_give_whole_lines(tmp_path):
    cues = ["customer: I", "customer: I lost", f"customer: {LOST}", "agent: I will", f"agent: {BLOCK}"]
    assert said(captions(tmp_path, *cues)) == CALL[1:]


def test_a_speaker_who_says_the_same_again_is_no_roll_up(tmp_path):
    assert len(captions(tmp_path, *["agent: Hello?"] * 3, "customer: Yes", "customer: Yes I am here")) == 5


@pytest.mark.parametrize("suffix", ["json", "csv"])
def test_a_chat_in_one_comment_gives_its_turns_and_ends_at_the_comment_s_time(tmp_path, suffix):
    chat = "(11:00:50) *** Visitor 65 joined the chat ***\n"
    chat += f"(11:01:00) Kim (Agent): {HELLO}\n(11:01:30) Visitor 65: {LOST}\n(11:02:00) Kim (Agent): {BLOCK}"
    ticket = {"id": 7, "comments": [{"author_id": -1, "created_at": "2027-01-15T10:09:00Z", "body": chat}]}
    table = f'call,author,created_at,body\n7,-1,2027-01-15T10:09:00Z,"{chat}"\n7,agent,,Hi\n7,agent,,Bye'
    events = events_of(saved(tmp_path, f"a.{suffix}", ticket if suffix == "json" else table))[:3]
    assert said(events) == CALL
    assert [epoch_seconds("2027-01-15T10:09:00Z") - event.seconds for event in events] == [60, 30, 0]


def test_a_table_without_a_header_has_none_of_its_words_printed(tmp_path):
    for first in ("a,customer,my password is tulip", "call,customer,my password is tulip"):
        with pytest.raises(TurntrackError, match="below a row that names its columns") as refusal:
            events_of(saved(tmp_path, "a.csv", f"{first}\na,agent,thanks"))
        assert "tulip" not in str(refusal.value)
