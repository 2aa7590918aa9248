"""A connection folder: its config, and what smm must leave in it."""

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from checks import check
from dialects import Dialect
from messages import File


class Setup(NamedTuple):
    """What a connection and its registry agree on."""

    dialect: Dialect
    delay_milliseconds: int = 0
    concurrency: int = 1
    rules: Sequence[str] = ()
    facilities: Sequence[str] = ()  # for the RXA filter; each gets a part of every message
    mutual_tls: bool = False
    verdict: str = "AA"

    def as_sent(self, control_ids: list[str]) -> list[str]:
        return [control_id for control_id in control_ids for _ in self.facilities or [None]]


def _segments(text: bytes) -> list[bytes]:
    return [line for line in text.splitlines() if line]


class Connection:
    def __init__(self, folder: Path, setup: Setup, url: str, keys: Path) -> None:
        self.folder = folder
        self.setup = setup
        self.request = folder / "request"
        self.request.mkdir(parents=True)
        shutil.copyfile(keys / "registry.pem", folder / "ca.pem")
        if setup.mutual_tls:
            for name in ("client.pem", "client.key"):
                shutil.copy(keys / name, folder)
        self.configure(url)

    def configure(self, url: str) -> None:
        setup = self.setup
        lines = [f"Label: {self.folder.name}", f"Type: {setup.dialect.type}", f"URL: {url}",
                 "User Id: bench", "Password: bench", "Destination Id: state"]
        if setup.concurrency > 1:
            lines += [f"Concurrency: {setup.concurrency}"]
        if setup.dialect.scheme != "mllp":
            lines += ["CA File: ca.pem"]
        if setup.mutual_tls:
            lines += ["Client Certificate: client.pem", "Client Key: client.key"]
        if setup.rules:
            lines += ["Custom Transformations:", *(f" + {rule}" for rule in setup.rules)]
        blocks = [["Connection", f"Facility Id: {name}", f"RXA Filter Facility Id: {name}", *lines]
                  for name in setup.facilities] or [["Facility Id: CLINIC", *lines]]
        (self.folder / "smm.config.txt").write_text(
            "".join(f"{line}\n" for block in blocks for line in block))

    def shows(self, marker: str) -> bool:
        return (self.folder / marker).exists()

    def is_done_with(self, files: list[File]) -> bool:
        """Looks at the last file first, which is enough for as long as it is there."""
        return not any(os.path.exists(f"{self.request}/{file.name}") for file in reversed(files))

    def check_outputs(self, file: File) -> None:
        def output(kind: str) -> bytes:
            return (self.folder / kind / file.name).read_bytes()

        ids = self.setup.as_sent([message.control_id for message in file.messages])
        check(output("backup") == file.content, f"backup/{file.name} is not whole")
        check(output("sent").count(b"MSH|") == len(ids), f"sent/{file.name} is not whole")
        answered = re.findall(rf"MSA\|{self.setup.verdict}\|([^\r\n]*)",
                              output("response").decode())
        check(answered == ids, f"response/{file.name} is not whole")
        if self.setup.verdict != "AA":
            rejected = (self.request / file.name).with_suffix(".rejected.hl7").read_bytes()
            check(sum(line.startswith(b"MSH|") for line in rejected.splitlines()) == len(ids),
                  f"the rejected file of {file.name} is not whole")

    def check_text_sent(self, file: File) -> None:
        given = b"".join(message.text for message in file.messages)
        changed = _segments((self.folder / "sent" / file.name).read_bytes()) != _segments(given)
        check(changed == bool(self.setup.rules or self.setup.facilities),
              f"sent/{file.name} " + ("differs from the request" if changed else "is unchanged"))
