"""The delivery promise, under each fault that it names."""

import asyncio
import json
import random
import shutil
import signal
import time

import confluent_kafka
import psutil
import pytest
from aiokafka import AIOKafkaProducer

from tests.kafka.cluster import PARTITIONS
from tests.support import end, in_parts, say, traffic, wait_until
from turntrack.kafka.client.aiokafka_internals import Writer, outlasting_outages, writer_of
from turntrack.kafka.client.connection import Connection, started
from turntrack.kafka.client.delivery import deliver
from turntrack.kafka.worker.fencing import take_over
from turntrack.models import bundle
from turntrack_models import DEFAULT_BUNDLE

FREEZE = """
import os, signal, turntrack.kafka.worker.changelog as changelog
deliver, pending = changelog.deliver, [True]
async def freezing(producer, outbox, timeout):
    if outbox and pending and pending.pop():
        os.kill(os.getpid(), signal.SIGSTOP)
    return await deliver(producer, outbox, timeout)
changelog.deliver = freezing
"""
DIE_AFTER_WAKING = """
async def dying(producer, outbox, timeout):
    try:
        return await freezing(producer, outbox, timeout)
    finally:
        if outbox:
            os._exit(9)
changelog.deliver = dying
"""


def test_a_stop_and_a_start_halfway_change_nothing(pipeline):
    first, second = in_parts(traffic(60), 2)
    pipeline.send(first)
    worker = pipeline.worker()
    wait_until(lambda: worker.metric("turntrack_events_total") == len(first))
    worker.stop()
    pipeline.send(second)
    worker = pipeline.worker()
    pipeline.assert_exact()
    assert worker.metric("turntrack_events_total") == len(second)  # a clean stop commits all


def test_kills_at_random_moments_under_a_backlog(pipeline):
    kills, rng, pauses = 20 if pipeline.full else 3, random.Random(0), []
    for part in in_parts(traffic(500 * kills, 20), kills):
        pipeline.send(part)
        worker, began = pipeline.worker(), time.monotonic()
        wait_until(lambda worker=worker: worker.metric("turntrack_updates_total"))
        pauses.append(time.monotonic() - began)
        time.sleep(rng.uniform(0, 0.4))
        worker.kill()
    pipeline.worker()
    pipeline.assert_exact()
    print(f"work resumed within {max(pauses):.1f} s")


def test_a_crash_between_outputs_and_changelog_repeats_the_same_updates(pipeline):
    crash = """
import os, turntrack.kafka.worker.changelog as changelog
deliver = changelog.deliver
async def crashing(producer, outbox, timeout):
    if outbox:
        os._exit(9)
    return await deliver(producer, outbox, timeout)
changelog.deliver = crashing
"""
    pipeline.send(traffic(20))
    assert pipeline.worker(patch=crash).process.wait(60) == 9
    pipeline.worker()
    pipeline.wait_for("topics", 20 * 12 + 1)
    pipeline.assert_exact()


def test_a_worker_waits_for_a_changelog_that_has_fallen_behind(pipeline):
    slow = f"""
import asyncio, os, turntrack.kafka.worker.changelog as changelog
deliver = changelog.deliver
async def held_back(producer, outbox, timeout):
    while not os.path.exists({str(pipeline.folder / "go")!r}):
        await asyncio.sleep(0.05)
    return await deliver(producer, outbox, timeout)
changelog.deliver, changelog.MAX_UNSAVED = held_back, 0
"""
    first, *rest = traffic(10)
    pipeline.send([first])
    pipeline.worker(patch=slow)
    pipeline.wait_for("topics", 1)
    for part in in_parts(rest, 8):
        pipeline.send(part)
        time.sleep(0.3)
    assert 1 <= len(pipeline.read("topics")) < len(rest) / 2  # it takes two more polls at most
    (pipeline.folder / "go").touch()
    pipeline.assert_exact()


