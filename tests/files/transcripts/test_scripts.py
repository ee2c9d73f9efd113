import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.files.support import BLOCK, CALL, HELLO, LOST, events_of, said, saved
from turntrack import TurntrackError
from turntrack.files.entries import Context, TimeUnit
from turntrack.files.transcripts.scripts import read_script

NAMES = {"Kim Lee": "agent", "Sam": "customer", "Speaker 1": "agent", "Speaker 2": "customer"}
NAMES |= {"客服": "agent", "客户": "customer", "एजेंट": "agent", "ग्राहक": "customer"}
PARTIES = [("Agent", "Kim Lee", 1, "客服", "एजेंट"), ("Customer", "Sam", 2, "客户", "ग्राहक")]
HEADERS = [
    "",
    "Chat Transcript\n\n",
    "Chat started: 2026-03-02 09:14 AM\nDepartment: Cards\n\n",
    "Call ID: 17\nAgent: Kim Lee\nCustomer: Sam\nDate: 2 March 2026\n",
    "Agent: Kim Lee\nCustomer: sam@example.com\n-----\n",
    "Agent: Kim Lee\nDepartment: Cards\n",
    "Fecha: 2026-03-02\nCola: Tarjetas\n\n",
]
UNTIMED = [
    "{role}: {text}\n",
    "**{role}:** {text}\n\n",
    "\x1b[1;32m{role}:\x1b[0m {text}\r\n",
    "{name}: {text}\n",
    "{name} ({role}): {text}\n",
    "{role} [{name}]: {text}\n",
    "[{role}] {name}: {text}\n",
    "[{role}] {text}\n",
    "<{name}> {text}\n",
    "{role} - {text}\n",
    "{hindi}: {text}\n",
    "{mandarin}：{text}\n",
    "【{mandarin}】{text}\n",
    "{role}:\n{text}\n\n",
    "{role}\n{text}\n",
    "{role}\n\n{text}\n\n",
    "{name}\n{text}\n\n",
    "{name} ({role})\n{text}\n",
]
TIMED = [
    "[00:0{second}] {role}: {text}\n",
    "(09:14:0{second} AM) {name}: {text}\n",
    "{name} ({role}, 9:14:0{second} pm): {text}\n",
    "[2026-03-02 09:14:0{second}] {name} ({role}): {text}\n",
    "25/03/2026, 09:14:0{second} - {name}: {text}\n",
    "\u200e[25.03.26, 9.14.0{second}] \u202a{name}\u202c: {text}\n",
    "25/3/2026, 9:14:0{second}\u00a0p.\u00a0m. - {name}: {text}\n",
    "[2026/3/25 下午9:14:0{second}] {name}: {text}\n",
    "[9:14:0{second} p. m., 25/3/2026] {name}: {text}\n",
    "25/03/2026 às 9:14:0{second} da noite - {name}: {text}\n",
    "{name} ( 1m {second}s ): {text}\n",
    "09:14:0{second} From {name} to Everyone:\n\t{text}\n",
    "[00:0{second}.000 --> 00:0{second}.900] Speaker {number}: {text}\n",
    "9:14:0{second} AM | {name} | {text}\n",
    "[{role}] [00:0{second}] {text}\n",
    "Speaker {number}  0:0{second}\n{text}\n\n",
    "{name} - Mar 2, 2026 9:14:0{second} AM\n{text}\n",
    "{name}\n9:14:0{second} AM\n{text}\n\n",
    "00:00:0{second}\n{role}: {text}\n",
]


def log(form):
    lines = []
    for turn, (_, text) in enumerate(CALL):
        party = dict(zip(("role", "name", "number", "mandarin", "hindi"), PARTIES[turn % 2], strict=True))
        lines.append(form.format(**party, text=text, second=4 * turn))
    return "".join(lines)


@pytest.mark.parametrize("form", UNTIMED + TIMED)
def test_each_layout_under_each_header(tmp_path, form):
    for header in HEADERS:
        events = events_of(saved(tmp_path, "chat.txt", header + log(form)))
        assert said(events, **NAMES) == CALL, header
        if form in TIMED:
            assert [event.seconds - events[0].seconds for event in events] == [0, 4, 8]


@pytest.mark.parametrize("form", ["{role}: {text}\n", "{name}: {text}\n", "[00:0{second}] {name}: {text}\n"])
@pytest.mark.parametrize(
    "inside",
    [
        "Problem: card lost",
        "Error: Card declined.",
        "Motivo: robo",
        "Thanks\n" * 9 + "Bye",
        "so I left the chat",
        "My worry: It is gone.",
        "Note: a\nNote: b",
        "10:30",
        "(the blue one)",
        "**Step 1**",
        "This is what the screen says: no card",
    ],
)
def test_a_label_inside_a_message_is_text(tmp_path, form, inside):
    events = events_of(saved(tmp_path, "chat.txt", log(form).replace(LOST, f"{LOST}\n{inside}")))
    assert said(events, **NAMES) == [CALL[0], ("customer", " ".join([LOST, *inside.split()])), CALL[2]]


