"""A Faust app of your own that builds on turntrack's updates: `python examples/faust_agent.py worker`."""

import os
from typing import Any

import faust

PREFIX = os.environ.get("TURNTRACK_PREFIX", "dialogue")
BROKER = os.environ.get("TURNTRACK_BROKER", "127.0.0.1:9092")

app = faust.App(f"{PREFIX}-follow-ups", broker=f"kafka://{BROKER}", web_enabled=False, topic_disable_leader=True)
topic_updates = app.topic(f"{PREFIX}.topics", key_type=str)
summaries = app.topic(f"{PREFIX}.sessions", key_type=str)
follow_ups = app.topic(f"{PREFIX}.follow-ups")  # your own topic


@app.agent(topic_updates)
async def triage_new_subjects(updates: Any) -> Any:
    async for update in updates:
        if update.get("unfamiliar", 0) >= 0.5:
            # An update may come twice after a crash, so its id goes along for the next reader to tell repeats by.
            await follow_ups.send(key=update["session_id"], value={"id": update["id"], "to": "triage"})


@app.agent(summaries)
async def survey_bank_calls(updates: Any) -> Any:
    async for summary in updates:
        if summary.get("main_topic") == "BANK":
            await follow_ups.send(key=summary["session_id"], value={"id": summary["id"], "to": "survey"})


if __name__ == "__main__":
    app.main()
