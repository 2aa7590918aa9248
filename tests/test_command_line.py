"""Arguments, smm.ini, exit codes and use from cron."""

import re

import pytest

from harness import replies
from harness.folder import Folder
from harness.messages import FILE_HEADER, vxu
from harness.process import (
    ALL_ACCEPTED,
    ALREADY_SERVED,
    REJECTED_OR_HELD,
    SETUP_PROBLEM,
    TRY_LATER,
    USAGE_ERROR,
)


@pytest.mark.smoke
def test_help_and_version(smm):
    shown = smm.run("--help")
    assert shown.status == 0 and "run" in shown.stdout and "demo" in shown.stdout
    shown = smm.run("run", "--help")
    assert shown.status == 0 and "--once" in shown.stdout and "--config" in shown.stdout
    shown = smm.run("--version")
    assert shown.status == 0 and re.match(r"smm \d+\.\d+", shown.stdout)


@pytest.mark.parametrize("arguments", ["", "fly", "run --fast .", "run --config"])
def test_a_usage_error(smm, root, arguments):
    result = smm.run(*arguments.split(), cwd=root)
    assert (result.status, result.stdout) == (USAGE_ERROR, "")
    assert result.stderr


@pytest.mark.parametrize("files", [0, 1])
def test_once_is_silent_when_all_is_well(smm, root, folder, files):
    for _ in range(files):
        folder.drop("a.hl7", vxu("M1"))
    result = smm.once(root)
    assert (result.status, result.stdout, result.stderr) == (ALL_ACCEPTED, "", "")


@pytest.mark.parametrize("content", [b"Dear registry,\n", FILE_HEADER + vxu("M1")])
def test_once_reports_a_held_file(smm, folder, content):
    folder.drop("a.hl7", content)
    result = smm.once(folder)
    assert result.status == REJECTED_OR_HELD
    assert str(folder.path) in result.stderr
    assert folder.markers == ["smm-is-waiting"]


@pytest.mark.parametrize(
    "answers, status",
    [
        ([replies.accept, replies.reject], REJECTED_OR_HELD),
        ([replies.reject, lambda request: replies.web_page(503)], TRY_LATER),
        ([lambda request: replies.web_page(401), lambda request: replies.web_page(503)],
         SETUP_PROBLEM),
    ],
)
def test_once_exits_with_the_worst_result(smm, root, new_registry, answers, status):
    for number, answer in enumerate(answers):
        registry = new_registry()
        registry.answer = answer
        Folder(root / f"clinic{number}", registry).drop("a.hl7", vxu("M1"))
    result = smm.once(root)
    assert result.status == status
    assert "clinic1" in result.stderr


def test_a_missing_root_is_a_setup_problem_for_itself_only(smm, root, folder, registry):
    folder.drop("a.hl7", vxu("M1"))
    result = smm.once(root / "absent", folder)
    assert result.status == SETUP_PROBLEM and "absent" in result.stderr
    assert registry.control_ids == ["M1"]


def test_relative_and_overlapping_roots(smm, root, folder, registry):
    folder.drop("a.hl7", vxu("M1"))
    assert smm.once(".", "clinic/", root, cwd=root).status == ALL_ACCEPTED
    assert registry.control_ids == ["M1"]


def test_roots_come_from_smm_ini(smm, scratch, registry):
    for name in ["north", "south"]:
        Folder(scratch / name / "clinic", registry).drop("a.hl7", vxu(name))
    (scratch / "smm.ini").write_text(f"[smm]\nroots = {scratch}/north, south\n")
    assert smm.once("--config", scratch / "smm.ini").status == ALL_ACCEPTED
    assert sorted(registry.control_ids) == ["north", "south"]


@pytest.mark.parametrize("text, cause", [(None, "smm.ini"), ("[smm]\nrots = root\n", "rots")])
def test_a_faulty_smm_ini(smm, scratch, text, cause):
    if text:
        (scratch / "smm.ini").write_text(text)
    result = smm.once("--config", scratch / "smm.ini")
    assert result.status == SETUP_PROBLEM and cause in result.stderr


def test_the_crontab_line_does_no_harm_to_a_live_daemon(smm, root, folder, registry):
    smm.daemon(root)
    folder.wait_for_marker("smm-is-waiting")
    second = smm.run("run", root)
    assert (second.status, second.stdout, second.stderr) == (ALREADY_SERVED, "", "")
    assert smm.once(root).status == ALREADY_SERVED
    assert folder.markers == ["smm-is-waiting"]
    folder.drop("a.hl7", vxu("M1"))
    folder.wait_until_sent("a.hl7")
    assert registry.control_ids == ["M1"]


def test_the_crontab_line_restarts_a_dead_daemon(smm, root, folder, registry):
    daemon = smm.daemon(root)
    folder.wait_for_marker("smm-is-waiting")
    daemon.kill()
    folder.drop("a.hl7", vxu("M1"))
    smm.daemon(root)
    folder.wait_until_sent("a.hl7")
    assert registry.control_ids == ["M1"]
