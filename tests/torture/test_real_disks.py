"""Disks that really are full, read-only, gone or hung. smm shows a problem and recovers unaided."""

import contextlib
import shutil
import signal
from pathlib import Path

import pytest

from harness.users import NOBODY, as_nobody, give, needs_root
from harness.waiting import stays_true, wait_until

from .clinic import mixed
from .disk_mounts import Ext4, Fuse, run
from .disk_steps import (
    Outage, Stall, finish, received, said_by, serve, start_in_mid_file, wait_until_idle,
)


@pytest.fixture
def mounts(smm):
    """Asks for smm so that a hung mount is gone before a process on it is waited for."""
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def new_disk(mounts, scratch):
    return lambda path: mounts.enter_context(Ext4(scratch / f"{path.name}.img", path, 16, 512))


@pytest.fixture
def disk(new_disk, root):
    """Under the root. Ask for it before the clinic."""
    return new_disk(root)


@pytest.fixture
def new_fuse(mounts, scratch):
    return lambda path: mounts.enter_context(Fuse(scratch / f"behind-{path.name}", path))


def wait_for_problem(daemon, cause, folder=None):
    """Without a folder, for where not even a marker can be written."""
    wait_until(lambda: cause in said_by(daemon))
    wait_until(lambda: not folder or any(name.startswith("smm-has-") for name in folder.markers))


# Full disks

FULL = "No space left on device"
SHORTAGES = {
    "blocks": lambda disk, leave: disk.fill(leave * 4096),
    "inodes": lambda disk, leave: disk.use_up_inodes(leave),
}


@pytest.mark.parametrize("shortage", SHORTAGES)
@pytest.mark.parametrize("started", [False, True], ids=["before the start", "while idle"])
def test_a_full_disk(smm, scratch, new_clinic, size, count, shortage, started):
    """Each further block or inode that is left moves the failure to a later step."""
    for leave in size([0], range(12)):
        with Ext4(scratch / f"{leave}.img", scratch / f"disk{leave}", 16, 512) as disk:
            clinic = new_clinic(disk.path / "clinic")
            daemon = started and serve(smm, clinic)
            if started:
                daemon.signal(signal.SIGSTOP)
            for name in "abcd":
                clinic.drop(f"{name}.hl7", mixed(20, name))
            SHORTAGES[shortage](disk, leave)
            daemon = daemon or smm.daemon(clinic.folder)
            daemon.signal(signal.SIGCONT)
            wait_for_problem(daemon, FULL, started and clinic.folder)
            disk.make_room()
            finish(daemon, clinic)
            assert FULL in clinic.folder.log
        count("full disks")


@pytest.mark.parametrize("shortage", SHORTAGES)
@pytest.mark.parametrize("end", [None, "stop", "kill"])
def test_a_disk_that_fills_in_mid_file(smm, disk, clinic, shortage, end):
    daemon, stall = start_in_mid_file(smm, clinic, Stall)
    daemon.signal(signal.SIGSTOP)
    shutil.rmtree(clinic.folder / "request/.work")  # or sending would make room
    SHORTAGES[shortage](disk, 0)
    daemon.signal(signal.SIGCONT)
    stall.end()
    wait_for_problem(daemon, FULL, clinic.folder)
    if end:
        getattr(daemon, end)()
        daemon = smm.daemon(clinic.folder)
        wait_for_problem(daemon, FULL, clinic.folder)
    disk.make_room()
    finish(daemon, clinic, resends=clinic.setup.lanes if end else 0)


# Read-only folders


def test_a_disk_that_is_read_only_at_the_start(smm, disk, clinic):
    clinic.drop("a.hl7", mixed(20, "A"))
    disk.remount("ro")
    daemon = smm.daemon(clinic.folder)
    wait_for_problem(daemon, "Read-only file system")
    assert received(clinic) == []
    disk.remount("rw")
    finish(daemon, clinic)


@pytest.mark.parametrize("place", ["backup", "sent", "response", "history"])
def test_a_subfolder_that_is_remounted_read_only(smm, clinic, new_disk, place):
    disk = new_disk(clinic.folder / place)
    daemon = serve(smm, clinic)
    disk.remount("ro")
    clinic.drop("a.hl7", mixed(20, "A"))
    wait_for_problem(daemon, "Read-only file system", clinic.folder)
    disk.remount("rw")
    finish(daemon, clinic)


