"""A registry on loopback that speaks MLLP, plain or inside TLS."""

import socket
import threading
import time
import traceback
from dataclasses import dataclass

from .folder import Folder
from .messages import ack, control_id_of
from .registry import Registry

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


class MllpRegistry(Registry):
    """Listens at once. Set `answer` to a function from Request to steps, and `greeting` to the
    steps that start each connection. `connections` holds each client's certificate, or None."""

    def __init__(self, authority, tls=False, **options):
        super().__init__(authority, **options)
        self.url = f"{'mllps' if tls else 'mllp'}://127.0.0.1:{self.port}"
        self.answer = accept
        self.greeting = []
        self.ended = 0  # connections
        self._tls = self._tls if tls else None
        self._closed = threading.Event()
        self._lock = threading.Lock()
        self.listen()

    def folder(self, path, settings=None):
        return Folder(path, self, {"Type": "MLLP"} | (settings or {}))

    def close(self):
        self._closed.set()
        super().close()
        assert self.errors == []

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
        return self.answer(request)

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
