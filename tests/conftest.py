from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared():
    """The folder of real data that may lie beside the checkout; it is not ours to ship."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data in ../shared/data is absent")
    return folder
