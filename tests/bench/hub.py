"""A running smm whose folders end in an inbox, and the senders that load a listener."""

import codecs
import os
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from checks import check
from documents import ID
from harness.ports import free_port, is_listening
from messages import File, Message, soap_request
from movers import Mover, Running
from rig import Placement, Rig, on_cores

# Seldom, as looking costs a share of the machine. Times of arrival come from the files.
LOOK_SECONDS = 0.1


def _bare_length(text: bytes) -> int:
    return len(text.replace(codecs.BOM_UTF8, b"").translate(None, b"\r\n"))


class Hub:
    """The folder `inbox`, and perhaps a folder `router` before it."""

    def __init__(self, rig: Rig, root: Path, running: Running) -> None:
        self.rig = rig
        self.root = root
        self.running = running

    def check_no_problem(self) -> None:
        for marker in [*self.root.glob("*/smm-has-*"), *self.root.glob("*/request/*.rejected*")]:
            folder = self.root / marker.relative_to(self.root).parts[0]
            log = (folder / "smm.log.txt").read_text()
            check(False, f"smm shows {marker.name}; its log ends:\n{log[-500:]}")

    def drop(self, files: list[File]) -> float:
        """Renames the files into the router, and waits until all are gone. Gives the start."""
        staging, request = self.rig.new_folder(), self.root / "router/request"
        for file in files:
            (staging / file.name).write_bytes(file.content)
        self.rig.flush_disk()
        start = time.time()
        for file in files:
            os.rename(f"{staging}/{file.name}", f"{request}/{file.name}")
        self.wait_until(lambda: not (request / files[-1].name).exists(), "the files were gone")
        return start

    def wait_until(self, condition: Callable[[], bool], what: str) -> None:
        def holds() -> bool:
            time.sleep(LOOK_SECONDS)
            if condition():
                return True
            self.check_no_problem()
            return False

        self.running.wait_until(holds, what)

    def collect(self, batch: list[Message]) -> tuple[bytes, float]:
        """Waits until the inbox has each message once. Gives its content, and the last arrival."""
        request = self.root / "inbox/request"
        files: dict[str, bytes] = {}
        ids: list[bytes] = []

        def all_are_in() -> bool:
            for name in set(os.listdir(request)) - set(files):
                if not name.startswith("."):
                    files[name] = (request / name).read_bytes()
                    ids.extend(ID.findall(files[name]))
            return len(ids) >= len(batch)

        self.wait_until(all_are_in, "every message was in the inbox")
        check(sorted(ids) == sorted(message.control_id.encode() for message in batch),
              "the inbox did not get each message once")
        return (b"".join(files[name] for name in sorted(files)),
                max((request / name).stat().st_ctime for name in files))

    def collect_whole(self, batch: list[Message]) -> float:
        """For messages that nothing changes but line ends and byte order marks."""
        content, last = self.collect(batch)
        sent = b"".join(message.text for message in batch)
        check(_bare_length(content) == _bare_length(sent), "the inbox's messages are not whole")
        return last


@contextmanager
def new_hub(rig: Rig, mover: Mover, placement: Placement, configs: dict[str, list[str]],
            files: Sequence[Path] = ()) -> Iterator[Hub]:
    """Each folder gets a copy of the files."""
    root = rig.new_folder()
    for name, lines in configs.items():
        (root / name / "request").mkdir(parents=True)
        config = root / name / "smm.config.txt"
        config.write_text("".join(f"{line}\n" for line in [f"Label: {name}", *lines]))
        config.chmod(0o640)
        for path in files:
            shutil.copy(path, root / name)
    with closing(Running(mover, root, on_cores(placement.client))) as running:
        hub = Hub(rig, root, running)
        hub.wait_until(lambda: all((root / name / "smm-is-waiting").exists() for name in configs),
                       "it was ready")
        yield hub


def _post(media_type: bytes, body: bytes) -> bytes:
    return (b"POST / HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: %s\r\nContent-Length: %d\r\n\r\n"
            % (media_type, len(body)) + body)


def _has_ack(message: Message, answer: bytes) -> bool:
    return b"MSA|AA|" + message.control_id.encode() in answer


class Protocol(NamedTuple):
    source: str
    format: str
    request: Callable[[Message], bytes]
    answer_end: str
    is_stored: Callable[[Message, bytes], bool]


MLLP = Protocol("MLLP", "HL7", lambda message: b"\v" + message.text + b"\x1c\r", "\x1c\r", _has_ack)
HTTP = Protocol("HTTP", "HL7", lambda message: _post(b"text/plain", message.text), "\r\n\r\n",
                lambda _, answer: answer.startswith(b"HTTP/1.1 200"))
SOAP = Protocol("SOAP", "HL7",
                lambda message: _post(b"application/soap+xml", soap_request(message)), "\r\n\r\n",
                _has_ack)
TCP = Protocol("TCP", "XML", lambda message: message.text, "\n",
               lambda _, answer: answer.strip() == b"<stored/>")


def time_senders(rig: Rig, port: int, protocol: Protocol, count: int,
                 batch: list[Message]) -> float:
    """The seconds until all were acknowledged. The senders keep to the registry's core."""
    requests = rig.scratch / "requests"
    requests.write_bytes(b"".join(protocol.request(message) + b"\0" for message in batch))
    rig.flush_disk()
    seconds, _, answers = subprocess.check_output(
        [rig.build / "tests/bench/senders", str(port), str(count), protocol.answer_end, requests],
        preexec_fn=on_cores(rig.apart.registry)).partition(b"\n")
    for message, answer in zip(batch, answers.split(b"\0")[:-1], strict=True):
        check(protocol.is_stored(message, answer), f"{message.control_id} got {answer[:500]!r}")
    return float(seconds)


@contextmanager
def listening(rig: Rig, mover: Mover, protocol: Protocol) -> Iterator[tuple[Hub, int]]:
    """An inbox with a listener, and its port."""
    port = free_port()
    config = [f"Source: {protocol.source}", f"Format: {protocol.format}",
              f"Listen: 127.0.0.1:{port}"]
    with new_hub(rig, mover, rig.free, {"inbox": config}) as hub:
        hub.wait_until(lambda: is_listening(port), "it listened")
        yield hub, port


def receive(rig: Rig, mover: Mover, protocol: Protocol, sender_count: int,
            batch: list[Message]) -> tuple[float, float]:
    """The seconds that a new smm takes to acknowledge the batch, and its peak RSS in MB."""
    with listening(rig, mover, protocol) as (hub, port):
        seconds = time_senders(rig, port, protocol, sender_count, batch)
        hub.collect_whole(batch)
        return seconds, hub.running.usage().peak_megabytes
