"""The published schema and the code accept the same events."""

import json
from datetime import UTC, datetime

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import ROOT, say
from turntrack import InvalidEvent
from turntrack.core.events import AUDIO_TIME_PATTERN, Event
from turntrack.core.timestamps import TIMESTAMP_PATTERN, epoch_seconds
from turntrack.intake.feeds import Feed

SCHEMA = jsonschema.Draft202012Validator(json.loads((ROOT / "docs/schemas/event.json").read_text()))
WORDS = ["", " ", "true", "FALSE", "yes", "null", "NULL", "0", "1", "1\n", "01", "-1", "12.5", "1e3", "1e10", "nan"]
WORDS += ["start", "end", "utterance", "End", "2026-02-28", "2026-02-29", "1969-12-31", "x" * 129, "x" * 513]
NUMBERS = [0, 1, 2, -1, 1.0, 0.5, 1e9, 1e9 + 1, 10**14 - 1, 10**14, 1e18, 2**63 - 1, 2**63, -(2**63) - 1, 1e30]
VALUES = [None, True, False, [], {}, {"a": 1}, {"a": "x" * 9000}, "x" * 32_769, *WORDS, *NUMBERS]


def is_accepted(event):
    """What the code says, once the schema is seen to say the same."""
    try:
        accepted = Feed().decode(json.dumps(event).encode()) is not None
    except InvalidEvent:
        accepted = False
    assert SCHEMA.is_valid(event) == accepted, event
    return accepted


@pytest.mark.parametrize("field", Event.__struct_fields__)
@pytest.mark.parametrize("event", [say("a", "hi"), {"session_id": "a", "type": "end"}])
def test_any_value_in_any_field(event, field):
    is_accepted({name: value for name, value in event.items() if name != field})
    assert {is_accepted(event | {field: value}) for value in VALUES} == {True, False}


@pytest.mark.slow
@settings(max_examples=200)
@given(st.from_regex(TIMESTAMP_PATTERN).filter(lambda text: len(text) <= 64), st.from_regex(AUDIO_TIME_PATTERN))
def test_every_time_that_the_schema_allows_is_read(timestamp, audio_time):
    assert is_accepted(say("a", "hi", timestamp=timestamp, audio_time=audio_time))


@given(st.datetimes(datetime(1970, 1, 2), datetime(2099, 12, 1), timezones=st.just(UTC)))
def test_every_moment_is_allowed_in_the_usual_forms(moment):
    forms = ["%Y-%m-%dT%H:%M:%S.%fZ", "%Y-%m-%d %H:%M:%S.%f %z", "%Y%m%dT%H%M%S,%f", "%G-W%V-%uT%H:%M:%S.%f+00:00"]
    for timestamp in map(moment.strftime, forms):
        assert is_accepted(say("a", "hi", timestamp=timestamp))
        assert epoch_seconds(timestamp) == moment.timestamp()


@pytest.mark.parametrize(("year", "is_leap"), [(1972, True), (2000, True), (2026, False), (2028, True), (2100, False)])
def test_leap_days(year, is_leap):
    assert is_accepted(say("a", "hi", timestamp=f"{year}-02-29")) == is_leap
