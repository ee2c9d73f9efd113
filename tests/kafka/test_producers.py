"""Producers as they come."""

import json
import subprocess

import confluent_kafka
from aiokafka import AIOKafkaProducer

from deploy.local_kafka import java
from tests.support import end, say, traffic, wait_until

CODECS = ("gzip", "snappy", "lz4", "zstd")


async def test_each_client_with_each_codec(pipeline):
    pipeline.create()
    address = pipeline.cluster.broker.address
    for codec in CODECS:
        events = traffic(4, name=f"aiokafka-{codec}")
        async with AIOKafkaProducer(bootstrap_servers=address, compression_type=codec, enable_idempotence=True) as aio:
            for event in events:
                await aio.send(pipeline.input, json.dumps(event).encode(), event["session_id"].encode())
        pipeline.sent += events

        options = {"compression.type": codec, "enable.idempotence": True}
        pipeline.producer = confluent_kafka.Producer(pipeline.cluster.options | options)
        pipeline.send(traffic(4, name=f"confluent-{codec}"))

        events = traffic(4, name=f"java-{codec}")
        options = ["--topic", pipeline.input, "--compression-codec", codec, "--reader-property", "parse.key=true"]
        lines = "".join(f"{event['session_id']}\t{json.dumps(event)}\n" for event in events)
        command = java("org.apache.kafka.tools.ConsoleProducer", "--bootstrap-server", address, *options)
        subprocess.run(command, input=lines, text=True, check=True, capture_output=True)
        pipeline.sent += events
    pipeline.worker()
    pipeline.assert_exact()


def test_an_aborted_transaction_leaves_no_trace(pipeline):
    worker = pipeline.worker().ready()
    producer = confluent_kafka.Producer(pipeline.cluster.options | {"transactional.id": pipeline.prefix})
    producer.init_transactions()
    for event, kept in [(say("a", "a taxi"), True), (say("a", "no"), False), (end("a"), True), (say("b", "no"), False)]:
        producer.begin_transaction()
        producer.produce(pipeline.input, json.dumps(event), event["session_id"])
        producer.flush()
        producer.commit_transaction() if kept else producer.abort_transaction()
        pipeline.sent += [event] * kept
    pipeline.assert_exact()
    wait_until(lambda: worker.metric("turntrack_lag") == 0)
    assert worker.metric("turntrack_events_total") == 2


def test_each_bad_record_is_dead_lettered_and_the_worker_goes_on(pipeline):
    card, good = "4111 1111 1111 1111", json.dumps(say("a", "hello"))
    bad = [
        ("a", None, "empty"),
        (None, good, "no key"),
        ("a", b"\xff\xfe", "not JSON"),
        ("a", f'{{"text": "{card}"', "not JSON"),
        ("a", json.dumps({"session_id": "a", "text": card}), "needs `speaker`"),
        ("a", json.dumps(say("a", "x" * 900_000)), "larger than"),
        ("a", "[" * 100_000, "nested"),
    ]
    pipeline.create()
    for key, value, _ in bad:
        pipeline.producer.produce(pipeline.input, value, key, partition=2)
    pipeline.producer.flush()
    pipeline.send([say("b", "hello"), end("b"), say("b", "wait")])
    worker = pipeline.worker()
    letters = pipeline.wait_for("dead-letters", len(bad) + 1)
    late = next(letter for letter in letters if "after its call's end" in letter["reason"])
    letters.remove(late)
    for offset, (letter, (_, _, reason)) in enumerate(zip(letters, bad, strict=True)):
        assert (letter["topic"], letter["partition"], letter["offset"]) == (pipeline.input, 2, offset)
        assert reason in letter["reason"]
    assert "4111" not in json.dumps([letter["excerpt"] for letter in letters])
    assert [summary["turns"] for summary in pipeline.wait_for("sessions", 1)] == [1]
    assert worker.metric("turntrack_open_sessions") == 0


def test_one_partition_needs_no_key(pipeline):
    pipeline.create(partitions=1)
    pipeline.sent = [say("a", "hello"), end("a")]
    for event in pipeline.sent:
        pipeline.producer.produce(pipeline.input, json.dumps(event))
    pipeline.producer.flush()
    pipeline.worker()
    pipeline.assert_exact()
