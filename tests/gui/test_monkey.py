from tests.gui.monkey import Monkey


def test_random_use_ends_with_no_error_and_nothing_stale_or_lost(
    new_window, sound_server, tmp_path
):
    monkey = Monkey(new_window, tmp_path, seed=0, sound_server=sound_server)
    monkey.run(300)
    assert monkey.done["check"] and monkey.done["open_data"] and monkey.done["cancel"]
    assert monkey.witness.n_checked