@pytest.mark.parametrize("form", ["{role}: {text}\n", "[{role}] {text}\n", "{name}\n{text}\n\n", TIMED[0]])
@pytest.mark.parametrize(
    "remark", ["[Call on hold]", "[Hold: 2 min]", "(hold music)", "--- Transferred ---", "[00:05] <Silence>"]
)
def test_a_remark_is_nobody_s_speech(tmp_path, form, remark):
    events = events_of(saved(tmp_path, "chat.txt", log(form).replace(LOST, f"{LOST}\n{remark}")))
    assert said(events, **NAMES) == CALL


def test_a_dated_line_without_a_speaker_is_the_tool_s(tmp_path):
    text = log("25/03/2026, 09:14:0{second} - {role}: {text}\n") + "25/03/2026, 09:15 - Sam verließ die Gruppe"
    assert said(events_of(saved(tmp_path, "chat.txt", text))) == CALL


def test_an_aside_in_a_label_makes_no_other_speaker(tmp_path):
    text = f"Kim (sighs): {HELLO}\nSam: {LOST}\nKim (laughing): {BLOCK}"
    assert [event.speaker for event in events_of(saved(tmp_path, "chat.txt", text))] == ["Kim", "Sam", "Kim"]


@pytest.mark.parametrize("line", ["Supervisor: one moment", "Maria: I will take over."])
def test_a_third_speaker_may_speak_once(tmp_path, line):
    events = events_of(saved(tmp_path, "chat.txt", log("{role}: {text}\n") + line))
    assert said(events) == [*CALL, tuple(line.split(": "))]


def test_a_doubtful_label_is_pointed_out_and_can_be_named(tmp_path, caplog):
    file = saved(tmp_path, "chat.txt", log("{role}: {text}\n") + "maria: one moment")
    assert len(events_of(file)) == 3
    assert "chat.txt, line 4" in caplog.text and "--speaker" in caplog.text and "maria" not in caplog.text
    assert len(events_of(file, speakers={"Maria": "agent"})) == 4


@pytest.mark.parametrize("labels", [["ann", "bob", "eve"], ["0", "1", "0"]])
def test_labels_that_are_alike_are_all_speakers(tmp_path, labels):
    events = events_of(saved(tmp_path, "chat.txt", "".join(f"{label}: fine\n" for label in labels)))
    assert [event.speaker for event in events] == labels


def test_between_two_roles_a_label_needs_more_than_a_sentence(tmp_path):
    assert len(events_of(saved(tmp_path, "chat.txt", log("{role}: {text}\n") + "Symptom: It beeps."))) == 3


@pytest.mark.parametrize(("hour", "unit", "step"), [("09", None, 240), ("09", TimeUnit.s, 4), ("00", None, 4)])
def test_two_numbers_are_a_time_of_day_unless_they_start_near_zero(tmp_path, hour, unit, step):
    events = events_of(saved(tmp_path, "chat.txt", log(hour + ":0{second} {role}: {text}\n")), time_unit=unit)
    assert events[1].seconds - events[0].seconds == step


def test_above_turns_with_times_a_header_may_say_anything(tmp_path):
    text = "Chat 17\nVisitor: not signed in\n" + log(TIMED[0])
    assert said(events_of(saved(tmp_path, "chat.txt", text))) == CALL


def test_short_first_turns_are_no_header(tmp_path):
    events = events_of(saved(tmp_path, "chat.txt", f"Date: 2 March\n\nAgent: Acme Bank\n\nCustomer: {LOST}\n"))
    assert said(events) == [("agent", "Acme Bank"), ("customer", LOST)]


def test_the_tool_s_own_lines_are_dropped_and_midnight_is_passed(tmp_path):
    text = f"""(11:59:00 PM) *** Sam joined ***
(11:59:50 PM) Agent: {HELLO}
(11:59:55 PM) Kim has left the chat
(12:00:10 AM) Visitor 42: {LOST}
(12:00:20 AM) Agent: {BLOCK}

Chat ended: 12:01 AM"""
    events = events_of(saved(tmp_path, "chat.log", text))
    assert said(events) == CALL
    assert [event.seconds - events[0].seconds for event in events] == [0, 20, 30]


@pytest.mark.parametrize("text", ["", "Meeting Notes\nWe met.\n", "[main]\nport = 1\n", "This is the data: calls\n"])
def test_prose_is_no_log(tmp_path, text):
    with pytest.raises(TurntrackError, match="no line has the form"):
        events_of(saved(tmp_path, "notes.txt", text))


@given(st.lists(st.sampled_from([*"\n\n :()[]-*,é", "Agent", "Kim", "to", "9:14", "13/13/13 ", " PM", "5s", "From "])))
def test_any_text_gives_turns_or_a_message(pieces):
    try:
        assert all(entry.fields["speaker"] for entry in read_script("a.txt", "a", "".join(pieces), Context()))
    except TurntrackError as error:
        assert "a.txt, line" in str(error)
