import json
import subprocess
import sys
from dataclasses import replace
from functools import partialmethod

import numpy as np
import pytest
import torch
from gensim.models import Doc2Vec, Word2Vec

from tests.support import made_up, write_lines
from turntrack import TurntrackError
from turntrack.intake.text import Vocabulary
from turntrack.models.bundle import Bundle
from turntrack.models.topics import TopicModel
from turntrack_training import evaluate, read_corpus, staging, train_topics
from turntrack_training.topics import architectures, export, served, trainer, training
from turntrack_training.topics.comparisons.table import compare_topics
from turntrack_training.topics.network import Convolution, WordVectors
from turntrack_training.topics.vectors import word_vectors


@pytest.fixture
def held_out(tmp_path):
    return write_lines(tmp_path / "test.jsonl", made_up(12, seed=1, topics=3))


@pytest.fixture
def small_sizes(monkeypatch):
    for name, row in architectures.ARCHITECTURES.items():
        if isinstance(row, architectures.Neural):
            small = replace(row, dimensions=24, filters=12, units=24, window=4, learning_rate=0.005, epochs=4)
            monkeypatch.setitem(architectures.ARCHITECTURES, name, small)


def test_the_default_learns(small_bundle, held_out):
    assert evaluate(held_out, small_bundle)["topics"]["tag_f"] > 95


@pytest.mark.parametrize("name", ["cnn", "rcnn", "bi-rcnn", "lrcn", "bi-lrcn", "default"])
def test_pytorch_on_whole_dialogues_equals_onnx_turn_by_turn(
    name, corpus_file, held_out, tmp_path, small_sizes, monkeypatch
):
    saved, save = [], training._save
    monkeypatch.setattr(training, "_save", lambda *arguments: saved.extend(arguments) or save(*arguments))
    train_topics(corpus_file, tmp_path / "out", arch=name, epochs=1)
    (_, network, coder, decoding, *_), corpus = saved, read_corpus(held_out)
    corpus[0].utterances[1] = replace(corpus[0].utterances[1], text="", tokens=[])
    model = TopicModel(Bundle(tmp_path / "out"))
    batched = served.infer(model, corpus)
    monkeypatch.setattr(staging, "_BATCH_TURNS", 1)
    singly = served.infer(model, corpus)
    trained = training._newest(network, coder, decoding, corpus)[:, -1]
    np.testing.assert_allclose(singly.probabilities, trained, atol=1e-4)
    np.testing.assert_array_equal(singly.probabilities, batched.probabilities)
    np.testing.assert_array_equal(singly.unfamiliar, batched.unfamiliar)


def test_the_table_lookup_is_a_convolution_with_the_same_gradients():
    torch.manual_seed(0)
    encoder = Convolution(9, architectures.Neural(dimensions=4, widths=(1, 3), filters=5))
    tokens, starts = torch.tensor([0, 0, 0, 4, 2, 4, 7, 0, 0, 0, 0, 0, 0, 8, 0, 0]), [0, 7, 10]
    vectors, values = encoder.embedding(tokens), []
    for width, layer in zip(encoder.widths, encoder.filters, strict=True):
        values.append(layer(torch.stack([vectors[place : place + width].flatten() for place in range(14)])))
    plain = torch.stack([turn.amax(0) for turn in torch.cat(values, 1).tensor_split(starts[1:])]).relu()
    quick = encoder(WordVectors(encoder.embedding(torch.arange(9)), tokens), torch.tensor(starts))
    torch.testing.assert_close(quick, plain)
    torch.testing.assert_close(*(torch.autograd.grad(out.sum(), encoder.parameters()) for out in (quick, plain)))


