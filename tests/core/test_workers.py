import os
import signal
import time

import pytest

from oncebitten.core.errors import OncebittenError
from oncebitten.core.workers import shared_map


def with_process(job):
    time.sleep(0.001)
    return job, os.getpid()


def kill_unless(parent):
    if os.getpid() != parent:
        os.kill(os.getpid(), signal.SIGKILL)


def test_this_process_shares_the_jobs_and_the_results_keep_their_order():
    with shared_map(2, "numbers") as shared:
        jobs, processes = zip(*shared(with_process, range(200), 100), strict=True)
    assert jobs == tuple(range(200))
    assert os.getpid() in processes
    assert len(set(processes)) > 1


def test_one_worker_is_this_process():
    with shared_map(1, "numbers") as shared:
        assert list(shared(with_process, [1, 2], 1)) == [(1, os.getpid()), (2, os.getpid())]


def test_no_more_results_are_held_than_allowed():
    done = []

    class Noted(int):
        def __reduce__(self):
            return int, (int(self),)

        def __abs__(self):
            done.append(self)
            return int(self)

    with shared_map(2, "numbers") as shared:
        for number in shared(abs, map(Noted, range(200)), 40):
            assert max(done, default=0) < number + 40
    assert done


def test_a_worker_that_is_killed_is_reported():
    with (
        pytest.raises(OncebittenError, match="reading numbers was killed"),
        shared_map(2, "numbers") as shared,
    ):
        list(shared(kill_unless, [os.getpid()] * 100, 50))
