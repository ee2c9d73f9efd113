import zlib

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn.utils.rnn import pad_sequence

from tests.support import made_up, say, write_lines
from tests.training.labels.encoders import tiny_encoder
from turntrack.models.encoder import load_encoder
from turntrack_models import SAMPLE_CALLS
from turntrack_training.corpus import read_corpus
from turntrack_training.encoder.choice import encoder_for, is_english, shipped_encoder
from turntrack_training.encoder.distilling import adapt, distil, to_ids
from turntrack_training.encoder.network import Network

GERMAN = ["Ich möchte ein Zimmer für zwei Nächte", "Meine Karte ist weg", "Wann kommt das Taxi", "Danke für die Hilfe"]


def corpus_of(texts, folder):
    return read_corpus(
        write_lines(folder / "calls.jsonl", [say(str(call), text) for call in range(9) for text in texts])
    )


def teacher(texts):
    """Words have random vectors, but "zorbl" means "taxi"."""
    seeds = [[zlib.crc32(word.replace("zorbl", "taxi").encode()) for word in text.split()] for text in texts]
    vectors = np.array([sum(np.random.default_rng(seed).normal(size=160) for seed in row) for row in seeds])
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def test_the_shipped_encoder_puts_the_same_meaning_in_other_words_nearest():
    one = shipped_encoder().of_texts(["I need a cab", "somewhere to have dinner", "my luggage is missing"])
    other = shipped_encoder().of_texts(["book me a taxi", "find a restaurant", "you lost the suitcase"])
    assert (one @ other.T).argmax(1).tolist() == [0, 1, 2]
    np.testing.assert_allclose(np.linalg.norm(one, axis=1), 1, atol=1e-4)


def test_speech_and_chat_have_the_same_vector():
    chat, speech = shipped_encoder().of_texts(["Hi, I'd like 2 rooms!", "hi um i'd like uh 3 rooms"])
    assert chat.tolist() == speech.tolist()


@settings(max_examples=30)
@given(st.lists(st.lists(st.sampled_from(["my", "card", "not", "zzz", "?", "42", "refunded"]), max_size=300)))
def test_a_vector_is_the_same_to_the_last_bit_in_any_company(utterances):
    encoder = shipped_encoder()
    assert encoder(utterances).tolist() == [encoder([tokens])[0].tolist() for tokens in utterances]


def test_the_graph_and_the_network_that_is_read_from_it_agree():
    encoder, texts = shipped_encoder(), ["my card was stolen last night", "yes", "qqq"]
    network = Network.of(encoder)
    with torch.no_grad():
        vectors = network(pad_sequence(to_ids(network.vocabulary, texts), batch_first=True))
    np.testing.assert_allclose(vectors, encoder.of_texts(texts), atol=1e-4)
    assert load_encoder(network.export()) is encoder


def test_a_new_encoder_learns_its_teachers_likenesses_and_adapting_adds_words():
    rng, words = np.random.default_rng(0), ["taxi", "card", "room", "train", "food", "late", "lost", "book"]
    texts = [" ".join(rng.choice(words, 3)) for _ in range(400)]
    encoder = distil(teacher, texts[:300], words, seed=0)
    ours, theirs = encoder.of_texts(texts[300:]), teacher(texts[300:])
    assert np.corrcoef((ours @ ours.T).ravel(), (theirs @ theirs.T).ravel())[0, 1] > 0.9
    adapted = adapt(encoder, teacher, [text.replace("taxi", "zorbl") for text in texts], ["zorbl"], seed=0)
    assert words[(adapted.of_texts(words) @ adapted.of_texts(["zorbl"])[0]).argmax()] == "taxi"


def test_english_calls_get_the_shipped_encoder():
    assert encoder_for(read_corpus(SAMPLE_CALLS)) is shipped_encoder()


@pytest.mark.parametrize("texts", [GERMAN, ["我想订一个房间", "ok"], ["Vorrei un taxi per la stazione"], ["?"]])
def test_other_calls_get_none(texts, tmp_path):
    assert encoder_for(corpus_of(texts, tmp_path)) is None


def test_a_teacher_gives_another_language_an_encoder_without_its_callers_names(tmp_path):
    corpus = corpus_of([*GERMAN, "Ich bin Jennifer"], tmp_path)
    encoder = encoder_for(corpus, tiny_encoder(tmp_path / "teacher"))
    assert "zimmer" in encoder.ids and not {"room", "jennifer"} & encoder.ids.keys()
    assert encoder_for(corpus, encoder) is encoder


def test_a_teacher_adapts_the_shipped_encoder_to_english_calls(tmp_path):
    corpus = read_corpus(write_lines(tmp_path / "calls.jsonl", made_up(10)))
    encoder = encoder_for(corpus, tiny_encoder(tmp_path / "teacher"))
    assert is_english(corpus) and encoder.graph != shipped_encoder().graph
    assert encoder.ids.keys() >= shipped_encoder().ids.keys()
