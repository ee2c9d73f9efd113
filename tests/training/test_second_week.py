"""The whole road, by the commands: learn, review, new calls, a new topic, learn again, and the report in Chromium."""

import csv
import random
import re
import tomllib
from dataclasses import replace

import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

from tests.training.review.browsing import accept, press
from tests.training.review.conftest import serve as serve
from tests.training.review.conftest import visit as visit
from turntrack import Tracker
from turntrack.cli.commands import app
from turntrack.models.bundle import Bundle
from turntrack_training import read_corpus
from turntrack_training.topics import architectures

# Model-written: each subject's words, then a greeting, the frames of a call's turns, and a farewell.
LANGUAGES = {
    "English": (
        ["card balance account transfer deposit", "room night towel suite lobby", "taxi driver pickup fare street"],
        "museum castle gallery tour ticket",
        ["hello there", "I am calling about the {} and the {}", "let me look at the {} and {}", "yes the {} or {}"],
        "thanks goodbye",
    ),
    "Mandarin": (
        ["银行 余额 账户 转账 存款", "酒店 房间 毛巾 套房 大堂", "出租 司机 接送 车费 街道"],
        "景点 城堡 画廊 导游 门票",
        ["你好", "我想问一下{}和{}", "我来查一下{}和{}", "对，{}或者{}"],
        "谢谢，再见",
    ),
}


def export(path, language, weeks):
    """A plain table. Each week's ids start again, and a third of the second's calls are on the new subject."""
    subjects, new, (greeting, *frames), farewell = LANGUAGES[language]
    with path.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(["call_id", "agent", "speaker", "text", "time"])
        for week in weeks:
            rng = random.Random(week)
            for call in range(60):
                words = (new if week == 2 and call % 3 == 0 else rng.choice(subjects)).split()
                texts = [greeting, *(frame.format(*rng.sample(words, 2)) for frame in frames * 2), farewell]
                for turn, text in enumerate(texts):
                    time = f"2025-03-{7 * week + call % 5:02}T09:{call:02}:{5 * turn:02}Z"
                    writer.writerow(
                        [f"{call:03}", ("Ada", "Bo")[call % 2], ("agent", "customer")[turn % 2], text, time]
                    )
    return path


def command(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0
    return done.stdout


def main_topic(model, language):
    _, new, (_, *frames), _ = LANGUAGES[language]
    tracker, words = Tracker(model), new.split()
    for turn, frame in enumerate(frames * 2):
        text = frame.format(words[turn % 5], words[(turn + 2) % 5])
        tracker.track({"session_id": "a", "speaker": ("customer", "agent")[turn % 2], "text": text})
    return tracker.close()[0].main_topic


@pytest.mark.slow
@pytest.mark.parametrize("language", LANGUAGES)
def test_a_model_is_kept_up(language, page, serve, visit, tmp_path, monkeypatch):
    row = architectures.ARCHITECTURES["default"]
    monkeypatch.setitem(architectures.ARCHITECTURES, "default", replace(row, epochs=6))
    model = tmp_path / "model"
    labels, topics = model / "labels.csv", model / "labels.topics.toml"
    command("learn", export(tmp_path / "first.csv", language, [1]), "--out", model, "--count", 3)

    review, address = serve(labels, sample=3)
    page.goto(address)
    expect(page.locator("#why")).to_contain_text("1 of 3")
    press(page, "ArrowRight", "r", "Renamed", "Enter")
    checked = accept(page, 3)
    expect(page.locator("#next-command")).to_have_text(f"turntrack learn {labels} --out {model}")
    review.kill()
    review.wait()

    both = export(tmp_path / "both.csv", language, [1, 2])
    said = command("learn", both, "--out", model)
    assert "60 new calls have joined" in said
    assert re.search(r"On 3 checked calls, the new tracker holds up", said)
    (entry,) = re.findall(r"^\S+ = \[.*\]$", said, re.MULTILINE)
    ((name, phrases),) = tomllib.loads(entry).items()
    assert all(any(word in phrase for word in LANGUAGES[language][1].split()) for phrase in phrases[:3])

    with topics.open("a", encoding="utf-8") as stream:
        print(entry, file=stream)
    said = command("learn", both, "--out", model)
    assert f"{name} is a new topic" in said
    assert f"20 calls. It is learned now, as {name}" in said
    assert main_topic(model, language) == name
    known = set(Bundle(model).topic_part().topics) - {"OPEN", "CLOSE"}
    assert {name, "Renamed"} < known
    assert len(known) == 4
    calls = read_corpus(labels)
    assert (len(calls), {call.id for call in calls if call.checked}) == (120, set(checked))

    visit(labels, sample=3)
    expect(page.locator("#accuracy b")).to_have_text("100%")
    expect(page.locator(f"[data-topic='{name}']")).to_be_visible()
    page.goto((model / "report.html").as_uri())
    expect(page.locator("#topics tr", has_text=name).first).to_contain_text("16.7%")
    expect(page.locator("#by-1")).to_contain_text("Ada")

    command("restore", model)
    assert main_topic(model, language) != name
    command("restore", model)
    assert main_topic(model, language) == name