def test_no_session_is_saved_before_the_broker_has_its_updates(pipeline):
    unanswered = """
import asyncio, turntrack.kafka.worker.outputs as outputs
async def never(producer, outbox, timeout):
    print("held back", flush=True) if outbox else None
    await asyncio.sleep(1000 if outbox else 0)
outputs.deliver = never
"""
    pipeline.send(traffic(10))
    worker = pipeline.worker(patch=unanswered)
    wait_until(lambda: "held back" in worker.log)
    time.sleep(1.5)  # three checkpoints
    assert not [record for record in pipeline.holds(pipeline.changelog) if record.value()]
    worker.kill()
    pipeline.worker()
    pipeline.assert_exact()


def test_one_two_three_and_again_one_worker_under_load(pipeline):
    parts, workers = iter(in_parts(traffic(300, 30), 400)), []

    def load_until(condition):
        wait_until(lambda: pipeline.send(next(parts, [])) or condition())

    for _ in range(3):
        workers.append(pipeline.worker())
        load_until(lambda: workers[-1].metric("turntrack_updates_total"))
    for worker in workers[:2]:
        worker.process.terminate()
        load_until(lambda worker=worker: worker.process.poll() is not None)
        assert worker.process.returncode == 0
    pipeline.send([event for part in parts for event in part])
    pipeline.assert_exact()


def test_a_worker_frozen_in_mid_batch_past_its_session_timeout(pipeline):
    first, second, third, fourth = in_parts(traffic(100), 4)
    pipeline.send(first)
    frozen = pipeline.worker(patch=FREEZE)
    wait_until(lambda: psutil.Process(frozen.process.pid).status() == psutil.STATUS_STOPPED)
    pipeline.send(second)
    other = pipeline.worker()
    wait_until(lambda: other.metric("turntrack_events_total") == len(first + second))
    frozen.process.send_signal(signal.SIGCONT)  # it now sends stale records after the other's
    wait_until(lambda: frozen.log.count('"recovered"') >= 2)
    pipeline.send(third)
    for worker in (other, frozen):
        worker.stop()
    pipeline.send(fourth)
    pipeline.worker()
    pipeline.assert_exact()


def test_a_sequence_error_is_taken_for_another_worker_s_take_over(pipeline):
    """As a stale worker gets it from Redpanda."""
    skipping = """
import aiokafka, turntrack.kafka.worker.changelog as changelog
deliver, calls = changelog.deliver, []
async def skipping(producer, outbox, timeout):
    calls.append(place := aiokafka.TopicPartition(*next(iter(outbox))))
    if calls.count(place) == 2 and place == calls[0]:
        producer._txn_manager.increment_sequence_number(place, 5)
    return await deliver(producer, outbox, timeout)
changelog.deliver = skipping
"""
    first, second, third = in_parts(traffic(40), 3)
    pipeline.send(first)
    worker = pipeline.worker(patch=skipping)
    wait_until(lambda: pipeline.records(pipeline.changelog))
    pipeline.send(second)
    wait_until(lambda: "out of sequence: another worker has taken over" in worker.log)
    wait_until(lambda: worker.log.count('"recovered"') >= 2)
    worker.stop()
    pipeline.send(third)
    pipeline.worker()
    pipeline.assert_exact()


def test_a_stale_write_then_the_owner_s_death_and_then_compaction(pipeline):
    first, second, third = in_parts(traffic(40), 3)
    pipeline.send(first)
    frozen = pipeline.worker(patch=FREEZE + DIE_AFTER_WAKING)
    wait_until(lambda: psutil.Process(frozen.process.pid).status() == psutil.STATUS_STOPPED)
    pipeline.send(second)
    owner = pipeline.worker()
    wait_until(lambda: owner.metric("turntrack_events_total") == len(first + second))
    owner.stop()
    frozen.process.send_signal(signal.SIGCONT)
    assert frozen.process.wait(60) == 9
    pipeline.compact_eagerly()

    def is_compacted():
        for partition in range(PARTITIONS):  # only a later write closes a segment
            pipeline.producer.produce(pipeline.changelog, None, "later", partition)
        pipeline.producer.flush()
        keys = [record.key() for record in pipeline.holds(pipeline.changelog) if record.value()]
        return len(keys) == len(set(keys)) == 40

    wait_until(is_compacted)
    pipeline.send(third)
    pipeline.worker()
    pipeline.assert_exact()


