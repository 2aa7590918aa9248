"""A wall clock for smm that a test can set. The monotonic clock and file times stay true."""

import glob
import time

import pytest

from .memory import is_sanitized

LIBRARIES = [
    path
    for folder in ["/usr/lib/*", "/usr/lib", "/usr/lib64", "/usr/local/lib"]
    for path in glob.glob(f"{folder}/faketime/libfaketimeMT.so.1")
]


def zone_at_noon(now=None):
    """An environment in which the local time is now 12:00:00, so that the date cannot change."""
    ahead = 12 * 3600 - int(now or time.time()) % (24 * 3600)
    return {"TZ": f"NOON{'-' if ahead > 0 else '+'}{time.strftime('%T', time.gmtime(abs(ahead)))}"}


class Clock:
    """Start smm with `environment`. Skips the test where libfaketime cannot be preloaded."""

    def __init__(self, scratch):
        if not LIBRARIES:
            pytest.skip("needs libfaketime")
        if is_sanitized():
            pytest.skip("libfaketime cannot be preloaded beside a sanitizer")
        self._file = scratch / "clock"
        self.environment = {
            "LD_PRELOAD": LIBRARIES[0],
            "FAKETIME_TIMESTAMP_FILE": str(self._file),
            "FAKETIME_NO_CACHE": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "FAKETIME_FORCE_MONOTONIC_FIX": "0",
            "NO_FAKE_STAT": "1",
            "TZ": "UTC0",
        }
        self.set(0)

    def set(self, seconds_ahead):
        staged = self._file.with_suffix(".new")
        staged.write_text(f"{round(seconds_ahead):+d}\n")
        staged.rename(self._file)
