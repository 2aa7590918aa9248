"""A flow, and the processes that serve it."""

import contextlib
import re
import signal
from pathlib import Path

from harness.process import PROGRAM, Process
from harness.waiting import wait_until

from .faults import Spoiled


def heeds_sigterm(daemon):
    """A restart with nothing left to do can be stopped before it has got that far."""
    masks = re.findall(r"Sig(?:Blk|Cgt):\s(\w+)", Path(f"/proc/{daemon.pid}/status").read_text())
    return any(int(mask, 16) >> (signal.SIGTERM - 1) & 1 for mask in masks)


class FlowRun:
    """Faults go to the smm of the root numbered `victim`."""

    def __init__(self, flow, victim=0):
        self.flow, self._victim = flow, victim
        self.daemons, self._spoiled = [], []

    def start(self):
        self.daemons = [Process([PROGRAM, "run", root]) for root in self.flow.roots]

    def start_spoiled(self, *faults):
        victim = self.flow.roots[self._victim]
        self._spoiled.append(Spoiled(["run"], victim, faults))
        self.daemons = [
            self._spoiled[-1] if root is victim else Process([PROGRAM, "run", root])
            for root in self.flow.roots
        ]
        return self._spoiled[-1]

    def kill_and_restart(self, number):
        """The other smm goes on meanwhile."""
        self.daemons[number].kill()
        self.daemons[number] = Process([PROGRAM, "run", self.flow.roots[number]])

    def signal(self, number):
        for daemon in self.daemons:
            daemon.signal(number)

    def kill(self):
        for daemon in self.daemons:
            daemon.kill()

    def stop(self):
        for daemon in self.daemons:
            wait_until(lambda: not daemon.running or heeds_sigterm(daemon))
            daemon.stop()

    def wait_until_through(self):
        """Or until an smm is dead."""
        try:
            wait_until(
                lambda: self.flow.is_through or not all(each.running for each in self.daemons))
        except AssertionError:
            # The checker can say more than that time ran out.
            self.flow.check(resends=None)
            raise

    def finish(self, resends):
        """Has the flow judged, after a last run that gives smm the chance to repeat itself."""
        self.stop()
        for root in self.flow.roots:
            Process([PROGRAM, "run", "--once", root]).wait()
        assert self.flow.is_acknowledged
        return self.flow.check(resends)

    def close(self):
        with contextlib.closing(self.flow):
            self.kill()

    def describe(self):
        logs = [f"-- {folder.path.name}\n{folder.log[-2000:]}" for folder in self.flow.folders]
        return "\n".join([*map(Spoiled.describe, self._spoiled), *logs])
