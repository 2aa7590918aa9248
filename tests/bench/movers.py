"""The program that is timed: smm, or a peer of which little is known."""

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from checks import check

POLL_SECONDS = 0.002
STOP_SECONDS = 30


class Mover(NamedTuple):
    name: str
    command: list[str]  # the root is added
    is_peer: bool = False

    @property
    def patience_seconds(self) -> int:
        return 3600 if self.is_peer else 300


class Usage(NamedTuple):
    megabytes: float
    peak_megabytes: float
    cpu_seconds: float
    threads: int


def _usage_of(process: Path, group: int) -> Usage | None:
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        # proc(5) counts from 1, and the first two fields end at the parenthesis.
        stat = dict(enumerate((process / "stat").read_text().rpartition(")")[2].split(), 3))
        if int(stat[5]) == group:
            status = dict(line.split(":", 1)
                          for line in (process / "status").read_text().splitlines())
            now, peak = (int(status.get(key, "0").split()[0]) * 1024 / 1e6
                         for key in ("VmRSS", "VmHWM"))
            ticks = sum(int(stat[field]) for field in (14, 15, 16, 17))
            return Usage(now, peak, ticks / os.sysconf("SC_CLK_TCK"), int(stat[20]))
    return None


def usage_of_group(group: int) -> Usage:
    members = [_usage_of(process, group) for process in Path("/proc").glob("[0-9]*")]
    return Usage(*map(sum, zip(*filter(None, members))))


class Running:
    """A mover and all that it starts, in a process group of their own."""

    def __init__(self, mover: Mover, root: Path, place: Callable[[], None]) -> None:
        self.mover = mover
        self.process = subprocess.Popen(
            [*mover.command, root], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
            start_new_session=True, preexec_fn=place)

    def check_alive(self, what: str) -> None:
        check(self.process.poll() is None, f"{self.mover.name} exited before {what}")

    def wait_until(self, condition: Callable[[], bool], what: str) -> None:
        patience = self.mover.patience_seconds
        deadline = time.monotonic() + patience
        while not condition():
            self.check_alive(what)
            check(time.monotonic() < deadline, f"{patience} s passed before {what}")
            time.sleep(POLL_SECONDS)

    def usage(self) -> Usage:
        self.check_alive("it was measured")
        return usage_of_group(self.process.pid)

    def close(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGTERM)
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(STOP_SECONDS)
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
