"""The store itself: what it finds, what it leaves of a deleted call, and the files that it refuses."""

import os
import random
import re
import shutil
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing
from math import inf

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from msgspec.structs import replace

from tests.monitor.boards import HOTEL, MANAGER, board_of, overview, topic_update, tracked
from tests.support import ROOT, SAMPLES, end, say, traffic
from turntrack.core.reading import settled_tags
from turntrack.core.updates import Alert, Note, Quote, Summary, call_of
from turntrack.history import queries
from turntrack.history import store as stores
from turntrack.history.database import StoreError, reading
from turntrack.history.queries import Wanted
from turntrack.history.store import Store


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path / "calls.db")) as store:
        yield store


def write(store, updates, time=1.0, **more):
    store.write([(time, update) for update in updates], **more)


def found(store, **wanted):
    return [call.session_id for call in queries.search(store.path, Wanted(**wanted))[1]]


def contents(store):
    return b"".join(path.read_bytes() for path in store.path.parent.iterdir())


def test_repeats_and_any_order_store_each_call_once_and_whole(store):
    updates = tracked(traffic(6))
    jumbled = random.Random(0).sample(updates * 2, 2 * len(updates))
    for start in range(0, len(jumbled), 20):
        write(store, jumbled[start : start + 20])
    calls = list(queries.all_calls(store.path))
    assert len(calls) == queries.search(store.path, Wanted())[0] == 6
    for call in calls:
        own = [update for update in updates if call_of(update) == call.id]
        assert {name: update for name, (_, update) in call.updates.items()} == {update.id: update for update in own}
        assert [line.tag for line in call.transcript.in_order()] == settled_tags(own)


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    odd = [
        say("CA99471", "The Wi-Fi in the café is down: I can’t pay, so freeze", meta={"agent": "Desk 10"}),
        say("CA99471", "Mm-hm. NEAR or not", "agent"),
        say("CA99471", "everything now. 我要投诉你们"),
        end("CA99471"),
    ]
    updates = tracked([*SAMPLES, *odd])
    with closing(Store(tmp_path_factory.mktemp("store") / "calls.db")) as store:
        write(store, updates)
        yield store, board_of(updates)


PIECES = "wifi wi-fi e-mail cafe cant freeze everything now mm 投诉 投们 9471 desk 1 bank card ma the OR NEAR ¶"


@given(st.lists(st.sampled_from([*PIECES.split(), *'""*?[%_\'(:^\0']), min_size=1, max_size=4).map(" ".join))
@example('"freeze everything"')
@example('"now mm"')
@example('"the wifi in"')
@example("9471 投诉")
@example("ping")
def test_the_history_finds_what_the_live_search_finds(searched, search):
    store, board = searched
    live = overview(board, search=search)["matching_ended"]
    assert queries.search(store.path, Wanted(search))[0] == live
    assert set(found(store, search=search)) >= {row["session_id"] for row in overview(board, search=search)["ended"]}


def test_filters_ranks_and_pages(store, monkeypatch):
    for day, (text, agent) in enumerate([(HOTEL, "Desk 1"), (MANAGER, "Desk 10"), (HOTEL, "Desk 2")]):
        meta = {"agent": agent, "queue": "Rooms" if text == HOTEL else "Cards"}
        write(store, tracked([say(f"c{day}", text, meta=meta), end(f"c{day}")]), time=day)
    assert found(store) == ["c2", "c1", "c0"]
    assert found(store, search="Desk 1") == ["c0", "c1"]
    assert found(store, since=1, until=2) == found(store, rule="Asked for a manager") == ["c1"]
    assert found(store, agent="Desk 1") == found(store, queue="Rooms", until=2, topic="HOTEL") == ["c0"]
    assert found(store, topic="HOT") == []
    assert queries.choices(store.path)["queue"] == ["Cards", "Rooms"]
    monkeypatch.setattr(queries, "PAGE_UPDATES", 1)
    matching, (call,) = queries.search(store.path, Wanted(), skip=1)
    assert (matching, call.session_id) == (3, "c1")


