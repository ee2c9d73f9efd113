import pytest

from turntrack_training.checks import check_corpora
from turntrack_training.corpus import Dialogue, Utterance
from turntrack_training.scoring.scores import Prediction, p_value, score

GOLD = ["B-A", "I-A", "B-A", "I-A", "B-B", "I-B", "O", "B-A"]
SAID = ["B-A", "I-A", "I-A", "O", "B-B", "B-A", "B-B", "B-A"]


def dialogue(tags, name="a"):
    return Dialogue(name, [Utterance("xy"[turn % 2], "hi", ["hi"], tag) for turn, tag in enumerate(tags)])


def test_scores_equal_those_counted_out():
    found = score([dialogue(GOLD)], Prediction(SAID, [0.75] * 8, SAID))
    assert found["tags"] == {"precision": 57.14, "recall": 57.14, "f": 57.14, "support": 7}
    assert found["by_speaker"]["x"] == {"precision": 50.0, "recall": 66.67, "f": 57.14, "support": 3}
    assert found["segments"]["all"] == {"precision": 60.0, "recall": 75.0, "f": 66.67, "support": 4}
    assert found["segments"]["within_topic"]["recall"] == 0
    assert found["segments"]["between_topics"]["recall"] == 100
    assert found["errors"] == {"missing": 1, "extraneous": 1, "wrong_category": 1, "wrong_boundary": 1}
    assert found["pk"] == found["window_diff"] == pytest.approx(3 / 7, abs=1e-4)
    assert found["calibration_error"] == 0.25


def test_significance_counts_sessions_and_not_turns():
    assert p_value([dialogue(GOLD * 20)], GOLD * 20, SAID * 20) == 1
    assert p_value([dialogue(GOLD)] * 4, GOLD * 4, SAID * 4) == pytest.approx(2 / 16, abs=0.01)


def test_a_corpus_check_finds_each_fault():
    broken = dialogue(GOLD, "b")
    broken.mended = ["a.csv, line 3"]
    found = check_corpora({"train": [dialogue(GOLD), broken], "test": [dialogue(["B-C"]), dialogue(GOLD, "c")]})
    assert found["files"]["train"]["tags"]["B-A"] == 6
    for kind, causes in {"errors": ["line 3", "shared between"], "warnings": ["rare", "lacks: C", "other ids"]}.items():
        assert all(cause in " ".join(found[kind]) for cause in causes)
