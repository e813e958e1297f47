"""Takes the manual's screenshots. Run as `python -m scripts.screenshots`, with a display."""

from pathlib import Path

from PIL import Image
from PySide6.QtTest import QTest

from engine.samples import sample
from gui.shell.window import Window
from gui.tabs.compare.state import MAX_PANES, MIN_PANES, add_pane
from gui.tabs.separate.state import SeparateLook
from gui.tabs.shared.rebuilding import ReconstructLook
from tests.benchmarks.screen import open_window, settle

FOLDER = Path(__file__).parents[1] / "docs" / "images"
MAX_BYTES = 300_000
STREAM_MS = 10_000  # long enough to fill the traces


def open_sample(window: Window, key: str, theme: str) -> None:
    window.appearance.choose(theme)
    window.opener.open_sample(sample(key))
    settle(window)


def shoot(window: Window, name: str) -> None:
    for _ in range(3):  # a finished job may start the next
        settle(window)
    QTest.qWait(800)  # lets the move between 2D and 3D end
    path = FOLDER / f"{name}.png"
    window.grab().save(str(path))
    with Image.open(path) as grabbed:
        picture = grabbed.convert("RGB")
    picture.save(path, optimize=True)
    if path.stat().st_size > MAX_BYTES:
        picture.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=1).save(path, optimize=True)


def main() -> None:
    with open_window(1360, 820) as window:
        open_sample(window, "wine", "light")
        window.session.show(ellipses=True)
        shoot(window, "explore")
        open_sample(window, "digits", "dark")
        window.session.show(three_d=True)
        shoot(window, "explore-3d")
        open_sample(window, "digits", "light")
        window.workspace.show_tab("compare")
        for _ in range(MAX_PANES - MIN_PANES):
            add_pane(window.session)
        shoot(window, "compare")
        window.workspace.show_tab("reconstruct")
        window.session.set_k(12)
        window.session.show(ReconstructLook, row=3, noise=0.8)
        shoot(window, "reconstruct")
        open_sample(window, "plane", "light")
        shoot(window, "stability")
        open_sample(window, "reaching", "dark")
        shoot(window, "trajectories")
        open_sample(window, "party", "light")
        window.workspace.sidebar.separation.separate.click()
        window.session.show(SeparateLook, heard_source=0)
        shoot(window, "separate")
        window.appearance.choose("dark")
        window.workspace.show_live()
        live = window.workspace.live.content.controls
        live.choice.kind.buttons["simulation"].click()
        live.start.click()
        QTest.qWait(STREAM_MS)
        shoot(window, "live")


if __name__ == "__main__":
    main()
