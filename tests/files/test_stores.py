"""A store as the input of the commands that read dialogues."""

from contextlib import closing

import pytest

from tests.monitor.boards import BANK, HOTEL, MANAGER, start, tracked
from tests.support import SAMPLES, end, plain, read_lines, run, say, values
from turntrack import TurntrackError
from turntrack.core.reading import settled_tags
from turntrack.files.source import Source, read_events
from turntrack.files.stores import live_updates
from turntrack.history.store import Store
from turntrack.intake.preparation import Preparer
from turntrack_models import SAMPLE_CALLS, SAMPLE_RULES
from turntrack_training.corpus import read_corpus


def test_a_store_is_read_while_it_is_written_with_settled_tags_that_are_a_machines(tmp_path):
    updates = tracked(SAMPLES)
    with closing(Store(tmp_path / "calls?#.store")) as store:
        store.write((1.0, update) for update in updates)
        dialogues = read_corpus(Source(store.path), Preparer())
    assert len(dialogues) == len({event["session_id"] for event in SAMPLES})
    for dialogue in dialogues:
        own = [update for update in updates if update.session_id == dialogue.id]
        assert [said.tag for said in dialogue.utterances] == settled_tags(own)
        assert not any(said.by_person for said in dialogue.utterances)


def test_calls_keep_their_times_and_meta_and_a_reused_id_stays_two_calls(tmp_path):
    first = [say("a", HOTEL, timestamp="2026-01-01T09:00:00Z"), end("a", meta={"outcome": "booked"})]
    with closing(Store(tmp_path / "calls.db")) as store:
        store.write((5.0, update) for update in tracked(first))
        store.write((6.0, update) for update in tracked([end("other"), say("a", BANK)]))
    events, problems = read_events(Source(store.path))
    assert problems == []
    assert [(event.session_id, event.text, event.timestamp, event.meta) for event in events] == [
        ("a", HOTEL, "2026-01-01T09:00:00Z", {"outcome": "booked"}),
        ("a", None, 1767258000, None),
        ("a#2", BANK, 6.0, None),
    ]


@pytest.mark.parametrize(
    "times",
    [
        [{"timestamp": f"2026-01-01T09:00:{second:02}Z"} for second in (0, 9, 20, 45)],
        [{"timestamp": 1_800_000_000}, {}, {}, {"timestamp": 1_800_000_045}],
        [{"audio_time": second} for second in (0, 9, 20, 45)],
        [{}, *({"audio_time": second} for second in (9, 20, 45))],
    ],
)
def test_a_call_that_is_tracked_again_keeps_its_start_and_its_length(tmp_path, times):
    events = [start("a"), say("a", HOTEL), say("a", BANK), end("a")]
    live = tracked(event | time for event, time in zip(events, times, strict=True))
    with closing(Store(tmp_path / "calls.db")) as store:
        store.write((5.0, update) for update in live)
    again = tracked(plain(read_events(Source(store.path))[0]))
    assert (again[-1].start, again[-1].seconds) == (live[-1].start, live[-1].seconds)
    assert again[-1].seconds >= 36


def test_the_live_runs_updates_come_back_whole_and_an_open_call_is_summed_up(tmp_path):
    live = tracked([*SAMPLES, say("open", f"{HOTEL}. {MANAGER}")])
    with closing(Store(tmp_path / "calls.db")) as store:
        store.write((5.0, update) for update in reversed(live))
    calls = [read_lines(lines) for lines in live_updates(store.path)]
    assert {call[-1]["type"] for call in calls} == {"session"}
    stored = values([update for call in calls for update in call])
    so_far = stored.pop(("open", "session", -1, ""))
    assert (so_far["reason"], so_far["main_topic"], so_far["alerts"]) == (
        "end-of-input",
        "HOTEL",
        ["Asked for a manager"],
    )
    assert stored == values(plain(live))


def test_a_stores_rows_are_those_of_the_live_run_unless_it_is_tracked_again(tmp_path):
    with closing(Store(tmp_path / "calls.db")) as store:
        store.write((5.0, update) for update in tracked(SAMPLES))

    def rows(*arguments):
        return {row["session_id"]: row for row in read_lines(run("track", *arguments, "--rows", "calls").stdout)}

    masked = ("--mask", "towels", "--rows", "turns")
    live = rows(SAMPLE_CALLS, "--rules", SAMPLE_RULES)
    assert rows(store.path) == live
    assert "Asked for a manager" in live["late-driver"]["alerts"]
    assert "towels" not in str([row["text"] for row in read_lines(run("track", store.path, *masked).stdout)])


def test_a_store_without_text_and_a_file_that_is_no_store_are_refused(tmp_path):
    with closing(Store(tmp_path / "calls.db", keeps_text=False)) as store:
        store.write((1.0, update) for update in tracked([say("a", HOTEL)]))
    (tmp_path / "other.db").write_text("not a database\n" * 20)
    for name, cause in (("calls.db", "--no-text"), ("other.db", "not a turntrack store")):
        with pytest.raises(TurntrackError, match=cause):
            read_events(Source(tmp_path / name))
