"""Judges a folder: messages in = accepted + rejected + waiting, in order, byte for byte.

It knows no transport, source or scenario. It is told what went in, as Jobs, and what each
destination received. No two messages for one destination may be alike.
"""

import json
import os
import re
from collections import Counter
from dataclasses import dataclass

from harness.messages import split

OUTPUTS = ("sent", "response", "update")
LASTING_STATE = {"alerts", "journal", "held", "notice", "readings", "tray"}


class Broken(AssertionError):
    """smm has broken a promise."""


@dataclass(frozen=True)
class Fate:
    """What is to become of one message at one destination."""

    destination: str
    ordinal: int
    control_id: str
    sent: bytes  # empty if smm itself is to reject it
    response: bytes
    update: bytes = b""
    rejected: bytes = b""  # what the rejected file is to hold; empty if accepted
    key: str = ""  # the destination must see the messages of one key in order


@dataclass
class Job:
    """One request file, or what was added to one."""

    request: str
    output: str  # its name in backup/ and in the outputs
    content: bytes
    fates: list
    withdrawn: bool = False  # someone else has removed or replaced the request

    def expected(self, output):
        return b"".join(getattr(fate, output) for fate in self.fates)

    @property
    def rejected(self):
        return [fate.rejected for fate in self.fates if fate.rejected]

    @property
    def history(self):
        return [
            (fate.ordinal, fate.control_id, fate.destination,
             "rejected" if fate.rejected else "accepted")
            for fate in self.fates
        ]


@dataclass
class Tally:
    accepted: int
    rejected: int
    waiting: int
    resent: int


def check_finished(folder, jobs, received, resends=0, bystanders=()):
    """For a folder whose work is done. `received` maps each destination to a list of messages.

    At most `resends` messages may have come again. `bystanders` are names that stay in request/.
    """
    tally = _check_always(folder, jobs, received, resends, jobs, torn=False)
    left = set(folder.names("request")) - set(_rejected_names(folder)) - set(bystanders)
    require(not left, f"left in request/: {sorted(left)}")
    left = set(folder.names(".smm")) - LASTING_STATE
    require(not left, f"left in .smm/: {sorted(left)}")
    require(len(folder.markers) == 1, f"not one marker: {folder.markers}")
    return tally


def check_midway(folder, jobs, received, resends=0, torn=False):
    """For a folder that no smm is changing, as after a crash: what is gone must be complete.

    `torn` is for power cuts, after which an unfinished output may end in anything.
    """
    gone = [
        job for job in jobs
        if not job.withdrawn and not folder.read(f"request/{job.request}").startswith(job.content)
    ]
    tally = _check_always(folder, jobs, received, resends, gone, torn)
    require(torn or len(folder.markers) <= 1, f"not one marker: {folder.markers}")
    return tally


def _check_always(folder, jobs, received, resends, finished, torn):
    finished = {job.output for job in finished}
    resent = _check_received(jobs, received, resends)
    seen = {(name, message) for name, messages in received.items() for message in messages}
    for place in ("backup", *OUTPUTS):
        strays = set(folder.names(place)) - {job.output for job in jobs}
        require(not strays, f"strays in {place}/: {sorted(strays)}")
    history = _read_history(folder, jobs, torn)
    shown = _read_rejected(folder, jobs)

    for job in jobs:
        whole = job.output in finished
        arrived = [(fate.destination, fate.sent) in seen for fate in job.fates if fate.sent]
        require(not whole or all(arrived), f"a message of {job.output} never arrived")
        if whole or any(arrived) or (folder / "backup" / job.output).exists():
            _compare(f"backup/{job.output}", folder.read(f"backup/{job.output}"), job.content)
        _compare(f"what {job.output} had rejected", shown[job.output], job.rejected, whole)
        if whole or not torn:
            _compare(f"the history of {job.output}", history[job.output], job.history, whole)
            _check_outputs(folder, job, seen, whole)

    verdicts = Counter(line[-1] for lines in history.values() for line in lines)
    waiting = sum(len(job.fates) for job in jobs) - sum(verdicts.values())
    return Tally(verdicts["accepted"], verdicts["rejected"], waiting, resent)


