"""Two sites, each with a root and an smm of its own, and a link between them over a BadLine."""

import shutil

from .bad_line import BadLine
from .folder import Folder
from .ports import free_port, is_listening
from .senders import NO_DESTINATION, server_keys
from .waiting import wait_until

SITE, SECRET = "ship1", "anchors-aw3igh"
LOGIN = {"Source User Id": SITE, "Source Password": SECRET}


class Site(Folder):
    def __init__(self, smm, path, registry, settings):
        super().__init__(path, registry, settings)
        self._smm = smm
        self._copy = path.parent.with_name(f"copy-of-{path.parent.name}")
        self.process = None

    def start(self):
        self.process = self._smm.daemon(self.path.parent)
        if address := self.settings.get("Listen"):
            wait_until(lambda: is_listening(int(address.split(":")[1])))

    def once(self):
        return self._smm.once(self.path.parent).status

    def last_log(self):
        """Stops its smm, since an idle folder is in no hurry to write its log."""
        self.process.stop()
        return self.log

    def back_up(self):
        shutil.copytree(self.path, self._copy)

    def restore(self):
        shutil.rmtree(self.path)
        shutil.copytree(self._copy, self.path)

    @property
    def received(self):
        """The content of each file in an inbox, in order."""
        return [self.read(f"request/{name}") for name in self.names("request") if name[0] != "."]


class Sites:
    """The receiver passes messages on to `registry`, unless it is an `inbox`."""

    def __init__(self, smm, scratch, registry, sender_dials=True, inbox=False, tls=True, both=None,
                 **line):
        self.port = free_port()
        self.line = BadLine(self.port, **line)
        url = f"{'smms' if tls else 'smm'}://127.0.0.1:{self.line.port}"
        listening = {"Listen": f"127.0.0.1:{self.port}", **LOGIN}
        listening |= server_keys(registry.authority) if tls else {}
        common = {"CA File": "ca.pem", "Retry Schedule": "100ms"} | (both or {})
        sending = NO_DESTINATION | {"Type": "SMM"} | common
        receiving = (NO_DESTINATION if inbox else {}) | {"Source": "SMM"} | common
        sending |= {"URL": url, "User Id": SITE, "Password": SECRET} if sender_dials else listening
        receiving |= listening if sender_dials else {"Source URL": url, **LOGIN}
        self.sender = Site(smm, scratch / "here" / "out", registry, sending)
        self.receiver = Site(smm, scratch / "there" / "in", registry, receiving)
        ends = self.sender, self.receiver
        self.caller, self.listener = ends if sender_dials else reversed(ends)

    def start(self):
        self.listener.start()
        self.caller.start()
        return self

    def send(self, name, *parts):
        """Returns once all the outcomes are home."""
        self.sender.drop(name, *parts)
        self.sender.wait_until_sent(name)
