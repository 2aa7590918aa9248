"""Running smm without root's rights, in tests that themselves need them."""

import os
import shutil

import pytest

NOBODY = 65534
_AS_NOBODY = {"user": NOBODY, "group": NOBODY, "extra_groups": []}

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def give(path, owner):
    """Hands a folder and all in it to a user, and to the group with the same number."""
    for entry in [path, *path.rglob("*")]:
        os.chown(entry, owner, owner, follow_symlinks=False)


def server_user(path):
    """Options for starting a server without root's rights. Its folder becomes its own."""
    if os.geteuid() != 0:
        return {"user": os.geteuid(), "group": os.getegid()}
    give(path, NOBODY)
    return _AS_NOBODY


def as_nobody(smm, scratch):
    """Options for starting smm as nobody, from a copy, since nobody may not reach the build."""
    if smm.program.parent != scratch:
        smm.program = scratch / os.path.basename(shutil.copy(smm.program, scratch))
    return _AS_NOBODY | {"cwd": scratch}
