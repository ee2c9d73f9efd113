"""Times as tables, JSON and logs write them, and the order of the turns that follows."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.files.support import CALL, as_lines, events_of, problems_of, said, saved, written
from turntrack import TurntrackError
from turntrack.core.timestamps import epoch_seconds
from turntrack.files.entries import BLOCK_RECORDS, TimeUnit
from turntrack.files.source import Source, read_events

FORMS = ["a.csv", "a.jsonl", "a.json"]
MORNING = epoch_seconds("2026-05-19T09:14")


def file_of(folder, name, step=1, **columns):
    """One call with these columns: as rows, as JSON Lines, or as a list of messages."""
    rows = [
        {"call_id": "c", "role": speaker, "message": text} | {column: cells[turn] for column, cells in columns.items()}
        for turn, (speaker, text) in enumerate(CALL)
    ][::step]
    if name == "a.json":
        return saved(folder, name, {"messages": rows})
    return saved(folder, name, as_lines(rows)) if name == "a.jsonl" else written(folder, name, rows)


def minutes(events):
    return [round((event.seconds - events[0].seconds) / 60, 2) for event in events]


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(
    "columns",
    [
        {"date": ["2026-05-19"] * 3, "time": ["09:14", "09:20", "09:26"]},
        {"Call Date": ["19.05.2026"] * 3, "Start Time": ["9:14:00", "9:20:00", "9:26:00"]},
        {"date": ["2026-05-19T00:00:00"] * 3, "time": ["9:14 AM", "9:20\u202fam", "9:26 a.\u00a0m."]},
        {"day": ["May 19, 2026", "", ""], "time": ["09:14", "09:20", "09:26"]},
        {"Date (UTC)": ["20260519"] * 3, "Time (UTC)": ["091400", "092000", "092600"]},
        {"msg_date": ["19.05.2026"] * 3, "msg_time": ["09.14", "09.20", "09.26"]},
        {"date": ["2026-05-19"] * 3, "time": ["09:14:00Z", "10:20:00+01:00", "09:26 UTC"]},
        {"date": [46161] * 3, "time": [0.384722, 0.388889, 0.393056]},
        {"timestamp": [46161.384722, 46161.388889, 46161.393056]},
        {"created_at": ["46161,384722", "46161,388889", "46161,393056"]},
        {"timestamp": ["19/05/2026 09:14", "19/05/2026 09:20", "19/05/2026 09:26"]},
        {"timestamp": ["Tue, 19 May 2026 11:14:00 +0200", "5/19/2026 9:20 AM", "2026年5月19日 上午9:26"]},
        {"sent_at": ["19.5.2026 9.14", "19.5.2026 9.20.00", "19.05.2026 09:26 Uhr"]},
        {"date": ["2026-05-19 09:14", "2026-05-19 09:20", "2026-05-19 09:26"]},
    ],
)
def test_a_date_in_any_form_and_the_newest_row_first_or_last(tmp_path, name, step, columns):
    events = events_of(file_of(tmp_path, name, step, **columns))
    assert said(events) == CALL
    assert [event.seconds - MORNING for event in events] == [0, 360, 720]


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(
    "columns",
    [
        {"time": ["23:55:00", "23:59:00", "00:03:00"]},
        {"time": ["11:58 PM", "12:02 AM", "12:06 AM"]},
        {"time": ["23:55", "23:59", "00:03"]},
        {"time": ["12:55:00", "12:59:00", "1:03:00"]},
        {"date": [46161] * 3, "time": [0.996528, 0.999306, 0.002083]},
        {"date": ["2026-05-19"] * 3, "time": ["23:55", "23:59", "00:03"]},
        {"date": ["2026-05-19", "2026-05-19", "2026-05-20"], "time": ["23:55", "23:59", "00:03"]},
        {"time": ["25/10/2026 02:55", "25/10/2026 02:59", "25/10/2026 02:03"]},
        {"date": ["2026-11-01"] * 3, "time": ["1:55 AM", "1:59 AM", "1:03 AM"]},
        {"time": ["29/03/2026 01:55", "29/03/2026 01:59", "29/03/2026 03:03"]},
        {"time": ["2026-10-25 02:55", "2026-10-25 02:59", "2026-10-25 02:03"]},
        {"time": ["2026-10-25T02:55+02:00", "2026-10-25T02:59+02:00", "2026-10-25T02:03+01:00"]},
    ],
)
def test_a_call_runs_on_over_midnight_and_a_change_of_the_clocks(tmp_path, name, step, columns):
    events = events_of(file_of(tmp_path, name, step, **columns))
    assert (said(events), minutes(events)) == (CALL, [0, 4, 8])


@pytest.mark.parametrize(
    ("columns", "unit", "seconds"),
    [
        ({"date": ["2026-05-19"] * 3, "start": ["00:02", "00:09", "01:30"]}, None, [2, 9, 90]),
        ({"date": ["2026-05-19"] * 3, "start": [2, 9, 90]}, None, [2, 9, 90]),
        ({"day": ["Monday"] * 3, "start": ["0:02", "0:09", "75:00"]}, None, [2, 9, 4500]),
        ({"time": ["09:14", "09:20", "09:26"]}, TimeUnit.s, [554, 560, 566]),
        ({"start": [40000.5, 40004.5, 40009]}, None, [40000.5, 40004.5, 40009]),
        ({"time": [0.375, 0.376389, 0.377778]}, None, [32400, 32520, 32640]),
        ({"start": [-0.4, 3, 9]}, None, [0, 3, 9]),
    ],
)
def test_times_that_give_no_date(tmp_path, columns, unit, seconds):
    assert [event.seconds for event in events_of(file_of(tmp_path, "a.csv", **columns), time_unit=unit)] == seconds


@pytest.mark.parametrize("day", ["2026-10-24", "2026-10-25"])
def test_unsorted_rows_of_a_long_day_are_not_moved(tmp_path, day):
    events = events_of(file_of(tmp_path, "a.csv", date=[day] * 3, time=["08:00", "21:00", "08:40"]))
    assert minutes(events) == [0, 40, 780]


def test_turns_of_one_minute_keep_their_order_when_the_newest_is_first(tmp_path, caplog):
    file = file_of(tmp_path, "a.csv", -1, time=["2026-05-19 09:14", "2026-05-19 09:14", "2026-05-19 09:15"])
    assert said(events_of(file)) == CALL
    assert "newest turns come first" in caplog.text


def test_without_times_the_message_ids_show_that_the_newest_is_first(tmp_path):
    assert said(events_of(file_of(tmp_path, "a.csv", -1, message_id=[8, 9, 12]))) == CALL


def test_a_whole_call_s_date_may_have_any_form(tmp_path):
    record = {"date": "19/05/2026", "time": "09:14", "messages": [{"role": "user", "content": "Hello"}]}
    assert events_of(saved(tmp_path, "a.json", record))[0].seconds == MORNING


def test_json_lines_asks_about_a_date_unless_a_far_later_row_settles_it(tmp_path):
    rows = [
        {"session_id": n, "speaker": "a", "text": "b", "timestamp": "01/02/2026 10:00"} for n in range(BLOCK_RECORDS)
    ]
    with pytest.raises(TurntrackError, match="line 1: 01/02/2026 could be two dates"):
        events_of(saved(tmp_path, "a.jsonl", as_lines(rows)))
    rows.append(rows[0] | {"timestamp": "13/02/2026 10:00"})
    assert events_of(saved(tmp_path, "a.jsonl", as_lines(rows)))[0].timestamp == "2026-02-01T10:00:00"


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ("c,agent,hello,4111 1111 1111 1111", "`time` is not a time"),
        ("c,agent,hello, again,2026-05-19 09:14", "more cells"),
        ("c,agent,hello,", "need sorting, but this has no timestamp"),
    ],
)
def test_one_bad_row_is_named_and_many_stop_the_reading(tmp_path, bad, message):
    rows = ["call,role,text,time", *(f"c,agent,hello,2026-05-19 09:{n * 7 % 40:02}" for n in range(40))]
    events, (problem,) = read_events(Source(saved(tmp_path, "a.csv", "\n".join([*rows, bad]))))
    assert len(events) == 40 and "line 42" in problem and message in problem and "4111" not in problem
    with pytest.raises(TurntrackError, match=r"line 42.*\(9 of the 49 records are bad\)"):
        problems_of(saved(tmp_path, "a.csv", "\n".join([*rows, *[bad] * 9])))


@given(
    st.lists(
        st.lists(st.sampled_from([*"0019:-./, ", "2026", "23:59", " p. m.", "46161", "E+9"])), min_size=6, max_size=6
    )
)
def test_any_cells_give_times_or_a_message(tmp_path_factory, pieces):
    cells = list(map("".join, pieces))
    try:
        events = read_events(Source(file_of(tmp_path_factory.mktemp("t"), "a.jsonl", time=cells[:3], date=cells[3:])))[
            0
        ]
    except TurntrackError as error:
        assert "a.jsonl, line" in str(error)
    else:
        assert all(event.seconds is None or event.seconds >= 0 for event in events)


def moments(folder, *cells):
    table = "call;speaker;text;time\n" + "".join(f"c{row};agent;hello;{cell}\n" for row, cell in enumerate(cells))
    return [event.timestamp for event in events_of(saved(folder, "zones.csv", table))]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["2027-01-15 09:00:00 GMT+0200"], "2027-01-15T09:00:00+02:00"),
        (["Fri Jan 15 2027 09:00:00 GMT+0530 (India Standard Time)"], "2027-01-15T09:00:00+05:30"),
        (["15 Jan 2027 09:00 UTC-3"], "2027-01-15T09:00:00-03:00"),
        (["1/15/2027 9:00 PM EST"], "2027-01-15T21:00:00-05:00"),
        (["Fri Jan 15 09:00:00 CET 2027"], "2027-01-15T09:00:00+01:00"),
        (["1/15/2027 9:00 CST", "7/15/2027 9:00 CDT"], "2027-01-15T09:00:00-06:00"),
        (["1/15/2027 9:00 IST", "7/15/2027 9:00 IST"], "2027-01-15T09:00:00"),  # India, Israel or Ireland
    ],
)
def test_a_time_zone_s_name_gives_its_offset(tmp_path, cells, expected):
    assert epoch_seconds(moments(tmp_path, *cells)[0]) == epoch_seconds(expected)


@pytest.mark.parametrize("other", ["1/15/2027 9:00 EST", "2027-01-15T07:00:20Z"])
def test_a_name_of_several_zones_is_refused_beside_another_zone(tmp_path, other):
    with pytest.raises(TurntrackError, match="IST names no sure one"):
        moments(tmp_path, "1/15/2027 9:00 IST", other)


def test_a_text_log_s_times_may_have_zones(tmp_path):
    log = "[2027-01-15 09:00:00 EST] Agent: Hello\n[2027-01-15 16:00:20 GMT+2] Customer: Hi"
    first, second = events_of(saved(tmp_path, "a.txt", log))
    assert (first.seconds, second.seconds - first.seconds) == (epoch_seconds("2027-01-15T14:00:00Z"), 20)


@pytest.mark.parametrize("clock", ["timestamp", "audio_time"])
@pytest.mark.parametrize("between", [0, 9000])
def test_a_turn_from_before_its_call_s_end_is_read_before_it(tmp_path, clock, between):
    def turn(call, text, seconds):
        return {"session_id": call, "speaker": "agent", "text": text, clock: seconds}

    records = [turn("a", "first", 0), {"session_id": "a", "type": "end", clock: 20}]
    records += [turn("b", "other", number) for number in range(between)]
    records += [turn("a", "second", 15), turn("a", "first", 0), turn("a", "third", 20), turn("a", "too late", 21)]
    events = events_of(saved(tmp_path, "a.jsonl", as_lines(records)))
    assert [event.text for event in events if event.session_id == "a"] == ["first", "second", "third", None, "too late"]
    assert len(events) == 5 + between
