import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris

from engine.analysis.stability import Perturbation, Prober, axes_to_probe, quick_verdict, refit
from engine.analysis.stability.outcome import Verdict
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.samples.shapes import plane_cloud
from tests.engine.tables import by_svd, correlated, fit, with_deviations

RESAMPLING = Perturbation("resampling")
EVERY_KIND = [Perturbation("noise", 1), Perturbation("rounding", decimals=-3), RESAMPLING]


def planted(deviations):
    return fit(with_deviations(1000, len(deviations), deviations), scale="none")


@pytest.mark.parametrize("gap", [0, 0.3, 1])
def test_the_cloud_has_its_gap(gap):
    assert_allclose(by_svd(plane_cloud(gap), False)[0][:2], [1, 1 - gap], atol=1e-12)


def test_tied_axes_swing_while_their_plane_holds():
    found = Prober(fit(plane_cloud(0), scale="none"), 3).probe(Perturbation("noise", 1e-5), 600)
    assert_allclose(np.median(found.axis_angles_deg[:, :2], axis=0), 45, atol=6)
    assert found.axis_angles_deg[:, 0].max() > 85  # swaps are not hidden
    assert found.subspace_angles_deg(2).max() < 1e-3
    assert found.groups == ((0, 1), (2,))
    assert_allclose(found.mixing[:2, :2], 0.5, atol=0.06)


def test_the_first_axis_of_iris_stays_put():
    prober = Prober(fit(load_iris().data), 4)
    assert prober.probe(Perturbation("noise", 1e-5)).axis_angles_deg[:, 0].max() < 1e-3
    assert prober.probe(RESAMPLING).groups[0] == (0,)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_data_that_are_already_coarse_do_not_move(dtype):
    found = Prober(fit(load_iris().data.astype(dtype)), 4).probe(Perturbation("rounding", 1, 1), 5)
    assert "already this coarse" in found.notes[0]
    assert found.axis_angles_deg.max() < 1e-9


def test_the_verdict_on_a_planted_pair():
    found = quick_verdict(planted([8, 3, 3, 1]))
    assert found.verdict(2) == (
        "PC1 can be read alone. PC2 and PC3 are stable only as a pair; "
        "K = 2 splits them, so prefer 1 or 3."
    )
    assert found.verdict(3).endswith("K = 3 is a stable choice.")
    assert found.verdict_on([1]) == "PC2 and PC3 are stable only as a pair."


def test_a_group_that_runs_past_the_axes_probed():
    result = planted([8, 3, 3, 1])
    found = Prober(result, 2).probe(RESAMPLING)
    assert found.open_ended
    assert found.verdict(2).endswith("later axes. K = 2 has no firm edge, so prefer 1.")
    assert found.verdict(4).endswith("K = 4 is beyond the 2 probed.")
    assert found.verdict_on([0, 3]) == "PC1 can be read alone. PC4 was not probed."
    assert not Prober(result, 3).probe(RESAMPLING).open_ended


def test_the_verdict_names_the_group_that_is_split():
    verdict = Verdict(((0, 1), (2, 3, 4)), False, True, lambda index: f"PC{index + 1}")
    assert verdict.for_k(3) == (
        "PC1 and PC2 are stable only as a group, as are PC3 to PC5. "
        "K = 3 splits PC3 to PC5, so prefer 2 or 5."
    )


def test_eigenvalue_intervals_agree_with_normal_theory():
    result = fit(np.random.default_rng(0).normal(size=(4000, 3)) * [5, 2, 1], scale="none")
    bounds = Prober(result, 3).probe(RESAMPLING, 1000).eigenvalue_intervals
    reach = 1.96 * np.sqrt(2 / 4000)
    assert_allclose(np.log(bounds / result.variances).T, [[-reach, reach]] * 3, rtol=0.2)


def test_previews_are_the_first_replicates_of_the_result():
    previews, prober = [], Prober(fit(correlated(300, 80)), 5)
    listener = Progress(lambda _fraction, _message, preview: previews.append(preview))
    found = prober.probe(Perturbation("noise"), 200, listener)
    first = next(filter(None, previews))
    assert (first.finished, found.finished) == (False, True)
    assert_array_equal(first.fan, found.fan[: first.n_replicates])
    assert_array_equal(prober.probe(Perturbation("noise"), 7).fan, found.fan[:7])
    assert not np.array_equal(Prober(prober.result, 5, 1).probe(found.perturbation).fan, found.fan)


@pytest.mark.parametrize("perturbation", EVERY_KIND)
@pytest.mark.parametrize("scale", ["standard", "none"])
@pytest.mark.parametrize(
    "values",
    [
        correlated(2, 3),
        correlated(4, 30),
        correlated(20, 1),
        correlated(40, 10, rank=2, noise=0),
        np.eye(12)[:, :5],
        correlated(30, 4) * 1e100,
        correlated(30, 4) * 1e-100,
    ],
)
def test_degenerate_data_give_finite_answers(values, scale, perturbation):
    result = fit(values, scale=scale)
    prober = Prober(result, axes_to_probe(result, 2))
    found = prober.probe(perturbation, 30)
    figures = [found.fan, found.eigenvalue_intervals, found.loading_intervals(0)]
    if perturbation.kind == "noise":
        figures.append(prober.sweep(1).predicted_axis_deg)
    assert all(np.isfinite(each).all() for each in figures)
    assert ((found.axis_angles_deg >= 0) & (found.axis_angles_deg <= 90 + 1e-9)).all()
    assert sum(found.groups, ()) == tuple(range(found.n_axes))
    assert found.verdict(2).endswith(".")


def test_offsets_and_units_change_nothing():
    values = correlated(100, 5)
    plain, moved = (quick_verdict(fit(each)) for each in (values, values * [1, 9, 1e4, 2, 3] + 1e8))
    assert_allclose(moved.axis_angles_deg, plain.axis_angles_deg, rtol=1e-4)


def test_the_axes_to_probe():
    result = fit(correlated(200, 150))
    assert [axes_to_probe(result, k) for k in (1, 9, 10, 140)] == [10, 10, 20, 100]


def test_too_many_columns_refuse_noise_but_are_resampled(monkeypatch):
    monkeypatch.setattr(refit, "MAX_AXIS_CELLS", 200)
    prober = Prober(fit(correlated(40, 90)), 3)
    with pytest.raises(InputError, match="Resample the rows instead"):
        prober.probe(Perturbation("noise"))
    assert "not standardised anew" in prober.probe(RESAMPLING).notes[0]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Perturbation("noise", float("nan")), "noise must be"),
        (lambda: Perturbation("rounding", decimals=400), "decimals"),
        (lambda: plane_cloud(2), "gap"),
        (lambda: quick_verdict(fit(correlated(200, 3), method="ica", k=2)), "PCA only"),
        (lambda: Prober(planted([2, 1]), 2, units=np.zeros(3, int)), "needs one group"),
        (lambda: Prober(planted([2, 1]), 2, units=np.zeros(1000, int)).probe(RESAMPLING), "two"),
    ],
)
def test_bad_input_is_named(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
