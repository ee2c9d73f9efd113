"""Which encoder a user's calls get: the shipped one, one taught for them, or none."""

import logging
import random
from collections import Counter
from functools import cache

from turntrack.models.encoder import FILLERS, Encoder, load_encoder
from turntrack_models import ENGLISH_ENCODER
from turntrack_training.corpus import Corpus, utterances_of
from turntrack_training.encoder.teacher import Teacher
from turntrack_training.vocabulary import word_shares

log = logging.getLogger(__name__)
MAX_TEXTS, MAX_WORDS = 20_000, 12_000  # of the calls, that a teacher is asked about
_ENGLISH_SHARE = 0.8  # of the calls' words, which the shipped encoder must know


def encoder_for(corpus: Corpus, encoder: str | Encoder | None = None, seed: int = 0) -> Encoder | None:
    """`encoder` is a teacher's "hf:NAME", or an encoder that was made already. Without one, only English has any."""
    if isinstance(encoder, Encoder):
        return encoder
    if encoder is not None:
        return _taught(Teacher(encoder), corpus, seed)
    if is_english(corpus):
        return shipped_encoder()
    _say_what_is_lacking()
    return None


def shipped_encoder() -> Encoder:
    return load_encoder(ENGLISH_ENCODER.read_bytes())


def is_english(corpus: Corpus) -> bool:
    """Whether the shipped encoder can read the calls. Other languages share many words of one or two letters."""
    uses = Counter(token for said in utterances_of(corpus) for token in said.tokens)
    words = {word: count for word, count in uses.items() if word.isalpha() and (len(word) > 2 or not word.isascii())}
    known = shipped_encoder().ids.keys() | FILLERS
    return sum(count for word, count in words.items() if word in known) > _ENGLISH_SHARE * sum(words.values())


def _taught(teacher: Teacher, corpus: Corpus, seed: int) -> Encoder:
    from turntrack_training.encoder.distilling import adapt, distil  # they need torch, which is slow to import

    said = [said.text for said in utterances_of(corpus)]
    texts = list(dict.fromkeys(random.Random(seed).sample(said, len(said))))[:MAX_TEXTS]  # no common line is missed
    calls = [[token for said in dialogue.utterances for token in said.tokens] for dialogue in corpus]
    words = [word for word in word_shares(calls, 2, MAX_WORDS) if word[0].isalpha() and word not in FILLERS]
    if is_english(corpus):
        return adapt(shipped_encoder(), teacher, texts, words, seed)
    return distil(teacher, texts, words, seed)


@cache
def _say_what_is_lacking() -> None:
    log.warning(
        "These calls are not in English, the language of the shipped encoder and the ready signals. So the models "
        "will know only the words of these calls, and will miss the same meaning in other words. To teach an encoder "
        "for their language, add --encoder hf:sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    )
