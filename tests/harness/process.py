"""Runs the smm that $SMM names. A crash or a sanitizer's report fails the test."""

import json
import os
import re
import resource
import signal
import subprocess
import tempfile
from pathlib import Path

from .shared import CHECKOUT
from .waiting import DEADLINE

PROGRAM = Path(os.environ.get("SMM") or CHECKOUT / "build" / "smm").resolve()

ALL_ACCEPTED = 0
REJECTED_OR_HELD = 1
USAGE_ERROR = 64
ALREADY_SERVED = 69
TRY_LATER = 75
SETUP_PROBLEM = 78

_REPORT = re.compile(r"Sanitizer|runtime error:|-CRITICAL \*\*")


class Process:
    """`environment` adds variables; other options are those of subprocess.Popen."""

    def __init__(self, command, environment=None, **options):
        self.status = self.stdout = self.stderr = None
        self._outputs = tempfile.TemporaryFile(), tempfile.TemporaryFile()
        self._ended_by = None
        self._child = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=self._outputs[0],
            stderr=self._outputs[1],
            env=os.environ | (environment or {}),
            **options,
        )
        self.pid = self._child.pid

    @property
    def running(self):
        return self._child.poll() is None

    def signal(self, number):
        self._child.send_signal(number)

    def wait(self):
        """Waits for the exit, and fills in `status`, `stdout` and `stderr`."""
        if self.status is None:
            try:
                self._child.wait(DEADLINE)
            finally:
                self._child.kill()
                self.status = self._child.wait()
                self.stdout, self.stderr = map(_read_and_close, self._outputs)
            assert not _REPORT.search(self.stderr), self.stderr
            assert self.status >= 0 or -self.status == self._ended_by, self.stderr
        return self

    def stop(self):
        """One that has only just started may not be catching the signal yet."""
        self._ended_by = self._ended_by or signal.SIGTERM
        self.signal(signal.SIGTERM)
        return self.wait()

    def kill(self):
        self._ended_by = signal.SIGKILL
        self.signal(signal.SIGKILL)
        return self.wait()


def _read_and_close(file):
    with file:
        file.seek(0)
        return file.read().decode(errors="replace")


def limited(kind, most):
    """Options for a Process, which set one of its resource limits."""
    return {"preexec_fn": lambda: resource.setrlimit(kind, (most, most))}


class Smm:
    def __init__(self):
        self.program = PROGRAM
        self.processes = []

    def start(self, *arguments, **options):
        self.processes.append(Process([self.program, *arguments], **options))
        return self.processes[-1]

    def run(self, *arguments, **options):
        return self.start(*arguments, **options).wait()

    def once(self, *roots, **options):
        return self.run("run", "--once", *roots, **options)

    def daemon(self, *roots, **options):
        return self.start("run", *roots, **options)

    def facts(self, folder):
        """What `smm status` says of one connection."""
        [facts] = json.loads(self.run("status", "--json", folder).stdout)["connections"]
        return facts
