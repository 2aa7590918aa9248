"""Ports on loopback that no other test can take, even while their listener is down."""

import collections
import os
import socket

_held = collections.deque()
_MOST_HELD = 100


def free_port():
    """A listener with SO_REUSEADDR may use it; the kernel gives it to nobody else."""
    if len(_held) == _MOST_HELD:
        _held.popleft().close()
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    _held.append(holder)
    return holder.getsockname()[1]


def is_listening(port):
    """Asks the kernel, since a trial connection would show in the log."""
    for table in filter(os.path.exists, ["/proc/net/tcp", "/proc/net/tcp6"]):
        with open(table) as lines:
            if any(words[1].endswith(f":{port:04X}") and words[3] == "0A"
                   for words in map(str.split, lines)):
                return True
    return False
