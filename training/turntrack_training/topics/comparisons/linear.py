"""The paper's baselines: a linear SVM and a CRF, over n-grams, doc2vec vectors and speakers."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

from turntrack.core.errors import require_package
from turntrack.models.waves import Array
from turntrack_training.corpus import Corpus, utterances_of
from turntrack_training.topics.architectures import Linear
from turntrack_training.topics.vectors import Doc2Vec

DECAY = 0.9
DOC2VEC_DIMENSIONS = 300
_NEVER = -20.0  # the score of a tag that training did not have
Scorer = Callable[[Corpus], Array]


def _ngrams(tokens: list[str]) -> list[str]:
    return [" ".join(tokens[start : start + n]) for n in (1, 2, 3) for start in range(len(tokens) - n + 1)]


def _depths(corpus: Corpus) -> Array:
    return np.concatenate([np.arange(len(dialogue.utterances)) for dialogue in corpus])


def _speakers(corpus: Corpus) -> Iterator[dict[str, str]]:
    for dialogue in corpus:
        previous = ""
        for speaker in (utterance.speaker.casefold() for utterance in dialogue.utterances):
            yield {"now": speaker, "before": previous, "both": f"{previous}|{speaker}"}
            previous = speaker


class _Features:
    """The current utterance, the previous one, a decaying sum over the window, and who spoke."""

    def __init__(self, architecture: Linear, train: Corpus, seed: int) -> None:
        sentences = [utterance.tokens for utterance in utterances_of(train)]
        self._window = architecture.window
        self._speakers = DictVectorizer().fit(_speakers(train))
        self._views = [Doc2Vec(sentences, DOC2VEC_DIMENSIONS, seed)] if architecture.doc2vec else []
        if architecture.ngrams:
            self._views.append(TfidfVectorizer(analyzer=_ngrams, min_df=2).fit(sentences).transform)

    def __call__(self, corpus: Corpus) -> sparse.csr_matrix:
        sentences, depths = [utterance.tokens for utterance in utterances_of(corpus)], _depths(corpus)
        shifts = [
            sparse.diags(1.0 * (depths >= back)) @ sparse.eye(len(depths), k=-min(back, len(depths)))
            for back in range(self._window)
        ]
        history = sum(DECAY**back * shift for back, shift in enumerate(shifts))
        now = sparse.hstack([sparse.csr_matrix(view(sentences)) for view in self._views])
        channels = [shift @ now for shift in (*shifts[:2], history)]
        features = sparse.hstack([*channels, self._speakers.transform(_speakers(corpus))], "csr")
        features.indices, features.indptr = features.indices.astype("i4"), features.indptr.astype("i4")  # for liblinear
        return features


def fit(architecture: Linear, tags: list[str], train: Corpus, seed: int) -> Scorer:
    """A function from dialogues to scores [turn, tag], each from the turns so far."""
    features = _Features(architecture, train, seed)
    if architecture.classifier == "crf":
        return _fit_crf(features, architecture.window, tags, train)
    labelled = [(row, tags.index(u.tag)) for row, u in enumerate(utterances_of(train)) if u.tag]
    rows, targets = np.array(labelled).T
    svm = LinearSVC(C=0.5, dual=True, tol=0.01, random_state=seed).fit(features(train)[rows], targets)

    def scores(corpus: Corpus) -> Array:
        margins = svm.decision_function(features(corpus))
        result = np.full((len(margins), len(tags)), _NEVER)
        result[:, svm.classes_] = margins if margins.ndim == 2 else np.stack([-margins, margins], 1)
        return result

    return scores


def _windows(features: sparse.csr_matrix, corpus: Corpus, window: int) -> Iterator[list[dict[str, float]]]:
    """For each turn, CRFsuite's items for the window that ends with it."""
    items: list[dict[str, float]] = []
    for row, depth in enumerate(_depths(corpus)):
        span = slice(*features.indptr[row : row + 2])
        item = dict(zip(map(str, features.indices[span].tolist()), features.data[span].tolist(), strict=True))
        items = [*items, item][-min(window, depth + 1) :]
        yield items


def _fit_crf(features: _Features, window: int, tags: list[str], train: Corpus) -> Scorer:
    """Trained on windows, so that the last turn of a sequence is not always a call's last."""
    require_package("python-crfsuite", "pycrfsuite", "a CRF")
    import pycrfsuite

    trainer = pycrfsuite.Trainer(params={"c2": 0.1, "max_iterations": 60, "feature.minfreq": -1e9}, verbose=False)
    labels = [utterance.tag for utterance in utterances_of(train)]
    stride = max(1, window // 2) | 1  # odd, so that windows end on each speaker; at 1 they take far longer
    for row, items in enumerate(_windows(features(train), train, window)):
        if row % stride == 0 and all(targets := labels[row + 1 - len(items) : row + 1]):
            trainer.append(items, targets)
    with tempfile.TemporaryDirectory() as scratch:
        trainer.train(str(Path(scratch, "crf")))
        model = Path(scratch, "crf").read_bytes()

    def scores(corpus: Corpus) -> Array:
        tagger = pycrfsuite.Tagger()
        tagger.open_inmemory(model)
        known, marginals = set(tagger.labels()), []
        for items in _windows(features(corpus), corpus, window):
            tagger.set(items)
            marginals.append([tagger.marginal(tag, len(items) - 1) if tag in known else 0 for tag in tags])
        return np.asarray(np.log(np.array(marginals) + np.exp(_NEVER)))

    return scores
