"""Either end of the link, written from doc/link.md. It packs with the zstd program."""

import subprocess
import zlib

from .waiting import DEADLINE

PACKED = "PCo"
SENDS = 1
NEW_FILE, NEW_ORDINAL, IN_PIECES = 1, 2, 4
NO_MARK = (0, bytes(8))


def number(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + number(value >> 7)


def string(data):
    return number(len(data)) + data


def mark(count, token):
    return number(count) + token


def long_id(file, ordinal):
    return file + ordinal.to_bytes(8, "big")


def short_id(file, ordinal, flags=0):
    return number(NEW_FILE | NEW_ORDINAL | flags) + file + number(ordinal)


def _zstd(data, *options):
    return subprocess.run(["zstd", "-cq", *options], input=data, stdout=subprocess.PIPE,
                          check=True).stdout


def pack(body, states_size=True):
    return _zstd(body, *([f"--stream-size={len(body)}"] if states_size else ["--no-content-size"]))


def frame(kind, body=b""):
    start = kind.encode() + len(body).to_bytes(4, "big") + body
    return start + zlib.crc32(start).to_bytes(4, "big")


def hello(flags, user=b"", password=b"", format_name=b"HL7", charset=b"UTF-8", version=1):
    return frame("H", string(b"smm link") + number(version) + number(flags) + number(120_000)
                 + b"".join(map(string, [format_name, charset, user, password])))


def item(file, ordinal, content, name=b"", flags=0):
    return short_id(file, ordinal, flags) + string(name) + string(content)


def packet(previous, own, *items, format_name=b"HL7"):
    """The body, not yet packed."""
    return mark(*previous) + mark(*own) + string(format_name) + b"".join(items)


def outcome(file, ordinal, verdict, reason=b"", response=b"", update=b""):
    return short_id(file, ordinal) + number(verdict) + b"".join(
        map(string, [reason, response, update]))


class Fields:
    def __init__(self, body):
        self.rest = body
        self._file, self._ordinal = bytes(16), 0

    def take(self, count):
        assert count <= len(self.rest)
        taken, self.rest = self.rest[:count], self.rest[count:]
        return taken

    def number(self):
        (byte,) = self.take(1)
        return byte if byte < 128 else byte - 128 + (self.number() << 7)

    def string(self):
        return self.take(self.number())

    def mark(self):
        return self.number(), self.take(8)

    def short_id(self):
        flags = self.number()
        if flags & NEW_FILE:
            self._file, self._ordinal = self.take(16), 0
        self._ordinal = self.number() if flags & NEW_ORDINAL else self._ordinal + 1
        return self._file, self._ordinal

    def items(self):
        """Each as (file, ordinal, name, content)."""
        while self.rest:
            yield *self.short_id(), self.string(), self.string()

    def outcomes(self):
        """Each as (file, ordinal, verdict, reason, response, update)."""
        while self.rest:
            yield *self.short_id(), self.number(), self.string(), self.string(), self.string()


class Peer:
    def __init__(self, connection):
        connection.settimeout(DEADLINE)
        self._socket = connection
        self._input = connection.makefile("rb")
        self._early = []

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._input.close()
        self._socket.close()

    def write(self, *frames):
        self._socket.sendall(b"".join(frames))

    def send(self, kind, body=b""):
        self.write(frame(kind, pack(body) if kind in PACKED else body))

    def expect(self, wanted):
        """The Fields of the first frame of that kind. Others are kept for later."""
        while not (found := [each for each in self._early if each[0] == wanted]):
            self._early.append(self._read())
        self._early.remove(found[0])
        return Fields(found[0][1])

    def _read(self):
        head = self._input.read(5)
        assert len(head) == 5, f"hung up after {self._early}"
        kind, body = chr(head[0]), self._input.read(int.from_bytes(head[1:], "big"))
        assert self._input.read(4) == frame(kind, body)[-4:]
        if kind == "?":
            self.send(".")
        return kind, _zstd(body, "-d") if kind in PACKED else body