@needs_root
@pytest.mark.parametrize("pause", [Stall, Outage])
@pytest.mark.parametrize("place, mode", [("sent", 0o500), (".smm", 0o500), ("response", 0),
                                         ("backup", 0), (".", 0)])
def test_a_folder_that_smm_may_not_write(smm, clinic, scratch, pause, place, mode):
    give(clinic.folder.path, NOBODY)
    daemon, paused = start_in_mid_file(smm, clinic, pause, **as_nobody(smm, scratch))
    (clinic.folder / place).chmod(mode)
    paused.end()
    if pause is Stall:  # smm has open all that the three files need
        clinic.drop("d.hl7", mixed(1, "D"))
    wait_for_problem(daemon, "Permission denied", place != "." and clinic.folder)
    (clinic.folder / place).chmod(0o2770)
    finish(daemon, clinic)


# Folders that vanish


@pytest.mark.parametrize("pause", [Stall, Outage])
@pytest.mark.parametrize("what", ["connection", "root"])
def test_a_folder_that_is_moved_away_and_back(smm, root, scratch, clinic, pause, what):
    daemon, paused = start_in_mid_file(smm, clinic, pause)
    path = root if what == "root" else clinic.folder.path
    path.rename(scratch / "away")
    paused.end()
    wait_for_problem(daemon, str(clinic.folder.path))
    assert stays_true(lambda: not path.exists())
    (scratch / "away").rename(path)
    finish(daemon, clinic)


@pytest.mark.parametrize("pause", [Stall, Outage])
@pytest.mark.parametrize("dead", [False, True], ids=["sound", "dead"])
def test_a_disk_that_is_unmounted_and_comes_back(smm, full_size_only, disk, clinic, pause, dead):
    """No event tells of a mount, so this waits for timed scans."""
    daemon, paused = start_in_mid_file(smm, clinic, pause)
    if dead:
        disk.sync()
        disk.cut_power()
        paused.end()
        wait_for_problem(daemon, "Input/output error")
    paused.end()
    disk.unmount()
    wait_for_problem(daemon, str(clinic.folder.path))
    assert list(disk.path.iterdir()) == []
    disk.mount()
    finish(daemon, clinic, resends=clinic.setup.lanes if dead else 0)


# Mounts of their own


@pytest.mark.parametrize("kind", ["ext4", "fuse"])
@pytest.mark.parametrize("places", ["request", "backup", "request backup"])
def test_subfolders_on_mounts_of_their_own(smm, clinic, new_disk, new_fuse, places, kind):
    folder = clinic.folder
    for place in places.split():
        (new_disk if kind == "ext4" else new_fuse)(folder / place)
    messages = mixed(60, "A")
    for name, content in {"a.hl7": messages, "b.hl7": mixed(7, "B")}.items():
        folder.write(name, clinic.expect(name, content).content)
    for pause in Outage(clinic, messages[20]), Stall(clinic, messages[40]):
        daemon = smm.daemon(folder)
        pause.wait()
        daemon.kill()
        pause.end()
    finish(smm.daemon(folder), clinic, resends=clinic.setup.lanes)


# Requests that cannot be deleted


@pytest.fixture(params=["immutable", "read-only mount", "sticky folder", "read-only folder"])
def pinned(request, smm, scratch, clinic, new_disk):
    """Pins a request with no rejections. Gives options for smm, and a way to let the file go."""
    folder, how = clinic.folder, request.param
    disk = new_disk(folder.request) if how in ["immutable", "read-only mount"] else None
    path = folder.write("a.hl7", clinic.expect("a.hl7", mixed(6, "A")).content)
    if how == "immutable":
        run("chattr", "+i", path)
        return {}, lambda: run("chattr", "-i", path)
    if how == "read-only mount":
        (folder.request / ".smm").mkdir()
        disk.remount("ro")
        return {}, lambda: disk.remount("rw")
    give(folder.path, NOBODY)
    give(folder.request, 0)
    folder.request.chmod(0o1777 if how == "sticky folder" else 0o755)
    return as_nobody(smm, scratch), lambda: folder.request.chmod(0o777)


