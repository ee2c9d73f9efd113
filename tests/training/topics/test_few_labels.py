from dataclasses import replace

import pytest

from tests.support import made_up, say, write_lines
from tests.training.labels.encoders import tiny_encoder
from turntrack import Tracker, TurntrackError
from turntrack.models.bundle import Bundle
from turntrack_training import evaluate, read_corpus, train_topics
from turntrack_training.corpus import utterances_of
from turntrack_training.scoring.provenance import Provenance
from turntrack_training.scoring.scores import tag_f
from turntrack_training.topics.few_labels import teacher

ROWS = made_up(90, topic_words=2)
CALL = 8  # turns


def corpus_of(tmp_path, rows):
    return read_corpus(write_lines(tmp_path / "calls.jsonl", rows))


def unlabelled(rows):
    return [row | {"tag": None} for row in rows]


def by_machine(rows):
    return [row | {"labelled_by": "machine"} for row in rows]


def taught_f(tmp_path, rows):
    tags = [said.tag for said in utterances_of(teacher.taught(corpus_of(tmp_path, rows)))]
    return tag_f(corpus_of(tmp_path, ROWS), tags)


def test_four_labelled_calls_tag_the_rest(tmp_path):
    assert taught_f(tmp_path, ROWS[: 4 * CALL] + unlabelled(ROWS[4 * CALL :])) > 95


def test_a_person_s_labels_mend_a_machine_s_habit_and_are_never_changed(tmp_path):
    late = [row | {"tag": ROWS[n - 1]["tag"] if n % CALL == 4 else row["tag"]} for n, row in enumerate(ROWS)]
    odd = [row | {"tag": "O"} for row in ROWS[:1]]
    rows = odd + ROWS[1 : 10 * CALL] + by_machine(late[10 * CALL :])
    assert tag_f(corpus_of(tmp_path, ROWS), [said.tag for said in utterances_of(corpus_of(tmp_path, rows))]) < 80
    assert taught_f(tmp_path, rows) > 95
    assert teacher.taught(corpus_of(tmp_path, rows))[0].utterances[0].tag == "O"


@pytest.mark.slow
def test_few_checked_calls_are_cross_validated_and_serve_for_both(tmp_path):
    checked = [row | {"labelled_by": "person", "checked": "sample"} for row in ROWS[: 9 * CALL]]
    hard = [row | {"labelled_by": "person", "checked": "doubt"} for row in ROWS[9 * CALL : 12 * CALL]]
    corpus = corpus_of(tmp_path, checked + hard + unlabelled(ROWS[12 * CALL :]))
    scores = train_topics(corpus, tmp_path / "m", epochs=2, encoder=tiny_encoder(tmp_path / "encoder"))
    assert (scores["measure"], scores["calls"]) == ("accuracy", 9)
    assert "cross-validated" in scores["note"]
    low, high = scores["intervals"]["settled_tag_f"]
    assert low < scores["settled_tag_f"] <= high

    again = evaluate(corpus, tmp_path / "m")["topics"]
    assert again["measure"] == "fit"
    assert again["cross_validated"]["settled_tag_f"] == scores["settled_tag_f"]
    fresh = evaluate([*corpus_of(tmp_path, made_up(20, seed=1, topic_words=2)), *corpus], tmp_path / "m")["topics"]
    assert (fresh["measure"], fresh["calls"]) == ("accuracy", 20)
    assert fresh["settled_tag_f"] > 90


def test_a_score_against_a_machine_s_labels_is_called_agreement(tmp_path):
    corpus = corpus_of(tmp_path, by_machine(ROWS))
    scores = train_topics(corpus, tmp_path / "m", epochs=1)
    for found in (scores, evaluate(corpus, tmp_path / "m")["topics"]):
        assert found["measure"] == "agreement"
        assert "turntrack review" in found["note"]
    assert 0 < sum(map(Provenance(Bundle(tmp_path / "m")).has_learned, corpus)) < len(corpus)
    assert all(name.startswith("agreement_") for name in Bundle(tmp_path / "m").topic_part().scores)


def test_a_training_call_under_another_id_is_not_unseen(small_bundle, corpus_file):
    renamed = [replace(call, id=f"new-{call.id}") for call in read_corpus(corpus_file)]
    scores = evaluate(renamed, small_bundle)["topics"]
    assert (scores["measure"], scores["calls"]) == ("accuracy", 12)  # those that were held out
    assert "left out: 68" in scores["note"]
    assert sum(map(Provenance(Bundle(small_bundle)).has_learned, renamed)) == 68


def test_copies_one_topic_and_too_few_calls_are_told(tmp_path, caplog):
    rows = [row | {"tag": "BANK"} for row in ROWS[: 5 * CALL]]
    copies = [row | {"session_id": f"{row['session_id']}-{copy}"} for copy in range(20) for row in rows]
    assert train_topics(corpus_of(tmp_path, copies), tmp_path / "m", epochs=1)["calls"] == 1
    for message in ("95 of 100 calls repeat", "5 different calls are too few", "one topic, BANK"):
        assert message in caplog.text


def test_an_encoder_that_cannot_be_had_stops_training_at_once(tmp_path):
    (tmp_path / "empty").mkdir()
    with pytest.raises(TurntrackError, match="encoder"):
        train_topics(corpus_of(tmp_path, ROWS), tmp_path / "m", encoder=f"hf:{tmp_path / 'empty'}")


def test_a_topic_that_training_lacked_is_unfamiliar(small_bundle):
    def last(text):
        return Tracker(small_bundle).track([say("a", f"need {text} the")] * 3)[-2].unfamiliar

    assert last("taxi driver") < 0.1
    assert last("parcel courier customs") > 0.9
