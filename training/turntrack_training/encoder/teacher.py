"""A large pretrained sentence encoder, from the Hugging Face hub or a folder. Only training uses one."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from turntrack.core.errors import TurntrackError, require_extra
from turntrack_training.chain import Array
from turntrack_training.progress import progress

PREFIX = "hf:"
MAX_PIECES = 128  # of one text, as the teacher's tokenizer counts them
_TEXTS_PER_TICK = 512  # of the progress bar


class Teacher:
    """`Teacher("hf:NAME")(texts)` gives unit vectors, [text, dimension]. NAME is a model on the hub, or a folder.

    sentence-transformers applies the model's own pooling and prompt.
    """

    def __init__(self, spec: str) -> None:
        self.name = spec.removeprefix(PREFIX).strip()
        if not spec.startswith(PREFIX) or not self.name:
            raise TurntrackError(
                f"--encoder takes hf:NAME or hf:FOLDER, such as hf:sentence-transformers/all-MiniLM-L6-v2, not {spec!r}"
            )
        require_extra("encoders", "sentence_transformers", "--encoder")
        self.model = _load(self.name)
        self.model.max_seq_length = min(MAX_PIECES, self.model.max_seq_length or MAX_PIECES)

    def __call__(self, texts: Sequence[str]) -> Array:
        distinct = sorted(set(texts), key=lambda text: (len(text), text))  # texts of like length need little padding
        # Models for search, such as E5, compare two texts of one kind as queries.
        encode = self.model.encode if self.model.default_prompt_name else self.model.encode_query
        vectors = [
            encode(distinct[start : start + _TEXTS_PER_TICK], normalize_embeddings=True, show_progress_bar=False)
            for start in progress(range(0, len(distinct), _TEXTS_PER_TICK), "encoding")
        ]
        rows = {text: row for row, text in enumerate(distinct)}
        return np.concatenate(vectors, dtype=np.float32)[[rows[text] for text in texts]]


def _load(name: str) -> Any:
    import transformers
    from sentence_transformers import SentenceTransformer

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    for library in "httpx", "sentence_transformers":  # they would log each request and step
        logging.getLogger(library).setLevel(logging.ERROR)
    folder = Path(name).expanduser()
    source = str(folder) if folder.is_dir() else name
    try:
        model = SentenceTransformer(source, device="cpu", trust_remote_code=False).float()
        tokenizer = model.tokenizer
    except Exception as error:  # the hub's, the network's and the formats' errors share no base class
        advice = "the folder needs a model and its tokenizer" if folder.is_dir() else "check the name and the network"
        raise TurntrackError(
            f"cannot load the encoder {name} ({type(error).__name__}): {advice}, or leave out --encoder"
        ) from None
    # For a folder without a tokenizer, transformers makes up one that reads every word as unknown.
    if isinstance(tokenizer, transformers.PreTrainedTokenizerBase) and (
        tokenizer.pad_token is None or len(tokenizer) <= len(tokenizer.all_special_tokens)
    ):
        raise TurntrackError(f"{name} is not a sentence encoder with a tokenizer: name one, or leave out --encoder")
    return model
