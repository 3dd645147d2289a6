"""The daemon's pool of threads."""

import threading

import pytest

from osw_guest.threads import Threads


def test_the_pool_grows_so_that_no_work_waits_for_other_work():
    pool, everyone = Threads("test"), threading.Barrier(20)
    futures = [pool.submit(everyone.wait, 60) for _ in range(20)]
    assert sorted(future.result() for future in futures) == list(range(20))


def test_an_error_reaches_the_caller():
    with pytest.raises(ValueError, match="invalid literal"):
        Threads("test").submit(int, "x").result()
