"""Running smm without root's rights, in tests that themselves need them."""

import os
import shutil

import pytest

NOBODY = 65534

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def give(path, owner):
    """Hands a folder and all in it to a user, and to the group with the same number."""
    for entry in [path, *path.rglob("*")]:
        os.chown(entry, owner, owner, follow_symlinks=False)


def as_nobody(smm, scratch):
    """Options for starting smm as nobody, from a copy, since nobody may not reach the build."""
    if smm.program.parent != scratch:
        smm.program = scratch / os.path.basename(shutil.copy(smm.program, scratch))
    return {"user": NOBODY, "group": NOBODY, "extra_groups": [], "cwd": scratch}
