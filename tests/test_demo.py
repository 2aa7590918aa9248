"""smm demo: what it says, and that the folder bears it out."""

import re
import shutil

import pytest
from harness.process import USAGE_ERROR
from harness.shared import CHECKOUT

SAMPLES = sorted((CHECKOUT / "samples").glob("*.hl7"))


def control_ids(path):
    lines = path.read_text().splitlines()
    return [line.split("|")[9] for line in lines if line.startswith("MSH|")]


def test_tells_of_the_outage_the_rejection_and_the_answer(smm):
    demo = smm.run("demo")
    assert (demo.status, demo.stderr) == (0, "")
    story = [
        r"https://127\.0\.0\.1:\d+/", "503", "smm-has-problem", "request/2-tuesday.hl7",
        "MON-1 +Ada Example +accepted", "TUE-2 +Imani Standin +REJECTED", "birth date",
        "WED-1 +Ada Example +answered", "2026-03-02  MMR", "2026-03-03  Hep A",
        "2-tuesday.rejected.hl7", "6 accepted, 1 rejected",
    ]
    assert re.search(".*".join(story), demo.stdout, re.DOTALL), demo.stdout


@pytest.mark.smoke
def test_a_copy_works_anywhere_and_leaves_nothing_behind(smm, scratch):
    smm.program = shutil.copy(smm.program, scratch)
    demo = smm.run("demo", cwd=scratch, environment={"TMPDIR": str(scratch)})
    assert demo.status == 0, demo.stderr
    assert f"{scratch}/smm-demo-" in demo.stdout
    assert [path.name for path in scratch.iterdir()] == ["smm"]


@pytest.mark.parametrize("name", ["root", "new/föl der"])
def test_the_kept_folder_holds_each_message_once(smm, scratch, root, name):
    assert smm.run("demo", "--keep", name, cwd=scratch).status == 0
    kept = scratch / name
    assert len(SAMPLES) == 3
    for sample in SAMPLES:
        assert (kept / "backup" / sample.name).read_bytes() == sample.read_bytes()
        assert control_ids(kept / "sent" / sample.name) == control_ids(sample)
        replies = (kept / "response" / sample.name).read_text()
        assert re.findall(r"^MSA\|A[AE]\|(.*)", replies, re.MULTILINE) == control_ids(sample)

    [rejected] = (kept / "request").iterdir()
    assert control_ids(rejected) == ["TUE-2"]
    assert "birth date (PID-7) is missing" in rejected.read_text()
    assert "503" in (kept / "smm.log.txt").read_text()
    assert [path.name for path in kept.glob("smm-*")] == ["smm-is-waiting"]
    assert "PRIVATE KEY" not in (kept / "registry.pem").read_text()


def test_a_folder_that_is_in_use_is_left_alone(smm, root):
    (root / ".notes").write_text("mine")
    demo = smm.run("demo", "--keep", root)
    assert demo.status == 1
    assert "not empty" in demo.stderr
    assert [path.name for path in root.iterdir()] == [".notes"]


def test_a_file_is_no_folder_to_keep(smm, root):
    (root / "notes").write_text("mine")
    demo = smm.run("demo", "--keep", root / "notes")
    assert demo.status == 1
    assert "Not a directory" in demo.stderr


def test_a_folder_without_the_option_is_a_usage_error(smm, root):
    demo = smm.run("demo", root)
    assert demo.status == USAGE_ERROR
    assert "--keep" in demo.stderr
