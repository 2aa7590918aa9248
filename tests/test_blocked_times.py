"""Blocked Times stops sending, and the log says until when."""

import calendar
import re
import time

import pytest

from harness.clock import Clock, zone_at_noon
from harness.folder import Folder
from harness.messages import vxu
from harness.process import Smm
from harness.registry import Registry
from harness.waiting import wait_until

DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]


class Noon:
    """A time zone in which it is now noon, and the names of the days from today on."""

    def __init__(self):
        now = int(time.time())
        self.environment = zone_at_noon(now)
        self._local = now - now % (24 * 3600)
        self.days = [DAYS[(time.gmtime(self._local).tm_wday + n) % 7] for n in range(7)]

    def date(self, days_on):
        return time.strftime("%F", time.gmtime(self._local + days_on * 24 * 3600))


# {0} is today, {1} tomorrow and {6} yesterday. Each gives the day and time of the next opening.
BLOCKED = {
    "11:00-13:00": (0, "13:00"),
    "{0:.3}": (1, "00:00"),
    "{0}s": (1, "00:00"),
    "{6:.3}-{1:.3}": (2, "00:00"),
    "{6:.3} - {1:.3} 11:30 - 12:30": (0, "12:30"),
    "{3:.3}. and {0:.3}. 11am to 1:15 PM": (0, "13:15"),
    "{0:.3}\u00a011:00\u201313:00;": (0, "13:00"),
    "{6:.3} 22:00-12:30": (0, "12:30"),
    "{0:.3} 11:00-02:00": (1, "02:00"),
    "{5:.3} 6pm-{2:.3} 6am": (2, "06:00"),
    "{0:.3}, {1:.3} 0:00-1:00, 1:00-4:00": (1, "04:00"),
    "daily 11:00-24:00": (1, "00:00"),
    "weekdays 11:00-13:00, weekends 11:00-13:00": (0, "13:00"),
}
OPEN = ["13:00-11:00", "{1}-{6}", "{0} 22:00-13:00", "{1} 11:00-13:00", "{1} 6:00-{0} 11:00"]
FAULTY = {
    "Sun, Caturday": "item 2 must be days, hours or both",
    "12:00": "item 1 must be days, hours or both",
    "22-2": "must have times from 0:00 to 24:00",
    "3:00-3:00": "ends when it starts",
    "Mon-Fri 1:00-Sat 2:00": "must be days, hours or both",
    ",": "must be days, hours or both",
    "Mon-Sun": "leaves no time for sending",
    "Sun," * 51: "past the limit of 50 items",
}


@pytest.fixture(scope="module")
def run(tmp_path_factory, authority):
    root, noon, registry = tmp_path_factory.mktemp("blocked"), Noon(), Registry(authority)
    noon.folders = {}
    values = [*BLOCKED, *OPEN, *FAULTY]
    cases = {value: {"Blocked Times": value.format(*noon.days)} for value in values}
    window = {"Enable Time Start": "9:00", "Enable Time End": "17:00"}
    cases["window"] = window | {"Blocked Times": "11:00-18:00"}
    cases["closed"] = window | {"Blocked Times": "8:00-18:00"}
    for number, (name, settings) in enumerate(cases.items()):
        noon.folders[name] = Folder(root / str(number), registry, settings)
        noon.folders[name].drop("a.hl7", vxu("M1"))
    registry.listen()
    try:
        Smm().once(root, environment=noon.environment)
    finally:
        registry.close()
    return noon


@pytest.mark.parametrize("value", BLOCKED)
def test_a_blocked_time_backs_up_but_does_not_send(run, value):
    folder, (days_on, opening) = run.folders[value], BLOCKED[value]
    assert f"within Blocked Times; sending starts at {run.date(days_on)}T{opening}:00" in folder.log
    assert folder.markers == ["smm-is-disabled"]
    assert (folder.names("backup"), folder.names("sent")) == (["a.hl7"], [])


@pytest.mark.parametrize("value", OPEN)
def test_other_times_are_not_blocked(run, value):
    assert run.folders[value].read("sent/a.hl7") == vxu("M1")


@pytest.mark.parametrize("value", FAULTY, ids=lambda value: value[:24])
def test_a_faulty_value_is_named(run, value):
    assert re.search(f"smm.config.txt:10: Blocked Times .*{FAULTY[value]}", run.folders[value].log)
    assert run.folders[value].markers == ["smm-has-setup-problem"]


def test_enable_time_applies_too(run):
    assert f"sending starts at {run.date(1)}T09:00:00" in run.folders["window"].log
    assert "leaves no time for sending" in run.folders["closed"].log


def test_sending_stops_in_mid_file_and_resumes(smm, folder, registry):
    folder.configure({"Blocked Times": "12:00:04-12:00:08"})
    registry.stall_at("M1")
    folder.drop("a.hl7", vxu("M1"), vxu("M2"))
    before_noon = time.monotonic() - 1
    smm.daemon(folder, environment=zone_at_noon())
    wait_until(lambda: "within Blocked Times" in folder.log)
    registry.release()
    folder.wait_until_sent("a.hl7")
    assert registry.requests[1].time > before_noon + 8
    assert registry.control_ids == ["M1", "M2"]
    wait_until(lambda: "the sending window is open" in folder.log)


@pytest.mark.parametrize(
    "now, blocked, opening",
    [
        ("2030-03-10T06:30", "Sun 1:00-4:00", "2030-03-10T04:00:00-04:00"),
        ("2030-03-10T06:30", "Sun 1:00-2:30", "2030-03-10T03:00:00-04:00"),
        ("2030-11-03T04:30", "Sun 0:00-3:00", "2030-11-03T03:00:00-05:00"),
        ("2030-11-03T05:45", "Sun 1:30-3:00", "2030-11-03T01:00:00-05:00"),
    ],
)
def test_daylight_saving_moves_the_opening(smm, folder, scratch, now, blocked, opening):
    clock = Clock(scratch)
    clock.set(calendar.timegm(time.strptime(now, "%Y-%m-%dT%H:%M")) - time.time())
    folder.configure({"Blocked Times": blocked})
    smm.once(folder, environment=clock.environment | {"TZ": "EST5EDT,M3.2.0,M11.1.0"})
    assert f"sending starts at {opening}" in folder.log
