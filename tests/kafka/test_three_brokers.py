import signal
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from deploy.local_kafka import Broker, missing_tools, three_brokers
from tests.kafka.cluster import Pipeline
from tests.support import in_parts, traffic, wait_until


@pytest.fixture
def brokers(tmp_path, need):
    need(not missing_tools(), "Java 17 with Maven")
    brokers = three_brokers(tmp_path)
    try:
        with ThreadPoolExecutor() as pool:
            list(pool.map(Broker.start, brokers))
        yield brokers
    finally:
        for broker in brokers:
            broker.stop(signal.SIGKILL)


def test_work_goes_on_while_one_broker_is_frozen(brokers, tmp_path):
    frozen, other, _ = brokers  # the soak times the pause
    quick = {"socket.timeout.ms": 3000, "topic.metadata.refresh.interval.ms": 1000, "log_level": 0}
    cluster = SimpleNamespace(broker=other, options={"bootstrap.servers": other.address} | quick)
    pipeline, (first, second) = Pipeline(cluster, tmp_path, full=True), in_parts(traffic(40), 2)
    try:
        wait_until(lambda: len(pipeline.admin.list_topics().brokers) == 3)
        pipeline.send(first)
        worker = pipeline.worker()
        wait_until(lambda: worker.metric("turntrack_events_total") == len(first))
        frozen.send(signal.SIGSTOP)
        pipeline.send(second)
        pipeline.assert_exact()
        assert worker.process.poll() is None
    finally:
        pipeline.close()
