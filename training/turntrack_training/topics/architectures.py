"""The sixteen rows of Kim et al.'s table 2, at the paper's sizes, and our default."""

from dataclasses import dataclass, replace
from typing import Literal

from turntrack.core.errors import TurntrackError
from turntrack.models.bundle import MAX_WINDOW


@dataclass(frozen=True)
class Linear:
    classifier: Literal["svm", "crf"]
    ngrams: bool
    doc2vec: bool
    window: int = 10


@dataclass(frozen=True)
class Neural:
    window: int = 10
    # An utterance is pooled from filters over word vectors, or else is its doc2vec vector.
    vectors: str = "word2vec"  # or "random", "svd", "encoder", "doc2vec", a file of vectors, or "hf:NAME"
    dimensions: int = 300
    widths: tuple[int, ...] = (3, 4, 5)
    filters: int = 100
    cell: Literal["rnn", "lstm", "gru"] | None = None
    units: int = 500
    bidirectional: bool = False
    epochs: int = 12
    turn_budget: int | None = None  # fewer epochs on a large corpus, so that training sees about so many turns
    learning_rate: float = 1e-3
    dropout: float = 0.25
    # Beyond the paper.
    word_dropout: float = 0.0
    turn_dropout: float = 0.0
    reads_meaning: bool = False  # each turn's sentence vector, where the language has an encoder
    wording_dropout: float = 0.0  # of turns that are then shown by that vector alone
    adversarial: float = 0.0  # length of the worst-case nudge to each utterance's word vectors
    act_weight: float = 0.0  # of predicting the dialogue act too, where the corpus has acts
    foresight_weight: float = 0.0  # of predicting the next turn's common words too
    splice_share: float = 0.0  # of dialogues in which segments are swapped for like ones from other dialogues
    speech_share: float = 0.0  # of dialogues shown as a speech recogniser would write them
    step_share: float = 0.0  # of dialogues whose first step is swapped for one that any topic could have
    joins_calls: bool = False  # where too few calls change their topic, so that it learns to change its mind
    counts_words: bool = False  # the network's belief is multiplied by that of a chain over word counts
    lags: int = 0  # each turn is tagged again after each of so many later turns

    @property
    def carried(self) -> bool:
        """The GRU takes one step a turn through the call. The paper's cells take `window` steps from zero."""
        return self.cell == "gru"

    @property
    def convolutional(self) -> bool:
        return self.vectors != "doc2vec"

    @property
    def channels(self) -> int:
        """The current utterance, the previous one, and the rest of the window."""
        return min(3, self.window) if self.convolutional and not self.carried else 1

    @property
    def context(self) -> int:
        """The turns that one tag is computed from, apart from carried values."""
        return 1 if self.carried else 2 * self.window - 1 if self.cell else self.window


Architecture = Linear | Neural

ARCHITECTURES: dict[str, Architecture] = {
    "svm-bon": Linear("svm", ngrams=True, doc2vec=False),
    "svm-d2v": Linear("svm", ngrams=False, doc2vec=True),
    "svm-bon-d2v": Linear("svm", ngrams=True, doc2vec=True),
    "crf-bon": Linear("crf", ngrams=True, doc2vec=False),
    "crf-d2v": Linear("crf", ngrams=False, doc2vec=True),
    "crf-bon-d2v": Linear("crf", ngrams=True, doc2vec=True),
    "cnn": Neural(vectors="random"),
    "cnn-w2v": Neural(),
    "rnn": Neural(vectors="doc2vec", cell="rnn"),
    "bi-rnn": Neural(vectors="doc2vec", cell="rnn", bidirectional=True),
    "lstm": Neural(vectors="doc2vec", cell="lstm"),
    "bi-lstm": Neural(vectors="doc2vec", cell="lstm", bidirectional=True),
    "rcnn": Neural(cell="rnn"),
    "bi-rcnn": Neural(cell="rnn", bidirectional=True),
    "lrcn": Neural(cell="lstm"),
    "bi-lrcn": Neural(cell="lstm", bidirectional=True),
    "default": Neural(
        vectors="encoder",
        dimensions=64,
        widths=(1, 2, 3),
        filters=96,
        cell="gru",
        units=128,
        epochs=30,
        turn_budget=600_000,
        learning_rate=4e-3,
        dropout=0.3,
        word_dropout=0.1,
        turn_dropout=0.1,
        reads_meaning=True,
        wording_dropout=0.2,
        adversarial=1.0,
        act_weight=0.15,
        foresight_weight=0.3,
        splice_share=0.5,
        speech_share=0.5,
        step_share=0.35,
        joins_calls=True,
        counts_words=True,
        lags=2,
    ),
}


def quicker(architecture: Architecture) -> Architecture:
    """With a fifth of the training, unless the user chose the epochs. That costs about a point of tag F."""
    if isinstance(architecture, Neural) and architecture.turn_budget:
        return replace(architecture, turn_budget=architecture.turn_budget * 2 // 5, adversarial=0)
    return architecture


def choose(name: str, window: int | None = None, epochs: int | None = None, vectors: str | None = None) -> Architecture:
    architecture = ARCHITECTURES.get(name.lower())
    if architecture is None:
        raise TurntrackError(f"there is no architecture {name!r}: choose from {', '.join(ARCHITECTURES)}")
    if window is not None and not 1 <= window <= MAX_WINDOW:
        raise TurntrackError(f"the window must be from 1 to {MAX_WINDOW} turns")
    architecture = replace(architecture, window=window or architecture.window)
    if isinstance(architecture, Neural):
        if epochs:
            architecture = replace(architecture, epochs=epochs, turn_budget=None)
        if vectors and architecture.convolutional:
            architecture = replace(architecture, vectors=vectors)
    return architecture
