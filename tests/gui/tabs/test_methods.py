"""Every method in the window: Explore, the other tabs, and Compare."""

import csv
import threading

import numpy as np
import pytest
from PySide6.QtCore import QRectF, Qt
from sklearn.manifold import trustworthiness

from engine.core.progress import Progress
from engine.methods.pipeline import reduce
from engine.methods.registry import METHODS
from gui.tabs.compare.state import comparing
from gui.tabs.trajectories.state import bin_again
from tests.gui.user import (
    CTRL,
    answer_file_dialog,
    cancel,
    click,
    drop,
    lasso,
    open_sample,
    open_tab,
    pick,
    places,
    press,
    save_project,
    settle,
    texts,
    type_into,
    wait_until,
)


def use(window, method):
    pick(window.workspace.sidebar.fit.method, METHODS[method].title)
    assert window.session.result.recipe.method == method, window.session.fit.problem
    return window.session.result


def pages(tabs):
    return [tabs.tabText(at) for at in range(tabs.count()) if tabs.isTabVisible(at)]


@pytest.mark.parametrize("method", METHODS)
def test_every_tab_stands_every_method(method, window, session, explore, view, wine, tmp_path):
    session.show(arrows=True, ellipses=True)
    result, workspace = use(window, method), window.workspace
    assert result.component_label(1) in texts(view)
    assert METHODS[method].caution in workspace.sidebar.fit.summary.text()
    assert ("Loadings" in pages(explore.details)) == result.has_axes
    assert explore.scree.isVisible() == result.on_principal != explore.strip.isVisible()
    for at in filter(explore.details.isTabVisible, range(explore.details.count())):
        open_tab(explore.details, explore.details.widget(at))
    for tab, works in (
        (workspace.stability, result.nested),
        (workspace.reconstruct, result.on_principal),
    ):
        open_tab(workspace.tabs, tab)
        assert tab.content.notice.isVisible() != works
    window.menus.named["Scores…"].trigger()
    answer_file_dialog(window, tmp_path / "scores.csv")
    rows = list(csv.reader((tmp_path / "scores.csv").read_text("utf-8-sig").splitlines()))
    assert np.allclose(
        np.array(rows)[1:, -session.k :].astype(float), result.scores[:, : session.k]
    )
    window.menus.named["Export Report…"].trigger()
    answer_file_dialog(window, tmp_path / "report.html")
    wait_until((tmp_path / "report.html").exists)
    assert result.method.title in (tmp_path / "report.html").read_text()
    assert window.size().toTuple() == (1280, 720) and not window.banner.isVisible()


@pytest.fixture
def paused(window, monkeypatch):
    """Holds a fit at its first draft, until it is set."""
    go_on = threading.Event()

    def held(dataset, recipe, progress, reuse):
        def listen(fraction, message, preview):
            progress.listener(fraction, message, preview)
            while preview is not None and not go_on.wait(0.005):
                progress.listener(fraction, message, None)

        return reduce(dataset, recipe, Progress(listen), reuse)

    monkeypatch.setattr("engine.tasks.reduce.reduce", held)
    yield go_on
    go_on.set()


@pytest.mark.parametrize("method", ["tsne", "umap"])
def test_a_layout_is_drawn_as_it_moves(method, window, session, explore, view, paused):
    open_sample(window, "digits")
    session.set_method(method)
    wait_until(lambda: view.cloud.result.components.draft)
    assert explore.strip.content.time.text() == "Still moving…"
    assert not window.menus.named["Scores…"].parent().isEnabled()
    early = view.cloud.places
    paused.set()
    settle(window)
    assert not view.cloud.result.components.draft
    assert not np.allclose(view.cloud.places, early)


def test_a_cancelled_layout_never_looks_done(window, session, view, paused):
    open_sample(window, "digits")
    before = session.result
    session.set_method("tsne")
    wait_until(lambda: view.cloud.result.components.draft)
    cancel(window)
    assert session.result is before and view.cloud.result is before
    assert session.recipe.method == "pca"


def test_3d_fits_a_third_dimension_and_undo_needs_no_fit(
    window, session, explore, wine, monkeypatch
):
    monkeypatch.setattr("gui.model.fitter.SLOW_S", 0)
    flat = use(window, "tsne")
    click(explore.projection.space.buttons[True])
    assert session.result.scores.shape == (178, 3) and len(session.shown_components) == 3
    click(explore.projection.space.buttons[False])
    assert session.result is flat
    for _ in range(2):
        press(window, Qt.Key_Z, CTRL)
    assert session.recipe.method == "pca" and session.result.on_principal


