"""Topic shares corrected by the model's errors on a random sample that a person checked.

This is prediction-powered inference (Angelopoulos et al. 2023), for the share of calls that have a topic.
"""

from collections.abc import Iterable
from itertools import compress
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from turntrack.core.outline import outline_of
from turntrack.core.reading import is_reason
from turntrack_training.chain import Array
from turntrack_training.corpus import Dialogue
from turntrack_training.labels.file.records import SAMPLE
from turntrack_training.reporting.calls import CallTable, Topics
from turntrack_training.scoring.evidence import is_checked
from turntrack_training.scoring.provenance import Provenance

LEVEL = 0.9
LEAST_SAMPLE = 10


class Estimate(NamedTuple):
    share: float
    low: float
    high: float


class Correction(NamedTuple):
    sample: Array  # the calls that were used
    left_out: int  # calls of the sample that the model may have learned from
    estimates: dict[str, Estimate]  # by topic; empty if the sample is too small
    checked: dict[str, Array]  # by topic: the calls of the sample in which the person found it


def corrected_shares(said: Array, sample: Array, truth: Array, known: int = 0) -> list[Estimate]:
    """`said` is [call, topic], and `truth` is the same for the calls that `sample` lists.

    For so many calls as are `known`, `said` is the truth already. The sample stands for the others.

    The variance of the errors is taken as if there had been one more miss and one more false claim (Bonett and Price
    2012). Thirty calls often show no error in a topic, and the plain variance would then claim certainty.
    """
    missed, claimed = (truth & ~said[sample]).sum(0), (~truth & said[sample]).sum(0)
    model_share = said.mean(0)
    uncertain = 1 - known / len(said)
    share = model_share + uncertain * (missed - claimed) / len(sample)

    size = len(sample) + 2
    miss_rate, claim_rate = (missed + 1) / size, (claimed + 1) / size
    error_variance = (miss_rate + claim_rate - (miss_rate - claim_rate) ** 2) / size
    model_variance = model_share * (1 - model_share) / len(said)
    reach = NormalDist().inv_cdf((1 + LEVEL) / 2) * np.sqrt(uncertain**2 * error_variance + model_variance)

    # A share lies between what the sample has shown and what it has ruled out.
    share = share.clip(truth.sum(0) / len(said), 1 - (~truth).sum(0) / len(said))
    bounds = np.stack([share, share - reach, share + reach], 1).clip(0, 1)
    return [Estimate(*row) for row in bounds.tolist()]


def correction(calls: CallTable, topics: Topics, provenance: Provenance) -> Correction:
    drawn = [call for call, dialogue in enumerate(calls.corpus) if dialogue.checked == SAMPLE and is_checked(dialogue)]
    unseen = {}
    if drawn and provenance.is_recorded:
        for call, dialogue in enumerate(calls.corpus):
            if is_checked(dialogue):
                unseen[call] = provenance.unseen_tags(dialogue, topics.tags[calls.turns_of(call)])
    sample = np.array([call for call in drawn if unseen.get(call)], int)
    if len(sample) < LEAST_SAMPLE:
        return Correction(sample, len(drawn) - len(sample), {}, {})

    # The errors are those of a model that has not seen a call's labels, so its counts must be the ones corrected.
    # Where it has seen them and there is no other, the sample says nothing of the call, but its labels do.
    learned = [call for call, tags in unseen.items() if tags is None]
    unseen |= {call: _labels(calls.corpus[call]) for call in learned}
    tagged = (unseen.get(call) or topics.tags[calls.turns_of(call)] for call in range(len(calls)))
    said = [set(outline_of(tags)[0].topics(topics.least_turns)) for tags in tagged]
    true = [_reasons(_labels(calls.corpus[call])) for call in sample]
    names = [*sorted(set().union(*true, *said)), *compress(topics.names, topics.is_known)]
    spelled = {topic.casefold(): topic for topic in names}  # the model's spelling comes last, and stands
    truth = _as_table(true, list(spelled))
    estimates = corrected_shares(_as_table(said, list(spelled)), sample, truth, len(learned))
    checked = {topic: sample[column] for topic, column in zip(spelled.values(), truth.T, strict=True)}
    return Correction(sample, len(drawn) - len(sample), dict(zip(spelled.values(), estimates, strict=True)), checked)


def _labels(dialogue: Dialogue) -> list[str]:
    return [turn.tag or "O" for turn in dialogue.utterances]


def _reasons(tags: Iterable[str]) -> set[str]:
    return {tag[2:] for tag in set(tags) if is_reason(tag[2:])}


def _as_table(calls: list[set[str]], topics: list[str]) -> Array:
    """[call, topic]. A file may spell a topic in another case than the model does."""
    columns = {topic: column for column, topic in enumerate(topics)}
    table = np.zeros((len(calls), len(topics)), bool)
    for call, reasons in enumerate(calls):
        table[call, [columns[topic.casefold()] for topic in reasons]] = True
    return table
