"""Real file systems for a test: an ext4 image, and a FUSE mount that can hang.

Mounts are made in a mount namespace of the test process's own. No other program sees them, and the
kernel takes them down with their loop devices even if the process is killed.
"""

import contextlib
import ctypes
import fcntl
import functools
import importlib.util
import itertools
import os
import shutil
import signal
import struct
import subprocess
import sys
from pathlib import Path

import pytest

from harness.waiting import DEADLINE, wait_until

CLONE_NEWNS = 0x20000
EXT4_IOC_SHUTDOWN = 0x8004587D
EXT4_GOING_FLAGS_NOLOGFLUSH = 2

_libc = ctypes.CDLL(None, use_errno=True)


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, timeout=DEADLINE)
    assert done.returncode == 0, f"{command}: {done.stdout}{done.stderr}"


@functools.cache
def _has_own_namespace():
    if _libc.unshare(CLONE_NEWNS) != 0:
        return False
    run("mount", "--make-rprivate", "/")
    return True


def _require(device):
    if os.geteuid() != 0 or not _has_own_namespace():
        pytest.skip("needs root, with the right to mount")
    if not os.access(device, os.R_OK | os.W_OK):
        pytest.skip(f"needs {device}")


class Ext4:
    """A new image of that size, mounted at `path`. Use it in a `with` statement."""

    def __init__(self, image, path, megabytes=64, inodes=4096):
        _require("/dev/loop-control")
        if not shutil.which("mkfs.ext4"):
            pytest.skip("needs mkfs.ext4")
        self.image, self.path = image.resolve(), path
        with open(image, "xb") as file:
            file.truncate(megabytes << 20)
        run("mkfs.ext4", "-q", "-b4096", "-m0", f"-N{inodes}", "-Elazy_itable_init=0", image)
        path.mkdir(parents=True, exist_ok=True)
        if subprocess.run(["mount", "-text4", "-oloop", image, path]).returncode != 0:
            pytest.skip("cannot mount an ext4 image")
        (path / "lost+found").rmdir()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with contextlib.suppress(OSError):
            for log in self.path.glob("*/smm.log.txt"):
                print(log, log.read_text(errors="replace")[-3000:], sep="\n")
        subprocess.run(["umount", "--lazy", "-q", self.path])

    def mount(self, options="defaults"):
        run("mount", "-text4", f"-oloop,{options}", self.image, self.path)

    def unmount(self):
        """Even while files are open; but it waits until they are closed."""
        run("umount", "--lazy", self.path)
        # While the loop device lingers, the next mount would join the old file system.
        wait_until(lambda: self.image not in map(_backing_file, Path("/sys/block").glob("loop*")))

    @contextlib.contextmanager
    def _opened(self):
        """A descriptor that the kernel confirms to be on this image, and on no other disk."""
        fd = os.open(self.path, os.O_RDONLY | os.O_DIRECTORY)
        try:
            device = os.fstat(fd).st_dev
            block = Path(f"/sys/dev/block/{os.major(device)}:{os.minor(device)}")
            if _backing_file(block) != self.image:
                raise RuntimeError(f"{self.path} is not on {self.image}")
            yield fd
        finally:
            os.close(fd)

    def sync(self):
        with self._opened() as fd:
            assert _libc.syncfs(fd) == 0

    def cut_power(self):
        """Nothing more reaches the image: neither data nor the file system's journal."""
        with self._opened() as fd:
            fcntl.ioctl(fd, EXT4_IOC_SHUTDOWN, struct.pack("I", EXT4_GOING_FLAGS_NOLOGFLUSH))

    def remount(self, options):
        with self._opened():
            run("mount", f"-oremount,{options}", self.path)

    def fill(self, leave=0):
        """Takes every free block, then gives `leave` bytes back."""
        with self._opened(), open(self._filler() / "blocks", "ab", buffering=0) as file:
            for size in [1 << 20, 1 << 12]:
                self.sync()
                with contextlib.suppress(OSError):
                    while True:
                        os.posix_fallocate(file.fileno(), os.fstat(file.fileno()).st_size, size)
            file.truncate(os.fstat(file.fileno()).st_size - leave)
        self.sync()

    def use_up_inodes(self, leave=0):
        with self._opened():
            filler = self._filler()
        with contextlib.suppress(OSError):
            for number in itertools.count():
                (filler / str(number)).touch()
        assert os.statvfs(self.path).f_ffree == 0
        for number in range(leave):
            (filler / str(number)).unlink()

    def make_room(self):
        shutil.rmtree(self._filler())

    def _filler(self):
        (self.path / "filler").mkdir(exist_ok=True)
        return self.path / "filler"


def _backing_file(block_device):
    with contextlib.suppress(OSError):
        return Path((block_device / "loop/backing_file").read_text().rstrip("\n"))
    return None


class Fuse:
    """Shows the folder `behind` at `path`. While it hangs, a test may only look behind it."""

    def __init__(self, behind, path):
        _require("/dev/fuse")
        if not importlib.util.find_spec("fusepy"):
            pytest.skip("needs python3-fusepy")
        self.behind, self.path = behind, path
        for folder in behind, path:
            folder.mkdir(parents=True, exist_ok=True)
        server = Path(__file__).with_name("disk_fuse_server.py")
        self._server = subprocess.Popen(
            [sys.executable, server, behind, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        if not self._server.stdout.readline():
            self._server.communicate()
            pytest.skip("cannot mount a FUSE file system")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.kill()
        self._server.communicate()
        run("umount", "--lazy", "--no-canonicalize", self.path)

    def _order(self, word):
        self._server.stdin.write(word + b"\n")
        self._server.stdin.flush()
        assert self._server.stdout.readline()

    def hang(self):
        """Takes calls and answers none, like sshfs without its network. Not even SIGKILL ends a
        thread that waits for such a call."""
        self._order(b"hang")

    def freeze(self):
        """Takes no calls."""
        self._server.send_signal(signal.SIGSTOP)

    def resume(self):
        self._server.send_signal(signal.SIGCONT)
        self._order(b"resume")
