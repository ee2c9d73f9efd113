import logging
import os

import pytest

from turntrack import TurntrackError
from turntrack_training.upkeep import background

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(background, "cpu_count", lambda: 2)


def test_a_job_runs_elsewhere_and_its_warnings_come_back(caplog):
    def job():
        logging.getLogger("turntrack_training.states").warning("state %d is gone", 3)
        return os.getpid()

    with background.in_background(job, True) as result:
        assert result() != os.getpid()
    assert caplog.messages == ["state 3 is gone"]


def test_a_jobs_error_is_raised_as_it_is():
    def job():
        raise TurntrackError("too few turns")

    with background.in_background(job, True) as result, pytest.raises(TurntrackError, match="too few turns"):
        result()


def test_a_job_whose_process_dies_is_done_here():
    here = os.getpid()
    with background.in_background(lambda: os.getpid() == here or os._exit(1), True) as result:
        assert result()
