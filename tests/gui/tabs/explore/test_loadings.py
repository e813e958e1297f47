import numpy as np
import pytest
from PySide6.QtCore import QPointF

from gui.tabs.explore.loadings import LoadingBars, LoadingCurves
from tests.gui.user import SAMPLE_FILES, as_text, click, drop, hover, open_tab, paste, pick, texts


@pytest.mark.usefixtures("wine")
def test_bars_follow_the_components_on_show(explore):
    bars = explore.loadings.view
    assert hover(bars, QPointF(150, 30)) == "alcohol\nPC1 0.313\nPC2 0.764"
    pick(explore.projection.pickers[1], "PC4")
    assert {"PC1", "PC4", "alcohol", "proline"} <= set(texts(bars))


def test_spectra_open_as_curves_and_other_tables_as_bars(window, explore):
    spectra = np.random.default_rng(0).normal(size=(50, 8)).cumsum(axis=0)
    paste(window, as_text({f"{900 + 4 * i} nm": each for i, each in enumerate(spectra)}))
    assert isinstance(explore.loadings.view, LoadingCurves)
    assert {"nm", "1000", "Loading"} <= set(texts(explore.loadings.view))
    drop(window, SAMPLE_FILES / "iris.csv")
    assert isinstance(explore.loadings.view, LoadingBars)


@pytest.mark.usefixtures("wine")
def test_the_matrix_is_the_correlation_or_the_covariance(session, explore):
    panel, values = explore.covariance, session.dataset.values
    open_tab(explore.details, panel)
    assert panel.view.cells.values == pytest.approx(np.corrcoef(values.T))
    click(panel.kind.buttons[False])
    assert panel.view.cells.values == pytest.approx(np.cov(values.T))


def test_names_on_the_matrix_are_whole_when_there_is_room(window, explore):
    drop(window, SAMPLE_FILES / "digits.csv.gz")
    open_tab(explore.details, explore.covariance)
    assert not any("…" in each for each in texts(explore.covariance.view))
