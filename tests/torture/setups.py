"""The ways of connecting smm that the scenarios run under. Add a new one to SETUPS.

A set-up owns a peer, and has:

    lanes                    how many messages may be in flight at once
    folder(path, settings)   makes a connection to the peer
    dress(message)           the message as a clinic with this set-up would write it
    fates(message, ordinal)  what is to become of a message, at each of its destinations
    received                 by destination, the messages to which the peer gave a verdict
    outage_at                a control id that the peer puts off for now, or None
    registry                 the peer, or one of them: stall_at(id), release(), control_ids
    close()

Every peer goes by the control id: it rejects one that ends in R, and returns a vaccination with
the answer to one that ends in U.
"""

import dataclasses
import re
import zlib

from harness import replies
from harness.folder import Folder
from harness.messages import control_id_of
from harness.registry import Registry

from .setup_mllp import Mllp
from .setup_registry import LABEL, OneRegistry, response_to, update_for
from .setup_rxa import RxaFilter


class Soap(OneRegistry):
    """One registry over HTTPS, one message at a time."""

    def __init__(self, authority):
        super().__init__(Registry(authority))
        self.registry.listen()

    def folder(self, path, settings=None):
        return Folder(path, self.registry, {"Label": LABEL} | (settings or {}))

    def answer(self, request):
        if request.control_id == self.outage_at:
            return replies.web_page(503)
        self._answered.append(request.message)
        return replies.returning(response_to(request.control_id) + update_for(request.control_id))


class Lanes(Soap):
    """The same with many in flight. Messages share a few patients, so that some must wait."""

    lanes = 16
    patients = 23

    def folder(self, path, settings=None):
        return super().folder(path, {"Concurrency": self.lanes} | (settings or {}))

    def _patient(self, message):
        return f"P{zlib.crc32(control_id_of(message).encode()) % self.patients}"

    def dress(self, message):
        return re.sub(rb"(?<=\rPID\|1\|\|)[^^]*", self._patient(message).encode(), message)

    def fates(self, message, ordinal):
        key = self._patient(message)
        return [dataclasses.replace(fate, key=key) for fate in super().fates(message, ordinal)]


SETUPS = {"soap": Soap, "mllp": Mllp, "rxa": RxaFilter, "lanes": Lanes}
