"""The live topic tracker: a well-formed BIO tag for each turn."""

from collections import OrderedDict
from collections.abc import Iterable, Sequence
from functools import cache
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from turntrack.core.reading import is_unfamiliar
from turntrack.core.session import MAX_SEGMENTS, Session, Turn
from turntrack.core.updates import Summary, TopicUpdate, Update
from turntrack.intake.text import tokenize
from turntrack.models import settling
from turntrack.models.bundle import Bundle
from turntrack.models.graphs import ModelGraphs, each_text_once
from turntrack.models.waves import Array

NO_SPEAKER = -1  # marks the places in a context that lie before the call began
_CACHED_UTTERANCES = 50_000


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
        self._partner = [tags.index(partners[tag[0]] + tag[1:]) for tag in tags]
        self._may_follow = cache(self._tags_after)
        self._has_partner = np.array([tag != "O" for tag in tags])

    def worth(self, probabilities: Array) -> Array:
        topic = probabilities + probabilities[:, self._partner] * self._has_partner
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
        self.graphs = ModelGraphs(bundle, part, attrgetter("topic_carry"))
        self._decoder = Decoder(part.tags, part.topic_weight)
        self._settler = settling.Settler(part.tags, part.lags, part.id, part.late_beginning)
        self._pooled: OrderedDict[str, Array] = OrderedDict()

    def probabilities(self, turns: list[Turn]) -> Array:
        """[turn, tag]. Moves the sessions' carried values on."""
        return self.infer(turns).probabilities

    def infer(self, turns: list[Turn]) -> Inference:
        """Moves the sessions' carried values on."""
        run = self.graphs.with_rebuilds(turns)
        if self.part.context == 1:
            features = each_text_once(run, lambda turns: self._pool([turn.tokens for turn in turns]))[:, None]
            speakers = np.array([self.graphs.speaker_id(turn.speaker) for turn in run])[:, None]
        else:
            features, speakers = self._contexts(run)
        outputs = self.graphs.advance(run, {"features": features, "speakers": speakers})
        found = {name: rows[-len(turns) :] for name, rows in zip(self.graphs.outputs, outputs, strict=False)}
        live = found["probabilities"]
        return Inference(
            live, found.get("newest", live[:, None]), found.get("unfamiliar"), found.get("unfamiliar_turns")
        )

    def _pool(self, utterances: list[list[str]]) -> Array:
        return self.graphs.encode_tokens(utterances, self.part.width, self.part.width - 1)

    def _contexts(self, turns: list[Turn]) -> tuple[Array, Array]:
        """Features and speakers of each turn and those before it. A cache spares the window a second pooling."""
        size, pooled = self.part.context, self._pooled
        contexts = [[*turn.earlier, (turn.speaker, turn.text)][-size:] for turn in turns]
        tokens = {turn.text: turn.tokens for turn in turns}
        if missing := list({text for context in contexts for _, text in context if text not in pooled}):
            rows = self._pool([tokens.get(text) or tokenize(text) for text in missing])
            pooled.update(zip(missing, map(np.copy, rows), strict=True))
        features = np.zeros((len(turns), size, self.graphs.features), np.float32)
        speakers = np.full((len(turns), size), NO_SPEAKER)
        for row, context in enumerate(contexts):
            for place, (speaker, text) in enumerate(context, size - len(context)):
                features[row, place], speakers[row, place] = pooled[text], self.graphs.speaker_id(speaker)
                pooled.move_to_end(text)
        while len(pooled) > _CACHED_UTTERANCES:
            pooled.popitem(last=False)
        return features, speakers

    def track(self, turns: list[Turn]) -> Iterable[tuple[int, Update]]:
        return enumerate(self.update(turns))

    def sum_up(self, session: Session, summary: Summary) -> Iterable[Update]:
        settling.sum_up(session, summary, self.part.least_turns)
        return ()

    def update(self, turns: list[Turn]) -> list[TopicUpdate]:
        return self.read(turns, self.infer(turns))

    def read(self, turns: list[Turn], inference: Inference) -> list[TopicUpdate]:
        """Each turn's live tag, whether its subject is familiar, and what it changes in the turns before it."""
        settlings = self._settler.take_over(turns)  # before this batch's live tags reach the sessions
        updates = self.tag(turns, inference.probabilities)
        if inference.unfamiliar is not None:
            chances = inference.unfamiliar.ravel().astype(float).round(4).tolist()
            for turn, update, chance in zip(turns, updates, chances, strict=True):
                turn.unfamiliar = update.unfamiliar = chance
        if inference.unfamiliar_turns is not None:
            for row in np.flatnonzero(inference.unfamiliar_turns > 1).tolist():
                if is_unfamiliar(turns[row].unfamiliar):
                    updates[row].unfamiliar_since = turns[row].number + 1 - int(inference.unfamiliar_turns.item(row))
        self._settler.settle(turns, settlings, inference.newest, updates)
        return updates

    def tag(self, turns: list[Turn], probabilities: Array) -> list[TopicUpdate]:
        decoder, model = self._decoder, self.part.id
        worth = decoder.worth(probabilities)
        updates = []
        for row, (turn, best) in enumerate(zip(turns, worth.argmax(1).tolist(), strict=True)):
            session, number = turn.session, turn.number
            index = decoder.choose(best, worth, row, session.topic)
            tag, segments = decoder.tags[index], session.segments
            turn.topic = session.topic = topic = decoder.topics[index]
            segment = changed = None
            if topic is not None and tag[0] == "I":
                segment, _, start, _, initiator = segments[-1]
                segments[-1] = (segment, topic, start, number, initiator)
            elif topic is not None:
                segment = segments[-1][0] + 1 if segments else 0
                changed = not segments or segments[-1][1] != topic
                segments.append((segment, topic, number, number, turn.speaker))
                if len(segments) > MAX_SEGMENTS:
                    del segments[0]
                    session.note_cut("segments")
            confidence = round(probabilities.item(row, index) * 1e4) / 1e4
            name = f"{session.call}.topic.{number}"
            updates.append(
                TopicUpdate(
                    name, session.id, number, turn.speaker, tag, topic, confidence, segment, model, None, changed
                )
            )
        return updates
