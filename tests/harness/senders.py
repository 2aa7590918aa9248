"""Folders that listen, and senders that reach them over loopback."""

import socket
import ssl

from .folder import Folder
from .ports import free_port, is_listening
from .waiting import DEADLINE, wait_until

NO_DESTINATION = dict.fromkeys(
    ["Type", "URL", "User Id", "Password", "Facility Id", "CA File", "Retry Schedule"])


def server_keys(authority):
    """The settings that make a listener speak TLS."""
    return dict(zip(["Server Certificate", "Server Key"], authority.issue()))


def client_tls(authority, certificate=None):
    """Trusts `authority`. `certificate` is what Authority.issue() returns."""
    context = ssl.create_default_context(cadata=authority.pem.decode())
    if certificate:
        context.load_cert_chain(*certificate)
    return context


class ListeningFolder(Folder):
    """Passes what it receives on to `registry`; an `inbox` keeps it in request/."""

    def __init__(self, path, registry, source, settings=None, port=None, inbox=False):
        self.port = port or free_port()
        own = {"Source": source, "Listen": f"127.0.0.1:{self.port}"}
        super().__init__(path, registry, (NO_DESTINATION if inbox else {}) | own | (settings or {}))

    def start(self, smm):
        """Starts a `daemon` for the whole root."""
        self.daemon = smm.daemon(self.path.parent)
        return self.wait_until_listening()

    def wait_until_listening(self):
        wait_until(lambda: is_listening(self.port))
        return self

    def connect(self, **options):
        self.wait_until_listening()
        return Sender(self.port, **options)


class Sender:
    """A plain socket. `origin` may be any address in 127.0.0.0/8."""

    def __init__(self, port, tls=None, origin=None, host="127.0.0.1"):
        self.socket = socket.create_connection((host, port), DEADLINE, origin and (origin, 0))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_hostname=host)
        self._unread = b""

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.socket.close()

    def write(self, *parts):
        self.socket.sendall(b"".join(parts))

    def read_until(self, end):
        """What comes before `end`; None if the connection closes first."""
        while end not in self._unread:
            try:
                more = self.socket.recv(65536)
            except (ConnectionError, ssl.SSLError):
                more = b""
            if not more:
                return None
            self._unread += more
        text, self._unread = self._unread.split(end, 1)
        return text

    def read_frame(self):
        text = self.read_until(b"\x1c\r")
        assert text is None or text.startswith(b"\x0b")
        return text and text[1:]

    def ask(self, *messages):
        """Sends one MLLP frame, and returns the next that comes."""
        try:
            self.write(b"\x0b", *messages, b"\x1c\r")
        except (ConnectionError, ssl.SSLError):
            return None
        return self.read_frame()


def verdicts(answer):
    """MSA-1 and MSA-2 of each ACK, as "AA M1"."""
    return [" ".join(segment.split("|")[1:3])
            for segment in answer.decode().split("\r") if segment.startswith("MSA|")]
