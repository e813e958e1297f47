"""The limits of containers and cluster jobs, from made-up control groups."""

import pytest

from engine.core import memory
from engine.core.errors import InputError

MB = 1_000_000
VERSION_2 = {
    "proc/self/cgroup": "0::/job/step\n",
    "sys/fs/cgroup/job/step/memory.max": "max\n",
    "sys/fs/cgroup/job/memory.max": f"{100 * MB}\n",
    "sys/fs/cgroup/job/memory.current": f"{90 * MB}\n",
    "sys/fs/cgroup/job/memory.stat": f"anon 5\nactive_file {10 * MB}\ninactive_file {20 * MB}\n",
}
# A container sees its own group at the root, under whatever name the host gave it.
VERSION_1 = {
    "proc/self/cgroup": "5:cpu,cpuacct:/docker/a\n4:memory:/docker/a\n",
    "sys/fs/cgroup/memory/memory.limit_in_bytes": f"{100 * MB}\n",
    "sys/fs/cgroup/memory/memory.usage_in_bytes": f"{90 * MB}\n",
    "sys/fs/cgroup/memory/memory.stat": f"inactive_file 1\ntotal_inactive_file {30 * MB}\n",
}


@pytest.mark.parametrize("files", [VERSION_1, VERSION_2])
def test_work_beyond_a_control_groups_limit_is_refused(tmp_path, monkeypatch, files):
    monkeypatch.setattr(memory, "_ROOT", tmp_path)
    assert memory.fits_in_memory(50 * MB)
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match="needs 50 MB of memory, and 40 MB is free"):
        memory.require_memory(50 * MB, "This")
