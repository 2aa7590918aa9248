"""The bound on what a power cut repeats must hold on a disk that is slow to sync."""

import shutil
import time

import pytest

from harness import replies
from harness.messages import vxus
from harness.process import ALL_ACCEPTED, Process

SLOW_SYNC = 3


def test_sending_pauses_while_an_outcome_waits_for_its_sync(smm, folder, registry):
    if not shutil.which("strace"):
        pytest.skip("needs strace")
    registry.answer = lambda request: time.sleep(0.05) or replies.accept(request)
    folder.drop("a.hl7", *vxus(40))
    # The first sync of the journal takes the file in; the second is for outcomes.
    slowly = f"--inject=fdatasync:delay_enter={SLOW_SYNC}s:when=2"
    command = ["strace", "-fo", "/dev/null", "--trace=fdatasync", slowly, smm.program]
    folder.configure({"Settle Time": "0s"})
    run = Process([*command, "run", "--once", folder], {"ASAN_OPTIONS": "detect_leaks=0"}).wait()

    assert run.status == ALL_ACCEPTED
    times = [request.time for request in registry.requests]
    pause, before = max((b - a, index) for index, (a, b) in enumerate(zip(times, times[1:])))
    assert pause > SLOW_SYNC - 1.5
    assert before <= 1 / 0.05 + 1