def _check_outputs(folder, job, seen, whole):
    for output in OUTPUTS:
        name = f"{output}/{job.output}"
        _compare(name, folder.read(name), job.expected(output), whole)
    room = len(folder.read(f"sent/{job.output}"))
    for fate in job.fates:
        if room > 0 and fate.sent:
            require((fate.destination, fate.sent) in seen,
                    f"{fate.control_id} is in sent/, but never arrived")
        room -= len(fate.sent)


def _check_received(jobs, received, resends):
    """Each destination has had the start of each key's messages. Returns how many came again."""
    fates = {(fate.destination, fate.sent): fate for job in jobs for fate in job.fates if fate.sent}
    due, came = {}, {}
    for fate in fates.values():
        due.setdefault((fate.destination, fate.key), []).append(fate.control_id)
    resent = 0
    for destination, messages in received.items():
        resent += len(messages) - len(set(messages))
        for message in dict.fromkeys(messages):
            fate = fates.get((destination, message))
            require(fate, f"a message arrived that never went in: {message[:200]!r}")
            came.setdefault((destination, fate.key), []).append(fate.control_id)
    for line, control_ids in came.items():
        _compare("the order of arrival", control_ids, due[line], whole=False)
    require(resent <= resends, f"{resent} resent, where {resends} may be")
    return resent


def _as_text(name):
    return re.sub("[\udc80-\udcff]", lambda byte: f"\\x{ord(byte[0]) & 0xFF:02X}", name)


def _read_history(folder, jobs, torn):
    """The lines of each job."""
    by_text = {_as_text(job.output): [] for job in jobs}
    text = b"".join(folder.read(f"history/{name}") for name in folder.names("history"))
    *lines, rest = text.split(b"\n")
    for line in lines:
        try:
            entry = json.loads(line)
            by_text[entry["file"]].append(
                (entry["ordinal"], entry["control_id"], entry["destination"], entry["verdict"])
            )
        except (ValueError, KeyError):
            require(torn, f"a stray line in history/: {line[:200]!r}")
    unfinished = any(len(by_text[_as_text(job.output)]) < len(job.fates) for job in jobs)
    require(not rest or torn or unfinished, f"history/ ends in {rest[:200]!r}")
    return {job.output: by_text[_as_text(job.output)] for job in jobs}


def _rejected_names(folder):
    return [name for name in folder.names("request") if ".rejected" in name]


def _read_rejected(folder, jobs):
    """What the rejected files show of each job, whatever the names of its instalments."""
    places = {
        message: (job.output, index) for job in jobs for index, message in enumerate(job.rejected)
    }
    instalments = []
    for name in _rejected_names(folder):
        require(folder.read(f"request/{name}").endswith(b"\r\n"), f"{name} is not whole")
        segments, comments = folder.rejected(name)
        messages = split(segments)
        require(messages and messages[0] in places, f"{name} holds what was not rejected")
        require(comments.count("--- Rejected: ") == len(messages), f"{name} lacks a reason")
        instalments.append((places[messages[0]], messages))
    shown = {job.output: [] for job in jobs}
    for (output, _), messages in sorted(instalments):
        shown[output] += messages
    return shown


def _compare(what, found, expected, whole=True):
    """`found` is all of `expected`, or else at least starts as it does."""
    if found == (expected if whole else expected[: len(found)]):
        return
    at = len(os.path.commonprefix([found, expected]))
    span = slice(at, at + (80 if isinstance(found, bytes) else 3))
    raise Broken(f"{what} differs at {at}: {found[span]!r} instead of {expected[span]!r}")


def require(condition, complaint):
    if not condition:
        raise Broken(complaint)
