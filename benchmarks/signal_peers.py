"""Other ways to find signals. SetFit and VADER need `pip install setfit vaderSentiment`."""

import tempfile
from collections import Counter
from collections.abc import Sequence
from importlib import import_module

import numpy as np
from sklearn.metrics import precision_recall_curve, roc_curve

from turntrack_training.chain import Array
from turntrack_training.labels.turns import spelling
from turntrack_training.signals.file import Taught

Signals = dict[str, Taught]
Found = dict[str, list[bool]]  # by signal, whether each turn has it
_LONGEST_PHRASE, _MOST_PHRASES = 3, 5
_SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"


def _phrases_in(text: str) -> set[str]:
    words = spelling(text).split()
    return {" ".join(words[at : at + size]) for at in range(len(words)) for size in range(1, _LONGEST_PHRASE + 1)}


def phrases(signals: Signals, unlabelled: Sequence[str], texts: Sequence[str]) -> Found:
    """Phrases that two examples share, chosen in turn to cover the most examples with the fewest matches."""
    spread = Counter(phrase for text in unlabelled for phrase in _phrases_in(text))
    said = list(map(_phrases_in, texts))
    lists = {name: _best_phrases(taught, spread) for name, taught in signals.items()}
    return {name: [not listed.isdisjoint(turn) for turn in said] for name, listed in lists.items()}


def _best_phrases(taught: Taught, spread: Counter[str]) -> set[str]:
    examples = list(map(_phrases_in, taught.examples))
    uses = Counter(phrase for example in examples for phrase in example)
    against = Counter(phrase for text in taught.unlike for phrase in _phrases_in(text))
    candidates = sorted(phrase for phrase, count in uses.items() if count >= 2 and count > against[phrase])

    def worth(listed: set[str]) -> float:
        """Recall squared over the matches, which rises and falls with F (Lee and Liu 2003), and smoothed."""
        covered = sum(not listed.isdisjoint(example) for example in examples)
        return covered**2 / (sum(spread[phrase] for phrase in listed) + 50)

    chosen: set[str] = set()
    for _ in range(_MOST_PHRASES):
        chosen = max([chosen, *(chosen | {phrase} for phrase in candidates)], key=worth)
    return chosen


def setfit(signals: Signals, others: Sequence[str], texts: Sequence[str], encoder: str, pairs: int) -> Found:
    """One classifier for all signals, so it knows that a turn has one at most. `others` are turns that have none."""
    library, datasets = import_module("setfit"), import_module("datasets")
    classes = [*(taught.examples for taught in signals.values()), others]
    rows = [{"text": text, "label": label} for label, examples in enumerate(classes) for text in examples]
    model = library.SetFitModel.from_pretrained(encoder)
    with tempfile.TemporaryDirectory() as scratch:
        settings = library.TrainingArguments(scratch, num_iterations=pairs // 2, save_strategy="no", report_to="none")
        library.Trainer(model=model, args=settings, train_dataset=datasets.Dataset.from_list(rows)).train()
    predicted = model.predict(list(texts)).tolist()
    return {name: [guess == label for guess in predicted] for label, name in enumerate(signals)}


def vader(texts: Sequence[str]) -> Array:
    """How negative each text is."""
    analyser = import_module("vaderSentiment.vaderSentiment").SentimentIntensityAnalyzer()
    return np.array([-analyser.polarity_scores(text)["compound"] for text in texts])


def distilbert(texts: Sequence[str]) -> Array:
    """How negative each text is, as log odds."""
    classify = import_module("transformers").pipeline("text-classification", _SENTIMENT, device="cpu")
    distinct = sorted(set(texts), key=len)
    results = classify(distinct, batch_size=32, truncation=True, top_k=None, function_to_apply="none")
    logits = {
        text: {each["label"]: each["score"] for each in both} for text, both in zip(distinct, results, strict=True)
    }
    return np.array([logits[text]["NEGATIVE"] - logits[text]["POSITIVE"] for text in texts])


def at_best_f(truth: Sequence[bool], scores: Array) -> Array:
    precision, recall, thresholds = precision_recall_curve(truth, scores)
    return np.asarray(scores >= thresholds[(precision * recall / (precision + recall + 1e-9))[:-1].argmax()])


def at_best_balance(truth: Sequence[bool], scores: Array) -> Array:
    false_alarms, hits, thresholds = roc_curve(truth, scores)
    return np.asarray(scores >= thresholds[(hits - false_alarms).argmax()])