def test_a_deposed_leader_s_old_end_offsets_cut_no_recovery_short(pipeline):
    behind = """
from aiokafka import AIOKafkaConsumer
async def end_offsets(self, places):
    return dict.fromkeys(places, 1)
AIOKafkaConsumer.end_offsets = end_offsets
"""
    first, second = in_parts(traffic(2000, 4), 2)  # more than one fetch holds
    pipeline.send(first)
    worker = pipeline.worker()
    wait_until(lambda: worker.metric("turntrack_events_total") == len(first))
    worker.stop()
    pipeline.send(second)
    worker = pipeline.worker(patch=behind)
    pipeline.assert_exact()
    worker.stop()
    assert "lost records" not in worker.log


async def test_a_second_take_over_from_one_writer_still_learns_the_end(pipeline):
    pipeline.create(pipeline.changelog)
    connection = Connection.to(pipeline.cluster.broker.address, pipeline.prefix)
    async with started(connection.producer()) as first, started(connection.producer()) as second:
        earlier = {0: [Writer(writer_of(first).id + 1_000_000, 2)]}
        await take_over(connection, first, earlier)
        await deliver(first, {(pipeline.changelog, 0): [(b"a", None, ())]}, 30)
        ends = await take_over(connection, second, earlier)
    assert ends == {0: len(pipeline.holds(pipeline.changelog))}


def test_a_broker_that_comes_late_and_later_restarts(own_pipeline):
    pipeline = own_pipeline
    broker, (first, second, third) = pipeline.cluster.broker, in_parts(traffic(1000), 3)
    pipeline.send(first)
    broker.stop()
    try:
        worker = pipeline.worker().ready("/healthz")
        wait_until(lambda: worker.get("/ready") == (503, '{"status": "waiting for the broker"}'))
    finally:
        broker.start()
    worker.ready()
    pipeline.send(second)
    broker.stop()
    try:
        wait_until(lambda: worker.get("/ready")[0] == 503)
        time.sleep(45 * pipeline.full)
    finally:
        broker.start()
    pipeline.send(third)
    pipeline.assert_exact()
    assert worker.process.poll() is None


async def test_a_send_outlasts_a_partition_that_has_no_leader(pipeline, monkeypatch):
    pipeline.create()
    producer = AIOKafkaProducer(
        bootstrap_servers=pipeline.cluster.broker.address, enable_idempotence=True, request_timeout_ms=1000
    )
    async with started(outlasting_outages(producer)):
        outbox = {(pipeline.input, 0): [(b"a", b"{}", ())]}
        await deliver(producer, outbox, 30)
        monkeypatch.setattr(producer.client.cluster, "leader_for_partition", lambda _: -1)
        asyncio.get_running_loop().call_later(2, monkeypatch.undo)
        assert await deliver(producer, outbox, 30) == [2]


@pytest.mark.parametrize("topic", ["{}.states", "{}-sessions-changelog"])
def test_a_failed_send_ends_the_worker_and_loses_nothing(pipeline, topic):
    worker, topic = pipeline.worker().ready(), topic.format(pipeline.prefix)
    pipeline.configure(topic, {"max.message.bytes": 100})
    time.sleep(0.5)
    pipeline.send(traffic(10))
    assert worker.process.wait(60) == 1
    assert f"the broker refused records for {topic}" in worker.log
    pipeline.configure(topic, {"max.message.bytes": 1 << 20})
    pipeline.worker()
    pipeline.assert_exact()


def test_an_inference_error_ends_the_worker_and_loses_nothing(pipeline, tmp_path):
    broken = bundle.Bundle(shutil.copytree(DEFAULT_BUNDLE, tmp_path / "broken"))
    part = broken.topic_part()
    files = {role: broken.read(part, role) for role in part.files}
    files["vocabulary.json"] = json.dumps(broken.word_shares(part) | {"pastthetable": 0.1}).encode()
    bundle.save(broken.folder, part, files)
    pipeline.send([say("a", "pastthetable"), end("a")])
    worker = pipeline.worker("--model", broken.folder)
    assert worker.process.wait(60) == 1
    assert "pastthetable" not in worker.log
    pipeline.worker()
    pipeline.assert_exact()


