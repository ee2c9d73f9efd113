"""How well the folder that `learn` wrote from a corpus's raw training calls does against the corpus's true topics."""

import argparse
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from turntrack.core.reading import is_framing
from turntrack.models.bundle import Bundle
from turntrack.models.topics import TopicModel
from turntrack_training.corpus import Corpus, read_corpus, utterances_of
from turntrack_training.learning import LABELS
from turntrack_training.topics import served


def pairs(corpus: Corpus, tags: Sequence[str | None]) -> Counter[tuple[str, str]]:
    """Turns by found and true topic, but for those whose true tag is OPEN, CLOSE or O."""
    both = zip(tags, utterances_of(corpus), strict=True)
    return Counter(((tag or "")[2:], said.topic) for tag, said in both if said.topic and not is_framing(said.topic))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.learning", description=__doc__)
    for name in ("learned", "train", "test"):
        parser.add_argument(name, type=Path)
    options = parser.parse_args()
    proposed = [said.tag for said in utterances_of(read_corpus(options.learned / LABELS))]
    discovered, test = pairs(read_corpus(options.train), proposed), read_corpus(options.test)
    tracked = pairs(test, served.predict(TopicModel(Bundle(options.learned)), test).settled or [])
    # Each found topic stands for the true one that most of its training turns have.
    meaning = {
        found: true for (found, true), _ in reversed(discovered.most_common()) if found and not is_framing(found)
    }
    for name, counts in (("discover, on train", discovered), ("the tracker, settled, on test", tracked)):
        right = sum(turns for (found, true), turns in counts.items() if meaning.get(found) == true)
        print(f"{name}: {right / counts.total():.1%}")


if __name__ == "__main__":
    main()
