"""What a user does in the Live tab."""

from tests.gui.user import click, leave_unsaved, settle, wait_until


def open_live(window):
    window.workspace.show_live()
    settle(window)
    return window.workspace.live.content


def choose(live, kind):
    click(live.controls.choice.kind.buttons[kind])


def start(live):
    """Returns the stream, once it is on screen."""
    click(live.controls.start)
    wait_until(lambda: live.feed.snapshot and live.feed.delays_s)
    return live.feed.stream


def wait_for_status(live, words):
    wait_until(lambda: words in live.controls.status.text())


def wait_for_samples(live, n_samples):
    """Until so many more have been drawn."""
    goal = live.feed.snapshot.n_projected + n_samples
    wait_until(lambda: live.feed.snapshot.n_projected >= goal)


def keep(live):
    click(live.controls.keep)
    leave_unsaved(live.window())
    settle(live)
    return live.window().session.dataset
