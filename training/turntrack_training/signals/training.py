"""Trains the detectors of a signals file into a bundle, and says what is amiss with them."""

import logging
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from turntrack.intake.preparation import Preparer
from turntrack.models import bundle
from turntrack.models.bundle import MANIFEST, Bundle, Signal, SignalPart
from turntrack.models.encoder import Encoder
from turntrack.models.signals import DETECTOR, READY
from turntrack_training.corpus import Corpus, CorpusLike, as_corpus, utterances_of
from turntrack_training.encoder.choice import is_english
from turntrack_training.signals.file import Taught, read_signals
from turntrack_training.signals.lessons import Lessons
from turntrack_training.signals.ready import with_ready
from turntrack_training.signals.review.sample import Sampler
from turntrack_training.signals.served import Match, as_served, matches_in
from turntrack_training.upkeep.previous import copy_bundle

log = logging.getLogger(__name__)
_STALE_SAMPLE = (
    "it is unchecked, since its sample is too small or was drawn from other matches. "
    "Run `review` again, with the calls and the --encoder that you train with"
)
_ENOUGH_EXAMPLES = 5
_MISJUDGED_SHARE = 0.2  # answers about doubtful turns leave a few
_ENTRIES_SHOWN = 5


def train_signals(
    corpus: CorpusLike,
    out: Path | str,
    *,
    signals: Path | str | None = None,
    encoder: str | Encoder | None = None,
    seed: int = 0,
    prepare: Preparer | None = None,
) -> list[Signal]:
    """Put the signals of a file into the bundle `out`, in place of any that it had. English calls add the ready ones.

    Without a file, the bundle keeps the signals that it was taught. A folder with no bundle gets a copy of the shipped
    one first. `encoder` is "hf:NAME". `prepare` is how the corpus was prepared, for reading the examples alike.
    """
    taught, out = read_signals(Path(signals)) if signals else {}, Path(out)
    bundle.check_writable(out)
    corpus = as_corpus(corpus)
    if taught:
        return train_from(Lessons.taught_by(encoder, corpus, taught, prepare, seed), taught, out)
    if not is_english(corpus):
        log.warning("the ready signals are for English calls only: teach your own with --signals")
        return []
    part, files = with_ready(*_taught_before(out))
    if not files.keys() - {READY}:
        part.preparation = corpus[0].preparation
    _count(corpus, part, files)
    return _save(out, part, files)


def _taught_before(out: Path) -> tuple[SignalPart | None, dict[str, bytes]]:
    earlier = Bundle(out) if _has_bundle(out) else None
    part = earlier and earlier.manifest.signals
    if not earlier or not part or not (DETECTOR in part.files or any(signal.precision for signal in part.signals)):
        return None, {}
    return part, {role: earlier.read(part, role) for role in part.files}


def train_from(lessons: Lessons, signals: Mapping[str, Taught], out: Path) -> list[Signal]:
    part, files = lessons.detectors(signals)
    matches = _count(lessons.corpus, part, files)
    for signal in part.signals:
        if taught := signals.get(signal.name):
            found = matches[signal.name]
            if taught.sampled:
                signal.precision, signal.recall = Sampler(lessons, signal.name, taught, found).measure(taught)
                if signal.precision is None:
                    log.warning("signal %s: %s", signal.name, _STALE_SAMPLE)
            for warning in _warnings(lessons, signal, taught, len(found)):
                log.warning("signal %s: %s", signal.name, warning)
    earlier = Bundle(out).manifest.signals if _has_bundle(out) else None
    if earlier and (gone := [name for name in earlier.names if name not in part.names]):
        log.warning("the bundle loses %s, which the signals file does not have", ", ".join(gone))
    return _save(out, part, files)


def _count(corpus: Corpus, part: SignalPart, files: Mapping[str, bytes]) -> dict[str, list[Match]]:
    """Each signal's matches. It notes their share of the calls in the manifest's entry."""
    matches = matches_in(corpus, as_served(part, files))
    for signal in part.signals:
        signal.share = round(len({match.call for match in matches[signal.name]}) / len(corpus), 4)
    roles = {signal.speaker for signal in part.signals if signal.ready and signal.speaker}
    for role in sorted(roles - {said.speaker for said in utterances_of(corpus)}):
        log.warning("no speaker is the %s, so that role's ready signals cannot be found: see --speaker", role)
    return matches


def _has_bundle(folder: Path) -> bool:
    return (bundle.locate(folder) / MANIFEST).exists()


def _save(out: Path, part: SignalPart, files: Mapping[str, bytes]) -> list[Signal]:
    if not _has_bundle(out):
        copy_bundle(Bundle().folder, out)
        log.info("%s had no bundle, so it starts from a copy of the shipped one", out)
    bundle.save(out, part, files)
    return part.signals


def _warnings(lessons: Lessons, signal: Signal, taught: Taught, matches: int) -> list[str]:
    warnings = []
    if len(taught.examples) < _ENOUGH_EXAMPLES and not signal.ready:
        warnings.append(f"{len(taught.examples)} examples are few. Five or more, in different words, work much better")
    if not matches and not signal.ready:
        warnings.append(
            "none was found in these calls, which may yet have it in other words. "
            "Add examples as your callers would say them, or run `review`"
        )
    matched = lessons.judge(taught, signal.name, taught.examples + taught.unlike) >= 0
    missed, mistaken = ~matched[: len(taught.examples)], matched[len(taught.examples) :]
    for key, wrong, other in ("examples", missed, "unlike"), ("unlike", mistaken, "examples"):
        if taught.examples and taught.unlike and wrong.mean() >= _MISJUDGED_SHARE:
            entries = ", ".join(str(place + 1) for place in np.flatnonzero(wrong)[:_ENTRIES_SHOWN])
            problem = f"these entries of {key} cannot be told from {other}: {entries}"
            warnings.append(f"its examples may contradict one another, since {problem}")
    return warnings
