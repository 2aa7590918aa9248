"""Two facilities behind the RXA filter. Every message has a dose for each.

Only the second rejects and has outages, so that a message is often half delivered.
"""

from harness import replies
from harness.messages import ack, control_id_of
from harness.registry import Registry
from harness.rules import FilteringFolder, dose, with_rules

from .checker import Fate
from .setup_registry import OneRegistry, response_to, update_for

DOSES = {name: f"{dose(name)}\r".encode() for name in ["NORTH", "SOUTH"]}


class RxaFilter(OneRegistry):
    def __init__(self, authority):
        super().__init__(Registry(authority))
        self._answered = {name: [] for name in DOSES}
        self.registry.listen()

    def folder(self, path, settings=None):
        members = {"NORTH": {}, "SOUTH": with_rules("MSH-4=[USERID]")}
        return FilteringFolder(path, self.registry, members, settings)

    def dress(self, message):
        return message + b"".join(DOSES.values())

    def fates(self, message, ordinal):
        name = control_id_of(message)
        north, south = (message.replace(DOSES[other], b"") for other in ["SOUTH", "NORTH"])
        return [
            Fate("NORTH", ordinal, name, north, ack(name)),
            Fate("SOUTH", ordinal, name, south.replace(b"|CLINIC|", b"|SOUTH|", 1),
                 response_to(name), update_for(name), south if name.endswith("R") else b""),
        ]

    @property
    def received(self):
        return {name: list(messages) for name, messages in self._answered.items()}

    def answer(self, request):
        facility, name = request.fields["username"], request.control_id
        if facility == "SOUTH" and name == self.outage_at:
            return replies.web_page(503)
        self._answered[facility].append(request.message)
        if facility == "NORTH":
            return replies.accept(request)
        return replies.returning(response_to(name) + update_for(name))
