import os
import shutil

import pytest
from hypothesis import HealthCheck, settings
from playwright.sync_api import expect, sync_playwright

from deploy.local_kafka import missing_tools
from tests.kafka.cluster import Cluster, Pipeline
from tests.support import made_up, write_lines
from turntrack_training import train_states, train_topics

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")
expect.set_options(timeout=30_000)
# A test's broker lives too briefly to repay Java's optimising compiler, which doubles the cost of its start.
os.environ.setdefault("JDK_JAVA_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="run the fault tests at full length, with default timeouts")


def pytest_terminal_summary(terminalreporter):
    if missing := missing_tools():
        terminalreporter.write_line(f"The Kafka tests did not run: {' and '.join(missing)} not found.", red=True)


@pytest.fixture(scope="session")
def need():
    """Skips for want of a program, except in CI."""

    def check(is_there, what):
        if not is_there:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")

    return check


@pytest.fixture(scope="session")
def cluster(tmp_path_factory, need):
    need(not missing_tools(), "Java 17 with Maven")
    cluster = Cluster(tmp_path_factory.mktemp("kafka"))
    cluster.broker.start()
    yield cluster
    cluster.kill()


@pytest.fixture
def pipeline(cluster, tmp_path, request):
    pipeline = Pipeline(cluster, tmp_path, request.config.getoption("--full"))
    yield pipeline
    pipeline.close()


@pytest.fixture
def page(need):
    need(shutil.which("chromium"), "chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), chromium_sandbox=os.geteuid() != 0
        )
        page, faults = browser.new_page(viewport={"width": 1400, "height": 900}), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda r: r.url.startswith(("http://127.0.0.1:", "file:")) or faults.append(r.url))
        yield page
        browser.close()
    assert faults == []


@pytest.fixture(scope="session")
def corpus_file(tmp_path_factory):
    return write_lines(tmp_path_factory.mktemp("corpus") / "train.jsonl", made_up(80))


@pytest.fixture(scope="session")
def small_bundle(tmp_path_factory, corpus_file):
    """Both models, trained on the made-up dialogues. Copy it before changing it."""
    folder = tmp_path_factory.mktemp("bundle")
    train_topics(corpus_file, folder, epochs=6)
    train_states(corpus_file, folder, states=4)
    return folder
