"""Waits are as long as they should be, whatever the wall clock does meanwhile."""

import datetime
import re
import threading
import time

import pytest

from harness.clock import Clock
from harness.messages import vxu
from harness.replies import accept, web_page
from harness.waiting import DEADLINE, wait_until

# Far longer than a test may take, so that a wait which followed the clock would fail it, yet
# within the life of the registry's certificate.
JUMP = 20 * 3600

both_ways = pytest.mark.parametrize("jump", [JUMP, -JUMP], ids=["forward", "back"])


@pytest.fixture
def clock(scratch):
    return Clock(scratch)


def start_idle(smm, folder, clock):
    smm.daemon(folder, environment=clock.environment)
    folder.wait_for_marker("smm-is-waiting")


def fail_once(smm, folder, registry, environment):
    """Returns when the first try has failed. The retry, 2 s later, is answered after the event."""
    clock_is_set = threading.Event()
    folder.configure({"Retry Schedule": "2s"})
    registry.answer = lambda request: clock_is_set.wait(DEADLINE) and accept(request)
    registry.answer_first(web_page(503))
    folder.drop("a.hl7", vxu("M1"))
    smm.daemon(folder, environment=environment)
    folder.wait_for_marker("smm-has-problem")
    return clock_is_set


def wait_for_retry(folder, registry):
    folder.wait_until_sent("a.hl7")
    first, second = registry.requests
    assert second.time - first.time >= 2
    return datetime.datetime.fromisoformat(folder.history[0]["time"])


@both_ways
def test_a_jump_does_not_move_a_retry(smm, folder, registry, clock, jump):
    clock_is_set = fail_once(smm, folder, registry, clock.environment)
    clock.set(jump)
    clock_is_set.set()
    folder.drop("wakes smm.tmp")
    sent_at = wait_for_retry(folder, registry)
    assert sent_at.timestamp() == pytest.approx(time.time() + jump, abs=600)


def zone_changing_at(moment, season):
    """A value for TZ in which UTC is the local time until then."""
    utc = time.gmtime(moment)
    change = f"{utc.tm_yday - 1}/{time.strftime('%T', utc)}"
    other = (utc.tm_yday + 180) % 365
    return f"STD0DST,{change},{other}" if season == "spring" else f"STD1DST,{other},{change}"


@pytest.mark.parametrize("season, offset", [("spring", "+01:00"), ("autumn", "-01:00")])
def test_daylight_saving_does_not_move_a_retry(smm, folder, registry, clock, season, offset):
    zone = zone_changing_at(time.time() + 60, season)
    clock_is_set = fail_once(smm, folder, registry, clock.environment | {"TZ": zone})
    wait_until(lambda: re.search(r"\+00:00 .*503", folder.log))
    clock.set(60)
    clock_is_set.set()
    assert wait_for_retry(folder, registry).isoformat().endswith(offset)


@both_ways
def test_a_jump_does_not_change_settle_time(smm, folder, registry, clock, jump):
    folder.configure({"Settle Time": "2s"})
    start_idle(smm, folder, clock)
    written = time.monotonic()
    folder.write("a.hl7", vxu("M1"))
    wait_until(lambda: folder.markers == ["smm-is-looking"] or registry.requests)
    clock.set(jump)
    folder.write("b.hl7", vxu("M2"))
    folder.wait_until_sent("a.hl7", "b.hl7")
    # File times lag the clock by a tick.
    assert registry.requests[0].time - written >= 1.9


@both_ways
def test_a_config_change_applies_after_a_jump(smm, folder, registry, clock, jump):
    start_idle(smm, folder, clock)
    clock.set(jump)
    folder.configure({"Facility Id": "FAC002"})
    wait_until(lambda: "again" in folder.log)
    folder.drop("a.hl7", vxu("M1"))
    folder.wait_until_sent("a.hl7")
    assert registry.requests[0].fields["facilityID"] == "FAC002"


@both_ways
def test_a_half_saved_config_is_not_used_after_a_jump(smm, folder, registry, clock, jump):
    start_idle(smm, folder, clock)
    clock.set(jump)
    with open(folder.config, "r+") as config:
        whole = config.read()
        config.truncate(config.seek(whole.index("Facility Id")))
        folder.drop("a.hl7", vxu("M1"))
        time.sleep(0.3)
        config.write(whole[whole.index("Facility Id"):])
    folder.wait_until_sent("a.hl7")
    assert registry.requests[0].fields["facilityID"] == "FAC001"
    assert "problem" not in folder.log
