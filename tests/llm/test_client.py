import threading
import time

import pytest

from tests.llm.server import server as server
from turntrack import TurntrackError
from turntrack.cli.options.llm import Llm
from turntrack.llm.client import AT_ONCE, LanguageModel
from turntrack.llm.names import Group, state_names, topic_names
from turntrack.llm.summaries import summarised

TEXTS = [f"call {number}" for number in range(40)]


def ask(server, texts=TEXTS, **options):
    return LanguageModel(server.url, "tiny", **options).answers("Shout.", texts, str.strip)


def test_requests_run_several_at_a_time_and_answers_keep_their_order(server):
    together = threading.Barrier(AT_ONCE, timeout=20)
    server.reply = lambda text: (together.wait(), text.upper())[1]
    assert ask(server) == [text.upper() for text in TEXTS]


def test_a_second_run_asks_only_for_what_is_missing(server, tmp_path):
    server.reply = lambda text: 400 if text.startswith("call 1") else text.upper()
    assert ask(server).count(None) == 11
    server.asked, server.reply = [], str.upper
    assert ask(server) == [text.upper() for text in TEXTS]
    assert sorted(server.asked) == [text for text in TEXTS if text.startswith("call 1")]
    assert (tmp_path / "cache/turntrack/llm-answers.db").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("reply", "cause"),
    [(500, "HTTP 500"), (401, "HTTP 401"), (b"<html>", "no chat"), (b"{}", "no chat"), (b'{"choices":[]}', "no chat")],
)
def test_a_wrong_server_is_soon_left_alone_and_the_cause_is_named(server, caplog, reply, cause):
    server.reply = lambda _: reply
    assert ask(server) == [None] * len(TEXTS)
    assert len(set(server.asked)) < 2 * AT_ONCE
    assert cause in caplog.text and "call " not in caplog.text


def test_a_slow_server_gives_no_answers_and_no_error(server, caplog):
    server.reply = lambda _: time.sleep(2)
    assert ask(server, TEXTS[:2], timeout=0.05) == [None, None]
    assert "took too long" in caplog.text


def test_a_server_that_hangs_up_gives_no_answers_and_no_error(server, caplog):
    server.finish_request = lambda *_: None
    assert ask(server, TEXTS[:2]) == [None, None]
    assert "could not be reached" in caplog.text


def test_only_our_own_key_is_sent(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-another-server")
    ask(server, ["a"])
    monkeypatch.setenv("TURNTRACK_LLM_KEY", "ours")
    ask(server, ["b"])
    assert server.keys == {"Bearer none", "Bearer ours"}


def test_answers_come_though_they_cannot_be_kept(server, tmp_path):
    (tmp_path / "cache").write_text("a file")
    assert ask(server, ["a"]) == ["A"]


@pytest.mark.parametrize(
    ("reply", "name"),
    [
        ('"Cancel an order."\n', "cancel an order"),
        ("<think>hm, cards</think> LOST_CARD", "lost card"),
        ("预订酒店。", "预订酒店"),
        ("<b>order</b>", None),
        ("=SUM(A1)", None),
        ("Sure! Here is a name that would suit these calls very well", None),
        ("", None),
    ],
)
def test_a_name_is_a_few_plain_words(server, reply, name):
    server.reply = lambda _: reply
    assert topic_names(LanguageModel(server.url, "tiny"), [Group(["order"], ["cancel it"])]) == [name]


def test_a_states_name_starts_with_its_speaker_and_is_its_own(server):
    server.reply = lambda text: "Agent asks for the PIN" if "pin" in text else "says hello"
    states = [Group([word], [], "agent") for word in ("pin", "hi", "hey")] + [Group(["hi"], [], "customer")]
    names = state_names(LanguageModel(server.url, "tiny"), states)
    assert names == ["agent asks for the pin", None, None, "customer says hello"]


def test_a_summary_is_one_bounded_line_and_a_failed_one_leaves_no_transcript(server):
    server.reply = lambda text: 400 if "fail" in text else "They\n\x1bcalled. " + "x" * 5000 * ("long" in text)
    rows = [({}, [{"speaker": "customer", "text": text}]) for text in ("hello", "fail", "long " * 10_000, None)]
    short, failed, long, silent = summarised(LanguageModel(server.url, "tiny"), rows)
    assert short == {"summary": "They called.", "summary_by": "model-written by tiny"}
    assert (failed, len(long["summary"]), silent["summary"]) == ({"summary": None, "summary_by": None}, 1000, None)
    assert max(map(len, server.asked)) < 13_000


@pytest.mark.parametrize(("url", "name"), [("localhost:8000", "tiny"), ("http://localhost", None), (None, "tiny")])
def test_incomplete_options_are_refused(url, name):
    with pytest.raises(TurntrackError, match="--llm"):
        Llm(url, name).model()
