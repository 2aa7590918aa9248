"""Running smm with little memory."""

import functools

from .process import PROGRAM, Process

MB = 2**20
CAP = 256 * MB


@functools.cache
def is_sanitized():
    program = PROGRAM.read_bytes()
    return b"__asan_init" in program or b"__tsan_init" in program


def once_under_cap(smm, *arguments):
    """Caps the address space, unless a sanitizer is built in: those reserve terabytes of it."""
    cap = [] if is_sanitized() else ["prlimit", f"--as={CAP}"]
    smm.processes.append(Process([*cap, smm.program, "run", "--once", *arguments]))
    return smm.processes[-1].wait()
