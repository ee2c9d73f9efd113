"""The subjects that the last tracker had no topic for, as topics to paste into the topics file."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from turntrack.core.errors import TurntrackError
from turntrack_training.discovery.findings import Topic, one_line
from turntrack_training.discovery.topics_file import Phrases, checked_phrases
from turntrack_training.reporting.subjects import NewSubject


@dataclass(frozen=True)
class News:
    topic: Topic
    calls: int
    learned_as: str | None  # the topic that covers it now, if one was added for it


def news_of(subjects: Sequence[NewSubject], added: Sequence[str], listed: Phrases) -> list[News]:
    """`added` are the topics that the last tracker lacked, and `listed` those of the topics file."""
    news, taken = [], dict(listed)
    for subject in subjects:
        having = Counter(topic for call in subject.calls for topic in {said.topic for said in call.utterances})
        learned_as = next((topic for topic in added if 2 * having[topic] > len(subject.calls)), None)
        name = subject.name
        while name.casefold() in map(str.casefold, taken):
            name += "_NEW"
        phrases = [phrase for phrase in subject.phrases if _is_valid(taken | {name: [phrase]})]
        if not learned_as and phrases:
            taken[name] = phrases
        if learned_as or phrases:
            topic = Topic(name, subject.share, phrases or subject.phrases, one_line(next(iter(subject.lines), "")))
            news.append(News(topic, len(subject.calls), learned_as))
    return news


def _is_valid(topics: Phrases) -> bool:
    """A phrase that another topic has would make the file be refused."""
    try:
        checked_phrases(topics)
    except TurntrackError:
        return False
    return True