def test_a_wiped_call_leaves_no_trace_and_does_not_come_back(store):
    names = [f"q{number:03}z" for number in range(150)]
    events = [say(f"id{name}", f"{HOTEL} word{name}", meta={"agent": f"agent{name}"}) for name in names * 3]
    updates = tracked([*events, *(end(f"id{name}") for name in names[::2])])
    write(store, updates)
    deleted = random.Random(0).sample(names, 100)
    for name in deleted:
        assert len(store.delete(f"id{name}", 2)) == 1
    assert store.needs_wiping
    store.wipe()
    write(store, updates)
    left = contents(store)
    assert {name for name in names if name.encode() in left} == set(names) - set(deleted)
    assert not store.needs_wiping


def test_a_wipe_says_when_a_reader_holds_the_old_pages(store, monkeypatch):
    monkeypatch.setattr(stores, "WAIT_FOR_READERS_MS", 1)
    write(store, tracked([say("a", HOTEL)]))
    with closing(sqlite3.connect(store.path)) as reader:
        reader.executescript("BEGIN; SELECT * FROM journal")
        store.delete("a", 2)
        with pytest.raises(StoreError, match="held by another program"):
            store.wipe()
    assert store.needs_wiping


def test_old_calls_expire_and_one_without_a_summary_ends_too(store):
    for time, events in enumerate([[say("old", HOTEL), end("old")], [say("lost", HOTEL)], [say("new", HOTEL)]]):
        write(store, tracked(events), time)
    store.file_abandoned(before=2)
    assert found(store) == ["lost", "old"]
    assert len(store.expire(before=1)) == 1
    assert [call.session_id for call in queries.all_calls(store.path)] == ["lost", "new"]


def test_a_store_remembers_how_long_to_keep_calls_and_whether_with_text(tmp_path):
    for asked, kept in (((), (30, True)), ((365, False), (365, False)), ((), (365, False)), ((inf, True), (inf, True))):
        with closing(Store(tmp_path / "calls.db", *asked)) as store:
            assert (store.keep_days, store.keeps_text) == kept


def test_without_text_a_note_keeps_its_turns_and_no_word(tmp_path):
    note = Note(Quote(0, "my aardvark"), [Quote(1, "a new aardvark")], "promised")
    updates = [
        topic_update(0, "O", reason=note.reason),
        Summary("c.session", "a", "end", 2, [], [], [], [], [], note=note),
    ]
    with closing(Store(tmp_path / "calls.db", keeps_text=False)) as store:
        write(store, updates)
        (call,) = queries.all_calls(store.path)
    assert call.transcript.summary.note == Note(Quote(0), [Quote(1)], "promised")
    assert "aardvark" not in str(call.updates)


def test_writes_are_synced_while_a_reader_stops_the_checkpoint(store, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda file: synced.append(os.fstat(file).st_ino))
    with reading(store.path):
        write(store, tracked([say("a", "an aardvark")]))
        store.sync()
    assert b"aardvark" not in store.path.read_bytes()
    assert synced == [store.path.with_name("calls.db-wal").stat().st_ino]


def test_a_wipe_puts_nothing_in_the_temporary_folder(store, tmp_path_factory):
    updates = tracked(traffic(1))
    for number in range(1500):  # more than SQLite would keep in memory
        write(store, [replace(update, id=f"{number}.{update.id}") for update in updates])
    store.close()
    folder = tmp_path_factory.mktemp("temporary")
    before = folder.stat().st_mtime_ns  # SQLite unlinks its files at once, which still changes this
    code = "import sys, pathlib, turntrack.history.store as s; s.Store(pathlib.Path(sys.argv[1])).wipe()"
    subprocess.run([sys.executable, "-c", code, store.path], env=os.environ | {"SQLITE_TMPDIR": folder}, check=True)
    assert folder.stat().st_mtime_ns == before
    assert queries.search(store.path, Wanted())[0] == 1500


