"""One registry over plain MLLP, one message at a time."""

from harness.mllp import HANG_UP, MllpRegistry, frame

from .setup_registry import LABEL, OneRegistry, response_to, update_for


class Mllp(OneRegistry):
    def __init__(self, authority):
        super().__init__(MllpRegistry(authority))

    def folder(self, path, settings=None):
        return self.registry.folder(path, {"Label": LABEL} | (settings or {}))

    def answer(self, request):
        if request.control_id == self.outage_at:
            return [HANG_UP]
        self._answered.append(request.message)
        return [frame(response_to(request.control_id), update_for(request.control_id))]
