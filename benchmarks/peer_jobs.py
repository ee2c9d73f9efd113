"""A job with no model: it counts each call's turns, stores 1.5 KB for the call, and sends two updates a turn."""

import sys
from typing import Any

FILLER = "x" * 1500


def _update(event: dict[str, Any], turn: int) -> dict[str, Any]:
    return {"session_id": event["session_id"], "utterance_id": event["utterance_id"], "turn": turn}


def in_quix(broker: str, prefix: str, folder: str, linger: str) -> None:
    from quixstreams import Application

    def count(event: dict[str, Any], state: Any) -> dict[str, Any]:
        turn = state.get("call", [0])[0]
        state.set("call", [turn + 1, FILLER])
        return _update(event, turn)

    settings = {"auto_offset_reset": "earliest", "loglevel": "ERROR", "producer_extra_config": {"linger.ms": linger}}
    app = Application(broker, consumer_group=prefix, state_dir=folder, **settings)
    updates = app.dataframe(app.topic(f"{prefix}.utterances")).apply(count, stateful=True)
    for name in ("topics", "states"):
        updates.to_topic(app.topic(f"{prefix}.{name}"))
    app.run()


def in_faust(broker: str, prefix: str, folder: str, linger: str) -> None:
    import faust

    settings: dict[str, Any] = {"web_enabled": False, "topic_partitions": 4, "producer_max_batch_size": 1 << 18}
    app = faust.App(prefix, broker=f"kafka://{broker}", datadir=folder, producer_linger=int(linger) / 1000, **settings)
    calls: Any = app.Table("calls")
    outputs = [app.topic(f"{prefix}.{name}") for name in ("topics", "states")]

    async def count(stream: Any) -> Any:
        async for key, event in stream.items():
            turn = calls.get(key, [0])[0]
            calls[key] = [turn + 1, FILLER]
            for output in outputs:
                await output.send(key=key, value=_update(event, turn))

    app.agent(app.topic(f"{prefix}.utterances", key_type=str))(count)
    # At a higher level Faust's spinner would turn on debug logging, and slow it by a third.
    faust.Worker(app, loglevel="info", logfile=f"{folder}.log").execute_from_commandline()


if __name__ == "__main__":
    {"quix": in_quix, "faust": in_faust}[sys.argv[1]](*sys.argv[2:])
