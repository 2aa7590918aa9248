"""Ports on loopback that no other test can take, even while their listener is down."""

import collections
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
