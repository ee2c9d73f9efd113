import subprocess
import sys

from tests.support import ROOT, end, say


def test_a_user_s_own_faust_agent_acts_on_the_updates(pipeline, tmp_path):
    pipeline.create(f"{pipeline.prefix}.follow-ups")
    pipeline.send([say("ride", "I need a taxi to the airport"), end("ride")])
    pipeline.send([say("bank", "I want to report fraud on my bank account"), end("bank")])
    pipeline.send([say("odd", "my parrot has swallowed a harmonica and whistles polkas")])
    pipeline.worker()
    summaries = {summary["session_id"]: summary["id"] for summary in pipeline.wait_for("sessions", 2)}
    updates = {update["session_id"]: update["id"] for update in pipeline.wait_for("topics", 3)}

    env = {"TURNTRACK_BROKER": pipeline.cluster.broker.address, "TURNTRACK_PREFIX": pipeline.prefix}
    agent = subprocess.Popen([sys.executable, ROOT / "examples/faust_agent.py", "worker"], cwd=tmp_path, env=env)
    try:
        sent = {follow_up["to"]: follow_up["id"] for follow_up in pipeline.wait_for("follow-ups", 2)}
    finally:
        agent.kill()
        agent.wait()
    assert sent == {"triage": updates["odd"], "survey": summaries["bank"]}
