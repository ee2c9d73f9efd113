from turntrack.intake.privacy.lexicon import Lexicon
from turntrack.intake.privacy.strict.tagger import Describer, NameTagger
from turntrack_training.privacy.chats import MarkedTurn
from turntrack_training.privacy.fitting import fit

WORDS = {
    "1c": "this is want the please",
    "1": "order table window",
    "2gf": "ginger pepper",
    "3": "burrito",
    "p": "acme",
    "pl": "paris",
    "pgt": "john mary susan",
    "pf": "jones patel",
}


def test_the_fitted_tagger_finds_a_name_and_the_seed_fixes_it():
    names = ["john", "mary", "kavitha", "sunitha", "anitha"] * 20
    marked = [MarkedTurn(str(call), "customer", f"this is {name}", {name: "name"}) for call, name in enumerate(names)]
    unmarked = [[MarkedTurn("0", "customer", "this is the order, I want the ginger please", {})]]
    data = fit(WORDS, marked, unmarked, seed=0)
    assert data == fit(WORDS, marked, unmarked, seed=0)

    describer = Describer(Lexicon(WORDS, data["spelling"]), frozenset(data["tagger"]["frame_words"]))
    tagger = NameTagger(describer, data["tagger"]["weights"])
    assert [span[:2] for span in tagger.find("this is susan", is_asked=False)] == [(8, 13)]
    assert tagger.find("i want the pepper please", is_asked=False) == []
