"""How often the report finds a planted link to bad outcomes or a lax desk, and names one where there is none.

python -m benchmarks.outcomes
"""

import numpy as np
from scipy.special import expit

from turntrack_training.chain import Array
from turntrack_training.corpus import Dialogue, Utterance
from turntrack_training.reporting.quality.checks import Check
from turntrack_training.reporting.quality.links import STEP, TOPIC, links
from turntrack_training.reporting.quality.outcomes import read_outcome
from turntrack_training.reporting.quality.scorecard import Grouping, scores

DRAWS = 200
TOPICS, DESKS = 8, 10
KINDS = [STEP] * 24 + ["signal"] * 7 + ["missed check"] * 5
ODDS = 3.0  # by which a planted link multiplies the odds of a bad outcome, or a lax desk those of a missed check


def traits_of(topic_of: Array, rng: np.random.Generator) -> list[Check]:
    """The topics, then the rest. Each of those is commoner in some topics, and all are commoner in long calls."""
    calls = len(topic_of)
    length, everyone = rng.normal(size=calls), np.ones(calls, bool)
    columns = [(TOPIC, topic_of == topic) for topic in range(TOPICS)]
    for kind in KINDS:
        log_odds = rng.uniform(-2.2, 0) + rng.normal(0, 0.7, TOPICS)[topic_of] + 0.7 * length
        columns.append((kind, rng.random(calls) < expit(log_odds)))
    return [Check(kind, f"{kind} {n}", everyone, has) for n, (kind, has) in enumerate(columns)]


def found_in(
    traits: list[Check], topic_of: Array, log_odds: Array, is_rated: bool, rng: np.random.Generator
) -> list[Check]:
    """The outcome is a rating from 1 to 5, or resolved or not."""
    trouble = log_odds + rng.logistic(size=len(log_odds))
    results = 5 - np.digitize(trouble, [-2, -0.5, 0.3, 1]) if is_rated else trouble < 0
    corpus = [Dialogue("", [Utterance("", "", [], meta={"result": result})]) for result in results.tolist()]
    found = links(read_outcome(corpus, "result"), traits, topic_of)
    return [link.trait for link in [*found.leading, *found.overlapping]]


def planted_first(calls: int, draws: int = DRAWS) -> float:
    """In turn a topic, a step, a signal and a missed check."""
    rng, right = np.random.default_rng(0), 0
    for draw in range(draws):
        topic_of = rng.integers(TOPICS, size=calls)
        traits = traits_of(topic_of, rng)
        kind = (TOPIC, STEP, "signal", "missed check")[draw % 4]
        planted = next(trait for trait in traits if trait.kind == kind)
        found = found_in(traits, topic_of, -1.4 + np.log(ODDS) * planted.has, draw % 8 < 4, rng)
        right += bool(found) and found[0] is planted
    return right / draws


def false_links(calls: int, topic_spread: float, draws: int = DRAWS) -> float:
    """The outcome is random, or with a spread depends on the topic alone, which is then no false link."""
    rng, wrong = np.random.default_rng(1), 0
    for draw in range(draws):
        topic_of = rng.integers(TOPICS, size=calls)
        log_odds = -1.2 + rng.normal(0, topic_spread, TOPICS)[topic_of]
        found = found_in(traits_of(topic_of, rng), topic_of, log_odds, draw % 2 == 0, rng)
        wrong += any(trait.kind != TOPIC or not topic_spread for trait in found)
    return wrong / draws


def desks_named(calls: int, odds: float, draws: int = DRAWS) -> tuple[float, float]:
    """How often the first desk's missed check is named, and how often anything else. Desks differ in their topics."""
    rng, right, wrong = np.random.default_rng(2), 0, 0
    for _ in range(draws):
        desk_of = rng.integers(DESKS, size=calls)
        topic_of = np.where(rng.random(calls) < 0.5, desk_of % TOPICS, rng.integers(TOPICS, size=calls))
        checks = traits_of(topic_of, rng)[-4:]
        log_odds = -1.4 + rng.normal(0, 0.7, TOPICS)[topic_of] + np.log(odds) * (desk_of == 0)
        checks[0] = checks[0]._replace(has=rng.random(calls) < expit(log_odds))
        found = scores(checks, [Grouping("desk", list(map(str, range(DESKS))), desk_of, topic_of)])
        named = {(n, cell.name) for n, score in enumerate(found) for cell in score.breakdowns[0].cells if cell.gap}
        planted = {(0, "0")} if odds > 1 else set()
        right += bool(named & planted)
        wrong += bool(named - planted)
    return right / draws, wrong / draws


if __name__ == "__main__":
    for count in (500, 1000, 3000):
        print(f"{count:,} calls: the planted link comes first in {planted_first(count):.1%}")
    print(f"1,000 calls and a random outcome: a link in {false_links(1000, 0):.1%}")
    print(f"1,000 calls and an outcome that goes by the topic: another link in {false_links(1000, 1):.1%}")
    print("3,000 calls: the lax desk is named in {:.1%}, and another in {:.1%}".format(*desks_named(3000, ODDS)))
    print(f"3,000 calls and no lax desk: one is named in {desks_named(3000, 1)[1]:.1%}")
