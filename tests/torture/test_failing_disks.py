"""When a call fails, smm shows a problem, recovers unaided, and sends nothing again.

A failed sync zeroes all that it covered (see unsynced.h). So an smm that synced again and believed
the answer would fail here, as test_sabotage.py shows.
"""

import re
import time

import pytest

from harness.waiting import wait_until

from .faults import at_each_call
from .small_run import ACTS

ONCE = ("no-space", "io-error")
LASTING = ("disk-full", "disk-dead")

# smm tries again after a second. A lasting fault spoils that try too.
PAST_THE_FIRST_RETRY = 1.2

# smm can do without these calls, so their failure need not be a problem.
DISPENSABLE = re.compile(r"^chmod | smm-| smm\.log| request/\.work| \.smm/(held|notice)")
PROBLEM = re.compile(r"problem: .*(No space left on device|Input/output error)")


def vital_failures(daemon):
    return [call for call in daemon.spoiled_calls if not DISPENSABLE.search(call)]


def has_recovered(folder):
    """The last pause, if any, is over. In an outage the marker cannot tell."""
    *pauses, since = folder.log.split("sending pauses until that works again")
    return not pauses or "the disk works again" in since


def fail_and_recover(run, fault):
    daemon = run.daemon(fault)
    if fault.action in LASTING:
        wait_until(lambda: run.act_is_over or daemon.spoiled_calls)
        time.sleep(PAST_THE_FIRST_RETRY)
        if vital_failures(daemon):
            wait_until(lambda: shows_problem(run, daemon))
        daemon.lift()
    wait_until(lambda: run.act_is_over and has_recovered(run.folder))
    daemon.lift()
    assert daemon.stop().status == 0

    vital = vital_failures(daemon)
    assert not vital or PROBLEM.search(run.folder.log), f"the log does not tell of {vital[0]}"
    assert not vital or shows_problem(run, daemon), f"no marker showed that {vital[0]} failed"
    return {
        "fired": bool(daemon.spoiled_calls),
        "points that failed a call": bool(daemon.spoiled_calls),
        "problems shown and overcome": bool(vital),
        "failed syncs": sum(call.startswith("sync") for call in vital),
        "messages resent": run.finish(resends=0).resent,
    }


def shows_problem(run, daemon):
    """From the trace, as the marker may be gone again. It needs the lock to show one."""
    calls = [call for call, _ in daemon.trace]
    return "create smm.lock" in daemon.spoiled_calls or any(
        call.endswith(" smm-has-problem") for call in calls
    )


@pytest.mark.parametrize("act", ACTS)
@pytest.mark.parametrize("failure", ONCE + LASTING)
def test_a_failure_at_each_call(trials, size, failure, act):
    with trials.small_run(act) as run:
        daemon = run.daemon()
        wait_until(lambda: run.act_is_over)
        faults = at_each_call(failure, daemon.trace)
    trials.try_each(act, faults, fail_and_recover, most=size(4, None), at_once=8)