def test_clusters_stay_as_a_colouring(window, session, explore, view, sidebar, wine):
    use(window, "kmeans")
    type_into(sidebar.fit.options.form.controls["clusters"], "4")
    clusters = session.result.components.clusters
    use(window, "isomap")
    assert explore.projection.colour.currentText() == "Cluster"
    assert np.array_equal(view.cloud.codes, clusters + 1) and clusters.max() == 3
    pick(explore.projection.colour, "cultivar")
    assert len(view.cloud.colouring.groups) == 3


def test_clusters_do_not_outlive_their_rows(window, session, explore, view):
    open_sample(window, "reaching")
    open_tab(window.workspace.tabs, explore)
    use(window, "kmeans")
    use(window, "pca")
    bin_again(session, bin_ms=10)
    settle(window)
    assert len(view.cloud.rows) == session.dataset.n_rows and not view.cloud.colouring.groups


def test_the_sparsity_slider_makes_zeros(window, session, sidebar, wine):
    use(window, "sparse-pca")
    slider, zeros = sidebar.fit.options.form.sliders["sparsity"], []
    for share in (0.1, 0.7):
        slider.setValue(round(share * slider.maximum()))
        settle(window)
        zeros.append((session.result.loadings == 0).mean())
    assert zeros[0] < zeros[1]


def test_lda_offers_the_labels(window, session, sidebar):
    open_sample(window, "penguins")
    assert use(window, "lda").n_components == 2
    pick(sidebar.fit.options.form.controls["groups"], "sex")
    assert session.result.n_components == 1
    assert "sex" in sidebar.notes.text.text()


def test_nmf_shows_parts_as_images_and_names_negative_columns(window, session, explore, sidebar):
    open_sample(window, "digits")
    use(window, "nmf")
    assert "Part1" in texts(explore.images.content.view)
    assert explore.images.isVisible()
    open_sample(window, "plane")
    open_tab(window.workspace.tabs, explore)
    pick(sidebar.fit.method, "NMF")
    assert "x, y and z" in explore.notice.message.text()
    click(explore.use_pca)
    assert session.result.nested


@pytest.fixture
def compare(window, wine):
    open_tab(window.workspace.tabs, window.workspace.compare)
    return window.workspace.compare.content


def test_four_methods_share_one_selection(window, session, compare):
    click(compare.add)
    click(compare.add)
    assert not compare.add.isEnabled() and window.size().toTuple() == (1280, 720)
    first = compare.panes[0].view
    middle = first.lens.rect.center()
    lasso(first, QRectF(first.lens.rect.topLeft(), middle))
    x, y = places(first)
    assert abs(len(session.selected) - ((x < middle.x()) & (y < middle.y())).sum()) <= 3
    for at, pane in enumerate(compare.panes):
        result = comparing(session, at).ready.result
        assert np.array_equal(np.flatnonzero(pane.view.points.selected), session.selected)
        peer = trustworthiness(
            result.preprocessed.data.read(), result.scores[:, :2], n_neighbors=10
        )
        assert pane.trust.text() == f"Trustworthiness {peer:.3f}"
        assert pane.time.text().startswith("Fitted in")
        assert result.component_label(0) in texts(pane.view)
    press(window, Qt.Key_Delete)
    assert all(len(pane.view.cloud.rows) < 178 for pane in compare.panes)


def test_a_pane_is_changed_removed_and_opened_in_explore(window, session, explore, compare):
    pane = compare.panes[1]
    assert not pane.remove.isEnabled()
    click(pane.unfold)
    type_into(pane.options.form.controls["perplexity"], "10\r", enter=False)
    pane.options.window().hide()
    settle(window)
    compared = comparing(session, 1).ready.result
    assert compared.recipe.options == {"perplexity": 10}
    click(compare.add)
    click(compare.panes[0].remove)
    assert [each.method.currentText() for each in compare.panes[:2]] == ["t-SNE", "UMAP"]
    click(compare.panes[0].explore)
    assert explore.isVisible() and np.array_equal(session.result.scores, compared.scores)


def test_a_refusal_stays_in_its_pane(window, session, compare):
    open_sample(window, "plane")
    open_tab(window.workspace.tabs, window.workspace.compare)
    pick(compare.panes[0].method, "NMF")
    assert "negative" in " ".join(texts(compare.panes[0].view))
    assert compare.panes[1].view.cloud


def test_a_comparison_comes_back_from_a_project(window, compare, new_window, tmp_path, monkeypatch):
    save_project(window, tmp_path / "work.eigenlens")
    monkeypatch.setattr("engine.tasks.reduce.reduce", None)
    other = new_window()
    drop(other, tmp_path / "work.eigenlens")
    again = other.workspace.compare.content.panes[1]
    wait_until(lambda: again.view.cloud)
    assert np.array_equal(again.view.cloud.places, compare.panes[1].view.cloud.places)
    assert again.trust.text() == compare.panes[1].trust.text()
