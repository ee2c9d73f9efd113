"""Topics as managed services make them, and as operators change them."""

import json
import signal
import time

import confluent_kafka
import pytest
from confluent_kafka.admin import NewPartitions

from tests.kafka.cluster import PARTITIONS, Pipeline
from tests.support import end, in_parts, say, traffic, wait_until


@pytest.fixture
def managed(cluster, tmp_path, service):
    pipeline = Pipeline(cluster, tmp_path, False, name=service)
    yield pipeline
    pipeline.close()


@pytest.mark.parametrize(("service", "segment_bytes"), [("confluent", str(64 << 20)), ("serverless", None)])
def test_topics_are_made_on_a_broker_that_refuses_settings(managed, segment_bytes):
    managed.send(traffic(2))
    managed.worker()
    managed.assert_exact()
    settings = managed.settings_of(managed.changelog)
    assert (settings["cleanup.policy"], settings.get("segment.bytes")) == ("compact", segment_bytes)


@pytest.mark.parametrize("service", ["closed"])
def test_a_broker_that_refuses_every_topic_is_quoted(managed):
    worker = managed.worker()
    assert worker.process.wait(60) == 1
    assert "topics are made by ticket" in worker.log


def delete_input(pipeline, before):
    for deleted in pipeline.admin.delete_records([confluent_kafka.TopicPartition(pipeline.input, 0, before)]).values():
        deleted.result()


def test_input_that_was_deleted_unread_is_reported(pipeline):
    pipeline.create(partitions=1)
    pipeline.worker().ready().stop()
    pipeline.send([say("lost", "hello")] * 5 + [say("a", "hello"), end("a")])
    del pipeline.sent[:5]
    delete_input(pipeline, before=5)
    worker = pipeline.worker()
    pipeline.assert_exact(dead_letters=1)
    (letter,) = pipeline.wait_for("dead-letters", 1)
    assert (letter["topic"], letter["offset"], letter["last_offset"]) == (pipeline.input, 0, 4)
    assert "offsets 0 to 4 were deleted" in worker.log
    assert worker.metric("turntrack_lost_offsets_total") == 5


def transacting(pipeline):
    producer = confluent_kafka.Producer(pipeline.cluster.options | {"transactional.id": pipeline.prefix})
    producer.init_transactions()
    producer.begin_transaction()
    return producer


def test_input_that_was_read_before_its_deletion_is_no_loss(pipeline):
    pipeline.create(partitions=1)
    worker, producer = pipeline.worker().ready(), transacting(pipeline)
    pipeline.sent = [say("a", "hello")]
    producer.produce(pipeline.input, json.dumps(pipeline.sent[0]), "a")
    producer.commit_transaction()
    group = confluent_kafka.Consumer(pipeline.cluster.options | {"group.id": pipeline.prefix})
    past_the_marker = confluent_kafka.TopicPartition(pipeline.input, 0, 2)
    wait_until(lambda: group.committed([past_the_marker])[0].offset == 2)
    group.close()
    worker.stop()
    delete_input(pipeline, before=2)
    pipeline.send([end("a")])
    pipeline.worker()
    pipeline.assert_exact()


def test_an_open_transaction_is_not_silence(pipeline):
    pipeline.rules.write_text('[[rule]]\nname = "quiet"\nwhen = "silence"\nseconds = 2')
    pipeline.create(partitions=1)
    worker, producer = pipeline.worker("--idle-seconds", 3).ready(), transacting(pipeline)
    began, turns = int(1000 * time.time()), [say("a", "hello"), say("a", "a taxi, please"), end("a")]
    with_times = [{"value": json.dumps(event), "key": "a", "timestamp": began + n} for n, event in enumerate(turns)]
    worker.process.send_signal(signal.SIGSTOP)
    pipeline.producer.produce(pipeline.input, **with_times[0])
    pipeline.producer.flush()
    for record in with_times[1:]:
        producer.produce(pipeline.input, **record)
    producer.flush()
    worker.process.send_signal(signal.SIGCONT)
    wait_until(lambda: worker.metric("turntrack_lag") == 2)
    time.sleep(6)  # past the grace and the idle time
    producer.commit_transaction()
    (summary,) = pipeline.wait_for("sessions", 1)
    assert (summary["reason"], summary["turns"], summary["alerts"]) == ("end", 2, [])


def test_the_worker_and_the_monitor_follow_added_partitions(pipeline):
    pipeline.send(traffic(4, name="before"))
    worker, monitor = pipeline.worker(), pipeline.start("monitor")
    wait_until(lambda: monitor.get("/api/calls")[1].count('"ended":"end"') == 4)
    pipeline.admin.create_partitions([NewPartitions(pipeline.input, PARTITIONS + 2)])[pipeline.input].result()
    wait_until(lambda: len(pipeline.admin.list_topics().topics[pipeline.input].partitions) == PARTITIONS + 2)
    del pipeline.producer
    later = [*traffic(1, name="after"), {"session_id": "ringing", "type": "start"}]
    for event in later:
        pipeline.producer.produce(pipeline.input, json.dumps(event), event["session_id"], PARTITIONS + 1)
    pipeline.producer.flush()
    pipeline.sent += later
    wait_until(lambda: monitor.get("/api/calls")[1].count('"ended":"end"') == 5)
    wait_until(lambda: "ringing" in monitor.get("/api/calls")[1])
    pipeline.assert_exact()
    assert "the input now has 6 partitions" in worker.log


@pytest.mark.parametrize("by_operator", [True, False])
def test_a_deleted_changelog_is_written_again_from_memory(pipeline, by_operator):
    first, second = in_parts(traffic(20), 2)
    pipeline.send(first)
    worker = pipeline.worker()
    calls = {event["session_id"].encode() for event in first}
    wait_until(lambda: {record.key() for record in pipeline.holds(pipeline.changelog) if record.value()} == calls)
    pipeline.delete(pipeline.changelog)
    if by_operator:
        pipeline.create(pipeline.changelog, **{"cleanup.policy": "compact"})
    wait_until(lambda: {record.key() for record in pipeline.holds(pipeline.changelog) if record.value()} == calls)
    worker.stop()
    pipeline.send(second)
    pipeline.worker()
    pipeline.assert_exact()
    assert "written again" in worker.log


def test_a_changelog_that_retention_can_empty_gets_a_warning(pipeline):
    pipeline.create(pipeline.changelog, **{"cleanup.policy": "compact,delete"})
    assert "cleanup.policy=compact,delete" in pipeline.worker().ready().log
