import errno

import pytest

from engine.core.atomic import replacing
from engine.core.errors import Cancelled, InputError


def test_the_file_appears_whole_with_normal_permissions(tmp_path):
    path, plain = tmp_path / "out.csv", tmp_path / "plain"
    plain.touch()
    with replacing(path) as temporary:
        temporary.write_text("new")
        assert not path.exists()
    assert (path.read_text(), path.stat().st_mode) == ("new", plain.stat().st_mode)


@pytest.mark.parametrize(
    ("failure", "raised"), [(OSError(errno.ENOSPC, "full"), InputError), (Cancelled(), Cancelled)]
)
def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path, failure, raised):
    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(raised), replacing(path) as temporary:
        temporary.write_text("half")
        raise failure
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(InputError, match="absent"), replacing(tmp_path / "absent" / "out.csv"):
        pass
