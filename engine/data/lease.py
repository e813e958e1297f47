"""Keep the numbers of a mapped file when another program overwrites it.

Touching a mapped page that has been cut from its file kills the process with SIGBUS, and a page
that was rewritten shows the new numbers. Under a Linux read lease (F_SETLEASE in fcntl(2)), a
program that wants to write has to wait for us. In that time the bytes are copied, and the copy is
mapped at the same address, so that every array and every running fit goes on as it was.
On Windows, a handle that shares only reading keeps writers out.
"""

import ctypes
import mmap
import os
import signal
import sys
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import IO

import numpy as np

from engine.core.errors import InputError

POLL_S = 0.05
GRACE_S = 3.0  # for blocks that were handed out before the numbers were given up
_COPIED_BYTES = 32 << 20
_MAP_FIXED = 0x10
_FILE_SHARE_READ = 1
# On a network's file system, or through FUSE, a writer elsewhere would not wait.
_LOCAL = {"ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "tmpfs", "overlay"}

NewFile = Callable[[int], AbstractContextManager[IO[bytes]]]


class Lease:
    """`lost` turns true if the file was overwritten and no copy could be made in time."""

    lost = False

    def __init__(self, file: IO[bytes]) -> None:
        """Raises OSError unless writers can be made to wait: the file must be the user's own."""
        if sys.platform == "win32":
            import _winapi
            import msvcrt

            how = (_winapi.GENERIC_READ, _FILE_SHARE_READ, 0, _winapi.OPEN_EXISTING, 0, 0)
            self._descriptor = msvcrt.open_osfhandle(_winapi.CreateFile(file.name, *how), 0)
            return
        if sys.platform != "linux" or not _is_local(file):
            raise OSError("no leases here")
        import fcntl

        self._wait_s = int(Path("/proc/sys/fs/lease-break-time").read_text())
        if self._wait_s < 4 * GRACE_S:
            raise OSError("writers would not wait long enough")
        # The usual notice, SIGIO, would end the process. This one is ignored, and a thread polls.
        fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        self._descriptor = os.dup(file.fileno())
        self._stamp = self._stamp_now()

    def guard(self, mapping: mmap.mmap, start: int, new_file: NewFile) -> None:
        """Watch for as long as `mapping`, which begins at byte `start` of the file, is in use."""
        if sys.platform == "win32":
            weakref.finalize(mapping, self.release)
            return
        given = (weakref.ref(mapping), start, new_file)
        threading.Thread(target=self._watch, args=given, name="lease", daemon=True).start()

    def release(self) -> None:
        if sys.platform == "linux":
            import fcntl

            with suppress(OSError):  # it has run out
                fcntl.fcntl(self._descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
        os.close(self._descriptor)

    def _watch(self, alive: Callable[[], mmap.mmap | None], start: int, new_file: NewFile) -> None:
        try:
            while alive() is not None and self._is_unwanted():
                time.sleep(POLL_S)
            if (mapping := alive()) is None:
                return
            try:
                with new_file(len(mapping)) as copy:
                    self._copy(start, len(mapping), copy)
                    _map_over(mapping, copy.fileno())
            except (OSError, InputError):
                self.lost = True
                if self._stamp_now() == self._stamp:
                    time.sleep(GRACE_S)
                _map_over(mapping, -1)
        finally:
            self.release()

    def _is_unwanted(self) -> bool:
        if sys.platform == "linux":
            import fcntl

            stamp = self._stamp_now()  # `touch` may change it without writing
            if fcntl.fcntl(self._descriptor, fcntl.F_GETLEASE) == fcntl.F_RDLCK:
                self._stamp = stamp
                return True
        return False

    def _stamp_now(self) -> tuple[int, int]:
        status = os.fstat(self._descriptor)
        return status.st_size, status.st_mtime_ns

    def _copy(self, start: int, n_bytes: int, copy: IO[bytes]) -> None:
        """The stamp differs if the lease ran out, as it does while the process is suspended."""
        deadline, done = time.monotonic() + self._wait_s - 3 * GRACE_S, 0
        while done < n_bytes:
            size = min(_COPIED_BYTES, n_bytes - done)
            done += (sent := os.sendfile(copy.fileno(), self._descriptor, start + done, size))
            overdue = time.monotonic() > deadline
            if not sent or overdue or self._stamp_now() != self._stamp:
                raise OSError("too late")


def _is_local(file: IO[bytes]) -> bool:
    about = Path(f"/proc/self/fdinfo/{file.fileno()}").read_text().split()
    mount = about[about.index("mnt_id:") + 1] if "mnt_id:" in about else None
    mounts = Path("/proc/self/mountinfo").read_text(errors="replace").splitlines()
    return any(
        words[0] == mount and words[words.index("-") + 1] in _LOCAL
        for words in map(str.split, mounts)
    )


def _map_over(mapping: mmap.mmap, descriptor: int) -> None:
    """Put a file, or zeros for -1, in the place of `mapping`, in one step for all threads."""
    call = ctypes.CDLL(None, use_errno=True).mmap
    call.restype = ctypes.c_void_p
    call.argtypes = (ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long)
    address = np.frombuffer(mapping, np.uint8).ctypes.data
    kind = mmap.MAP_SHARED if descriptor >= 0 else mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
    if call(address, len(mapping), mmap.PROT_READ, kind | _MAP_FIXED, descriptor, 0) != address:
        raise OSError(ctypes.get_errno(), "cannot map")
