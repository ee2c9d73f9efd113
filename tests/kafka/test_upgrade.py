"""Workers of each release give way to today's in the middle of calls."""

import json
import subprocess
import sys

import pytest

from benchmarks import release
from tests.kafka.cluster import OUTPUTS
from tests.support import ROOT, end, in_parts, read_lines, say, traffic, values, wait_until, write_lines
from turntrack_models import DEFAULT_BUNDLE, SAMPLE_CALLS

RULES = """
[[rule]]
name = "thanks"
when = "said"
phrases = ["thank you", "thanks"]

[[rule]]
name = "more help"
when = "missed"
phrases = ["anything else"]
"""
WITH_MEMORY = """
[[rule]]
name = "loop"
when = "loop"
state = "*"

[[rule]]
name = "unchecked"
when = "missed"
signal = "identity_check"
"""
CALLS, TURNS = 60, 24


def unchanged_calls():
    """Without those that ask for a date of birth, which the earlier releases did not mask."""
    events = traffic(CALLS, TURNS)
    asking = {event["session_id"] for event in events if "birth" in event.get("text", "")}
    return [event for event in events if event["session_id"] not in asking]


def by_the_release(pipeline, env, *options):
    file = write_lines(pipeline.folder / "calls.jsonl", pipeline.sent)
    command = [sys.executable, "-m", "turntrack", "track", file, "--rules", pipeline.rules, *options]
    return values(read_lines(subprocess.run(command, env=env, capture_output=True, text=True, check=True).stdout))


def segments_in(tags):
    """As (topic, first turn, last turn)."""
    segments = []
    for turn, tag in enumerate(tags):
        if tag[0] == "B":
            segments.append((tag[2:], turn, turn))
        elif tag[0] == "I":
            assert (segments[-1][0], segments[-1][2]) == (tag[2:], turn - 1)
            segments[-1] = (*segments[-1][:2], turn)
    return segments


def spans(segments):
    return [(segment["topic"], segment["start"], segment["end"]) for segment in segments]


@pytest.mark.parametrize("commit", release.COMMITS)
def test_a_rolling_upgrade_to_today_s_code_and_then_to_its_bundle(pipeline, tmp_path, commit):
    if not release.is_in_history(commit):
        pytest.skip("the checkout's history lacks that release")
    old_code, old_bundle = release.unpack(tmp_path, commit), tmp_path / DEFAULT_BUNDLE.relative_to(ROOT)
    pipeline.rules.write_text(RULES)
    parts = iter(in_parts(unchanged_calls(), 7))

    def speak():
        pipeline.send(next(parts))
        for name in ("topics", "states"):
            pipeline.wait_for(name, sum("text" in event for event in pipeline.sent))

    pipeline.create()
    workers = [pipeline.worker(env=old_code).ready() for _ in range(2)]
    speak()
    for bundle in (old_bundle, DEFAULT_BUNDLE):
        for _ in range(2):
            leaving = workers.pop(0)
            leaving.process.terminate()
            workers.append(pipeline.worker("--model", bundle).ready())
            assert leaving.process.wait(60) == 0
            wait_until(lambda: all("turntrack_lag{" in worker.get("/metrics")[1] for worker in workers))
            speak()
        if bundle == old_bundle:
            under_the_old_bundle = values(pipeline.read("topics", "states"))
            by_today_s_code = sum(worker.metric("turntrack_events_total") for worker in workers)
            speak()
    speak()
    expected = by_the_release(pipeline, old_code)
    wait_until(lambda: values(pipeline.read(*OUTPUTS)).keys() >= expected.keys())
    found = values(pipeline.read(*OUTPUTS))
    assert found.keys() == expected.keys()  # every turn, alert and summary, and no other

    assert by_today_s_code > 0 and any("revised" in update for update in under_the_old_bundle.values())
    for subject, update in under_the_old_bundle.items():
        assert {name: update[name] for name in expected[subject]} == expected[subject]
    for call in {subject[0] for subject in found}:
        updates, summary = [found[call, "topic", turn, ""] for turn in range(TURNS)], found[call, "session", -1, ""]
        first, last = ([found[call, kind, turn, ""]["model"] for kind in ("topic", "state")] for turn in (0, TURNS - 1))
        assert first != last
        assert summary["alerts"] == expected[call, "session", -1, ""]["alerts"]
        assert summary["turns"] == sum(stay["turns"] for stay in summary["path"]) == TURNS
        tags = [update["tag"] for update in updates]
        assert spans(summary["segments"]) == segments_in(tags)
        for update in [*updates, summary]:
            for revision in update.get("revised", ()):
                tags[revision["turn"]] = revision["tag"]
        assert spans(summary["settled_segments"]) == segments_in(tags)


def test_calls_pass_back_and_forth_between_the_baseline_and_today_s_code(pipeline, tmp_path):
    """So workers can be restarted in any order."""
    if not release.is_in_history(release.BASELINE):
        pytest.skip("the checkout's history lacks that release")
    old = release.with_seven_signals(tmp_path, SAMPLE_CALLS)
    old_code = dict(variable.split("=", 1) for variable in old.python[1:-1])
    pipeline.rules.write_text(RULES + WITH_MEMORY)
    for number, part in enumerate(in_parts(unchanged_calls(), 4)):
        answer = [say(f"secret-{number - 1}", "It is tulip", "customer"), end(f"secret-{number - 1}")]
        question = [say(f"secret-{number}", "What is your password?", "agent")]
        pipeline.send(answer * (number > 0) + part + question * (number < 3))
        worker = pipeline.worker("--model", old.model, env={} if number % 2 else old_code)
        pipeline.wait_for("states", sum("text" in event for event in pipeline.sent))
        worker.stop()
    expected = by_the_release(pipeline, old_code, "--model", old.model)
    found = values([json.loads(r.value()) for name in OUTPUTS for r in pipeline.holds(f"{pipeline.prefix}.{name}")])
    assert found.keys() == expected.keys() and "tulip" not in str(found)
    assert {"loop", "unchecked", "thanks"} <= {rule for *_, rule in found}
    for subject, update in expected.items():
        update.pop("keywords", None)
        assert {name: found[subject][name] for name in update} == update
