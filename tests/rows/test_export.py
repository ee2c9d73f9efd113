import csv

from tests.support import end, read_lines, run, say, traffic, wait_until, write_lines


def test_kafka_gives_the_rows_and_the_settled_tags_that_a_file_does(pipeline, tmp_path):
    events = [event | {"timestamp": 1_700_000_000 + i, "meta": {"agent": "a1"}} for i, event in enumerate(traffic(8))]
    events += [say("p", "What is your PIN?", "agent", utterance_id=0), say("p", "4821", utterance_id=0), end("p")]
    file = write_lines(tmp_path / "calls.jsonl", events)
    pipeline.send(events)
    pipeline.worker()
    pipeline.wait_for("sessions", 9)
    wait_until(lambda: len(pipeline.read("topics")) == 98)

    run("export", *pipeline.arguments, "--topic", "sessions", "--out", tmp_path / "kafka.csv")
    run("track", file, "--rules", pipeline.rules, "--rows", "calls", "--out", tmp_path / "file.csv")
    exported, tracked = (
        sorted(csv.reader((tmp_path / name).read_text("utf-8-sig").splitlines())) for name in ("kafka.csv", "file.csv")
    )
    assert exported == tracked and len(tracked) == 10

    turns = {(row["session_id"], row["turn"]): row for row in read_lines(run("track", file, "--rows", "turns").stdout)}
    for topic, column in {"topics": "tag", "utterances": "text"}.items():
        run("export", *pipeline.arguments, "--topic", topic, "--out", tmp_path / "turns.jsonl")
        rows = {(row["session_id"], row["turn"]): row for row in read_lines((tmp_path / "turns.jsonl").read_text())}
        assert {key: row[column] for key, row in rows.items()} == {key: row[column] for key, row in turns.items()}
        assert rows["call-0", 0]["meta"] == {"agent": "a1"} and rows["call-0", 0]["timestamp"] >= 1_700_000_000
    assert "4821" not in rows["p", 1]["text"]
