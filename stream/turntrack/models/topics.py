"""The live topic tracker: a well-formed BIO tag for each turn."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from turntrack.core.reading import UNFAMILIAR_FROM
from turntrack.core.session import Session, Turn, extend_segments
from turntrack.core.updates import Summary, TopicUpdate
from turntrack.intake.text import tokenize
from turntrack.models import settling
from turntrack.models.bundle import Bundle
from turntrack.models.cache import EncoderCache
from turntrack.models.encoder import ENCODER, load_encoder
from turntrack.models.graphs import EncoderGraph, StepGraph
from turntrack.models.waves import Array

NO_SPEAKER = -1  # marks the places in a context that lie before the call began
_WINDOWED_CACHE = 25_000  # utterances, for a model that reads the last turns of every open call again


class Decoder:
    """Chooses tags. `I-X` may follow only `B-X` or `I-X`.

    After a missed boundary the likeliest tag is such a forbidden `I-X`. A late `B-X` then costs one wrong tag and
    staying costs many, so a tag is worth its own probability plus `topic_weight` times its topic's.
    """

    def __init__(self, tags: Sequence[str], topic_weight: float) -> None:
        self.tags = list(tags)
        self.topics = [tag[2:] or None for tag in tags]
        self._inside = [tag[0] == "I" for tag in tags]
        self._topic_weight = topic_weight
        partners = {"B": "I", "I": "B", "O": "O"}
        self._partner = np.array([tags.index(partners[tag[0]] + tag[1:]) for tag in tags])
        self._may_follow = cache(self._tags_after)
        self._has_partner = np.array([tag != "O" for tag in tags], np.float32)

    def worth(self, probabilities: Array) -> Array:
        topic = probabilities + probabilities.take(self._partner, axis=1) * self._has_partner
        worth: Array = probabilities + self._topic_weight * topic
        return worth

    def choose(self, best: int, worth: Array, row: int, previous_topic: str | None) -> int:
        """The tag for one row of `worth`, whose largest entry is `best`."""
        if not self._inside[best] or self.topics[best] == previous_topic:
            return best
        allowed = self._may_follow(previous_topic)
        return int(allowed[worth[row].take(allowed).argmax()])

    def _tags_after(self, previous_topic: str | None) -> Array:
        allowed = [tag for tag, topic in enumerate(self.topics) if not self._inside[tag] or topic == previous_topic]
        return np.array(allowed)


class Inference(NamedTuple):
    probabilities: Array  # [turn, tag]
    newest: Array  # [turn, place, tag]: of the turns that the lag heads tag again, oldest first, and then its own
    unfamiliar: Array | None  # [turn, 1]; a bundle of the first release cannot tell
    unfamiliar_turns: Array | None = None  # [turn, 1]: since such a subject may have been named, the turn included


class TopicModel:
    def __init__(self, bundle: Bundle) -> None:
        self.part = part = bundle.topic_part()
        self._encoder = EncoderGraph(bundle, part, part.width, part.width - 1)
        self._features = EncoderCache(self._encoder)
        self._window_features = EncoderCache[str](self._encode_texts, _WINDOWED_CACHE)
        self._sentences = load_encoder(bundle.read(part, ENCODER)) if ENCODER in part.files else None
        self._step = StepGraph(bundle, part, "topic_carry")
        self._decoder = Decoder(part.tags, part.topic_weight)
        self._settler = settling.Settler(part.tags, part.lags, part.id, part.late_beginning)

    def track(self, turns: list[Turn]) -> None:
        for turn, update in zip(turns, self.update(turns), strict=True):
            turn.updates.append(update)

    def sum_up(self, session: Session, summary: Summary) -> None:
        settling.sum_up(session, summary, self.part.least_turns)

    def update(self, turns: list[Turn]) -> list[TopicUpdate]:
        return self.read(turns, self.infer(turns))

    def probabilities(self, turns: list[Turn]) -> Array:
        """[turn, tag]. Moves the sessions' carried values on."""
        return self.infer(turns).probabilities

    def infer(self, turns: list[Turn]) -> Inference:
        """Moves the sessions' carried values on."""
        run = self._step.with_rebuilds(turns)
        if self.part.context == 1:
            features = self._features([turn.text for turn in run], [turn.tokens for turn in run])[:, None]
            speakers = np.array([self._step.speaker_id(turn.speaker) for turn in run])[:, None]
        else:
            features, speakers = self._contexts(run)
        inputs = {"features": features, "speakers": speakers}
        if self._sentences:
            inputs["vectors"] = self._sentences.of_turns(run)
        outputs = self._step.advance(run, inputs, len(turns))
        found = dict(zip(self._step.outputs, outputs, strict=False))
        live = found["probabilities"]
        newest = found["newest"] if "newest" in found else live[:, None]
        return Inference(live, newest, found.get("unfamiliar"), found.get("unfamiliar_turns"))

    def _contexts(self, turns: list[Turn]) -> tuple[Array, Array]:
        """Features and speakers of each turn and those before it, for the paper's windowed models."""
        size = self.part.context
        contexts = [[*turn.earlier, (turn.speaker, turn.text)][-size:] for turn in turns]
        is_turn = np.arange(size) >= size - np.array(list(map(len, contexts)))[:, None]
        texts = [text for context in contexts for _, text in context]
        features = np.zeros((len(turns), size, self._encoder.features), np.float32)
        features[is_turn] = self._window_features(texts, texts)
        speakers = np.full((len(turns), size), NO_SPEAKER)
        speakers[is_turn] = [self._step.speaker_id(speaker) for context in contexts for speaker, _ in context]
        return features, speakers

    def _encode_texts(self, texts: list[str]) -> Array:
        return self._encoder(list(map(tokenize, texts)))

    def read(self, turns: list[Turn], inference: Inference) -> list[TopicUpdate]:
        """Each turn's live tag, whether its subject is familiar, and what it changes in the turns before it."""
        decoder, model, probabilities = self._decoder, self.part.id, inference.probabilities
        worth = decoder.worth(probabilities)
        chances = None if inference.unfamiliar is None else inference.unfamiliar.ravel().tolist()
        updates = []
        for row, best in enumerate(worth.argmax(1).tolist()):
            turn = turns[row]
            session, number = turn.session, turn.number
            index = decoder.choose(best, worth, row, session.topic)
            tag, segments = decoder.tags[index], session.segments
            turn.topic = session.topic = topic = decoder.topics[index]
            changed = (not segments or segments[-1][1] != topic) if tag[0] == "B" else None
            if extend_segments(segments, tag, number, turn.speaker):
                session.note_cut("segments")
            update = TopicUpdate(
                f"{session.call}.topic.{number}",
                session.id,
                number,
                turn.speaker,
                tag,
                topic,
                round(probabilities.item(row, index) * 1e4) / 1e4,
                segments[-1][0] if topic else None,
                model,
                turn.sent_text,
                changed,
                *turn.echo,
            )
            if chances:
                session.totals.judged_turns += 1
                turn.unfamiliar = update.unfamiliar = chance = round(chances[row] * 1e4) / 1e4
                if chance >= UNFAMILIAR_FROM and inference.unfamiliar_turns is not None:
                    update.unfamiliar_since = number + 1 - max(1, int(inference.unfamiliar_turns.item(row)))
            updates.append(update)
        self._settler.settle(turns, inference.newest, updates)
        return updates
