"""A bundle's state model, both as it is served and as it was trained."""

import io

import numpy as np
import torch

from turntrack.models.bundle import Bundle
from turntrack.models.states import StateModel
from turntrack_training.chain import Array
from turntrack_training.corpus import Corpus
from turntrack_training.staging import as_turns
from turntrack_training.states.bags import StateLexicon
from turntrack_training.states.hssm import HSSM
from turntrack_training.states.prediction import OwnTopic

WEIGHTS = "weights.npz"


def weights_file(model: HSSM, own_topic: OwnTopic) -> bytes:
    """For offline use: the likelihood needs weights that the live graphs leave out."""
    content = io.BytesIO()
    arrays = {name: value.float().numpy() for name, value in (model.state_dict() | own_topic.state_dict()).items()}
    np.savez(content, allow_pickle=False, **arrays)
    return content.getvalue()


def load(bundle: Bundle) -> tuple[StateLexicon, HSSM, OwnTopic]:
    part = bundle.state_part()
    lexicon = StateLexicon(bundle.word_shares(part), part.speakers)
    arrays = np.load(io.BytesIO(bundle.read(part, WEIGHTS)))

    def fill(module: torch.nn.Module) -> None:
        module.load_state_dict({name: torch.from_numpy(arrays[name]) for name in module.state_dict()})

    fill(model := HSSM(len(part.states), len(lexicon.words), len(part.speakers)))
    fill(own_topic := OwnTopic(model))
    return lexicon, model, own_topic


def served(bundle: Bundle, corpus: Corpus) -> Array:
    """Each turn's live posterior, through the graphs that serve."""
    model = StateModel(bundle)
    return np.concatenate([model.infer(turns)[0] for turns in as_turns(corpus, model.part.window)]).astype(float)
