"""Waiting for something to happen, or not to."""

import time

# Only a failing test ever waits this long.
DEADLINE = 120
POLL = 0.02

# For a Timeout that one exchange must miss, and another must meet even on a busy machine.
BRIEF_SECONDS = 4
BRIEF = {"Timeout": f"{BRIEF_SECONDS}s"}


def wait_until(condition, deadline=DEADLINE):
    """Returns the first true value of condition()."""
    end = time.monotonic() + deadline
    while not (value := condition()):
        assert time.monotonic() < end, f"still false after {deadline} s"
        time.sleep(POLL)
    return value


def stays_true(condition, seconds=1.0):
    """For showing that something does not happen, where no event can prove it."""
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        if not condition():
            return False
        time.sleep(POLL)
    return True
