"""Exact quantities against enumeration, and the paper's approximations against the exact ones."""

import itertools

import numpy as np
import pytest
import torch
from scipy import sparse

from turntrack_training.chain import Layout
from turntrack_training.states import paper
from turntrack_training.states.bags import Bags
from turntrack_training.states.comparisons.baselines import KINDS, Baseline
from turntrack_training.states.hssm import HSSM
from turntrack_training.states.prediction import OwnTopic
from turntrack_training.states.starts import best_start

J, K, SIZES = 2, 3, (2, 1, 2)
TEXTS = list(itertools.product(range(K), repeat=sum(SIZES)))
TURN_OF = np.repeat(np.arange(len(SIZES)), SIZES)
OWN = torch.tensor([[0.8, -0.3, 0.0]], dtype=torch.float64)


def bags_of(texts):
    counts = [np.bincount(np.array(text)[turn == TURN_OF], minlength=K) for text in texts for turn in range(len(SIZES))]
    return Bags(
        sparse.csr_array(np.array(counts, float)), np.zeros((len(counts), 0)), Layout(np.full(len(texts), len(SIZES)))
    )


def random_model(sequential=True, coupling=1.0):
    torch.manual_seed(1)
    model = HSSM(J, K, 0, sequential)
    for weights in model.parameters():
        if weights.requires_grad:
            weights.data = 0.6 * torch.randn_like(weights)
    model.links.data *= coupling
    return model


def weights_by_the_paper(m, text):
    """exp(-E) for every setting of the hidden units, from equations (7) to (10) and (16)."""
    found = {}
    for *path, general, own in itertools.product(*[range(J)] * len(SIZES), (0, 1), (0, 1)):
        total = m.start[path[0]] + m.end[path[-1]] + sum(m.links[j, q] for j, q in itertools.pairwise(path))
        for turn, word in zip(TURN_OF, text, strict=True):
            total = total + m.word_bias[word] + m.state_words[path[turn], word] + m.state_bias[path[turn]]
            total = total + general * (m.general_words[word] + m.topic_bias[0]) + own * (OWN[0, word] + m.topic_bias[1])
        found[tuple(path), general, own] = total.exp()
    return found


def gradient(model, value):
    learned = [weights for weights in model.parameters() if weights.requires_grad and weights.numel()]
    return torch.cat([part.flatten() for part in torch.autograd.grad(value, learned)])


@pytest.mark.parametrize("sequential", [True, False])
def test_likelihood_gradient_and_posterior_equal_enumeration(sequential):
    model, text = random_model(sequential), TEXTS[100]
    settings = weights_by_the_paper(model, text)
    weight = sum(settings.values())
    of_every_text = sum(weights_by_the_paper(model, torch.tensor(TEXTS).T).values())
    truth = (weight / of_every_text.sum()).log()
    found = model.log_likelihood(bags_of([text]), OWN)[0]
    torch.testing.assert_close(found, truth)
    torch.testing.assert_close(gradient(model, found), gradient(model, truth))
    states = sum(torch.eye(J)[list(path)] * value / weight for (path, _, _), value in settings.items())
    np.testing.assert_allclose(model.hindsight(bags_of([text])).states, states.detach(), rtol=1e-6)


@pytest.mark.parametrize(
    ("sequential", "coupling", "tolerance"), [(False, 0, 1e-12), (True, 0, 1e-12), (True, 0.5, 0.02)]
)
def test_mean_field_is_near_the_exact_posterior(sequential, coupling, tolerance):
    model, bags = random_model(sequential, coupling), bags_of(TEXTS[::7])
    np.testing.assert_allclose(paper.mean_field(model, bags, None).states, model.hindsight(bags).states, atol=tolerance)


@pytest.mark.parametrize(("sequential", "least"), [(True, 0.995), (False, 0.9)])
def test_sap_and_cd_point_along_the_exact_gradient(sequential, least):
    model, bags = random_model(sequential, 0.5), bags_of(TEXTS[:20] * 50)
    own, approximate = OWN.expand(len(bags), -1), paper.Approximation(model)
    estimates = [gradient(model, approximate(bags, own)) for _ in range(40)]
    exact = gradient(model, model.log_likelihood(bags, own).sum())
    assert torch.cosine_similarity(sum(estimates[20:]), exact, 0) > least


def test_the_order_score_is_the_likelihood_of_that_order():
    model, bags, order = random_model(), bags_of(TEXTS[100:101]), np.array([1, 0, 2])
    model.general_words.data.zero_()
    moved, score = Bags(bags.counts[order], bags.speakers, bags.layout), model.order_score(bags)
    gap = score(order, bags.layout) - score(np.arange(3), bags.layout)
    torch.testing.assert_close(gap, model.log_likelihood(moved) - model.log_likelihood(bags))


def test_prediction_turn_by_turn_is_the_exact_likelihood_without_an_own_topic():
    model, bags = random_model(), bags_of(TEXTS[::11])
    own_topic = OwnTopic(model)
    own_topic.log_steadiness.data.fill_(20)
    own_topic.suggest.data.zero_()
    assert own_topic.log_likelihood(bags) == pytest.approx(model.log_likelihood(bags).sum().item(), rel=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["hssm", *KINDS])
def test_each_held_out_likelihood_sums_to_one_so_none_sees_the_words_it_scores(name):
    bags = bags_of(TEXTS[::5] + TEXTS[:1] * 30 + TEXTS[-1:] * 30)
    if name == "hssm":
        model = OwnTopic(random_model())
        model.log_steadiness.data.fill_(0)
        model.suggest.data *= 100
    else:
        model = Baseline(KINDS[name], bags, best_start(bags, J, 0, 1), 0)
    assert sum(np.exp(model.log_likelihood(bags_of([text]))) for text in TEXTS) == pytest.approx(1, abs=1e-4)
