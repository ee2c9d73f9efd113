import os

import pytest
from hypothesis import HealthCheck, settings

from deploy.local_kafka import missing_tools
from tests.kafka.cluster import Cluster, Pipeline
from tests.support import made_up, write_lines
from turntrack_training import train_states, train_topics

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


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
