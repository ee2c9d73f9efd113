"""A review that was killed under way goes on where it stopped. Never change the examples.

The folders of labels have the same model-written calls and model-labelled decisions: a correction, two accepted calls,
a rename, a merge and an acceptance that were undone, and a last correction.
`labels.csv` is the file as the review left it.
"""

import shutil
from pathlib import Path

import pytest

from tests.training.review.browsing import Sheet
from turntrack_training.corpus import read_corpus
from turntrack_training.labels.file.label_file import LabelFile
from turntrack_training.review.decisions import Review
from turntrack_training.signals.file import read_signals

DECIDED = {
    "lost-card": (None, "B-BANK I-BANK I-BANK B-TAXI"),
    "double-room": (None, "B-HOTEL I-HOTEL I-HOTEL B-TAXI"),
    "late-taxi": (None, "B-TAXI I-TAXI B-HOTEL I-HOTEL"),
    "odd-fee": ("sample", "B-BANK I-BANK I-BANK B-HOTEL"),
    "new-pin": ("sample", "B-BANK I-BANK B-TAXI I-TAXI"),
}


def stored(example, folder):
    source = Path(__file__).parent / example
    shutil.copytree(source.parent, folder, dirs_exist_ok=True)
    return shutil.copy(source, folder / "labels.csv")


def labels(path):
    return {call.id: (call.checked, " ".join(turn.tag for turn in call.utterances)) for call in read_corpus(path)}


@pytest.mark.parametrize(
    "example", ["review-1/labels.csv", "review-1/older-copy.csv", "review-2/labels.csv", "review-2/written.csv"]
)
def test_a_stored_review_goes_on_with_all_its_decisions(tmp_path, example):
    path = stored(example, tmp_path)
    assert labels(path) == DECIDED
    review = Review(LabelFile(path, skim=True), 4)
    assert ([call.id for call in review.checked], review.shown.id) == (["new-pin", "odd-fee"], "late-taxi")
    assert ([review.numbers[topic] for topic in ("TAXI", "BANK", "HOTEL")], review.accuracy().share) == (
        [1, 2, 3],
        7 / 8,
    )
    review.accept()
    review.file.write_decisions()
    assert labels(path) == DECIDED | {"late-taxi": ("sample", DECIDED["late-taxi"][1])}


@pytest.mark.parametrize("example", ["review-1/labels.csv", "review-2/written.csv"])
def test_a_later_edit_back_to_the_machines_tag_stays(tmp_path, example):
    sheet = Sheet(path := stored(example, tmp_path))
    sheet.row("new-pin", 2)["tag"], sheet.row("new-pin", 3)["tag"] = "I-BANK", "B-TAXI"
    sheet.save()
    assert labels(path) == DECIDED | {"new-pin": ("sample", "B-BANK I-BANK I-BANK B-TAXI")}


@pytest.mark.parametrize("example", ["signals.toml", "written.toml"])
def test_a_stored_review_of_signals_has_all_its_answers(tmp_path, example):
    """`written.toml` is the file as one review ended it. The next was killed after one answer."""
    shutil.copytree(Path(__file__).parent / "review-of-signals-1", tmp_path, dirs_exist_ok=True)
    (tmp_path / example).replace(tmp_path / "signals.toml")
    taught = read_signals(tmp_path / "signals.toml")["refund"]
    assert (taught.examples[2:], taught.unlike) == (["Put it back on my card"], ["I want my order"])
    assert taught.sampled == ["Refund me, please", "I got my refund", "Reimburse me", "Thank you"]
    assert taught.sample_from == 0.05
