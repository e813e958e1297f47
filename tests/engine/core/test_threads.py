import threading

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from engine.core import threads as parallel
from engine.core.errors import Cancelled
from engine.core.progress import SILENT, Progress
from engine.core.threads import cancellable, even_spans, in_threads, single_threaded_blas
from tests.engine.tables import fit


def cancel(*_):
    raise Cancelled


def numpy_threads():
    pools = [pool for pool in threadpool_info() if "numpy" in pool["filepath"].rsplit("/", 2)[1]]
    if not pools:
        pytest.skip("this NumPy does not bring a BLAS whose threads can be counted")
    return pools[0]["num_threads"]


@pytest.mark.parametrize("workers", [1, 3, 8])
@pytest.mark.parametrize("length", [0, 1, 10, 11, 997])
def test_every_task_is_done_once(monkeypatch, workers, length):
    monkeypatch.setattr(parallel, "thread_count", lambda: workers)
    dealt = in_threads(list, even_spans(length, 10), SILENT)
    covered = [index for worker in dealt for span in worker for index in range(length)[span]]
    assert sorted(covered) == list(range(length))


def test_an_error_in_another_lane_reaches_the_caller(monkeypatch):
    monkeypatch.setattr(parallel, "thread_count", lambda: 2)
    with pytest.raises(ZeroDivisionError):
        in_threads(lambda tasks: [1 / task for task in tasks], [1, 0], SILENT)


def test_overlapping_jobs_leave_blas_as_they_found_it():
    fit([[1, 2], [2, 1], [4, 4]])
    with threadpool_limits(2):
        old_job, new_job = single_threaded_blas(), single_threaded_blas()
        old_job.__enter__()
        new_job.__enter__()
        old_job.__exit__(None, None, None)
        assert numpy_threads() == 1
        new_job.__exit__(None, None, None)
        assert numpy_threads() == 2


def test_mapped_values_keep_their_order_and_an_error_is_raised():
    assert parallel.map_in_threads(str, range(50), SILENT) == list(map(str, range(50)))
    assert parallel.map_in_threads(str, [], SILENT) == []
    with pytest.raises(ZeroDivisionError):
        parallel.map_in_threads(lambda task: 1 / task, [1, 0, 2], SILENT)


def test_a_long_call_is_cancelled_before_it_ends():
    release = threading.Event()
    try:
        with pytest.raises(Cancelled):
            cancellable(release.wait, Progress(cancel))
    finally:
        release.set()
