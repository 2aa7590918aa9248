"""Many connection folders, each with its own address on one server, served by one run."""

from .folder import Folder
from .process import Smm
from .registry import AnyService


class Fleet:
    def __init__(self, root, authority):
        self.root = root
        self.folders = {}
        self.service = AnyService(authority)
        self.service.answer = lambda request: self._answers[request.path](request)
        self._answers = {}

    def add(self, name, settings, answer, *messages):
        """`answer` is a Reply, or a function from Request to Reply."""
        number = len(self.folders)
        settings = {"URL": f"{self.service.url}/{number}", "Retry Schedule": None} | settings
        folder = self.folders[name] = Folder(self.root / str(number), self.service, settings)
        self._answers[f"/iis/{number}"] = answer if callable(answer) else lambda request: answer
        if messages:
            folder.drop("a.hl7", *messages)
        return folder

    def run(self, *command):
        self.service.listen()
        try:
            process = Smm().run(*(command or ("run", "--once")), self.root)
        finally:
            self.service.close()
        assert self.service.errors == []
        return process

    def requests(self, name):
        path = f"/iis/{self.folders[name].path.name}"
        return [request for request in self.service.requests if request.path == path]
