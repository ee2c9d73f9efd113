import numpy as np
import pytest

from tests.training.labels.encoders import tiny_encoder
from turntrack.core.errors import TurntrackError
from turntrack_training.labels.encoder import SentenceEncoder


@pytest.fixture(scope="module")
def spec(tmp_path_factory):
    return tiny_encoder(tmp_path_factory.mktemp("encoder"))


def test_a_vector_depends_on_its_own_text_alone(spec):
    encoder = SentenceEncoder(spec)
    texts = ["the taxi driver", "card", "room " * 500, "", "card"]
    together = encoder(texts)
    assert together.shape == (5, encoder.model.config.hidden_size)
    np.testing.assert_allclose(together, np.vstack([encoder([text]) for text in texts]), atol=1e-5)
    assert not np.allclose(together[0], together[1], atol=1e-2)


@pytest.mark.parametrize("wrong", ["", "hf:", "all-MiniLM-L6-v2"])
def test_a_wrong_spec_is_explained(wrong):
    with pytest.raises(TurntrackError, match="takes hf:NAME"):
        SentenceEncoder(wrong)


def test_an_encoder_that_cannot_be_had_is_explained(tmp_path):
    with pytest.raises(TurntrackError, match="the folder needs a model"):
        SentenceEncoder(f"hf:{tmp_path}")
    with pytest.raises(TurntrackError, match="check the name and the network"):
        SentenceEncoder(f"hf:{tmp_path / 'missing'}")


def test_a_model_without_its_tokenizer_is_refused(spec, tmp_path):
    SentenceEncoder(spec).model.save_pretrained(tmp_path)
    with pytest.raises(TurntrackError, match="leave out --encoder"):
        SentenceEncoder(f"hf:{tmp_path}")
