"""The ways of connecting smm that the scenarios run under. Add a new one to SETUPS.

A set-up owns a peer, and has:

    lanes                    how many messages may be in flight at once
    folder(path, settings)   makes a connection to the peer
    fates(message, ordinal)  what is to become of a message, at each of its destinations
    received                 by destination, the messages to which the peer gave a verdict
    outage_at                a control id that the peer puts off for now, or None
    close()

Every peer goes by the control id: it rejects one that ends in R, and returns a vaccination with
the answer to one that ends in U.
"""

from harness import replies
from harness.folder import Folder
from harness.messages import ack, control_id_of, vxu
from harness.registry import Registry

from .checker import Fate

LABEL = "Registry"


def response_to(control_id):
    return ack(control_id, "AE", "No such child") if control_id.endswith("R") else ack(control_id)


def update_for(control_id):
    return vxu(f"Back{control_id}") if control_id.endswith("U") else b""


class Soap:
    """One registry over HTTPS, one message at a time."""

    lanes = 1

    def __init__(self, authority):
        self.outage_at = None
        self._answered = []
        self.registry = Registry(authority)
        self.registry.answer = self.answer
        self.registry.listen()

    def folder(self, path, settings=None):
        return Folder(path, self.registry, {"Label": LABEL} | (settings or {}))

    def fates(self, message, ordinal):
        name = control_id_of(message)
        rejected = message if name.endswith("R") else b""
        return [Fate(LABEL, ordinal, name, message, response_to(name), update_for(name), rejected)]

    @property
    def received(self):
        return {LABEL: list(self._answered)}

    def answer(self, request):
        if request.control_id == self.outage_at:
            return replies.web_page(503)
        self._answered.append(request.message)
        return replies.returning(response_to(request.control_id) + update_for(request.control_id))

    def close(self):
        self.registry.close()
        assert self.registry.errors == []


SETUPS = {"soap": Soap}
