"""The machine that every row runs on: its cores, its disk, the registry and the bare wire."""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from checks import check
from connection import Setup
from dialects import SOAP, Dialect
from movers import Mover


class Placement(NamedTuple):
    """The cores that each side may use. A real registry is another machine, so ours keeps to one.

    Waking another core costs about as much as a request: a client runs twice as fast whenever the
    scheduler puts it beside the registry. So where two rates are compared, each client may use
    every core but the registry's (`apart`). Where nothing is compared, it may use them all, as it
    would for a user (`free`). One core for everything (`together`) has no waking at all, and
    charges smm for the work of all its threads: it is the hardest test.
    """

    client: set[int]
    registry: set[int]


def on_cores(cores: set[int]) -> Callable[[], None]:
    return lambda: os.sched_setaffinity(0, cores)


class Arrival(NamedTuple):
    control_id: str
    time: float  # on the clock of time.monotonic()


class Registry:
    def __init__(self, process: subprocess.Popen[str], scheme: str) -> None:
        self.process = process
        self.url = f"{scheme}://127.0.0.1:{int(self._next_line())}"

    def _next_line(self) -> str:
        assert self.process.stdout
        line = self.process.stdout.readline()
        check(line != "", "the registry has stopped")
        return line

    def take_arrivals(self) -> list[Arrival]:
        """What has arrived since the last call, in order."""
        print(file=self.process.stdin, flush=True)
        words = self._next_line().split("\t")
        return [Arrival(control_id, int(nanoseconds) / 1e9)
                for control_id, nanoseconds in zip(words[::2], words[1::2])]


class Rig:
    """The programs in `build`, and a `scratch` folder on a real disk."""

    def __init__(self, build: Path, scratch: Path, dialect: Dialect, scale: float) -> None:
        self.build = build
        self.scratch = scratch
        self.plain = Setup(dialect)
        self.scale = scale
        self.smm = Mover("smm", [str(build / "smm"), "run"])
        *others, last = sorted(os.sched_getaffinity(0))
        self.together = Placement({last}, {last})
        self.apart = Placement(set(others) or {last}, {last})
        self.free = Placement({*others, last}, {last})
        self.file_system = subprocess.check_output(
            ["df", "--output=fstype", scratch], text=True).split()[-1]
        check(self.file_system not in ("tmpfs", "ramfs"),
              f"{build} is in memory, where a sync costs nothing; build on a real disk")
        self.fsync_seconds = self._time_fsync()
        for name in ("registry", "client"):
            subprocess.run(
                ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                 "-noenc", "-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1",
                 "-keyout", f"{name}.key", "-out", f"{name}.pem"],
                cwd=scratch, check=True, capture_output=True)

    def scaled(self, count: int) -> int:
        return max(1, round(count * self.scale))

    def new_folder(self) -> Path:
        """It stays until the end: on some file systems, deleting files slows making the next."""
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def flush_disk(self) -> None:
        """Keeps what was written earlier from being charged to what is timed next."""
        subprocess.run(["sync", "--file-system", self.scratch], check=True)

    @contextmanager
    def registry(self, placement: Placement, setup: Setup) -> Iterator[Registry]:
        dialect = setup.dialect
        command = [str(self.build / "tests/bench/registry"), "-T",
                   "-d", str(setup.delay_milliseconds),
                   *([] if dialect.scheme == "mllp" else ["-cregistry.pem", "-kregistry.key"]),
                   *(["-aclient.pem"] if setup.mutual_tls else []),
                   *(part.replace("MSA|AA|", f"MSA|{setup.verdict}|")
                     for part in dialect.arguments)]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                              cwd=self.scratch, preexec_fn=on_cores(placement.registry)) as process:
            yield Registry(process, dialect.scheme)

    def bare_rate(self, request: bytes, count: int, placement: Placement) -> float:
        self.flush_disk()
        with self.registry(placement, Setup(SOAP)) as registry:
            seconds = subprocess.check_output(
                [self.build / "tests/bench/bare-wire", registry.url, self.scratch / "registry.pem",
                 str(count)], input=request, preexec_fn=on_cores(placement.client))
            check(len(registry.take_arrivals()) == count, "the bare wire lost requests")
        return count / float(seconds)

    def _time_fsync(self) -> float:
        """The median time to sync a small append."""
        self.flush_disk()
        times = []
        with open(self.scratch / "synced", "wb", buffering=0) as file:
            for _ in range(51):
                file.write(bytes(1700))
                start = time.perf_counter()
                os.fsync(file.fileno())
                times.append(time.perf_counter() - start)
        return statistics.median(times)
