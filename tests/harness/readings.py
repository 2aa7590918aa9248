"""A folder as a run with readings leaves it, for testing the views without a database or broker."""

import time

from .web import MARKUP

COUNT, TIME, DURATION = range(3)
SECOND = 10**6


def _digest(text):
    number = 5381
    for byte in text.encode():
        number = (number * 33 + byte) % 2**32
    return max(number, 1)


def leave_readings(smm, folder):
    now = int(time.time()) * SECOND
    readings = [
        ("table", "orders", "last_transfer", TIME, now - 3 * 3600 * SECOND),
        ("table", "orders", "next_transfer", TIME, now + 5 * 3599 * SECOND),
        ("table", "orders", "rows", COUNT, 120),
        ("table", "orders", "backlog", DURATION, 45 * SECOND),
        ("table", MARKUP, "last_transfer", TIME, 0),
        ("table", MARKUP, "rows", COUNT, 0),
        ("queue", 'a"b', "depth", COUNT, 7),
    ]
    smm.once(folder)
    origin = _digest("\n" + smm.facts(folder)["url"])
    lines = "".join("\t".join(map(str, reading)) + "\n" for reading in readings)
    (folder.path / ".smm/readings").write_text(f"{_digest(lines):08x}\n{lines}\n")
    notice = folder.path / ".smm/notice"
    notice.write_text(f"{notice.read_text().strip()}\nreadings={origin}\n")
