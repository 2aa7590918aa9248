"""Modes and groups, symlinks, and what a config that others can change may name."""

import os
import stat

import pytest

from harness import replies
from harness.messages import ack, vxu
from harness.process import ALL_ACCEPTED, SETUP_PROBLEM
from harness.users import NOBODY, needs_root

STAFF = 4242


def made_by_smm(smm, folder, registry, umask):
    """Has smm make one of everything, and gives the status of each thing made."""
    registry.answer_first(replies.returning(ack("M1", "AR") + vxu("U1")), replies.web_page(503))
    folder.drop("a.hl7", vxu("M1"), vxu("M2"))
    before = set(folder.path.rglob("*"))
    smm.once(folder, umask=umask)
    made = set(folder.path.rglob("*")) - before
    assert {folder / "request/a.rejected.hl7", folder / "request/.work"} <= made
    return {path: path.stat() for path in made}


@pytest.mark.parametrize("umask", [0o000, 0o077])
def test_modes_do_not_depend_on_the_umask(smm, folder, registry, umask):
    for path, status in made_by_smm(smm, folder, registry, umask).items():
        assert stat.S_IMODE(status.st_mode) == (0o2770 if path.is_dir() else 0o660), path


@needs_root
def test_everything_gets_the_connection_folders_group(smm, folder, registry):
    os.chown(folder, -1, STAFF)
    for path, status in made_by_smm(smm, folder, registry, 0o022).items():
        assert status.st_gid == STAFF, path


@pytest.mark.parametrize(
    "name", ["backup", "sent", "response", "history", ".smm", "request/.work"]
)
def test_it_does_not_write_into_a_linked_folder(smm, folder, registry, scratch, name):
    outside = scratch / "outside"
    outside.mkdir()
    (folder / name).symlink_to(outside)
    registry.answer_first(replies.returning(ack("M1")), replies.web_page(503))
    folder.drop("a.hl7", vxu("M1"), vxu("M2"))
    smm.once(folder)
    assert os.listdir(outside) == []
    assert "a.hl7" in folder.names("request")


@pytest.mark.parametrize(
    "name", ["smm.log.txt", "smm.lock", "smm-is-waiting", "sent/a.hl7", "request/a.rejected.hl7"]
)
def test_it_does_not_write_to_a_linked_file(smm, folder, registry, scratch, name):
    outside = scratch / "outside"
    outside.write_bytes(b"precious")
    before = outside.stat()
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).symlink_to(outside)
    registry.answer = replies.reject
    folder.drop("a.hl7", vxu("M1"))
    smm.once(folder)
    assert outside.read_bytes() == b"precious"
    assert outside.stat().st_ctime_ns == before.st_ctime_ns


@pytest.fixture
def secret(folder, scratch):
    """A file outside the folder, named by the config, with a message waiting to carry it off."""
    path = scratch / "secret"
    path.write_text("outside")
    folder.configure({"Password": None, "Password File": path})
    folder.drop("a.hl7", vxu("M1"))
    return path


def test_a_trusted_config_may_name_any_path(smm, folder, registry, secret):
    assert smm.once(folder).status == ALL_ACCEPTED
    assert registry.requests[0].fields["password"] == "outside"


@pytest.mark.parametrize("path", [None, "../../secret", "link", "up/secret"])
def test_a_config_that_anyone_can_write_may_not(smm, folder, registry, secret, path):
    (folder / "link").symlink_to(secret)
    (folder / "up").symlink_to(secret.parent)
    folder.configure({"Password File": path or secret})
    folder.config.chmod(0o666)
    assert smm.once(folder).status == SETUP_PROBLEM
    assert registry.requests == []
    assert "Password File" in folder.log


@needs_root
@pytest.mark.parametrize("owner, group, mode", [(NOBODY, 0, 0o644), (0, STAFF, 0o664)])
def test_nor_may_one_that_another_user_or_group_can(smm, folder, secret, owner, group, mode):
    os.chown(folder.config, owner, group)
    folder.config.chmod(mode)
    assert smm.once(folder).status == SETUP_PROBLEM


def test_such_a_config_may_name_paths_inside_its_folder(smm, folder, registry, secret):
    (folder / "password").write_text("inside")
    folder.configure({"Password File": "password"})
    folder.config.chmod(0o666)
    assert smm.once(folder).status == ALL_ACCEPTED
    assert registry.requests[0].fields["password"] == "inside"
