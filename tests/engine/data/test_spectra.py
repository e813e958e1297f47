import numpy as np
import pytest

from engine.data.spectra import MIN_COLUMNS, spectral_axis

PLACES = 900 + 2.5 * np.arange(MIN_COLUMNS)


@pytest.mark.parametrize(
    ("pattern", "unit"),
    [("{}", ""), ("{} nm", "nm"), ("X{}", ""), ("nir_{}_nm", "nm"), ("{} cm-1", "cm-1")],
)
@pytest.mark.parametrize("places", [PLACES, PLACES[::-1]], ids=["rising", "falling"])
def test_places_and_their_unit_are_read(pattern, unit, places):
    found, found_unit = spectral_axis([pattern.format(each) for each in places])
    assert (found.tolist(), found_unit) == (places.tolist(), unit)


def test_decimal_commas():
    found, _ = spectral_axis([str(each).replace(".", ",") for each in PLACES])
    assert found.tolist() == PLACES.tolist()


@pytest.mark.parametrize(
    "names",
    [
        [str(each) for each in PLACES[1:]],
        [str(each) for each in np.roll(PLACES, 1)],
        [*map(str, PLACES), "octane"],
        [*(f"{each} nm" for each in PLACES), "2000 Hz"],
        [f"Column {each}" for each in range(30)],
        [f"gene_{each}" for each in range(30)],
        [f"pixel_{each // 8}_{each % 8}" for each in range(64)],
    ],
    ids=["few", "unordered", "a word", "two units", "numbered", "genes", "pixels"],
)
def test_other_names_are_no_spectrum(names):
    assert spectral_axis(names) is None
