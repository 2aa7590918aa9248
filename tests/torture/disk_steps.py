"""Steps that the scenarios with real disks and with other programs share."""

import contextlib
from pathlib import Path

from harness.messages import control_id_of
from harness.waiting import wait_until

from .clinic import mixed


def serve(smm, clinic, **options):
    starts = clinic.folder.log.count("started")
    daemon = smm.daemon(clinic.folder, **options)
    wait_until(lambda: clinic.folder.log.count("started") > starts)
    clinic.folder.wait_for_marker("smm-is-waiting")
    return daemon


def received(clinic):
    return [message for messages in clinic.setup.received.values() for message in messages]


def said_by(daemon):
    """Its standard error so far."""
    return Path(f"/proc/{daemon.pid}/fd/2").read_text(errors="replace")


def wait_until_idle(clinic, bystanders=()):
    folder = clinic.folder
    due = {fate.sent for job in clinic.jobs for fate in job.fates}
    wait_until(lambda: due <= set(received(clinic)))
    lasting = [*bystanders, ".smm"]
    wait_until(lambda: all(".rejected" in n or n in lasting for n in folder.names("request")))
    folder.wait_for_marker("smm-is-waiting")


def finish(daemon, clinic, resends=0, bystanders=()):
    """Waits for all to be sent, stops smm, and has the checker judge."""
    wait_until_idle(clinic, bystanders)
    assert daemon.stop().status == 0
    # Each of these has a stage of its own if it is a mount, which must now be empty.
    for place in ["request", "backup"]:
        with contextlib.suppress(FileNotFoundError):
            (clinic.folder / place / ".smm").rmdir()
    return clinic.check_finished(resends, bystanders=bystanders)


class Stall:
    """Keeps a message in flight, so that smm is busy in mid-file."""

    def __init__(self, clinic, message):
        self._registry, self._control_id = clinic.setup.registry, control_id_of(message)
        self._registry.stall_at(self._control_id)

    def wait(self):
        wait_until(lambda: self._control_id in self._registry.control_ids)

    def end(self):
        self._registry.release()


class Outage:
    """Has a message put off, so that smm waits for a retry in mid-file."""

    def __init__(self, clinic, message):
        self._clinic = clinic
        clinic.setup.outage_at = control_id_of(message)

    def wait(self):
        self._clinic.folder.wait_for_marker("smm-has-problem")

    def end(self):
        self._clinic.setup.outage_at = None


def start_in_mid_file(smm, clinic, pause, **options):
    """Returns the daemon, paused after 20 messages of the first of three files, and the pause."""
    messages = mixed(100, "A")
    paused = pause(clinic, messages[20])
    daemon = serve(smm, clinic, **options)
    clinic.drop("a.hl7", messages)
    clinic.drop("b.hl7", mixed(100, "B"))
    clinic.drop("c.hl7", mixed(1, "C"))
    paused.wait()
    wait_until(lambda: len(clinic.folder.names("request/.work")) == 181)
    return daemon, paused
