import pytest

from tests.training.signals.calls import SIGNALS
from turntrack import TurntrackError
from turntrack_models import SAMPLE_SIGNALS
from turntrack_training.signals.file import (
    MAX_BYTES,
    MAX_EXAMPLES,
    Answer,
    SignalsFile,
    parse_signals,
    read_signals,
    read_text,
)
from turntrack_training.signals.ready import READY_SIGNALS
from turntrack_training.signals.review.writing import write_answers

TWO = 'examples = ["I am livid", "Thieves"]'


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "it has 0 signals"),
        ("[upset", "is not TOML"),
        (TWO, "'examples' is no signal: each has a heading"),
        (f"[[upset]]\n{TWO}", "'upset' is no signal"),
        (f"format = 2\n[upset]\n{TWO}", "format 2.*upgrade"),
        ("[upset]", "signal upset: too few examples: it has 0"),
        ('[upset]\nexamples = ["I am livid", "i am LIVID!"]', "signal upset: too few examples: it has 1"),
        ('[upset]\nexamples = "I am livid"', "signal upset: examples: .*list"),
        ('[upset]\nexamples = ["I am livid", "?!", "Thieves"]', "entry 2 of examples has no words"),
        (f'[upset]\n{TWO}\nunlike = ["Fine", "thieves!"]', "contradict.*entry 2 of examples is also entry 2 of unlike"),
        (f"[upset]\n{TWO}\nunlikes = []", "signal upset: 'unlikes' is none of"),
        (f'[upset]\n{TWO}\nspeaker = " "', "signal upset: speaker"),
        (f'["a;b"]\n{TWO}', "cannot name a signal"),
        (f"[upset]\n{TWO}\n[Upset]\n{TWO}", "two signals are named Upset"),
        ("".join(f"[s{number}]\n{TWO}\n" for number in range(101)), "it has 101 signals"),
        ("#" * (MAX_BYTES + 1), "too large"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_file_is_refused_with_the_cause(path, text, cause):
    path.write_text(text)
    with pytest.raises(TurntrackError, match=cause) as refusal:
        read_signals(path)
    assert str(path) in str(refusal.value)


def test_a_signal_may_be_called_format(path):
    path.write_text(f"[format]\n{TWO}")
    assert list(read_signals(path)) == ["format"]


def test_the_starter_file_extends_each_ready_signal():
    extended = {name: taught.speaker for name, taught in read_signals(SAMPLE_SIGNALS).items() if taught.extends}
    assert extended == READY_SIGNALS


def test_an_extended_signal_has_the_ready_ones_speaker_unless_it_names_another(path):
    path.write_text('[upset]\nextends = true\n[thanks]\nextends = true\nspeaker = "agent"')
    assert [taught.speaker for taught in read_signals(path).values()] == ["customer", "agent"]


def add(path, name, **texts):
    file = SignalsFile(path)
    for key, text in texts.items():
        file.decide(Answer(name, None, key, text))
    write_answers(file)
    return parse_signals(read_text(path), path)[name]


@pytest.mark.parametrize(("mark", "ending"), [("", "\n"), ("\ufeff", "\r\n")])
def test_answers_keep_the_comments_where_they_were_and_the_line_endings(path, mark, ending):
    path.write_bytes((mark + SIGNALS.replace("\n", ending)).encode())
    awkward = 'he said "no" \\ \n[thanks] # \x1b\x7f 你好'
    assert add(path, "upset", examples=awkward, unlike="all is well").examples[-1] == awkward
    text = path.read_bytes().decode()
    assert text.startswith(f"{mark}# Kept by the quality team.") and text.count("\n") == text.count(ending)
    for kept in '"caller"  # which is', 'shambles",  # heard in', f"# Required by the bank.{ending}[identity_check]":
        assert kept in text


@pytest.mark.parametrize("text", [f"upset = {{ {TWO} }}\n", f"upset.{TWO}\n", f"[upset]\n{TWO}"])
def test_answers_go_into_any_layout(path, text):
    path.write_text(text)
    written = add(path, "upset", examples="Furious", unlike="Fine")
    assert (written.examples, written.unlike) == (["I am livid", "Thieves", "Furious"], ["Fine"])


def test_an_answer_that_would_overfill_a_list_is_refused(path):
    path.write_text(f"[upset]\nexamples = {[f'word{number}' for number in range(MAX_EXAMPLES)]}")
    with pytest.raises(TurntrackError, match="examples holds 1,000 texts at most"):
        add(path, "upset", examples="Furious")
    assert len(read_signals(path)["upset"].examples) == MAX_EXAMPLES


def test_where_an_editor_and_the_log_disagree_about_a_text_the_editor_is_right(path):
    SignalsFile(path).decide(Answer("upset", None, "unlike", "what a farce"))
    path.write_text(SIGNALS.replace("fuming about this shambles", "What a farce!"))
    assert read_signals(path)["upset"].unlike == []
