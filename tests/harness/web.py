"""A daemon with the web page, and a client for it."""

import contextlib
import http.client
import json
import socket
from urllib.parse import urlencode

from .folder import Folder
from .messages import vxu
from .process import Smm
from .registry import Registry
from .replies import accept, reject
from .ports import free_port
from .waiting import DEADLINE, wait_until

MARKUP = "<img src=x onerror=alert(1)>"


class Site:
    """Writes an smm.ini beside `root`; `settings` are further keys of [web]."""

    def __init__(self, root, tls=None, **settings):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}/"
        self.ini = root.parent / "smm.ini"
        self.token_file = root.parent / "web.token"
        self._tls = tls
        keys = {"listen": f"127.0.0.1:{self.port}", "token_file": self.token_file} | settings
        lines = "".join(f"{key} = {value}\n" for key, value in keys.items())
        self.ini.write_text(f"[smm]\nroots = {root}\n[web]\n{lines}")

    def start(self, smm, **options):
        self.daemon = smm.daemon("--config", self.ini, **options)
        wait_until(lambda: not self.daemon.running or self.is_listening())
        assert self.daemon.running, self.daemon.wait().stderr
        self.token = self.token_file.read_text(encoding="utf-8-sig").strip()
        return self

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), DEADLINE)

    def is_listening(self):
        with contextlib.suppress(ConnectionRefusedError), self.connect():
            return True
        return False

    def ask(self, target, form=None, token=True, headers=None):
        """POSTs if there is a form. The reply has a `text`."""
        address = {"host": "127.0.0.1", "port": self.port, "timeout": DEADLINE}
        client = (http.client.HTTPSConnection(**address, context=self._tls) if self._tls
                  else http.client.HTTPConnection(**address))
        secret = self.token if token is True else token
        headers = ({"Authorization": f"Bearer {secret}"} if secret else {}) | (headers or {})
        with contextlib.closing(client):
            client.request("GET" if form is None else "POST", target,
                           None if form is None else urlencode(form), headers)
            reply = client.getresponse()
            reply.text = reply.read().decode()
        return reply

    def view(self, name, **parameters):
        return _json_of(self.ask(f"/api/{name}?{urlencode(parameters)}"))

    def act(self, action, **parameters):
        return _json_of(self.ask(f"/api/{action}", parameters))


def _json_of(reply):
    assert reply.status == 200, reply.text
    return json.loads(reply.text)


@contextlib.contextmanager
def busy_site(scratch, authority):
    """`clinic` has accepted GOOD, rejected BAD and holds a file, with markup wherever it can go.
    `offline` waits to send two messages."""
    with contextlib.ExitStack() as stack:
        up, down = (stack.enter_context(contextlib.closing(Registry(authority))) for _ in range(2))
        up.answer = lambda request: (
            reject(request, MARKUP) if request.control_id == "BAD" else accept(request))
        up.listen()
        site = Site(scratch / "root", hosts="smm.example")
        site.registry = up
        site.clinic = Folder(scratch / "root" / "clinic", up, {"Label": MARKUP})
        site.clinic.drop(f"{MARKUP}.hl7", vxu("GOOD"), vxu("BAD", name=MARKUP))
        site.clinic.drop(f"{MARKUP}.txt", b"no message")
        site.offline = Folder(scratch / "root" / "offline", down, {"Retry Schedule": "1h"})
        site.offline.drop("a.hl7", vxu("FIRST"), vxu("SECOND"))
        site.start(Smm())
        stack.callback(site.daemon.stop)
        wait_until(lambda: len(site.clinic.history) == 2)
        site.clinic.wait_until_sent(f"{MARKUP}.hl7")
        site.offline.wait_for_marker("smm-has-problem")
        yield site
        assert site.daemon.stop().status == 0
