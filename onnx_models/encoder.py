"""Teaches the shipped English encoder all-MiniLM-L6-v2's vectors for the open corpora.

    python onnx_models/encoder.py CORPORA

It takes about a quarter of an hour on one core, and most of that is the teacher's.
"""

import gzip
import json
import sys
from collections import Counter
from collections.abc import Container, Sequence
from pathlib import Path

from turntrack.intake.privacy.lexicon import CHAT, COMMON, ORDINARY, PLACE, looks_personal, shipped_lexicon
from turntrack.intake.text import tokenize
from turntrack.models.encoder import FILLERS
from turntrack_models import ENGLISH_ENCODER
from turntrack_training.encoder.distilling import distil
from turntrack_training.encoder.teacher import Teacher

TEACHER = "hf:sentence-transformers/all-MiniLM-L6-v2"
# Their licences allow weights to be shipped. natcs allows it too, and is left out to measure on unseen text.
CORPORA = "star", "star-single", "multiwoz", "finance", "banking", "clinc", "goemotions", "scripts"
PASSES = 12
_LEAST_USES = 3


def texts_of(corpora: Path) -> list[str]:
    texts: set[str] = set()
    for name in CORPORA:
        with gzip.open(corpora / name / "train.jsonl.gz") as lines:
            texts.update(json.loads(line)["text"] for line in lines)
    return sorted(texts)


def words_of(texts: Sequence[str], whole_pieces: Container[str]) -> list[str]:
    """The texts' words, and the dictionary's that are common or that the teacher knows whole. No names of people."""
    uses = Counter(token for text in texts for token in tokenize(text))
    words = {word for word, count in uses.items() if count >= _LEAST_USES}
    for word, traits in shipped_lexicon().traits.items():
        if {COMMON, CHAT, PLACE} & set(traits) or (word in uses or (ORDINARY in traits and word in whole_pieces)):
            words.add(word)
    return sorted(word for word in words - FILLERS if word.isascii() and word.isalpha() and not looks_personal(word))


def main(corpora: Path) -> None:
    teacher, texts = Teacher(TEACHER), texts_of(corpora)
    words = words_of(texts, teacher.model.tokenizer.get_vocab())
    ENGLISH_ENCODER.write_bytes(distil(teacher, texts, words, seed=0, passes=PASSES).graph)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