def test_the_bundle_keeps_warnings_about_its_labels_and_adds_one_for_poor_scores(small_bundle, tmp_path, small_sizes):
    calls = read_corpus(write_lines(tmp_path / "calls.jsonl", made_up(70)))
    for number, call in enumerate(calls):  # labels that the words say nothing about
        call.utterances = [replace(said, tag=f"B-T{(number + turn) % 7}") for turn, said in enumerate(call.utterances)]
    train_topics(calls, tmp_path / "out", epochs=1, warnings=["The topics are shaky."])
    given, own = Bundle(tmp_path / "out").topic_part().warnings
    assert given == "The topics are shaky."
    assert own.startswith("Do not rely on this tracker")
    assert Bundle(small_bundle).topic_part().warnings == []


def test_an_export_that_differs_is_not_saved(corpus_file, tmp_path, small_sizes, monkeypatch):
    graph = export.step_graph
    monkeypatch.setattr(export, "step_graph", lambda network, temperature: graph(network, 2 * temperature))
    with pytest.raises(TurntrackError, match="differs from the trained model"):
        train_topics(corpus_file, tmp_path, epochs=1)
    assert not (tmp_path / "manifest.json").exists()


@pytest.mark.slow
def test_all_sixteen_rows_and_the_default_beat_chance(tmp_path, small_sizes, monkeypatch):
    # In so small a vocabulary every word is a frequent one, which gensim would drop.
    for model in (Doc2Vec, Word2Vec):
        monkeypatch.setattr(model, "__init__", partialmethod(model.__init__, sample=0))
    dialogues = read_corpus(write_lines(tmp_path / "all.jsonl", made_up(100, topic_words=8)))
    found = compare_topics(dialogues[80:], [], ["all"], dialogues[:80], None, tmp_path, epochs=8)
    assert len(found) == 17
    assert {name: scores["tag_f"] for name, scores in found.items() if scores["tag_f"] < 50} == {}
    assert len(found["cnn"]["p_values"]) == 16


@pytest.mark.slow
def test_an_interrupted_run_goes_on_to_the_same_model(corpus_file, tmp_path, small_sizes, monkeypatch):
    train_topics(corpus_file, tmp_path / "whole")
    epochs, progress = [], trainer.progress

    def interrupted(items, description):
        epochs.append(description[6])
        if len(epochs) == 3:
            raise KeyboardInterrupt
        return progress(items, description)

    monkeypatch.setattr(trainer, "progress", interrupted)
    with pytest.raises(KeyboardInterrupt):
        train_topics(corpus_file, tmp_path / "resumed")
    train_topics(corpus_file, tmp_path / "resumed")
    assert "".join(epochs) == "12334"
    assert Bundle(tmp_path / "resumed").manifest == Bundle(tmp_path / "whole").manifest


def test_vectors_come_from_a_file_or_an_encoder_s_table(tmp_path):
    from safetensors.numpy import save_file

    (tmp_path / "glove.txt").write_text("taxi 1 0\nroom 0 1\n")
    (tmp_path / "tokenizer.json").write_text(json.dumps({"model": {"vocab": {"taxi": 0, "room": 1}}}))
    save_file({"embeddings.word_embeddings.weight": np.eye(2, dtype="f4")}, tmp_path / "model.safetensors")
    for source in (str(tmp_path / "glove.txt"), f"hf:{tmp_path}"):
        table = word_vectors(source, [], Vocabulary(["room", "taxi"]), 2, 0)
        assert (table[2:] > 0).tolist() == [[False, True], [True, False]]


@pytest.mark.slow
def test_default_training_needs_neither_gensim_nor_crfsuite(corpus_file, tmp_path):
    script = f"""
import sys
sys.modules.update(gensim=None, pycrfsuite=None)
from turntrack import TurntrackError
from turntrack_training import train_topics
for arch in ("default", "cnn-w2v", "crf-bon"):
    try:
        print(train_topics({str(corpus_file)!r}, {str(tmp_path)!r}, arch=arch, epochs=1)["measure"])
    except TurntrackError as error:
        print(str(error).partition(":")[0])
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.splitlines() == ["accuracy", "word2vec needs gensim", "a CRF needs python-crfsuite"], done.stderr
