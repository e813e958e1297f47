import json
from dataclasses import replace

import numpy as np
import pytest

from engine.data.recipe import Scale
from engine.ica import ALGORITHMS
from engine.methods.pipeline import reduce
from main import main
from tests.engine.tables import fit

RANDOM = np.random.default_rng(0)
SOURCES = RANDOM.laplace(size=(5000, 3)) / np.sqrt(2)
MIXING = np.array([[3.0, 2, 1, 0, 1], [1, 2, 0, 1, 0], [0, 1, 0.5, 0, 0.2]])
VALUES = SOURCES @ MIXING + 0.01 * RANDOM.normal(size=(5000, 5)) + 50


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_oblique_axes_give_the_mixing_and_rebuild_what_pca_does(algorithm):
    settings = {"k": 3, "scale": Scale.NONE}
    result = fit(VALUES, method="ica", options={"algorithm": algorithm}, **settings)
    pca = fit(VALUES, **settings)
    np.testing.assert_allclose(result.loadings, MIXING.T, atol=0.12)
    np.testing.assert_allclose(result.loadings_on([2, 0]), result.loadings[:, [2, 0]])
    np.testing.assert_allclose(result.scores.var(axis=0, ddof=1), result.variances)
    np.testing.assert_allclose(result.transform(VALUES, 2), result.scores[:, :2], atol=1e-9)
    np.testing.assert_allclose(result.inverse(result.scores), pca.inverse(pca.scores[:, :3]))
    powers = np.sum(MIXING**2, axis=1)
    np.testing.assert_allclose(result.explained_variance_ratio, powers / powers.sum(), atol=0.02)
    assert result.explained_variance_ratio.sum() == pytest.approx(
        pca.explained_variance_ratio[:3].sum()
    )
    np.testing.assert_allclose(result.spectrum, pca.explained_variance_ratio)
    assert (result.nested, pca.nested, result.most_components) == (False, True, 5)
    assert result.component_name(0) == "IC1"


def test_another_k_refits_from_the_same_principal_components():
    three = fit(VALUES, method="ica", k=3)
    assert three.serves(replace(three.recipe, k=None, variance_target=0.999, at_least=5))
    recipe = replace(three.recipe, k=2)
    assert not three.serves(recipe)
    two = reduce(three.dataset, recipe, reuse=three)
    assert two.serves(recipe)
    assert two.components.principal is three.components.principal
    assert np.array_equal(two.scores, fit(VALUES, method="ica", k=2).scores)
    assert "given 2 principal components" in two.notes[0]


def test_a_flip_reverses_scores_and_loadings_together():
    plain = fit(VALUES, method="ica", k=3)
    flipped = reduce(plain.dataset, replace(plain.recipe, flipped=frozenset({1})), reuse=plain)
    assert np.array_equal(flipped.scores, plain.scores * [1, -1, 1])
    np.testing.assert_allclose(flipped.transform(VALUES, 3), flipped.scores, atol=1e-9)
    np.testing.assert_allclose(flipped.inverse(flipped.scores), plain.inverse(plain.scores))


def test_a_fit_that_did_not_converge_says_so_everywhere(tmp_path, capsys):
    np.save(tmp_path / "mixed.npy", VALUES)
    command = ["reduce", str(tmp_path / "mixed.npy"), "-k", "3", "--max-iterations", "2", "--json"]
    assert main([*command, "--method", "ica", "--out", str(tmp_path)]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["converged"] is False
    assert any("did not converge" in note for note in report["notes"])
    for name in ("scores", "axes", "loadings", "variances"):
        assert "did not converge" in (tmp_path / f"{name}.csv").read_text()
    assert main(command) == 2
    assert "--max-iterations does not apply to --method pca" in capsys.readouterr().err
