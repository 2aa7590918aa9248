"""Runs smm with the preload library of faults.c, which names the actions."""

import os
import re
import signal
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from harness.process import PROGRAM, Process

LIBRARY = PROGRAM.parent / "tests" / "torture" / "faults.so"

# Ids, dates and hand-overs differ from run to run, and so does the marker that a new one replaces.
_VARIABLE = re.compile(r"[0-9a-f]{32}|\d{4}-\d\d-\d\d|\d{12}|(?<=smm-)\S+(?= )")


class Fault(NamedTuple):
    """Counting each kind of call by itself keeps a point in its place, however threads race."""

    action: str
    call: str  # a pattern, such as "write sent/*"
    number: int = 1

    def __str__(self):
        return f"{self.action} {self.number} {self.call}"


class Spoiled(Process):
    """An smm that suffers these faults in the folder, or in the root of several."""

    def __init__(self, arguments, folder, faults=()):
        assert LIBRARY.exists(), f"{LIBRARY} is missing; make check builds it"
        notes = Path(tempfile.mkdtemp(prefix=".faults-", dir=folder.path.parent))
        self._trace, self._lifted = notes / "trace", notes / "lifted"
        self._trace.touch()
        super().__init__([PROGRAM, *arguments, folder], {
            "LD_PRELOAD": f"{LIBRARY} {os.environ.get('LD_PRELOAD', '')}",
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
            "FAULTS_FOLDER": str(folder.path.resolve()),
            "FAULTS_TRACE": str(self._trace),
            "FAULTS_RULES": "\n".join(map(str, faults)),
            "FAULTS_LIFTED": str(self._lifted),
        })
        if any(fault.action.startswith(("kill", "power")) for fault in faults):
            self._ended_by = signal.SIGKILL

    def lift(self):
        self._lifted.touch()

    @property
    def trace(self):
        """Each call so far, with the action taken on it."""
        return [tuple(line.split("\t")) for line in self._trace.read_text().split("\n")[:-1]]

    @property
    def spoiled_calls(self):
        return [call for call, action in self.trace if action]

    def describe(self):
        calls = [f"{call}  {action.upper()}" for call, action in self.trace[-150:]]
        return "\n".join([f"-- smm, status {self.status}:", *calls])


def at_each_call(action, trace):
    """A fault for each call of a trace to which the action applies."""
    seen = Counter()
    faults = []
    for call, _ in trace:
        pattern = _VARIABLE.sub("*", call)
        seen[pattern] += 1
        if action != "kill-halfway" or call.startswith("write "):
            faults.append(Fault(action, pattern, seen[pattern]))
    return faults
