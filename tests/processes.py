"""Starts `turntrack` as a fork of a process that has done its imports, which are most of what a start costs."""

import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection

COMMAND = [sys.executable, "-m", "turntrack"]
_FORKS = multiprocessing.get_context("forkserver")
_PRELOADED = "cli.live cli.tracking cli.data intake.privacy.search kafka.worker.processes monitor.kafka.live"
_FORKS.set_forkserver_preload(["pytest", *(f"turntrack.{name}" for name in _PRELOADED.split())])


def _python_settings(env):
    return {name: value for name, value in env.items() if name.startswith("PYTHON")}


_OUR_SETTINGS = _python_settings(os.environ)


def start(command, stdout, stderr, env, cwd=None):
    """As `subprocess.Popen`. A command that sets Python up otherwise, or has processes of its own, starts afresh."""
    is_ours = command[: len(COMMAND)] == COMMAND and _python_settings(env) == _OUR_SETTINGS
    if is_ours and "--processes" not in command:
        return Fork(command[len(COMMAND) :], stdout, stderr, env, cwd)
    return subprocess.Popen(command, stdout=stdout, stderr=stderr, env=env, cwd=cwd)


def _run(arguments, outputs, env, cwd):
    from turntrack.cli import main

    for number, output in enumerate(outputs, 1):
        os.dup2(output.fileno(), number)
        output.close()
    sys.stdout, sys.stderr = os.fdopen(1, "w"), os.fdopen(2, "w", buffering=1, errors="backslashreplace")
    multiprocessing.current_process().daemon = False  # which only served to end it with the tests
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    sys.argv = ["turntrack", *arguments]
    main()


class Fork:
    """What the tests use of `subprocess.Popen`."""

    def __init__(self, arguments, stdout, stderr, env, cwd):
        outputs = [Connection(os.dup(file.fileno())) for file in (stdout, stderr)]  # so that they can be sent
        job = arguments, outputs, dict(env), cwd or os.curdir
        self._process = _FORKS.Process(target=_run, args=job, daemon=True)
        self._process.start()
        for output in outputs:
            output.close()
        self.pid, self.terminate, self.kill = self._process.pid, self._process.terminate, self._process.kill

    def poll(self):
        return self._process.exitcode

    returncode = property(poll)

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired("turntrack", timeout)
        return self.returncode

    def send_signal(self, number):
        os.kill(self.pid, number)


def finish(command, env, cwd=None, timeout=300):
    """As `subprocess.run`, with both outputs read from pipes as text."""
    (out, out_end), (err, err_end) = _pipe(), _pipe()
    with out, err, ThreadPoolExecutor() as readers:
        with out_end, err_end:
            process = start(command, out_end, err_end, env, cwd)
        texts = readers.submit(out.read), readers.submit(err.read)
        try:
            status = process.wait(timeout)
        finally:
            process.kill()
        return subprocess.CompletedProcess(command, status, *(text.result() for text in texts))


def _pipe():
    reading, writing = os.pipe()
    return os.fdopen(reading), os.fdopen(writing, "w")
