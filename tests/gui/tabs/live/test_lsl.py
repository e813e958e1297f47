"""Lab Streaming Layer finds streams by broadcast, so its tests run where only loopback exists."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

CONFIG = """[multicast]
ResolveScope = machine
MachineAddresses = {127.0.0.1}
ListenAddress = 127.0.0.1

[ports]
IPv6 = disable
"""


def isolating_command():
    """What to put before a command to give it a network of its own; None if nothing does."""
    for flags in ("-rn", "-n") if shutil.which("unshare") else ():
        command = ["unshare", flags, "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
        if subprocess.run([*command, "true"], capture_output=True).returncode == 0:
            return command
    return None


def test_against_a_real_outlet_on_loopback(tmp_path):
    if not find_spec("pylsl"):
        pytest.skip("needs pylsl")
    if not (isolated := isolating_command()):
        pytest.skip("no network namespace can be made here (it takes unshare, ip and permission)")
    (tmp_path / "lsl.cfg").write_text(CONFIG)
    environment = os.environ | {
        "LSLAPICFG": str(tmp_path / "lsl.cfg"),
        "OUTER_NETWORK": str(Path("/proc/self/ns/net").readlink()),
        "DISPLAY": "",
    }
    inner = Path(__file__).with_name("isolated_lsl.py")
    command = [sys.executable, "-m", "pytest", "-q", f"--basetemp={tmp_path / 'inner'}", inner]
    run = subprocess.run([*isolated, *command], env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