@needs_root
def test_a_request_that_cannot_be_deleted(smm, clinic, pinned):
    options, unpin = pinned
    for end in ["stop", "kill", "stop"]:
        daemon = serve(smm, clinic, **options)
        wait_until(lambda: "cannot be removed" in clinic.folder.log)
        daemon.signal(signal.SIGHUP)
        assert stays_true(lambda: len(received(clinic)) == 6, 0.3)
        getattr(daemon, end)()
    assert "1 file held" in smm.once(clinic.folder, **options).stderr
    assert clinic.folder.log.count("cannot be removed") == 1
    unpin()
    finish(smm.daemon(clinic.folder, **options), clinic)


# Hung mounts


@pytest.fixture(params=["the connection", "a plain subfolder", "a root"])
def share(request, root, scratch, new_fuse, new_clinic):
    """A FUSE mount, a clinic on it, and the roots to serve."""
    fuse = new_fuse((scratch if request.param == "a root" else root) / "share")
    remote = new_clinic(fuse.path if request.param == "the connection" else fuse.path / "remote")
    return fuse, remote, [fuse.path, root] if request.param == "a root" else [root]


def write(clinic, name, messages):
    clinic.folder.write(name, clinic.expect(name, messages).content)


def send_through(clinic, name):
    clinic.drop(f"{name}.hl7", mixed(10, name))
    wait_until_idle(clinic)


def start_and_hang(smm, share, moment, how):
    fuse, remote, roots = share
    messages = mixed(60, "A")
    write(remote, "a.hl7", messages)
    if moment == "before the start":
        how(fuse)
        return smm.daemon(*roots)
    stall = Stall(remote, messages[20])
    daemon = smm.daemon(*roots)
    stall.wait()
    if moment == "while idle":
        stall.end()
        wait_until_idle(remote)
    how(fuse)
    stall.end()
    daemon.signal(signal.SIGHUP)
    return daemon


MOMENTS = ["before the start", "in mid-file", "while idle"]


@pytest.mark.parametrize("moment", MOMENTS)
def test_a_hung_mount_stalls_only_itself(smm, root, clinic, new_clinic, share, moment):
    fuse, remote, _ = share
    daemon = start_and_hang(smm, share, moment, Fuse.hang)
    send_through(clinic, "B")
    send_through(newcomer := new_clinic(root / "region/newcomer"), "C")
    fuse.resume()
    finish(daemon, remote)
    clinic.check_finished()
    newcomer.check_finished()


@pytest.mark.parametrize("moment", MOMENTS[:2])
def test_a_hung_mount_is_reported_but_no_slow_peer(smm, full_size_only, clinic, share, moment):
    fuse, remote, _ = share
    messages = mixed(10, "B")
    stall = Stall(clinic, messages[5])
    clinic.drop("b.hl7", messages)
    daemon = start_and_hang(smm, share, moment, Fuse.hang)
    wait_until(lambda: "its disk does not answer" in said_by(daemon))
    fuse.resume()
    wait_until(lambda: "its disk answers again" in said_by(daemon))
    stall.end()
    finish(daemon, remote)
    assert str(clinic.folder.path) not in daemon.stderr


def has_exited(daemon):
    """The kernel lets no one reap a process to which a FUSE mount owes an answer."""
    return "(zombie)" in Path(f"/proc/{daemon.pid}/status").read_text()


@pytest.mark.parametrize("how", [Fuse.hang, Fuse.freeze])
@pytest.mark.parametrize("moment", MOMENTS)
def test_a_hung_mount_stalls_no_shutdown(smm, root, clinic, share, size, moment, how):
    fuse, remote, roots = share
    is_quick_case = (moment, how, remote.folder.path) == ("in mid-file", Fuse.hang, fuse.path)
    if not size(is_quick_case, True):
        pytest.skip("only in make torture")
    daemon = start_and_hang(smm, share, moment, how)
    send_through(clinic, "B")
    daemon.signal(signal.SIGTERM)
    wait_until(lambda: has_exited(daemon))
    assert clinic.folder.markers == ["smm-is-stopped"]

    successor = smm.daemon(*roots)
    send_through(clinic, "C")
    fuse.resume()
    assert daemon.wait().status == 0 and "its disk may be hung" in daemon.stderr
    successor.signal(signal.SIGHUP)  # or wait for its next scan
    finish(successor, remote, resends=remote.setup.lanes)
    clinic.check_finished()
