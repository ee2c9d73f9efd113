import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.training.labels.encoders import tiny_encoder
from turntrack.core.errors import TurntrackError
from turntrack_training.encoder.teacher import Teacher


@pytest.fixture(scope="module")
def spec(tmp_path_factory):
    return tiny_encoder(tmp_path_factory.mktemp("encoder"))


def test_a_vector_depends_on_its_own_text_alone(spec):
    encoder = Teacher(spec)
    texts = ["the taxi driver", "card", "room " * 500, "", "card"]
    together = encoder(texts)
    assert together.shape == (5, 32)
    np.testing.assert_allclose(together, np.vstack([encoder([text]) for text in texts]), atol=1e-5)
    assert not np.allclose(together[0], together[1], atol=1e-2)


@pytest.mark.parametrize("wrong", ["", "hf:", "all-MiniLM-L6-v2"])
def test_a_wrong_spec_is_explained(wrong):
    with pytest.raises(TurntrackError, match="takes hf:NAME"):
        Teacher(wrong)


def test_an_encoder_that_cannot_be_had_is_explained(tmp_path):
    with pytest.raises(TurntrackError, match="the folder needs a model"):
        Teacher(f"hf:{tmp_path}")
    with pytest.raises(TurntrackError, match="check the name and the network"):
        Teacher(f"hf:{tmp_path / 'missing'}")


def test_a_model_without_its_tokenizer_is_refused(spec, tmp_path):
    for name in "config.json", "model.safetensors":
        shutil.copy(Path(spec.removeprefix("hf:"), name), tmp_path)
    with pytest.raises(TurntrackError, match="leave out --encoder"):
        Teacher(f"hf:{tmp_path}")


def test_the_models_own_pooling_and_prompt_are_used(spec, tmp_path):
    model = Teacher(spec).model
    model.prompts = {"query": "the taxi "}
    model.save(str(tmp_path))
    np.testing.assert_allclose(Teacher(f"hf:{tmp_path}")(["card"]), Teacher(spec)(["the taxi card"]), atol=1e-5)
    model[1] = type(model[1])(32, pooling_mode="cls")
    model.save(str(tmp_path))
    assert not np.allclose(Teacher(f"hf:{tmp_path}")(["card"]), Teacher(spec)(["the taxi card"]), atol=1e-2)
