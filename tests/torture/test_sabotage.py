"""The rig catches an smm that is broken on purpose, by having some of its calls do nothing."""

import pytest

from .checker import Broken
from .faults import Fault

# For each flaw: the calls that only pretend, the crash that brings it to light, and the complaint.
SABOTAGES = {
    "loses-its-journal": (
        ["rename .smm/journal.new *"], Fault("kill-after", "unlink .smm/*.done"), "resent"
    ),
    "never-cuts-outputs-back": (["truncate *"], Fault("kill-after", "write history/*"), "history"),
    "believes-a-failed-sync": (["sync sent/*", "syncfs *"], None, "sent/|history/|not whole"),
    "shows-no-rejected-file": (["rename .smm/*.rejected *"], None, "had rejected"),
}


@pytest.mark.parametrize("sabotage", SABOTAGES)
def test_a_broken_smm_is_caught(full_size_only, trials, count, sabotage):
    calls, crash, complaint = SABOTAGES[sabotage]
    flaws = [Fault("pretend", call) for call in calls]
    with trials.small_run("catch-up") as run:
        assert run.once(*flaws, *filter(None, [crash])).spoiled_calls
        if crash:
            run.once(*flaws)
        with pytest.raises(Broken, match=complaint):
            run.finish(resends=run.clinic.setup.lanes)
    count("caught")
