"""Takes the manual's screenshots. Run as `python -m scripts.screenshots`, with a display."""

from pathlib import Path

from PySide6.QtTest import QTest

from engine.samples import sample
from gui.rebuilding import choose
from gui.window import Window
from tests.benchmarks.screen import open_window, settle

FOLDER = Path(__file__).parents[1] / "docs" / "images"


def open_sample(window: Window, key: str, theme: str) -> None:
    window.appearance.choose(theme)
    window.opener.open_sample(sample(key))
    settle(window)


def shoot(window: Window, name: str) -> None:
    settle(window)
    QTest.qWait(800)  # lets the move between 2D and 3D end
    window.grab().save(str(FOLDER / f"{name}.png"))


def main() -> None:
    with open_window(1360, 820) as window:
        open_sample(window, "wine", "Light")
        window.session.show(ellipses=True)
        shoot(window, "explore")
        open_sample(window, "digits", "Dark")
        window.session.show(three_d=True)
        window.workspace.explore.details.setCurrentIndex(1)
        shoot(window, "explore-3d")
        open_sample(window, "digits", "Light")
        window.workspace.tabs.setCurrentWidget(window.workspace.reconstruct)
        window.session.set_k(12)
        choose(window.session, row=3, noise=0.8)
        shoot(window, "reconstruct")
        open_sample(window, "plane", "Light")
        shoot(window, "stability")
        open_sample(window, "reaching", "Dark")
        shoot(window, "trajectories")
        open_sample(window, "party", "Light")
        window.workspace.sidebar.separation.separate.click()
        window.session.show(heard_source=0)
        shoot(window, "separate")


if __name__ == "__main__":
    main()
