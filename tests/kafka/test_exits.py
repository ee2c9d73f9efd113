"""However a service ends, the last line of its log says why."""

import json
import resource
import signal

import psutil
import pytest

from deploy.local_kafka import free_port
from tests.kafka.cluster import Service
from tests.support import COMMAND, say, wait_until

ENDS = [
    (signal.SIGTERM, 0, '"message": "stopped", "reason": "SIGTERM"'),
    (signal.SIGINT, 0, '"message": "stopped", "reason": "SIGINT"'),
    (signal.SIGSEGV, -signal.SIGSEGV, "the interpreter crashed: Segmentation fault"),
    (signal.SIGKILL, -signal.SIGKILL, "killed from outside"),
]


def last_line(service, status):
    """Once the service, and all that it started, has gone."""
    assert service.process.wait(60) == status
    wait_until(lambda: not any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in service.family))
    return service.log.splitlines()[-1]


def watched(service):
    process = psutil.Process(service.process.pid)
    process.rlimit(resource.RLIMIT_CORE, (0, 0))
    service.family = process.children(recursive=True)
    return service


@pytest.mark.parametrize(("number", "status", "said"), ENDS)
@pytest.mark.parametrize("command", ["worker", "monitor"])
def test_a_signal(pipeline, command, number, status, said):
    pipeline.create()
    service = watched(pipeline.start(command).ready("/ready" if command == "worker" else "/healthz"))
    service.process.send_signal(number)
    assert said in last_line(service, status)


@pytest.mark.slow
@pytest.mark.parametrize(("number", "status", "said"), ENDS)
def test_a_signal_to_serve(tmp_path, number, status, said):
    port = free_port()
    service = watched(Service([*COMMAND, "serve", "--port", str(port)], port, tmp_path / "log", {}).ready("/healthz"))
    service.process.send_signal(number)
    assert said in last_line(service, status)


def test_a_stop_while_no_broker_answers(pipeline):
    pipeline.arguments[1] = f"127.0.0.1:{free_port()}"
    worker = watched(pipeline.worker().ready("/healthz"))
    worker.process.terminate()
    assert json.loads(last_line(worker, 0))["reason"] == "SIGTERM"


def test_a_stop_while_the_bundle_is_loaded(pipeline):
    stopping = "import os, turntrack.step as step; step.Bundle = lambda _: os.kill(os.getpid(), 15)"
    worker = pipeline.worker(patch=stopping)
    assert worker.process.wait(60) == 128 + signal.SIGTERM
    assert json.loads(worker.log)["reason"] == "a signal during the start"


def test_a_crash_in_native_code_names_the_place_and_not_the_text(pipeline):
    crashing = "import ctypes, turntrack.step as step; step.Step.run = lambda *_: ctypes.string_at(0)"
    worker = watched(pipeline.worker(patch=crashing).ready())
    pipeline.send([say("a", "zebra")])
    line = json.loads(last_line(worker, -signal.SIGSEGV))
    assert line["message"] == "the interpreter crashed: Segmentation fault"
    assert line["stack"][-1].endswith("in string_at") and "zebra" not in worker.log


def test_one_of_several_workers_is_killed(pipeline):
    workers = watched(pipeline.worker("--processes", 2).ready())
    spawned = [each for each in workers.family if "spawn_main" in " ".join(each.cmdline())]
    max(spawned, key=lambda each: each.pid).kill()
    assert json.loads(last_line(workers, 1))["reason"] == "worker 2 of 2 got a signal: Killed"
