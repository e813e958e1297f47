"""PCA of Dask arrays, in this process and on a cluster of two."""

import tracemalloc

import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose
from sklearn import decomposition

from eigenlens import PCA

VALUES = np.random.default_rng(0).normal(size=(500, 8)) * np.arange(1, 9)


@pytest.mark.parametrize("chunks", [(100, 8), (500, 1), (77, 3), ((1, 0, 3, 496), (8,))])
def test_any_chunks_give_the_answer_in_memory(chunks):
    values = np.c_[VALUES[:, :6], np.full(500, 0.1), np.arange(500) >= 100]
    array = da.from_array(values, chunks)
    ours, wanted = PCA(4, whiten=True), decomposition.PCA(4, whiten=True, svd_solver="full")
    scores = ours.fit_transform(array)
    assert_allclose(scores.compute(), wanted.fit_transform(values), atol=1e-9)
    rebuilt = ours.inverse_transform(scores).compute()
    assert_allclose(rebuilt, wanted.inverse_transform(wanted.transform(values)), atol=1e-9)


def test_a_large_offset_and_tiny_components_keep_their_digits():
    shifted = VALUES + 1e12
    wanted = decomposition.PCA(svd_solver="full").fit(shifted - 1e12).explained_variance_
    assert_allclose(PCA().fit(da.from_array(shifted, (64, 8))).explained_variance_, wanted, 1e-10)
    steep = (VALUES * 0.1 ** np.arange(8)) @ np.linalg.qr(VALUES[:8]).Q
    wanted = decomposition.PCA(svd_solver="full").fit(steep).explained_variance_
    assert_allclose(PCA().fit(da.from_array(steep, (64, 8))).explained_variance_, wanted, 1e-7)


def test_chunks_of_unknown_length_and_a_lazy_transform():
    array = da.from_array(VALUES, (100, 8))
    model = PCA(0.8).fit(array[array[:, 0] > 0])
    assert_allclose(model.components_, PCA(0.8).fit(VALUES[VALUES[:, 0] > 0]).components_, 1e-7)
    scores = model.transform(array.map_blocks(lambda _: 1 / 0, meta=VALUES[:0]))
    assert scores.shape == (500, model.n_components_)
    with pytest.raises(ZeroDivisionError):
        scores.compute()


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (VALUES.T, "more rows than columns"),
        (VALUES[:, 0], "rows by columns"),
        (np.where(VALUES > 20, np.nan, VALUES), "NaN"),
    ],
)
def test_what_does_not_suit_is_refused(values, words):
    with pytest.raises(ValueError, match=words):
        PCA(1).fit(da.from_array(values, 100))


def test_two_worker_processes_agree_with_memory_and_neither_holds_the_data(tmp_path):
    import dask

    noise = da.random.default_rng(0).normal(size=(600_000, 40), chunks=(15_000, 40))
    array = noise * np.arange(1, 41) + 1e9
    loopback = {"host": "127.0.0.1", "dashboard_address": None}
    # The scheduler serves HTTP even with no dashboard, by default on every interface.
    serving = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        dask.config.set({"temporary-directory": str(tmp_path)}),
        LocalCluster(
            n_workers=2, threads_per_worker=1, scheduler_kwargs=serving, **loopback
        ) as cluster,
        Client(cluster) as client,
    ):
        PCA(5).fit_transform(array[:30_000]).compute()  # imports are not data
        client.run(lambda: tracemalloc.start())
        model = PCA(5).fit(array)
        variances = model.transform(array).var(axis=0, ddof=1).compute()
        peaks = client.run(lambda: tracemalloc.get_traced_memory()[1])
    print(f"Peak bytes {list(peaks.values())} of {array.nbytes}")
    assert len(peaks) == 2
    assert all(array.nbytes / 40 < peak < array.nbytes / 4 for peak in peaks.values())
    wanted = PCA(5).fit(array.compute(scheduler="synchronous"))
    assert_allclose(model.components_, wanted.components_, atol=1e-10)
    assert_allclose(model.explained_variance_, wanted.explained_variance_, 1e-11)
    assert_allclose(variances, wanted.explained_variance_, 1e-9)
