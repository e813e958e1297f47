import numpy as np
import pytest
from PySide6.QtGui import QColor

from gui.model.theme import DARK, LIGHT, PAPER
from tests.gui.user import has_colour, pixels, places, settle, visit_every_plot


def contrast(first, second):
    """The ratio that WCAG defines, from 1 to 21."""
    channels = np.array([QColor(each).getRgbF()[:3] for each in (first, second)])
    linear = np.where(channels <= 0.04045, channels / 12.92, ((channels + 0.055) / 1.055) ** 2.4)
    luminance = linear @ [0.2126, 0.7152, 0.0722] + 0.05
    return luminance.max() / luminance.min()


@pytest.mark.parametrize("theme", [LIGHT, DARK, PAPER], ids=["light", "dark", "paper"])
def test_text_and_marks_stand_out(theme):
    for colour in (theme.text, theme.muted, theme.accent, theme.warning):
        assert contrast(colour, theme.surface) >= 4.5
    for colour in (*theme.groups, *theme.ramp, theme.faint):
        assert contrast(colour, theme.surface) >= 1.8


@pytest.mark.usefixtures("wine")
def test_every_plot_follows_the_theme(window, explore, view):
    for name, theme in (("Dark", DARK), ("Light", LIGHT)):
        window.menus.named[name].trigger()
        settle(window)
        for plot in visit_every_plot(explore):
            picture = pixels(plot)
            assert has_colour(picture, theme.surface, 0).mean() > 0.3
            assert has_colour(picture, theme.text, 50).sum() > 20
        x, y = places(view).astype(int)
        assert not has_colour(pixels(view), theme.surface, 40)[y, x].any()


def test_the_theme_is_remembered(window, new_window):
    window.menus.named["Dark"].trigger()
    assert new_window().session.theme is DARK
