"""Configs with rules or the RXA filter, and messages for them."""

import json
from pathlib import Path

from . import replies
from .folder import Folder, listing
from .messages import ack, control_id_of

CASES = Path(__file__).parents[1] / "cases"


def read_cases(name):
    return [json.loads(line) for line in (CASES / name).read_bytes().splitlines()]


def with_rules(*rules):
    return {"Custom Transformations": listing(*rules)}


def dose(facility, source="00"):
    return f"ORC|RE||D2\rRXA|0|1|20260102||03^MMR^CVX|0.5|||{source}||^^^{facility}"


def accept_wrapped(request):
    """Accepts a message whatever rules have put above its MSH."""
    message = request.message[request.message.index(b"MSH"):]
    return replies.returning(ack(control_id_of(message)))


class FilteringFolder(Folder):
    """`members` maps each facility id to its keys. The id is also its label and its user id."""

    def __init__(self, path, registry, members, settings=None):
        self._later_blocks = []
        super().__init__(path, registry)
        shared = {key: self.settings[key] for key in ["Type", "URL", "Password", "CA File"]}
        first, *self._later_blocks = [
            shared | dict.fromkeys(["Label", "User Id", "RXA Filter Facility Id"], name) | keys
            for name, keys in members.items()
        ]
        self.configure(first | (settings or {}))

    def configure(self, changes):
        super().configure(changes)
        with open(self.config, "a", encoding="utf-8") as config:
            for block in self._later_blocks:
                config.write("Connection\n")
                config.writelines(f"{key}: {value}\n" for key, value in block.items())
