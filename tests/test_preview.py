"""smm preview."""

import contextlib
import os
import pty
import subprocess

import pytest

from harness.folder import PASSWORD, snapshot
from harness.messages import FILE_HEADER, qbp, vxu
from harness.process import ALL_ACCEPTED, REJECTED_OR_HELD, SETUP_PROBLEM, USAGE_ERROR
from harness.rules import FilteringFolder, dose, with_rules

CANNOT_READ = 66


def lines(message):
    return message.decode().replace("\r", "\n")


def test_it_prints_what_is_then_sent_and_changes_nothing(smm, root, folder, registry):
    folder.configure(with_rules("MSH-8=[PASSWORD]", "PID-2=[FILENAME]", "PID-5.2=Zoë"))
    file = folder.drop("a.hl7", vxu("M1"), vxu("M2", charset="8859/1"))
    before = snapshot(root)
    result = smm.run("preview", folder, file)
    assert (result.status, result.stderr) == (ALL_ACCEPTED, "")
    assert snapshot(root) == before and registry.connections == []

    smm.once(folder)
    first, second = (lines(m).replace(PASSWORD, "***") for m in registry.messages)
    assert "|***|" in first and "Zoë" in second
    assert result.stdout == (f"--- Message 1 (M1) to Test registry\n{first}\n"
                             f"--- Message 2 (M2) to Test registry\n{second}")


def test_the_diff_has_only_what_changes(smm, folder):
    folder.configure(with_rules("OBX#2-2=[PASSWORD]", "OBX#3-2=y", "remove segment NTE#2",
                                "insert segment RXR after RXA"))
    file = folder.drop("a.hl7", vxu("M1", "NTE|", "OBX|1", "OBX|2", "OBX|3", "NTE|", "RXR|"),
                       qbp("Q1"))
    assert smm.run("preview", "--diff", folder, file).stdout.splitlines() == [
        "--- Message 1 (M1) to Test registry",
        "+RXR|", "-OBX|2", "+OBX|2|***|", "-OBX|3", "+OBX|3|y|", "-NTE|",
        "",
        "--- Message 2 (Q1) to Test registry: no change",
    ]


def test_each_destination_and_each_rejection(smm, root, registry):
    folder = FilteringFolder(root / "clinic", registry, {"NORTH": {}, "SOUTH": {}})
    file = folder.drop("a.hl7", vxu("M1", dose("NORTH"), dose("SOUTH")), qbp("Q1"),
                       vxu("M3") + b"NTE|\xff\r")
    result = smm.run("preview", folder, file)
    north, south, query, broken = (part.strip() + "\n" for part in result.stdout.split("\n\n"))
    assert north == "--- Message 1 (M1) to NORTH\n" + lines(vxu("M1", dose("NORTH")))
    assert south == "--- Message 1 (M1) to SOUTH\n" + lines(vxu("M1", dose("SOUTH")))
    assert query.startswith("--- Message 2 (Q1) would be rejected: the RXA filter finds no")
    assert broken.startswith("--- Message 3 (M3) would be rejected: byte 0xFF in NTE-1")
    assert result.status == REJECTED_OR_HELD


def test_a_terminal_gets_no_control_characters(smm, folder):
    file = folder.drop("a.hl7", vxu("M\x1b1", "NTE|\x1b[2J\x9b"))
    assert "NTE|\x1b[2J\x9b\n" in smm.run("preview", folder, file).stdout

    screen, terminal = pty.openpty()
    subprocess.run([smm.program, "preview", folder, file], stdout=terminal, check=True)
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError):
        while more := os.read(screen, 4096):
            shown += more
    os.close(screen)
    assert b"NTE|\\x1B[2J" in shown and shown.isascii() and b"\x1b" not in shown


@pytest.mark.parametrize("name, content, reason, is_shown", [
    ("a.hl7", FILE_HEADER + vxu("M1"), "FTS", False),
    ("a.hl7", b"A shopping list\n", "MSH", False),
    ("a.tmp", vxu("M1"), "name", True),
    ("a.rejected.hl7", vxu("M1"), "name", True),
], ids=["unfinished", "no message", "temporary", "rejected"])
def test_a_file_that_would_be_held(smm, folder, name, content, reason, is_shown):
    result = smm.run("preview", folder, folder.drop(name, content))
    assert result.status == REJECTED_OR_HELD
    assert f"{name} would be held: " in result.stderr and reason in result.stderr
    assert ("PID|" in result.stdout) == is_shown


def test_mistakes(smm, root, folder):
    file = folder.drop("a.hl7", vxu("M1"))
    os.mkfifo(root / "pipe")
    for arguments, status, words in [
        ([folder], USAGE_ERROR, "one file"),
        ([folder, root / "absent"], CANNOT_READ, "No such file"),
        ([folder, root / "pipe"], CANNOT_READ, "not a regular file"),
        ([root, file], SETUP_PROBLEM, "smm.config.txt"),
        ([root / "absent", file], SETUP_PROBLEM, "No such file"),
    ]:
        result = smm.run("preview", *arguments)
        assert (result.status, result.stdout) == (status, "") and words in result.stderr


def test_a_faulty_config_gives_all_its_faults(smm, folder):
    folder.configure(with_rules("PID=X", "MSH-1=X"))
    result = smm.run("preview", folder, folder.drop("a.hl7", vxu("M1")))
    last = len(folder.config.read_text().splitlines())
    assert (result.status, result.stdout) == (SETUP_PROBLEM, "")
    assert all(f"smm.config.txt:{line}: " in result.stderr for line in [last - 1, last])
