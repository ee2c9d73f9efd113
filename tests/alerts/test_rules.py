import json
import shutil

import pytest

from tests.support import end, made_up, say
from turntrack import Alert, Tracker, TurntrackError
from turntrack.models.bundle import Bundle

CALL = made_up(1, topics=3)  # three topics of four turns, through four states each
FIRST, SECOND = CALL[0]["tag"][2:], CALL[4]["tag"][2:]


@pytest.fixture
def fired(tmp_path, small_bundle):
    def turns(rule, events):
        (tmp_path / "rules.toml").write_text(f'[[rule]]\nname = "r"\n{rule}'.replace("; ", "\n"))
        tracker = Tracker(small_bundle, rules=tmp_path / "rules.toml")
        return [update.turn for update in tracker.track(events) + tracker.close() if isinstance(update, Alert)]

    return turns


@pytest.mark.parametrize(
    ("rule", "turns"),
    [
        (f'when = "entered"; topic = "{SECOND.lower()}"', [4]),
        (f'when = "stuck"; topic = "{FIRST}"; turns = 4', [3]),
        ('when = "stuck"; topic = "*"; turns = 5', []),
        ('when = "stuck"; topic = "*"; seconds = 20', [2]),
        ('when = "stuck"; state = "*"; turns = 2', []),
        ('when = "loop"; state = "*"; times = 3', [8]),
        ('when = "loop"; topic = "*"; times = 2', []),
        (f'when = "missed"; topic = "{SECOND}"', []),
        ('when = "missed"; phrases = ["recorded"]', [11]),
        ('when = "unusual"; surprise = 1.5', []),
        ('when = "silence"; seconds = 10', [0]),
        ('when = "silence"; seconds = 11', []),
        ('when = "silence"; seconds = 10; speaker = "agent"', [1]),
    ],
)
def test_each_kind_fires_once_at_its_turn(fired, rule, turns):
    assert fired(rule, [event | {"timestamp": 10 * turn} for turn, event in enumerate(CALL)]) == turns


def test_a_call_run_backwards_is_unusual(fired):
    assert fired('when = "unusual"; surprise = 1.5', CALL[::-1]) == [3]


def test_a_phrase_is_whole_words_and_may_be_split_across_events(fired):
    rule = 'when = "said"; phrases = ["a manager"]; speaker = "Caller"'
    assert fired(rule, [say("a", "a managerial matter"), say("a", "a manager?", "agent"), say("a", "A MANAGER!")]) == [
        2
    ]
    assert fired(rule, [say("a", "get me a"), say("a", "manager"), say("a", "a manager")]) == [1]


def test_meta_scopes_a_rule(fired):
    rule = 'when = "missed"; phrases = ["recorded"]; meta = { queue = [7, "sales"] }'
    for queue, turns in (("7", [1]), ("support", [])):
        assert fired(rule, [say("a", "hi", meta={"queue": queue}), say("a", "bye"), end("a")]) == turns


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ('when = "entered"; topic = "BANQUE"', "has no topic 'BANQUE': it has BANK"),
        ('when = "entered"', "exactly one of"),
        ('when = "stuck"; topic = "*"', "give turns, seconds or both"),
        ('when = "said"; phrase = "x"', "no key 'phrase': the keys are message, meta, name, only_if, phrases, "),
        ('when = "silence"; seconds = 1; only_if = { topics = "x" }', "only_if: there is no key 'topics': the keys"),
        ('when = "shouted"', "no kind of rule 'shouted': set `when` to one of entered, said, "),
        ('phrases = ["x"]', "it has no `when`"),
        ("when = said", "line 3"),
    ],
)
def test_a_rule_that_cannot_work_is_refused(fired, rule, cause):
    with pytest.raises(TurntrackError, match=cause):
        fired(rule, [])


def test_a_file_without_rules_is_reported(tmp_path, caplog):
    (file := tmp_path / "rules.toml").write_text("# [[rule]]\n")
    Tracker(rules=file)
    assert "rules.toml has no rules" in caplog.text


def test_a_renamed_state_answers_to_its_former_name(small_bundle, tmp_path):
    bundle = Bundle(shutil.copytree(small_bundle, tmp_path / "bundle"))
    former = bundle.state_part().names[1]
    bundle.rename_states({"1": "Question"})
    (tmp_path / "rules.toml").write_text(f'[[rule]]\nname = "r"\nwhen = "entered"\nstate = {json.dumps(former)}')
    updates = Tracker(bundle.folder, rules=tmp_path / "rules.toml").track(CALL)
    assert [update.turn for update in updates if isinstance(update, Alert)] == [1]
