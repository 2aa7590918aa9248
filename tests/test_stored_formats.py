"""Each folder in cases/stored*/ was left, with work in progress, by the first release of a format.

Never make one anew: it stands for what users have on disk.
"""

import shutil
from pathlib import Path

import pytest
from harness.folder import Folder, listing
from harness.messages import control_id_of, split
from harness.process import ALL_ACCEPTED, REJECTED_OR_HELD
from harness.senders import NO_DESTINATION
from harness.table_sources import AUDIT, TableSource

STORED = Path(__file__).parent / "cases/stored"
STORED_TABLES = Path(__file__).parent / "cases/stored-tables"


def restore(stored, folder):
    shutil.copytree(stored, folder.path, dirs_exist_ok=True)
    for path in [folder.path, *folder.path.rglob("*")]:
        path.chmod(0o755 if path.is_dir() else 0o644)


@pytest.mark.smoke
@pytest.mark.parametrize("version", sorted(path.name for path in STORED.iterdir()))
def test_the_work_goes_on_where_it_stopped(smm, folder, registry, version):
    """M1 was accepted, M2 rejected and M3 in flight. A route has left R1 and R2 in the tray."""
    restore(STORED / version, folder)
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


@pytest.mark.parametrize("stored", sorted(STORED_TABLES.iterdir()), ids=lambda path: path.name)
def test_a_table_stays_in_step(smm, root, registry, new_database, stored):
    """Row 1 came from the peer, 2 was sent and 3 waits. An older row 1 is still on its way."""
    database = new_database("sqlite")
    database.script((stored / "database.sql").read_text())
    source = TableSource(smm, root / "out", registry, database, AUDIT | {
        "Peer": "them", "Source Tables": listing("Child Table: lines", "Parent Key: t_id")})
    restore(stored / "out", source)
    target = Folder(root / "in", registry, NO_DESTINATION | {
        "Type": "SQL", "Database": database.connection, "Table": "t, lines", "Peer": "them"})
    target.drop("late.jsonl", (stored / "late.jsonl").read_bytes())

    assert smm.once(target).status == ALL_ACCEPTED
    assert [value for _, value, _ in database.rows("t")] == ["received", "sent", "unsent"]
    assert source.changes() == [3]
