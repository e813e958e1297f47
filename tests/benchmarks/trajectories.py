"""Frames a second while 200 trials of 100 steps are orbited, still and playing.

Run as `python -m tests.benchmarks.trajectories`, with a display.
"""

from engine.data.recipe import Scale
from engine.samples.reaching import simulate_reaching
from engine.trials.conversion import as_trials
from tests.benchmarks.screen import dragging, open_window, settle
from tests.benchmarks.timing import machine


def main():
    print(machine())
    dataset = as_trials(
        simulate_reaching(200).dataset, options={"from_ms": -500, "to_ms": 500, "bin_ms": 10}
    )
    with open_window() as window:
        window.session.open("trials", lambda _: dataset, Scale.NONE)
        settle(window)
        panel = window.workspace.trajectories.content.space
        _, n_trials, n_steps = panel.view.picture.shown.values.shape
        still = dragging(panel.view.viewport())
        panel.player.play.click()
        playing = dragging(panel.view.viewport())
        print(
            f"{n_trials} trials x {n_steps} steps, {panel.view.width()} x {panel.view.height()} "
            f"pixels: orbiting at {still:.0f} frames a second, and {playing:.0f} while playing"
        )


if __name__ == "__main__":
    main()
