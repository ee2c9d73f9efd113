import itertools
import shutil

import numpy as np
import pytest

from tests.llm.server import server as server
from tests.support import end, made_up, say, write_lines
from turntrack import Tracker, TurntrackError
from turntrack.llm.client import LanguageModel
from turntrack.models.bundle import Bundle
from turntrack_training import evaluate, read_corpus, train_states
from turntrack_training.chain import normalised
from turntrack_training.states import fitting, stored
from turntrack_training.states.comparisons.table import compare_states
from turntrack_training.states.live import Live
from turntrack_training.states.starts import refined
from turntrack_training.states.training import match, read_bags, suggest_states


@pytest.fixture
def held_out(tmp_path):
    return write_lines(tmp_path / "test.jsonl", made_up(30, seed=1))


def test_the_planted_states_are_found_and_named(small_bundle, held_out):
    assert evaluate(held_out, small_bundle)["states"]["nmi_live"] > 0.99
    states = Bundle(small_bundle).state_part().states
    assert [state.speaker for state in states] == ["customer", "agent"] * 2
    assert set(states[3].words[:4]) == {"booked", "confirmed", "ready"} | {states[3].words[3]}
    assert states[3].name.startswith("agent confirms it is done")


def test_a_state_has_one_speaker_even_where_both_use_its_words(tmp_path):
    goodbyes = [("customer", "thanks bye"), ("agent", "thanks bye")]
    events = made_up(40, topics=1)
    events += [say(call, text, speaker) for call in {e["session_id"] for e in events} for speaker, text in goodbyes]
    train_states(write_lines(tmp_path / "calls.jsonl", events), tmp_path / "out", states=5, restarts=1)
    tracker, speakers = Tracker(tmp_path / "out"), [s.speaker for s in Bundle(tmp_path / "out").state_part().states]
    swapped = [say("x", events[0]["text"], "agent"), say("x", events[1]["text"], "customer")]
    assert all(speakers[update.state] == update.speaker for update in tracker.track([*events, *swapped]))


def test_live_updates_expect_the_next_state(small_bundle):
    first, second, skipped = Tracker(small_bundle).track([made_up(1)[turn] for turn in (0, 1, 3)])[1::2]
    assert (first.next_state, first.next_name) == (second.state, second.name)
    assert second.surprise < 0.1 < 2 < skipped.surprise


def test_the_summary_s_path_is_the_best_of_all_paths(small_bundle, tmp_path):
    events = [event | {"text": event["text"].split()[0], "speaker": "x"} for event in made_up(1)[::-1][:6]]
    lexicon, model, _ = stored.load(Bundle(small_bundle))
    evidence = model.evidence(lexicon.bags(read_corpus(write_lines(tmp_path / "a.jsonl", events)))).detach().numpy()
    start, links, last = model.chain

    def score(path):
        return start[path[0]] + links[path[:-1], path[1:]].sum() + last[path[-1]] + evidence[range(6), path].sum()

    summary = Tracker(small_bundle).track([*events, end(events[0]["session_id"])])[-1]
    best = max(itertools.product(range(4), repeat=6), key=score)
    assert tuple(stay.state for stay in summary.path for _ in range(stay.turns)) == best


def test_the_live_posterior_is_the_same_for_equivalent_potentials(small_bundle, corpus_file):
    lexicon, model, _ = stored.load(Bundle(small_bundle))
    bags = lexicon.bags(read_corpus(corpus_file)).words_only()
    model.state_words.data *= 0.05
    before, shift = Live.of(model, bags), model.start.new_tensor([2.0, -1, 0, 1])
    posteriors = before.posteriors(bags)
    model.links.data += shift[:, None] - shift
    model.start.data -= shift
    model.end.data += shift
    after = Live.of(model, bags)
    np.testing.assert_allclose(after.posteriors(bags), posteriors, atol=1e-6)
    np.testing.assert_allclose(after.transitions, before.transitions, atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("recipe", [fitting.Recipe(s, e) for s in (True, False) for e in (True, False)])
def test_each_method_raises_the_exact_likelihood(corpus_file, recipe):
    _, bags = read_bags(read_corpus(corpus_file), 4)
    vague = refined(bags, normalised(np.eye(4)[bags.layout.depth % 4] + 0.2), bags.speakers, 0)
    before = fitting.started(bags, vague, recipe.sequential).nll_per_word(bags)
    assert fitting.fit(bags, vague, recipe, 0, 30).nll_per_word(bags) < before - 0.05


@pytest.mark.slow
def test_the_comparison_has_every_model(corpus_file, held_out):
    found = compare_states(read_corpus(corpus_file), read_corpus(held_out), [4])[4]
    assert len(found) == 9
    assert all(scores["nmi_hindsight"] > 0.9 for scores in found.values())
    assert found["hssm"]["nll_per_word"] < found["hsm-paper"]["nll_per_word"]
    assert found["hssm"]["ordering_tau"] > found["hsm-paper"]["ordering_tau"]


def test_the_suggested_number_is_the_planted_one(corpus_file):
    assert suggest_states(read_corpus(corpus_file)) == 4


def test_retraining_keeps_ids_and_names_and_the_topic_model(small_bundle, held_out, tmp_path):
    folder, names = shutil.copytree(small_bundle, tmp_path / "bundle"), ["ask", "query", "answer", "confirm"]
    Bundle(folder).rename_states({str(state): name for state, name in enumerate(names)})
    assert train_states(held_out, folder, seed=5) == names
    assert [update.name for update in Tracker(folder).track(made_up(1)[:4])[1::2]] == names
    assert Bundle(folder).manifest.topics == Bundle(small_bundle).manifest.topics
    assert train_states(held_out, tmp_path / "other", earlier=folder, states=5)[:4] == names


def test_a_language_model_names_only_states_that_no_user_named(small_bundle, held_out, tmp_path, server):
    folder = shutil.copytree(small_bundle, tmp_path / "bundle")
    Bundle(folder).rename_states({"0": "Opening"})
    ours = Bundle(folder).state_part().names
    server.reply = lambda question: "confirms the booking" if "booked" in question else 400
    names = train_states(held_out, folder, llm=LanguageModel(server.url, "tiny"))
    assert names == ["Opening", *ours[1:3], "agent confirms the booking"]
    named = Bundle(folder).state_part().states[3]
    assert (named.named_by, named.former_names, len(server.asked)) == ("model-written by tiny", [ours[3]], 3)


def test_a_state_that_did_not_persist_gives_up_its_id():
    earlier, states = np.eye(3)[[0, 0, 0, 0, 1, 2, 2, 2]], np.eye(3)[[2, 2, 2, 1, 2, 0, 0, 0]]
    order, kept = match(earlier, states)
    assert (order.tolist(), kept) == ([2, 1, 0], {0: 0, 2: 2})


def test_too_little_text_gets_a_message(tmp_path):
    with pytest.raises(TurntrackError, match="cannot show 24 states"):
        train_states(write_lines(tmp_path / "a.jsonl", made_up(2)), tmp_path / "out")
