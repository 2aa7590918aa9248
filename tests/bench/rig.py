"""The parts that every row of the benchmark is put together from."""

import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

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


@dataclass
class Registry:
    process: subprocess.Popen[str]
    url: str
    certificate: Path

    def take_control_ids(self) -> list[str]:
        """What has arrived since the last call, in order."""
        print(file=self.process.stdin, flush=True)
        return next_line(self.process).split()


class Connection:
    """A connection folder that sends to `registry`."""

    def __init__(self, folder: Path, registry: Registry) -> None:
        self.folder = folder
        (folder / "request").mkdir(parents=True)
        (folder / "ca.pem").write_bytes(registry.certificate.read_bytes())
        (folder / "smm.config.txt").write_text(
            f"Label: Benchmark\nType: SOAP\nURL: {registry.url}\nUser Id: bench\n"
            "Password: bench\nFacility Id: CLINIC\nCA File: ca.pem\n")

    def is_idle(self) -> bool:
        check(not any(self.folder.glob("smm-has-*")), "smm has a problem")
        return (self.folder / "smm-is-waiting").exists()

    def check_outputs(self, name: str, messages: list[Message]) -> None:
        def segments(text: bytes) -> list[bytes]:
            return [line for line in text.splitlines() if line]

        whole = b"".join(message.text for message in messages)
        check((self.folder / "backup" / name).read_bytes() == whole, "backup/ is not whole")
        sent = (self.folder / "sent" / name).read_bytes()
        check(segments(sent) == segments(whole), "sent/ is not whole")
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
    def registry(self, delay_milliseconds: int = 0) -> Iterator[Registry]:
        certificate = self.scratch / "certificate.pem"
        command = [str(self.build / "tests/bench/registry"), str(certificate),
                   str(self.scratch / "key.pem"), str(delay_milliseconds)]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              text=True) as process:
            yield Registry(process, f"https://127.0.0.1:{int(next_line(process))}/", certificate)

    @contextmanager
    def root(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            yield Path(folder)

    @contextmanager
    def mover(self, root: Path) -> Iterator[Mover]:
        with subprocess.Popen([self.build / "smm", "run", root]) as process:
            try:
                yield Mover(process)
            finally:
                process.terminate()

    def flush_disk(self) -> None:
        """Keeps what was written earlier from being charged to what is timed next."""
        subprocess.run(["sync", "--file-system", self.scratch], check=True)

    def bare_rate(self, registry: Registry, request: bytes, count: int) -> float:
        self.flush_disk()
        seconds = subprocess.check_output(
            [self.build / "tests/bench/bare-wire", registry.url, registry.certificate, str(count)],
            input=request)
        check(len(registry.take_control_ids()) == count, "the bare wire lost requests")
        return count / float(seconds)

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
