"""What the ready signals learn from: model-written lines, and the turns of the open corpora."""

import random
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from signals.lines import FOLDER, Line, one_wording, read_lines, read_turns
from turntrack.intake.text import tokenize, without_symbols
from turntrack_training.chain import Array
from turntrack_training.encoder.choice import shipped_encoder
from turntrack_training.signals.ready import READY_SIGNALS

NAMES = list(READY_SIGNALS)
CORPORA = "star", "star-single", "multiwoz", "finance", "banking", "clinc", "scripts", "goemotions"
_WORDINGS = 45  # drawn from each pattern
_UPSET = {"anger", "annoyance", "disappointment"}
_PERHAPS_UPSET = {"disapproval", "disgust", "sadness", "embarrassment", "grief", "fear", "nervousness"}
# The corpora all but lack these: of 250 turns that a detector suspected, two had one. So no label means no.
_ABSENT = "asks_for_person", "threatens_to_leave", "repeat_contact"
_SURELY_NOT, _SURELY = 0.3, 0.85  # the chances beyond which a guess becomes a label
_SENTENCE_END = re.compile(r"(?<=[.?!])\s+")


class Examples(NamedTuple):
    speakers: list[str]
    texts: list[str]
    labels: Array  # [text, signal]: 1, 0, or NaN where it is not known or is the other speaker's signal


def _labelled(lines: Iterable[Line]) -> Examples:
    speakers, texts, signals = zip(*dict.fromkeys(lines), strict=True)
    labels = [
        [name in has if READY_SIGNALS[name] == speaker else np.nan for name in NAMES]
        for speaker, has in zip(speakers, signals, strict=True)
    ]
    return Examples(list(speakers), list(texts), np.array(labels, np.float32))


def written() -> Examples:
    return _labelled(read_lines(*sorted(FOLDER.glob("written/*.txt"))))


def varied(rng: random.Random) -> Examples:
    patterns = read_lines(*(path for path in sorted(FOLDER.glob("varied/*.txt")) if path.name != "parts.txt"))
    return _labelled(line._replace(text=one_wording(line.text, rng)) for line in patterns for _ in range(_WORDINGS))


def from_corpora(corpora: Path) -> tuple[list[str], Examples]:
    """The distinct turns and their ids. Labels come from the folder `labelled`, and from the raters of goemotions."""
    turns = {key: turn for name in CORPORA for key, turn in read_turns(corpora / name / "train.jsonl.gz").items()}
    first_ids: dict[tuple[str, str], str] = {}
    for key, turn in turns.items():
        first_ids.setdefault((turn["speaker"], turn["text"]), key)
    rows = {key: row for row, key in enumerate(first_ids.values())}
    labels = np.full((len(rows), len(NAMES)), np.nan, np.float32)
    for key, row in rows.items():
        if emotions := set(turns[key].get("emotions", ())):
            labels[row, NAMES.index("upset")] = 1 if emotions & _UPSET else np.nan if emotions & _PERHAPS_UPSET else 0
    labels[:, [NAMES.index(name) for name in _ABSENT]] = 0
    for line in read_lines(*sorted(FOLDER.glob("labelled/*.txt"))):
        (label,) = line.signals
        column = NAMES.index(label.removeprefix("not "))
        labels[[rows[key] for key in line.text.split()], column] = label in NAMES
    speakers, texts = map(list, zip(*first_ids, strict=True))
    return list(rows), Examples(speakers, texts, labels)


def joined(*parts: Examples) -> Examples:
    speakers, texts = ([each for part in parts for each in part[field]] for field in (0, 1))
    return Examples(speakers, texts, np.vstack([part.labels for part in parts]))


def guesses(known: Examples, turns: Examples) -> Array:
    """[turn, signal]: a linear model's chance for the turn's likeliest sentence."""
    taught, sentences = joined(known, turns), [_SENTENCE_END.split(text) for text in turns.texts]
    words = TfidfVectorizer(tokenizer=_words, token_pattern=None, ngram_range=(1, 2), min_df=2, dtype=np.float32)
    words.fit(taught.texts)

    def features(texts: list[str]) -> tuple[Array, sparse.csr_array]:
        return shipped_encoder().of_texts(texts), words.transform(texts)

    (vectors, terms), asked = features(taught.texts), features([each for turn in sentences for each in turn])
    starts = np.cumsum([0, *map(len, sentences[:-1])])
    chances = np.empty(turns.labels.shape, np.float32)
    for column in range(len(NAMES)):
        rows = np.flatnonzero(~np.isnan(taught.labels[:, column]))
        model = LogisticRegression(C=10, solver="liblinear", dual=True, tol=0.1, random_state=0)
        model.fit(sparse.hstack([vectors[rows], terms[rows]]), taught.labels[rows, column])
        of_vectors, of_terms = np.split(model.coef_[0], [vectors.shape[1]])
        log_odds = np.maximum.reduceat(asked[0] @ of_vectors + asked[1] @ of_terms + model.intercept_, starts)
        chances[:, column] = expit(log_odds)
    return chances


def with_guesses(turns: Examples, chances: Array) -> Examples:
    """The other speaker's turns serve only to show more of what a signal is not."""
    own = np.array(turns.speakers)[:, None] == np.array(list(READY_SIGNALS.values()))
    sure = np.select([own & (chances > _SURELY), chances < _SURELY_NOT], [1, 0], np.nan)
    return turns._replace(labels=np.where(np.isnan(turns.labels), sure, turns.labels).astype(np.float32))


def _words(text: str) -> list[str]:
    return without_symbols(tokenize(text))
