"""Each folder in cases/stored/ was left, with work in progress, by the first release of a format.

Never make one anew: it stands for what users have on disk.
"""

import shutil
from pathlib import Path

import pytest
from harness.messages import control_id_of, split
from harness.process import REJECTED_OR_HELD

STORED = Path(__file__).parent / "cases/stored"


@pytest.mark.smoke
@pytest.mark.parametrize("version", sorted(path.name for path in STORED.iterdir()))
def test_the_work_goes_on_where_it_stopped(smm, folder, registry, version):
    """M1 was accepted, M2 rejected and M3 in flight. A route has left R1 and R2 in the tray."""
    shutil.copytree(STORED / version, folder.path, dirs_exist_ok=True)
    for path in [folder.path, *folder.path.rglob("*")]:
        path.chmod(0o755 if path.is_dir() else 0o644)
    dropped = folder.read("request/a.hl7")

    assert smm.once(folder).status == REJECTED_OR_HELD
    assert registry.control_ids == ["M3", "M4", "M5", "R1", "R2"]
    assert folder.read("sent/a.hl7") == dropped
    assert len(split(folder.read("response/a.hl7"))) == 5
    assert folder.names("request") == ["a.rejected.hl7"]
    assert control_id_of(folder.rejected("a.rejected.hl7")[0]) == "M2"
    # Today's history comes first if this machine's date is before the stored one.
    assert sorted(line["control_id"] for line in folder.history) == ["M1", "M2",
                                                                     *registry.control_ids]
