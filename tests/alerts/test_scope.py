"""Rules with `only_if`."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.alerts.test_topics import fired as fired_on_readings
from tests.support import end, say
from turntrack import Alert, Tracker, TurntrackError
from turntrack.alerts.kinds import Missed
from turntrack.core.events import validate
from turntrack.core.packing import pack, unpack
from turntrack.step import Arrival, Settings, Step

REFUND, LAWYER, CHECK, CHAT = "I want a refund", "I have a lawyer", "Your postcode?", "Let me see"
SAID = 'when = "said"; phrases = ["lawyer"]'
MISSED = 'when = "missed"; phrases = ["your postcode"]'
SILENCE = 'when = "silence"; seconds = 30'
SCOPE = 'only_if = { phrases = ["refund"] }'


@pytest.fixture(scope="module")
def step_for(tmp_path_factory, small_bundle):
    file = tmp_path_factory.mktemp("rules") / "rules.toml"

    def step(*rules):
        file.write_text(
            "".join(f'[[rule]]\nname = "r{n}"\n{rule}\n' for n, rule in enumerate(rules)).replace("; ", "\n")
        )
        return Step(Settings(small_bundle, file))

    return step


def arrivals(texts):
    """A text of None is a minute's silence."""
    times = [60 * texts[:place].count(None) + place for place in range(len(texts) + 1)]
    events = [*(text and say("a", text) for text in texts), end("a")]
    return [Arrival("a", validate(event), time, time) for event, time in zip(events, times, strict=True) if event]


def alerts_of(step, batches, sessions=None):
    sessions, found = {} if sessions is None else sessions, []
    for batch in batches:
        found += [update for updates in step.run(batch, sessions) for update in updates if isinstance(update, Alert)]
        sessions["a"] = unpack(pack(sessions["a"]))
    return [(alert.rule, alert.turn, alert.phrase) for alert in found]


@pytest.mark.parametrize(
    ("rule", "texts", "turn"),
    [
        (SAID, [REFUND, CHAT, LAWYER, CHAT], 2),
        (SAID, [LAWYER, CHAT, REFUND, CHAT], 2),
        (SAID, [LAWYER, CHAT], None),
        (SAID, [REFUND, CHAT], None),
        (MISSED, [CHAT, REFUND, CHAT], 2),
        (MISSED, [CHAT, CHAT], None),
        (MISSED, [CHECK, REFUND], None),
        (f"{MISSED}; turns = 1", [CHAT, CHAT, CHECK, REFUND, CHAT], 3),
        (f"{MISSED}; turns = 1", [CHAT, CHAT, CHAT], None),
        (SILENCE, [REFUND, CHAT, None, CHAT], 1),
        (SILENCE, [CHAT, None, CHAT, REFUND, CHAT], 2),
        (SILENCE, [CHAT, None, CHAT], None),
    ],
)
def test_it_fires_once_both_hold_in_either_order(step_for, rule, texts, turn):
    expected = [] if turn is None else [("r0", turn, "lawyer" if rule == SAID else None)]
    assert alerts_of(step_for(f"{rule}; {SCOPE}"), [[one] for one in arrivals(texts)]) == expected


def test_it_fires_on_the_calls_that_have_both_however_they_are_batched(step_for):
    plain, scoped = step_for(SAID, MISSED, SILENCE), step_for(*(f"{rule}; {SCOPE}" for rule in (SAID, MISSED, SILENCE)))

    @settings(derandomize=True, max_examples=40, deadline=None)
    @given(st.lists(st.sampled_from([REFUND, LAWYER, CHECK, CHAT, None]), max_size=6), st.integers(2, 7))
    def check(texts, size):
        call = arrivals([CHAT, *texts])
        one_by_one = alerts_of(scoped, [[one] for one in call])
        in_batches = alerts_of(scoped, [call[start : start + size] for start in range(0, len(call), size)])
        assert sorted(in_batches) == sorted(one_by_one)
        expected = {rule for rule, _, _ in alerts_of(plain, [call])} if REFUND in texts else set()
        assert {rule for rule, _, _ in one_by_one} == expected

    check()


@pytest.mark.parametrize(("readings", "turns"), [(["B", "BA"], [1]), (["B", "BB"], []), (["A", "BB"], [])])
def test_a_topic_that_is_taken_back_is_no_scope(readings, turns):
    rule = Missed(name="r", when="missed", phrases=["your postcode"], only_if={"topic": "A"})
    assert fired_on_readings(rule, readings) == turns


@pytest.mark.parametrize(("text", "applies"), [(REFUND, True), (CHAT, False)])
def test_a_rule_applies_only_to_calls_in_its_scope(step_for, text, applies):
    step, sessions = step_for(f"{MISSED}; {SCOPE}"), {}
    step.run(arrivals([CHECK, text])[:-1], sessions)
    assert step.alerts.rules[0].applies_to(sessions["a"]) == applies


@pytest.mark.parametrize(
    ("first", "fires"),
    [
        ([], False),
        ([SAID], False),
        ([MISSED.replace("postcode", "name")], False),
        ([f"{MISSED}; turns = 6"], False),
        ([MISSED], True),
        ([f'{MISSED}; message = "Ask for it"'], True),
    ],
)
def test_a_missed_rule_that_is_new_or_rewritten_leaves_calls_under_way_alone(step_for, first, fires):
    call, sessions = arrivals([CHAT, CHAT]), {}
    alerts_of(step_for(*first), [call[:1]], sessions)
    assert bool(alerts_of(step_for(MISSED), [call[1:]], sessions)) == fires


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (f"{SAID}; only_when = 1", "no key 'only_when': the keys are .*only_if, phrases, severity"),
        (f'{SAID}; only_if = {{ topics = "A" }}', "only_if: there is no key 'topics': the keys are .* topic,"),
        (f'{SAID}; only_if = "A"', "only_if: write it as"),
        (f"{SAID}; only_if = {{}}", "exactly one of topic, state, phrases, signal"),
        (f'{SAID}; only_if = {{ topic = "NONE" }}', "no topic 'NONE'"),
        (f'{SAID}; speaker = "kim@example.com"', r"masked as \[EMAIL\].*--speaker"),
    ],
)
def test_a_mistake_is_named(step_for, rule, message):
    with pytest.raises(TurntrackError, match=message):
        step_for(rule)


def test_a_key_outside_any_rule_is_named(tmp_path):
    (tmp_path / "rules.toml").write_text('[[rules]]\nname = "r"')
    with pytest.raises(TurntrackError, match="no key 'rules' outside a rule, only format and rule"):
        Tracker(rules=tmp_path / "rules.toml")