def test_the_manuals_backup_is_whole_and_private_while_the_store_is_written(store, need):
    need(shutil.which("sqlite3"), "sqlite3")
    (command,) = re.findall(r".*VACUUM INTO.*", (ROOT / "docs/reference/history.md").read_text())
    write(store, tracked(traffic(5)))
    with subprocess.Popen(command, shell=True, cwd=store.path.parent) as backup:
        while backup.poll() is None:
            store.acknowledge("busy.alert", random.random())
    copy = store.path.with_name("copy.db")
    assert (backup.returncode, stat.S_IMODE(copy.stat().st_mode)) == (0, 0o600)
    with closing(Store(copy)) as restored:
        assert found(restored) == found(store) != []


def test_an_alert_is_undelivered_until_it_is_settled(store):
    updates = tracked([say("a", MANAGER)])
    (alert,) = (update for update in updates if isinstance(update, Alert))
    write(store, updates, undelivered=[(alert.id, "chat"), (alert.id, "hook")])
    store.settle([(alert.id, "chat")])
    assert store.undelivered() == [("hook", alert, 1.0)]


def test_only_a_recent_acknowledgement_is_taken_back(store):
    updates = tracked([say("a", MANAGER), end("a")])
    write(store, updates)
    alert_id = next(update.id for update in updates if isinstance(update, Alert))
    store.acknowledge(alert_id, 5)
    for made_after, left in ((5, {alert_id: 5}), (4, {})):
        store.acknowledge(alert_id, None, made_after)
        assert queries.find_call(store.path, "a").acknowledged == left


def test_the_files_are_their_owners_alone_and_have_one_writer(store):
    write(store, tracked([say("a", HOTEL)]))
    assert {stat.S_IMODE(path.stat().st_mode) for path in store.path.parent.iterdir()} == {0o600}
    with pytest.raises(StoreError, match="locked by another turntrack"):
        Store(store.path)


def altered(path, statement):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(statement)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: altered(path, "PRAGMA user_version = 3"), "format 3, .* upgrade turntrack"),
        (lambda path: altered(path, "PRAGMA application_id = 0"), "not a turntrack store"),
        (lambda path: path.write_text("session_id,text\n" * 50), "not a turntrack store"),
        (lambda path: path.write_bytes(path.read_bytes()[:20_000]), "is damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:8192].ljust(path.stat().st_size, b"x")), "is damaged"),
    ],
)
def test_a_file_that_cannot_be_used_is_named_and_left_as_it_is(store, spoil, cause):
    write(store, tracked(traffic(2)))
    store.close()
    spoil(store.path)
    before = store.path.read_bytes()
    for use in (Store, lambda path: list(queries.all_calls(path))):
        with pytest.raises(StoreError, match=f"calls.db .*{cause}"):
            use(store.path)
    assert store.path.read_bytes() == before


FULL_DISK = """
import contextlib, pathlib, shutil, sys
from tests.history.test_store import HOTEL, Store, StoreError, end, replace, say, tracked, write
path, updates = pathlib.Path(sys.argv[1], "calls.db"), tracked([*[say("a", HOTEL)] * 10, end("a")])
def fill(store, name):
    with contextlib.suppress(StoreError):
        for number in range(10_000):
            write(store, [replace(one, id=f"{name}{number}-{copy}.{one.id}") for copy in range(20) for one in updates])
            store.sync()
    return number
with contextlib.closing(Store(path)) as store:
    stored = fill(store, "old")
with contextlib.suppress(OSError):
    path.with_name("other").write_bytes(bytes(10 << 20))
assert shutil.disk_usage(path).free == 0
with contextlib.closing(Store(path, keep_days=1)) as store:
    while store.expire(before=2):
        pass
    store.wipe()
    assert shutil.disk_usage(path).free > 1 << 20
    assert fill(store, "new") > stored / 2
"""


def test_on_a_full_disk_old_calls_can_still_be_deleted_to_make_room(tmp_path):
    def on_small_disk(*command):
        script = 'mount -t tmpfs -o size=8m none "$0" && exec "$@"'
        return subprocess.run(["unshare", "-rm", "sh", "-c", script, tmp_path, *command], cwd=ROOT).returncode

    if not shutil.which("unshare") or on_small_disk("true"):
        pytest.skip("a process cannot have a small disk of its own here")
    assert on_small_disk(sys.executable, "-c", FULL_DISK, tmp_path) == 0
