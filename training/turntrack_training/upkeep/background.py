"""Runs one job on a second core. Unlike the standard library's pools, joblib's needs no guard in the user's script."""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from logging.handlers import QueueHandler
from queue import SimpleQueue
from typing import TypeVar

from joblib import cpu_count
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

Result = TypeVar("Result")
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_NO_PROGRESS_BARS = {"TERM": "dumb", "TTY_COMPATIBLE": "0"}  # they would be drawn over the parent's


@contextmanager
def in_background(job: Callable[[], Result], is_long: bool) -> Iterator[Callable[[], Result]]:
    """Yield a function that gives the job's result. A process takes seconds to start, so a short job gets none."""
    if not is_long or cpu_count() < 2:
        yield job
        return

    def result() -> Result:
        try:
            done: tuple[Result, list[logging.LogRecord]] = future.result()
        except BrokenProcessPool:  # as when memory ran out, which it may not for one job at a time
            return job()
        for record in done[1]:
            logging.getLogger(record.name).handle(record)
        return done[0]

    pool = ProcessPoolExecutor(1, initializer=_follow, initargs=(os.getpid(),), env=_ONE_THREAD | _NO_PROGRESS_BARS)
    try:
        future = pool.submit(_with_warnings, job)
        yield result
    finally:
        pool.shutdown(kill_workers=True)


def _with_warnings(job: Callable[[], Result]) -> tuple[Result, list[logging.LogRecord]]:
    records = SimpleQueue[logging.LogRecord]()
    logging.getLogger().addHandler(QueueHandler(records))
    return job(), [records.get() for _ in range(records.qsize())]


def _follow(parent: int) -> None:
    """The process leaves Ctrl-C to its parent, and ends with it, even after `kill -9`."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
