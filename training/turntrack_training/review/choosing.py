"""Which calls a person is shown: a random sample to measure by, and then those that would teach most."""

from collections import Counter
from collections.abc import Iterable, Sequence
from hashlib import blake2b
from statistics import fmean

from turntrack.core.reading import is_framing
from turntrack_training.labels.file.calls import NO_TOPIC, Call
from turntrack_training.labels.file.records import SAMPLE

SAMPLE_CALLS = 30
_SEED = b"turntrack review"  # fixed, since a sample that can be drawn again until it pleases is not random
LEAST_DOUBT = 0.02  # a machine that is sure is still wrong at times
SHORT_CALL_TURNS = 5


def shuffled(calls: Iterable[Call]) -> list[Call]:
    """A random order that hangs on the calls' ids alone, and so outlasts a restart, a sort and any change of tags."""
    return sorted(calls, key=lambda call: blake2b(call.id.encode(), key=_SEED).digest())


def draw_sample(in_random_order: Sequence[Call], size: int) -> list[Call]:
    """The calls that the file records as the sample, and then the next ones until there are enough.

    A call that was checked for its doubt is drawn like any other. Without those, the sample would be too easy.
    """
    recorded = [call for call in in_random_order if call.checked == SAMPLE]
    others = [call for call in in_random_order if call.checked != SAMPLE]
    return recorded + others[: max(0, size - len(recorded))]


def most_instructive(waiting: Sequence[Call], checked: Sequence[Call]) -> Call | None:
    """The call with the most doubt for each turn read, in the topics that have been checked least."""
    times_checked = Counter(topic for call in checked for topic in _business(call.topics))
    rarity = {
        topics: fmean(1 / (1 + times_checked[topic]) for topic in _business(topics))
        for topics in {call.topics for call in waiting}
    }

    def worth(call: Call) -> float:
        # The added turns keep a lone doubtful "hello?" from coming first.
        doubt_per_turn = call.doubt / (len(call.turns) + SHORT_CALL_TURNS)
        return (LEAST_DOUBT + doubt_per_turn) * rarity[call.topics]

    seen = {call.texts for call in checked}  # a copy of a checked call teaches nothing
    return next((call for call in sorted(waiting, key=worth, reverse=True) if call.texts not in seen), None)


def _business(topics: frozenset[str]) -> list[str]:
    return [topic for topic in topics if not is_framing(topic)] or [NO_TOPIC]
