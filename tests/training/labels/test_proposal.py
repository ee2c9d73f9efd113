import numpy as np

from tests.support import TOPIC_WORDS, made_up, write_lines
from turntrack import Tracker
from turntrack_training import read_corpus, train_topics
from turntrack_training.labels.proposal import propose_tags


def test_proposed_tags_spread_beyond_the_phrases_and_can_be_trained_on(corpus_file, tmp_path):
    phrases = {topic: words[:2] for topic, words in TOPIC_WORDS.items()}
    rows, truth = propose_tags(read_corpus(corpus_file), phrases), made_up(80)
    assert np.mean([row["tag"] == event["tag"] for row, event in zip(rows, truth, strict=True)]) > 0.9
    assert {row["labelled_by"] for row in rows} == {"machine"}
    train_topics(write_lines(tmp_path / "proposed.jsonl", rows), tmp_path / "out", epochs=5)
    assert Tracker(tmp_path / "out").track(truth[0])[0].tag == truth[0]["tag"]
