"""Whether a bundle fits the calls at all."""

from turntrack.core.outline import UNFAMILIAR
from turntrack.intake.text import without_symbols
from turntrack.models.bundle import Bundle
from turntrack_training.corpus import utterances_of
from turntrack_training.reporting.calls import CallTable, Topics

_MOST = 0.5


def misfit(calls: CallTable, topics: Topics | None, bundle: Bundle) -> str | None:
    """Why it does not fit, as a sentence. The words are counted too, since not every bundle tells the unfamiliar."""
    if topics and UNFAMILIAR in topics.names:
        share = (topics.main == topics.names.index(UNFAMILIAR)).mean()
        if share > _MOST:
            return f"{share:.0%} of them are mainly about something that it was not trained on."
    vocabulary = bundle.word_shares(bundle.manifest.parts[0])
    # A state model knows an unspaced script by pairs of characters, and a topic model by single ones.
    said = (turn.tokens if topics else turn.words for turn in utterances_of(calls.sample()))
    is_unknown = [word not in vocabulary for words in said for word in without_symbols(words)]
    if sum(is_unknown) > _MOST * len(is_unknown):
        return f"It has never met {sum(is_unknown) / len(is_unknown):.0%} of the words that are said in them."
    return None
