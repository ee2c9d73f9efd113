"""A worker leaves a gap after a small poll, and none in a backlog."""

import asyncio

import pytest

from tests.support import say
from turntrack.kafka.client.connection import Connection, started
from turntrack.kafka.client.polling import Poller


@pytest.mark.parametrize(("records", "is_paused"), [(1, True), (200, False)])
def test_only_a_small_poll_holds_the_next_fetch_back(pipeline, records, is_paused):
    pipeline.create(partitions=1)
    pipeline.send([say("a", "hello")] * records)

    async def poll_twice():
        connection = Connection.to(pipeline.cluster.broker.address, pipeline.prefix)
        async with started(connection.consumer()) as consumer:
            consumer.subscribe([pipeline.input])
            poller = Poller(timeout=30)
            (first,) = (await poller.poll(consumer)).values()
            assert bool(consumer.paused()) == is_paused
            pipeline.send([say("a", "goodbye")])
            offsets = [record.offset for record in first]
            while offsets[-1] < records:
                (later,) = (await poller.poll(consumer)).values()
                offsets += [record.offset for record in later]
            return offsets

    assert asyncio.run(poll_twice()) == list(range(records + 1))