def test_recovery_after_the_changelog_was_compacted_and_its_sessions_deleted(pipeline):
    soon = "import turntrack.step as step; step.CLOSED_SECONDS = 1"
    first, second = in_parts(traffic(8, name="open"), 2)
    worker = pipeline.worker(patch=soon).ready()
    pipeline.compact_eagerly()
    pipeline.send(first + traffic(40, name="done"))
    wait_until(lambda: len({r.key() for r in pipeline.records(pipeline.changelog) if r.value() is None}) == 40)
    wait_until(lambda: worker.metric("turntrack_open_sessions") == 8)
    worker.stop()

    # Only a later write closes a segment for compaction. An aborted one leaves no record that can be read.
    producer = confluent_kafka.Producer(pipeline.cluster.options | {"transactional.id": pipeline.prefix})
    producer.init_transactions()

    def keys_left():
        producer.begin_transaction()
        for partition in range(PARTITIONS):
            producer.produce(pipeline.changelog, "aborted", "aborted", partition)
        producer.flush()
        producer.abort_transaction()
        reader = confluent_kafka.Consumer(pipeline.cluster.options | {"group.id": "x", "fetch.wait.max.ms": 20})
        reader.assign([confluent_kafka.TopicPartition(pipeline.changelog, p, -2) for p in range(PARTITIONS)])
        keys = {record.key()[:4] for record in reader.consume(10_000, 1) if record.key()}
        reader.close()
        return keys

    wait_until(lambda: keys_left() == {b"open"})
    pipeline.send(second)
    pipeline.worker()
    pipeline.assert_exact()


def test_a_recreated_input_topic_is_not_mistaken_for_a_replay(pipeline):
    first, second = in_parts(traffic(20), 2)
    pipeline.send(first)
    worker = pipeline.worker()
    wait_until(lambda: worker.metric("turntrack_events_total") == len(first))
    worker.stop()
    pipeline.delete(pipeline.input)
    pipeline.create()
    del pipeline.producer
    pipeline.send(second)
    pipeline.worker()
    pipeline.assert_exact()


def test_a_stop_during_a_recovery_does_not_wait_for_it(pipeline):
    endless = """
import asyncio, turntrack.kafka.worker.changelog as changelog
async def restore(*_):
    print("reading the changelog", flush=True)
    await asyncio.Event().wait()
changelog.Changelog.restore = restore
"""
    first, second = in_parts(traffic(20), 2)
    pipeline.send(first)
    pipeline.worker().ready()
    leaving = pipeline.worker(patch=endless, env={"TURNTRACK_SESSION_TIMEOUT": "300"})
    wait_until(lambda: "reading the changelog" in leaving.log)
    leaving.stop()
    assert "could not finish" not in leaving.log
    pipeline.send(second)
    pipeline.wait_for("sessions", 20)  # long before that session could time out
    pipeline.assert_exact()


def test_a_vendor_s_call_takes_late_words_and_ends_through_a_crash(pipeline):
    def send(kind, **fields):
        pipeline.producer.produce(pipeline.input, json.dumps({"EventType": kind, "CallId": "c"} | fields), "c")
        pipeline.producer.flush()

    def send_words(text):
        send("ADD_TRANSCRIPT_SEGMENT", Channel="AGENT", SegmentId=text, Transcript=text, IsPartial=False)

    pipeline.create()
    worker = pipeline.worker("--feed", "lca").ready()
    send_words("Your card is blocked.")
    send("END")
    wait_until(lambda: worker.metric("turntrack_events_total") == 2 and pipeline.holds(pipeline.changelog))
    worker.kill()
    send_words("Is there anything else?")
    pipeline.worker("--feed", "lca")
    (summary,) = pipeline.wait_for("sessions", 1)
    assert (summary["reason"], summary["turns"], summary["alerts"]) == ("end", 2, [])
