"""What the set-ups with one destination share."""

from harness.messages import ack, control_id_of, vxu

from .checker import Fate

LABEL = "Registry"


def response_to(control_id):
    return ack(control_id, "AE", "No such child") if control_id.endswith("R") else ack(control_id)


def update_for(control_id):
    return vxu(f"Back{control_id}") if control_id.endswith("U") else b""


class OneRegistry:
    """A subclass gives folder(), and answer() for the registry to call."""

    lanes = 1

    def __init__(self, registry):
        self.outage_at = None
        self._answered = []
        self.registry = registry
        self.registry.answer = self.answer

    def dress(self, message):
        return message

    def fates(self, message, ordinal):
        name = control_id_of(message)
        rejected = message if name.endswith("R") else b""
        return [Fate(LABEL, ordinal, name, message, response_to(name), update_for(name), rejected)]

    @property
    def received(self):
        return {LABEL: list(self._answered)}

    def close(self):
        self.registry.close()
        assert self.registry.errors == []
