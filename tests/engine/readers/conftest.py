import pytest

from engine.readers import read


@pytest.fixture
def opened(tmp_path):
    """Write text or bytes to a file, and read it."""

    def write_and_read(content, name="table.csv", encoding="utf-8", choices=None):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return read(path, choices=choices or {})

    return write_and_read
