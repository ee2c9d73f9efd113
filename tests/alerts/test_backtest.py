import json

from tests.support import run, say, write_lines

RULES = """
[[rule]]
name = "Manager"
when = "said"
phrases = ["a manager"]

[[rule]]
name = "Lawyer"
when = "said"
phrases = ["my lawyer"]
"""


def test_backtest_counts_calls_shows_examples_and_names_idle_rules(tmp_path):
    events = [say(f"c{n}", f"get me a manager, {n}" if n % 2 else "thanks") for n in range(10)]
    (tmp_path / "rules.toml").write_text(RULES)
    arguments = "backtest", write_lines(tmp_path / "calls.jsonl", events), "--rules", tmp_path / "rules.toml"
    results = json.loads(run(*arguments, "--json").stdout)
    manager = results["rules"]["Manager"]
    assert (results["calls"], manager["share"], manager["sessions"]) == (10, 0.5, ["c1", "c3", "c5", "c7", "c9"])
    assert [example["text"] for example in manager["examples"]] == [f"get me a manager, {n}" for n in (1, 3, 5)]
    shown = run(*arguments).stdout
    assert "50.0%" in shown
    assert "never fire: Lawyer" in shown
