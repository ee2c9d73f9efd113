import msgspec
from hypothesis import given
from hypothesis import strategies as st

from tests.support import end, say
from turntrack import Tracker
from turntrack.core.events import MAX_META_BYTES
from turntrack.core.meta import merge_meta


def test_a_call_keeps_its_agent_and_queue_when_its_meta_outgrows_the_limit():
    opening = say("a", "hello", meta={"agent": "Desk 4", "queue": "Banking", "site": "North"})
    notes = [say("a", "yes", meta={f"note {number:02}": "x" * 1000}) for number in range(20)]
    *_, summary = Tracker().track([opening, *notes, end("a", meta={"outcome": "solved"})])
    assert list(summary.meta) == ["agent", "queue", "site", *(f"note {n}" for n in range(12, 20)), "outcome"]
    assert summary.cut == ["meta"]


@given(st.lists(st.tuples(st.text(max_size=3), st.integers(0, 8000)), max_size=8))
def test_merged_meta_stays_within_the_limit(additions):
    meta = {"agent": "a" * 100}
    for key, length in additions:
        meta, _ = merge_meta(meta, {key: "x" * length})
        assert len(msgspec.json.encode(meta)) <= MAX_META_BYTES and "agent" in meta
