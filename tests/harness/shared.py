"""Finds the public sample files and schemas, which are kept outside the project."""

import os
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]
SHARED = Path(os.environ.get("SMM_SHARED") or CHECKOUT.parent / "shared")


def shared_file(name):
    """The path of a shared file. Skips the calling test if there is none."""
    path = SHARED / name
    if not path.exists():
        pytest.skip(f"{SHARED} is missing or incomplete; set SMM_SHARED")
    return path
