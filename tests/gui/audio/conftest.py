from tests.gui.pulse import sound_server  # noqa: F401
