import csv
import shutil
from functools import partial

import numpy as np
import pytest

from benchmarks.speaking import RATE, save
from tests.audio.conftest import CALL
from tests.support import read_lines, run

SPEAKERS = [speaker for speaker, _ in CALL]


def transcribed(path, recogniser, *options, **settings):
    """Each call's turns, and what the command said."""
    out = path.with_name("calls.jsonl")
    said = run("transcribe", path, "--out", out, "--recogniser", recogniser, *options, **settings).stderr
    calls = {}
    for turn in read_lines(out.read_text()) if out.exists() else ():
        calls.setdefault(turn["session_id"], []).append(turn)
    return calls, said


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in").mkdir()
    return tmp_path / "in"


def hold_music():
    """Chords with a tune over them, a ringing tone, keypad tones and a quiet hiss."""
    rng, time = np.random.default_rng(0), np.arange(RATE // 2) / RATE

    def tone(*hertz):
        return sum(np.sin(2 * np.pi * each * time) for each in hertz) / 8

    notes = 220 * 2 ** (rng.choice([0, 2, 4, 7, 9, 12], 24) / 12)
    music = [(tone(note, 2 * note, 3 * note) + tone(110, 165)) * np.exp(-3 * time) for note in notes]
    tones = [tone(440, 480)] * 4 + [0 * time, tone(697, 1209), 0 * time, tone(852, 1336)]
    return np.concatenate([*music, *tones, rng.normal(0, 0.003, 5 * RATE)])


@pytest.fixture(scope="module")
def heard(call, whisper, tmp_path_factory):
    folder = tmp_path_factory.mktemp("heard") / "in"
    folder.mkdir()
    mixed = call.sound.sum(0)
    save(folder / "two.wav", call.sound)
    save(folder / "swapped.flac", call.sound[::-1], "flac")
    save(folder / "leaky.wav", call.sound + 0.25 * np.roll(call.sound[::-1], RATE // 8, 1), "pcm_alaw")
    save(folder / "one.mp3", mixed, "mp3")
    save(folder / "copied.wav", [mixed, mixed])
    save(folder / "hold.wav", hold_music())
    (folder / "damaged.wav").write_bytes(b"RIFF not sound")
    return transcribed(folder, whisper, status=1)


@pytest.mark.parametrize("name", ["two", "swapped", "leaky", "one", "copied"])
def test_each_turn_has_its_role_its_time_and_its_words_with_the_secret_hidden(heard, call, name):
    turns = heard[0][name]
    assert [turn["speaker"] for turn in turns] == SPEAKERS
    assert [turn["audio_time"] for turn in turns] == pytest.approx(call.times[:, 0], abs=0.5)
    assert "lost my card" in turns[1]["text"] and "manager" in turns[5]["text"]
    assert "[NUMBER]" in turns[3]["text"] and not any(map(str.isdigit, turns[3]["text"]))
    assert turns[0].get("meta") == ({"roles_guessed": True} if name in ("one", "copied") else None)


def test_music_gives_no_words_and_a_damaged_file_is_named(heard):
    calls, said = heard
    assert sorted(calls) == ["copied", "leaky", "one", "swapped", "two"]
    assert "damaged.wav is passed over" in said and "no speech was found in" in said


def test_every_format_is_heard_and_a_server_gets_no_key_of_another(call, server, folder):
    for name, codec in {"a.ogg": "libopus", "b.m4a": "aac", "c.wav": "pcm_s16le", "in.wav": "pcm_mulaw"}.items():
        save(folder / name, call.sound[:, : 9 * RATE], codec)
    options = "--speaker", "left=agent", "--language", "de", "--recogniser-model", "big"
    calls, _ = transcribed(folder, server.url, *options, env={"OPENAI_API_KEY": "secret"})
    assert {name: [turn["speaker"] for turn in turns][:2] for name, turns in calls.items()} == dict.fromkeys(
        ["a", "b", "c", "in"], SPEAKERS[1:3]
    )
    path, key, body = server.requests[0]
    assert (path, key) == ("/v1/audio/transcriptions", "Bearer none")
    assert all(part in body for part in (b"RIFF", b"\r\nde\r\n", b"\r\nbig\r\n"))


def test_a_second_run_does_only_what_is_new_and_a_failing_server_loses_nothing(call, server, folder):
    again = partial(transcribed, folder, server.url)
    shutil.copy(call.file, folder / "a.wav")
    first, _ = again()
    asked = len(server.requests)
    with folder.with_name("calls.jsonl.progress").open("a") as progress:
        progress.write('{"key": "torn')
    (folder / "sub").mkdir()
    shutil.copy(call.file, folder / "sub/b.wav")
    server.status = 404
    calls, said = again(status=1)
    assert calls == first and "gave no transcript (404)" in said

    server.status, server.requests = 200, []
    assert list(again()[0]) == ["a", "b"] and len(server.requests) == asked
    assert again("--mask", "words")[0]["a"][0]["text"].startswith("some [")


def test_a_table_gives_dates_agents_and_queues_to_rows_that_track_reads(call, server, folder):
    shutil.copy(call.file, folder / "0017.wav")
    table, out = folder.with_name("table.csv"), folder.with_name("calls.csv")
    table.write_text("File name;Date;Agent;Queue;CSAT\r\n0017.wav;25/03/2026 09:30;Kim;Cards;4\r\n", "utf-8-sig")
    run("transcribe", folder, "--out", out, "--recogniser", server.url, "--table", table, "--keep", "CSAT")
    run("track", out, "--rows", "calls", "--out", table)
    (row,) = csv.DictReader(table.read_text("utf-8-sig").splitlines())
    assert (row["session_id"], row["turns"], row["start"][:16]) == ("0017", "6", "2026-03-25T09:30")
    assert (row["meta.agent"], row["meta.queue"], row["meta.CSAT"]) == ("Kim", "Cards", "4")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--recogniser", "huge"], "a folder, a URL, or one of"),
        (["--recogniser", "."], "needs model.bin"),
        (["--table", "table.csv"], "needs a column named `file`"),
    ],
)
def test_a_wrong_option_is_named(options, cause, tmp_path):
    (tmp_path / "a.wav").touch()
    (tmp_path / "table.csv").write_text("agent,queue\nKim,Cards\n")
    assert cause in run("transcribe", "a.wav", "--out", "a.csv", *options, status=1, cwd=tmp_path).stderr
