"""A run that is short enough to spoil at every call, yet takes each path through the spool."""

from harness.messages import vxu

from .faults import Spoiled

SETTINGS = {"Settle Time": "1ms", "Retry Schedule": "500ms"}
ACTS = ("outage", "catch-up", "lone-file")


def _messages(control_ids):
    return [vxu(control_id) for control_id in control_ids.split()]


class SmallRun:
    """Each act begins with what the clinic does, and ends when smm can do no more.

    outage    One file goes, with an update. The next has a rejection, and then the peer is down.
    catch-up  The peer is back. That file has grown, the first name is used again, a third is new.
    lone-file Stands alone. So little changes that each file has a sync of its own, not a syncfs.
    """

    def __init__(self, clinic, act):
        """Plays what leads up to `act`, and begins it."""
        self.clinic = clinic
        self.folder = clinic.folder
        self.folder.configure(SETTINGS)
        self._processes = []
        if act == "lone-file":
            self._begin_lone_file()
        else:
            self._begin_outage()
        if act == "catch-up":
            self.once()
            self._begin_catch_up()

    def _begin_lone_file(self):
        self.act = "lone-file"
        self.clinic.drop("a.hl7", _messages("A1 A2R"))

    def _begin_outage(self):
        self.act = "outage"
        self.clinic.drop("a.hl7", _messages("A1 A2U"))
        self._growing = self.clinic.drop("b.hl7", _messages("B1 B2R B3 B4R"))
        self.clinic.setup.outage_at = "B3"

    def _begin_catch_up(self):
        self.act = "catch-up"
        self.clinic.setup.outage_at = None
        self.clinic.drop("a.hl7", _messages("A3R A4U"))
        self.clinic.append(self._growing, _messages("B5"))
        self.clinic.drop("c.hl7", _messages("C1"))

    @property
    def act_is_over(self):
        names = set(self.folder.names("request"))
        if self.act == "outage":
            return names - {".work"} == {"b.hl7", "b.rejected.hl7"}
        return all(".rejected" in name for name in names) and (
            self.folder.markers == ["smm-is-waiting"]
        )

    def _start(self, arguments, faults):
        self._processes.append(Spoiled(arguments, self.folder, faults))
        return self._processes[-1]

    def once(self, *faults):
        return self._start(["run", "--once"], faults).wait()

    def daemon(self, *faults):
        return self._start(["run"], faults)

    def finish(self, resends):
        """Plays what follows an act that is over, and has the folder judged."""
        if self.act == "outage":
            self.clinic.check_midway(resends)
            assert self.act_is_over, f"request/ holds {self.folder.names('request')}"
            self._begin_catch_up()
            self.once()
        return self.clinic.check_finished(resends)

    def close(self):
        for process in self._processes:
            process.kill()

    def describe(self):
        """For the report of a failure: the last calls of each process, and the log."""
        return "\n".join([*map(Spoiled.describe, self._processes), self.folder.log[-3000:]])
