"""The parts that every row of the benchmark is put together from."""

import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from dialects import SOAP, Dialect
from messages import Message

PATIENCE_SECONDS = 300
POLL_SECONDS = 0.002


class Failure(Exception):
    """The work was not done, so there is nothing to time."""


def check(condition: bool, otherwise: str) -> None:
    if not condition:
        raise Failure(otherwise)


def next_line(process: subprocess.Popen[str]) -> str:
    assert process.stdout
    line = process.stdout.readline()
    check(line != "", "the registry has stopped")
    return line


class Placement(NamedTuple):
    """The cores that each side may use.

    Left to itself, the scheduler moves client and registry onto one core or two from round to
    round, and waking another core costs about as much as a request. That cost is the same for any
    client, so it brings every ratio nearer 1. One core for both has none of it, and charges smm
    for the work of all its threads: it is the harder test.
    """

    client: set[int]
    registry: set[int]


def on_cores(cores: set[int]) -> Callable[[], None]:
    return lambda: os.sched_setaffinity(0, cores)


class Run(NamedTuple):
    rate: float
    megabytes: float


@dataclass
class Registry:
    process: subprocess.Popen[str]
    dialect: Dialect
    url: str
    certificate: Path

    def take_control_ids(self) -> list[str]:
        """What has arrived since the last call, in order."""
        print(file=self.process.stdin, flush=True)
        return next_line(self.process).split()


class Connection:
    """A connection folder that sends to `registry`."""

    def __init__(self, folder: Path, registry: Registry, rules: Sequence[str] = ()) -> None:
        self.folder = folder
        self.rules = rules
        (folder / "request").mkdir(parents=True)
        (folder / "ca.pem").write_bytes(registry.certificate.read_bytes())
        (folder / "smm.config.txt").write_text(
            f"Label: Benchmark\nType: {registry.dialect.type}\nURL: {registry.url}\n"
            "User Id: bench\nPassword: bench\nFacility Id: CLINIC\nDestination Id: state\n"
            + ("" if registry.dialect.scheme == "mllp" else "CA File: ca.pem\n")
            + "Custom Transformations:\n" + "".join(f" + {rule}\n" for rule in rules))

    def check_no_problem(self) -> None:
        check(not any(name.startswith("smm-has-") for name in os.listdir(self.folder)),
              "smm has a problem")

    def is_idle(self) -> bool:
        self.check_no_problem()
        return (self.folder / "smm-is-waiting").exists()

    def is_done_with(self, request: Path) -> bool:
        self.check_no_problem()
        return not request.exists()

    def check_outputs(self, name: str, messages: list[Message]) -> None:
        def segments(text: bytes) -> list[bytes]:
            return [line for line in text.splitlines() if line]

        whole = b"".join(message.text for message in messages)
        check((self.folder / "backup" / name).read_bytes() == whole, "backup/ is not whole")
        sent = (self.folder / "sent" / name).read_bytes()
        check(sent.count(b"MSH|") == len(messages), "sent/ is not whole")
        check((segments(sent) != segments(whole)) == bool(self.rules),
              "the rules changed nothing" if self.rules else "sent/ differs from the request")
        responses = (self.folder / "response" / name).read_text()
        check(re.findall(r"^MSA\|AA\|(.*)", responses, re.MULTILINE)
              == [message.control_id for message in messages], "response/ is not whole")


@dataclass
class Mover:
    process: subprocess.Popen[bytes]

    def wait_until(self, condition: Callable[[], bool], what: str) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            check(self.process.poll() is None, f"smm exited before {what}")
            check(time.monotonic() < deadline, f"{PATIENCE_SECONDS} s passed before {what}")
            time.sleep(POLL_SECONDS)

    def peak_megabytes(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


class Rig:
    """The programs in `build`, and a `scratch` folder on a real disk."""

    def __init__(self, build: Path, scratch: Path) -> None:
        self.build = build
        self.scratch = scratch
        *others, last = sorted(os.sched_getaffinity(0))
        self.together = Placement({last}, {last})
        self.apart = Placement(set(others) or {last}, {last})
        self.file_system = subprocess.check_output(
            ["df", "--output=fstype", scratch], text=True).split()[-1]
        check(self.file_system not in ("tmpfs", "ramfs"),
              f"{build} is in memory, where a sync costs nothing; build on a real disk")
        subprocess.run(
            ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
             "-noenc", "-subj", "/CN=Benchmark", "-addext", "subjectAltName=IP:127.0.0.1",
             "-keyout", "key.pem", "-out", "certificate.pem"],
            cwd=scratch, check=True, capture_output=True)

    @contextmanager
    def registry(self, placement: Placement, dialect: Dialect = SOAP,
                 delay_milliseconds: int = 0) -> Iterator[Registry]:
        certificate = self.scratch / "certificate.pem"
        tls = ["-c", str(certificate), "-k", str(self.scratch / "key.pem")]
        command = [str(self.build / "tests/bench/registry"), "-d", str(delay_milliseconds),
                   *([] if dialect.scheme == "mllp" else tls), *dialect.arguments]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                              preexec_fn=on_cores(placement.registry)) as process:
            url = f"{dialect.scheme}://127.0.0.1:{int(next_line(process))}"
            yield Registry(process, dialect, url, certificate)

    @contextmanager
    def root(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            yield Path(folder)

    @contextmanager
    def mover(self, root: Path, placement: Placement) -> Iterator[Mover]:
        with subprocess.Popen([self.build / "smm", "run", root],
                              preexec_fn=on_cores(placement.client)) as process:
            try:
                yield Mover(process)
            finally:
                process.terminate()

    def flush_disk(self) -> None:
        """Keeps what was written earlier from being charged to what is timed next."""
        subprocess.run(["sync", "--file-system", self.scratch], check=True)

    def bare_rate(self, request: bytes, count: int, placement: Placement) -> float:
        self.flush_disk()
        with self.registry(placement) as registry:
            seconds = subprocess.check_output(
                [self.build / "tests/bench/bare-wire", registry.url, registry.certificate,
                 str(count)], input=request, preexec_fn=on_cores(placement.client))
            check(len(registry.take_control_ids()) == count, "the bare wire lost requests")
        return count / float(seconds)

    def send_file(self, batch: list[Message], placement: Placement, dialect: Dialect = SOAP,
                  rules: Sequence[str] = ()) -> Run:
        """Times a running smm from the drop of one file until it is gone, and checks the work."""
        with self.registry(placement, dialect) as registry, self.root() as root:
            connection = Connection(root / "clinic", registry, rules)
            staged = root / "batch.hl7"
            staged.write_bytes(b"".join(message.text for message in batch))
            dropped = connection.folder / "request" / staged.name
            with self.mover(root, placement) as smm:
                smm.wait_until(connection.is_idle, "it was ready")
                self.flush_disk()
                start = time.perf_counter()
                staged.rename(dropped)
                smm.wait_until(lambda: connection.is_done_with(dropped), "the file was gone")
                run = Run(len(batch) / (time.perf_counter() - start), smm.peak_megabytes())

            check(registry.take_control_ids() == [message.control_id for message in batch],
                  f"the {dialect.name} registry did not get each message once and in order")
            connection.check_outputs(dropped.name, batch)
        return run

    def fsync_seconds(self) -> float:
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
