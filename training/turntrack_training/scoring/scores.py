"""The evaluation of Kim et al., with Pk, WindowDiff and calibration. Turns without a label are not scored."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain
from statistics import median_low
from typing import Any, NamedTuple

import numpy as np

from turntrack.core.outline import Outline
from turntrack.models.waves import Array
from turntrack_training.corpus import Corpus, common_speakers, utterances_of
from turntrack_training.scoring.intervals import share_interval

CALIBRATION_BINS = 10
SHUFFLES = 10_000


class Prediction(NamedTuple):
    """For every turn of a corpus, in order."""

    tags: list[str]  # well formed, as the tracker emits them
    confidences: list[float]
    likeliest: list[str]  # each turn's most probable tag, as the paper scores them; not always well formed
    settled: list[str] | None = None  # once later turns have revised them; only a model that is served has these
    unfamiliar: list[float] | None = None  # settled likewise
    least_turns: int = 1  # a topic with fewer turns in a call is a passing remark

    @classmethod
    def joined(cls, parts: Sequence["Prediction"]) -> "Prediction":
        """For several corpora, one after another."""
        *by_turn, least_turns = zip(*parts, strict=True)
        fields: list[Any] = [None if None in lists else list(chain(*lists)) for lists in by_turn]
        return cls(*fields)._replace(least_turns=median_low(least_turns))


class _Labels:
    """One sequence of tags over the labelled turns."""

    def __init__(self, tags: Array, sessions: Array) -> None:
        self.tags = tags
        self.topics = np.array([tag[2:] for tag in tags])
        self.tagged = tags != "O"
        self.begins = np.char.startswith(tags, "B")
        continues = np.r_[False, sessions[1:] == sessions[:-1]]
        self.same_topic = continues & (self.topics == np.roll(self.topics, 1))
        self.boundaries = continues & (self.begins | ~self.same_topic)


class _Scored:
    def __init__(self, corpus: Corpus, tags: Sequence[str]) -> None:
        utterances = utterances_of(corpus)
        self.labelled = np.array([utterance.tag is not None for utterance in utterances])
        self.sessions = np.repeat(np.arange(len(corpus)), [len(d.utterances) for d in corpus])[self.labelled]
        self.speakers = np.array([utterance.speaker.casefold() for utterance in utterances])[self.labelled]
        spelled = {tag[2:].casefold(): tag[2:] for tag in tags}  # a file may spell a topic in another case
        gold = [u.tag[:2] + spelled.get(u.tag[2:].casefold(), u.tag[2:]) for u in utterances if u.tag]
        self.gold = _Labels(np.array(gold), self.sessions)
        self.said = _Labels(np.array(tags)[self.labelled], self.sessions)
        self.right = self.gold.tags == self.said.tags

    def prf(self, said: Array, gold: Array) -> dict[str, float]:
        precision = 100 * float(self.right[said].mean()) if said.any() else 0.0
        recall = 100 * float(self.right[gold].mean()) if gold.any() else 0.0
        f = 2 * precision * recall / (precision + recall) if precision else 0.0
        return {
            "precision": round(precision, 2),
            "recall": round(recall, 2),
            "f": round(f, 2),
            "support": int(gold.sum()),
        }

    def tag_scores(self, turns: Array | bool = True) -> dict[str, float]:
        return self.prf(self.said.tagged & turns, self.gold.tagged & turns)

    def segment_scores(self, within: bool | None = None) -> dict[str, float]:
        said, gold = (
            s.begins if within is None else s.begins & (s.same_topic == within) for s in (self.said, self.gold)
        )
        return self.prf(said, gold)

    def errors(self) -> dict[str, int]:
        gold, said = self.gold, self.said
        both, same = gold.tagged & said.tagged, gold.topics == said.topics
        return {
            "missing": int((gold.tagged & ~said.tagged).sum()),
            "extraneous": int((~gold.tagged & said.tagged).sum()),
            "wrong_category": int((both & ~same).sum()),
            "wrong_boundary": int((both & same & ~self.right).sum()),
        }

    def window_errors(self) -> tuple[float, float]:
        """Pk and WindowDiff, over windows of half the mean true segment that lie inside one session."""
        segments = self.gold.boundaries.sum() + len(np.unique(self.sessions))
        k = max(1, round(len(self.sessions) / segments / 2))
        inside = self.sessions[k:] == self.sessions[:-k]
        if not inside.any():
            return 0.0, 0.0
        totals = (self.gold.boundaries.cumsum(), self.said.boundaries.cumsum())
        gold, said = ((total[k:] - total[:-k])[inside] for total in totals)
        return float(((gold > 0) != (said > 0)).mean()), float((gold != said).mean())

    def _claims(self, labels: _Labels, least_turns: int) -> set[tuple[int, str]]:
        turns: defaultdict[int, dict[str, int]] = defaultdict(dict)
        for (call, topic), count in Counter(zip(self.sessions.tolist(), labels.topics.tolist(), strict=True)).items():
            turns[call][topic] = count
        return {(call, topic) for call, by_topic in turns.items() for topic in Outline(by_topic).topics(least_turns)}

    def call_topics(self, least_turns: int = 1) -> Array:
        """[session, (right, said + gold)] of the claims "this call was about that topic", from which F follows."""
        gold, said = self._claims(self.gold, 1), self._claims(self.said, least_turns)
        counts = np.zeros((self.sessions.max() + 1, 2))
        for call, topic in gold | said:
            counts[call] += (1, 2) if (call, topic) in gold and (call, topic) in said else (0, 1)
        return counts

    def by_session(self) -> Array:
        """[session, (right, said + gold)], from which F follows."""
        hits, size = self.right & self.gold.tagged, self.said.tagged.astype(int) + self.gold.tagged
        return np.stack([np.bincount(self.sessions, hits), np.bincount(self.sessions, size)], 1)


def tag_f(corpus: Corpus, tags: Sequence[str]) -> float:
    """Micro F over all tags but O, in percent."""
    return _Scored(corpus, tags).tag_scores()["f"]


def settled_scores(corpus: Corpus, tags: Sequence[str], least_turns: int = 1) -> dict[str, float]:
    scored = _Scored(corpus, tags)
    hits, sizes = scored.call_topics(least_turns).sum(0)
    return {
        "settled_tag_f": scored.tag_scores()["f"],
        "settled_segment_f": scored.segment_scores()["f"],
        "settled_topic_accuracy": round(100 * float((scored.gold.topics == scored.said.topics).mean()), 2),
        "call_topic_f": round(float(200 * hits / max(1, sizes)), 2),
    }


def intervals(
    corpus: Corpus, live: Sequence[str] | None, settled: Sequence[str] | None, least_turns: int = 1
) -> dict[str, list[float]]:
    """95% intervals of the main scores, in percent."""
    counts = {"tag_f": _Scored(corpus, live).by_session()} if live else {}
    if settled:
        scored = _Scored(corpus, settled)
        counts |= {"settled_tag_f": scored.by_session(), "call_topic_f": scored.call_topics(least_turns)}
    # F is the right claims over the mean of those made and those due.
    return {
        name: [round(100 * end, 1) for end in share_interval(by_call[:, 0], by_call[:, 1] / 2)]
        for name, by_call in counts.items()
    }


def score(corpus: Corpus, prediction: Prediction) -> dict[str, Any]:
    scored, free = _Scored(corpus, prediction.tags), _Scored(corpus, prediction.likeliest)
    gold, said = scored.gold, scored.said
    confidences = np.array(prediction.confidences)[scored.labelled]
    bins = np.minimum((confidences * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    pk, window_diff = scored.window_errors()
    topics = sorted({*gold.topics.tolist(), *said.topics.tolist()} - {""})
    return {
        "tag_f": scored.tag_scores()["f"],
        "segment_f": scored.segment_scores()["f"],
        **(settled_scores(corpus, prediction.settled, prediction.least_turns) if prediction.settled else {}),
        "likeliest_tag_f": free.tag_scores()["f"],
        "likeliest_segment_f": free.segment_scores()["f"],
        "topic_accuracy": round(100 * float((gold.topics == said.topics).mean()), 2),
        "calibration_error": round(float(np.abs(np.bincount(bins, scored.right - confidences)).sum() / len(bins)), 4),
        "pk": round(pk, 4),
        "window_diff": round(window_diff, 4),
        "intervals": intervals(corpus, prediction.tags, prediction.settled, prediction.least_turns),
        "tags": scored.tag_scores(),
        "by_speaker": {name: scored.tag_scores(scored.speakers == name) for name in common_speakers(corpus)},
        "segments": {
            "all": scored.segment_scores(),
            "within_topic": scored.segment_scores(within=True),
            "between_topics": scored.segment_scores(within=False),
        },
        "by_topic": {topic: scored.prf(said.topics == topic, gold.topics == topic) for topic in topics},
        "errors": scored.errors(),
    }


def p_value(corpus: Corpus, first: Sequence[str], second: Sequence[str], seed: int = 0) -> float:
    """Approximate randomisation for a difference in tag F, two-sided.

    Whole sessions are swapped between the systems, since the turns of one session are not independent.
    """
    a, b = _Scored(corpus, first).by_session(), _Scored(corpus, second).by_session()

    def gap(moved: Array) -> Array:
        x, y = a.sum(0) + moved, b.sum(0) - moved
        return np.asarray(np.abs(x[..., 0] / np.maximum(x[..., 1], 1) - y[..., 0] / np.maximum(y[..., 1], 1)))

    rng = np.random.default_rng(seed)
    shuffled = np.concatenate([gap(rng.integers(0, 2, (100, len(a))) @ (b - a)) for _ in range(SHUFFLES // 100)])
    return float((1 + (shuffled >= gap(np.zeros(2)) - 1e-12).sum()) / (1 + SHUFFLES))
