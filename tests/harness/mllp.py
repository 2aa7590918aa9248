"""A registry on loopback that speaks MLLP, plain or inside TLS."""

import contextlib
import socket
import ssl
import threading
import time
import traceback
from dataclasses import dataclass

from .folder import Folder
from .messages import ack, control_id_of

START, END = b"\x0b", b"\x1c\r"

# Steps of an answer, besides bytes to write and seconds to wait.
HANG_UP = object()
STOP_READING = object()


def frame(*messages):
    return START + b"".join(messages) + END


def accept(request):
    return [frame(ack(request.control_id))]


@dataclass
class Request:
    connection: int  # counted from 0
    wire: bytes  # all that came since the frame before

    @property
    def message(self):
        return self.wire.removeprefix(START).removesuffix(END)

    @property
    def control_id(self):
        return control_id_of(self.message.decode(errors="replace").encode())


class MllpRegistry:
    """Set `answer` to a function from Request to steps, and `greeting` to the steps that start
    each connection."""

    def __init__(self, authority, tls=False, certificate=None, ask_for_certificate=False):
        self.authority = authority
        self.answer = accept
        self.greeting = []
        self.requests = []
        self.connections = []  # the client's certificate, or None
        self.ended = 0  # connections
        self.errors = []

        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER) if tls else None
        if tls:
            self._tls.load_cert_chain(*(certificate or authority.issue()))
        if ask_for_certificate:
            self._tls.verify_mode = ssl.CERT_REQUIRED
            self._tls.load_verify_locations(cadata=authority.pem.decode())
        self._script = []
        self._stall = None
        self._released, self._closed = threading.Event(), threading.Event()
        self._lock = threading.Lock()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.url = f"{'mllps' if tls else 'mllp'}://127.0.0.1:{self.port}"
        threading.Thread(target=self._accept, daemon=True).start()

    def folder(self, path, settings=None):
        return Folder(path, self, {"Type": "MLLP"} | (settings or {}))

    @property
    def messages(self):
        return [request.message for request in self.requests]

    @property
    def control_ids(self):
        return [request.control_id for request in self.requests]

    def answer_first(self, *answers):
        """The next requests get these steps; later ones get `answer`."""
        self._script += answers

    def stall_at(self, control_id):
        """That message is recorded, but not answered until release()."""
        self._released = threading.Event()
        self._stall = control_id

    def release(self):
        self._released.set()

    def close(self):
        self.release()
        self._closed.set()
        with contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        assert self.errors == []

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                peer, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=(peer,), daemon=True).start()

    def _serve(self, peer):
        try:
            peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with self._tls.wrap_socket(peer, server_side=True) if self._tls else peer as line:
                self._converse(line)
        except OSError:
            pass  # the client distrusted the certificate, timed out or was killed
        except Exception:
            self.errors.append(traceback.format_exc())
        with self._lock:
            self.ended += 1

    def _converse(self, line):
        with self._lock:
            number = len(self.connections)
            self.connections.append(line.getpeercert() if self._tls else None)
        steps = self.greeting
        while self._perform(line, steps):
            wire = bytearray()
            while not wire.endswith(END):
                if not (data := line.recv(1 << 16)):
                    return
                wire += data
            steps = self._answer(Request(number, bytes(wire)))

    def _answer(self, request):
        released = self._released
        self.requests.append(request)
        if request.control_id == self._stall:
            released.wait()
        return self._script.pop(0) if self._script else self.answer(request)

    def _perform(self, line, steps):
        for step in steps:
            if step is STOP_READING:
                self._closed.wait()
            if step is HANG_UP or step is STOP_READING:
                return False
            if isinstance(step, bytes):
                line.sendall(step)
            else:
                time.sleep(step)
        return True
