"""A TCP proxy on loopback that plays a bad line: it can delay, throttle, cut, swallow and corrupt.

It takes in all that it is offered, as a satellite modem's proxy does, so a writer cannot tell from
its socket how far its bytes have got.
"""

import contextlib
import dataclasses
import queue
import socket
import threading
import time

SEGMENT = 1400


@dataclasses.dataclass
class Way:
    """One direction. Places count its bytes over all connections; each fault strikes once."""

    delay: float = 0  # in seconds
    rate: float = None  # in bytes a second
    cut_at: int = None  # the line then stays down, until `is_down` is cleared
    corrupt_at: int = None
    swallows: bool = False
    count: int = 0


class BadLine:
    """Leads to `target`, a port. `out` is the way there, and `back` the way back."""

    def __init__(self, target, round_trip=0, bits_a_second=None):
        rate = bits_a_second and bits_a_second / 8
        self.out, self.back = Way(round_trip / 2, rate), Way(round_trip / 2, rate)
        self.is_down = False
        self.calls = 0
        self._target = target
        self._sockets = []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        _start(self._accept)

    @property
    def bytes(self):
        return self.out.count + self.back.count

    def cut(self):
        """Breaks the connections that there are."""
        while self._sockets:
            with contextlib.suppress(IndexError):
                _shut(self._sockets.pop())

    def close(self):
        self.is_down = True
        _shut(self._listener)
        self._listener.close()
        self.cut()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                _start(self._connect, self._listener.accept()[0])

    def _connect(self, near):
        with near, contextlib.suppress(OSError):
            if self.is_down:
                return
            with socket.create_connection(("127.0.0.1", self._target)) as far:
                self.calls += 1
                self._sockets += [near, far]
                time.sleep(self.out.delay + self.back.delay)  # TCP's own handshake
                back = _start(self._carry, far, near, self.back)
                self._carry(near, far, self.out)
                back.join()

    def _carry(self, source, sink, way):
        on_the_way = queue.SimpleQueue()
        reader = _start(_read, source, way, on_the_way)
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                due, data = on_the_way.get()
                time.sleep(max(0, due - time.monotonic()))
                if not data or not self._pass_on(bytearray(data), sink, way):
                    break
        if not way.swallows:
            _shut(sink)
        reader.join()

    def _pass_on(self, data, sink, way):
        is_cut = way.cut_at is not None and way.cut_at < way.count + len(data)
        if is_cut:
            del data[max(0, way.cut_at - way.count):]
            way.cut_at, self.is_down = None, True
        if way.corrupt_at is not None and way.corrupt_at < way.count + len(data):
            data[way.corrupt_at - way.count] ^= 0x10
            way.corrupt_at = None
        if not way.swallows:
            sink.sendall(data)
        way.count += len(data)
        return not is_cut


def _read(source, way, on_the_way):
    free_at = 0
    with contextlib.suppress(OSError):
        while data := source.recv(SEGMENT if way.rate else 65536):
            free_at = max(free_at, time.monotonic()) + (len(data) / way.rate if way.rate else 0)
            on_the_way.put((free_at + way.delay, data))
    on_the_way.put((time.monotonic() + way.delay, b""))


def _shut(end):
    with contextlib.suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)


def _start(work, *arguments):
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread
