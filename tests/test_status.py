"""smm status, and the progress bar that reads the same facts."""

import datetime
import json
import os
import pty
import re
import resource
import subprocess
import threading
import types

import pytest

from harness import replies
from harness.fleet import Fleet
from harness.folder import Folder, snapshot
from harness.messages import ack, vxu, vxus
from harness.process import PROGRAM, USAGE_ERROR, Smm, limited
from harness.readings import leave_readings
from harness.users import NOBODY, as_nobody, give, needs_root
from harness.waiting import DEADLINE, wait_until

WELL, NEEDS_A_LOOK, BROKEN = range(3)


def on_a_terminal(*arguments, steps=(), **environment):
    """What smm prints there. Each step is a text to wait for, and what to do with the process."""
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": ""} | environment
    shown, steps = b"", list(steps)
    command = ["timeout", "--foreground", str(DEADLINE), PROGRAM, *arguments]
    with subprocess.Popen(command, stdout=theirs, stderr=theirs,
                          env=environment) as process, open(ours, "rb", 0) as screen:
        os.close(theirs)
        with pytest.raises(OSError):
            while True:
                shown += screen.read(4096)
                if steps and steps[0][0] in shown:
                    steps.pop(0)[1](process)
    return shown.decode()


def answering(**exceptions):
    """Accepts all messages but those with these control ids."""
    def answer(request):
        control_id = re.search(rb"\|(M\d)\|", request.body)[1].decode()
        return exceptions.get(control_id) or replies.returning(ack(control_id))
    return answer


@pytest.fixture(scope="module")
def site(tmp_path_factory, authority):
    fleet = Fleet(tmp_path_factory.mktemp("status"), authority)
    fleet.add("well", {}, answering(), *vxus(3))
    fleet.add("rejected", {}, answering(M2=replies.returning(ack("M2", "AR"))), *vxus(3))
    fleet.add("outage", {}, replies.web_page(503), *vxus(3))
    fleet.add("refused", {}, replies.web_page(401), *vxus(2))
    fleet.add("midway", {}, answering(M3=replies.web_page(503)), *vxus(5))
    fleet.add("held", {"Label": "診療所 \x1b[31m" * 9}, answering()).drop("a\x1b\n.txt", b"hello")
    for name in ["added to", "touched", "replaced"]:
        fleet.add(name, {}, replies.web_page(503), *vxus(2))
    fleet.add("spoilt", {}, answering(), vxu("M1"))
    fleet.add("mended", {"Timeout": "soon"}, answering())
    fleet.add("later journal", {}, answering(), vxu("M1"))
    fleet.run()

    folders = fleet.folders
    folders["added to"].write("a.hl7", vxu("M3"))
    os.utime(folders["touched"].request / "a.hl7", (1, 1))
    folders["replaced"].drop("a.hl7", *vxus(3, "N"))
    folders["spoilt"].configure({"Timeout": "soon"})
    folders["mended"].configure({"Timeout": None})
    (folders["later journal"] / ".smm/journal").write_text("smm journal 9 00000000\n")
    new = fleet.add("new", {"Label": "Never run"}, answering(), *vxus(4))
    new.drop("b.hl7.tmp", vxu("M1"))
    new.drop("c.hl7", b"FHS|^~\\&\r", vxu("M1"))
    os.mkfifo(new.request / "d")

    before = snapshot(fleet.root)
    run = Smm().run("status", "--json", fleet.root)
    assert snapshot(fleet.root) == before
    order = json.loads(run.stdout)["connections"]
    by_path = {facts["path"]: facts for facts in order}
    facts = {name: by_path[str(folder.path)] for name, folder in folders.items()}
    return types.SimpleNamespace(root=fleet.root, folders=folders, facts=facts, order=order)


@pytest.mark.parametrize("name, status, waiting, accepted, rejected, exit_status", [
    ("well", "waiting", 0, 3, 0, WELL),
    ("rejected", "waiting", 0, 2, 1, NEEDS_A_LOOK),
    ("outage", "problem", 3, 0, 0, NEEDS_A_LOOK),
    ("refused", "setup-problem", 2, 0, 0, BROKEN),
    ("midway", "problem", 3, 2, 0, NEEDS_A_LOOK),
    ("held", "waiting", 0, 0, 0, NEEDS_A_LOOK),
    ("added to", "problem", 3, 0, 0, NEEDS_A_LOOK),
    ("touched", "problem", 2, 0, 0, NEEDS_A_LOOK),
    ("replaced", "problem", 5, 0, 0, NEEDS_A_LOOK),
    ("spoilt", "setup-problem", 0, 1, 0, BROKEN),
    ("mended", "stopped", 0, 0, 0, WELL),
    ("later journal", "setup-problem", 0, 0, 0, BROKEN),
    ("new", "new", 4, 0, 0, NEEDS_A_LOOK),
])
def test_how_a_folder_stands(site, name, status, waiting, accepted, rejected, exit_status):
    facts = site.facts[name]
    assert [facts[key] for key in ["status", "waiting", "accepted", "rejected"]] == [
        status, waiting, accepted, rejected]
    assert (facts["oldest_waiting_seconds"] is not None) == (waiting > 0)
    assert (facts["last_success"] is not None) == (accepted > 0)
    assert (facts["problem"] is not None) == status.endswith("problem")
    assert facts["next_retry"] is None and not facts["daemon_alive"]
    assert Smm().run("status", site.folders[name]).status == exit_status


def test_files_that_need_a_person_are_named(site):
    assert site.facts["rejected"]["rejected_files"] == ["a.rejected.hl7"]
    (held,) = site.facts["held"]["held_files"]
    assert held["name"] == "a\x1b\n.txt" and "no HL7 message" in held["reason"]
    reasons = {file["name"]: file["reason"] for file in site.facts["new"]["held_files"]}
    assert list(reasons) == ["b.hl7.tmp", "c.hl7", "d"] and "FTS" in reasons["c.hl7"]
    assert site.facts["new"]["label"] == "Never run"


def test_the_table_puts_trouble_first_and_fits(site):
    healths = [facts["health"] for facts in site.order]
    assert healths == sorted(healths, key=["broken", "needs-a-look", "well"].index)
    run = Smm().run("status", site.root)
    assert run.status == BROKEN and "\x1b" not in run.stdout
    assert max(map(len, run.stdout.splitlines())) <= 100
    assert "setup-problem" in run.stdout.splitlines()[1]
    assert r"held: a\x1B\x0A.txt: it holds no HL7 message" in run.stdout
    assert "3 broken, 8 to look at, 2 well. No daemon is running. Free disk: " in run.stdout


def test_colour_is_for_terminals_that_want_it(site):
    assert "\x1b[32mwaiting" in on_a_terminal("status", site.root)
    assert "\x1b" not in on_a_terminal("status", site.root, NO_COLOR="1")


def test_nothing_to_show_is_not_well(smm, root):
    assert smm.run("status", root).status == BROKEN
    missing = smm.run("status", root / "missing")
    assert missing.status == BROKEN and "cannot open this root" in missing.stdout


def test_a_daemon_that_retries_and_dies(smm, folder, registry):
    folder.configure({"Retry Schedule": "1h"})
    registry.answer_first(replies.web_page(503))
    folder.drop("a.hl7", *vxus(2))
    daemon = smm.daemon(folder)
    folder.wait_for_marker("smm-has-problem")
    facts = smm.facts(folder)
    assert facts["daemon_alive"] and "503" in facts["problem"]
    retry = datetime.datetime.fromisoformat(facts["next_retry"])
    assert 3000 < (retry - datetime.datetime.now().astimezone()).total_seconds() < 4200

    daemon.kill()
    facts = smm.facts(folder)
    assert facts["daemon_died"] and facts["status"] == "stopped" and facts["next_retry"] is None
    assert smm.run("status", folder).status == BROKEN
    smm.once(folder)
    assert smm.run("status", folder).status == WELL


def test_a_problem_with_the_disk_names_no_file(smm, folder):
    folder.drop("Quillfeather.hl7", *vxus(500))
    smm.once(folder, **limited(resource.RLIMIT_FSIZE, 20000))
    facts = smm.facts(folder)
    assert "no room" in facts["problem"] and "Quillfeather" not in facts["problem"]
    assert facts["waiting"] == 500 and "Quillfeather" in folder.log


@needs_root
def test_a_new_folder_that_smm_cannot_write_is_not_well(smm, scratch, folder):
    give(folder.path, NOBODY)
    assert smm.run("status", folder, **as_nobody(smm, scratch)).status == WELL
    folder.path.chmod(0o550)
    result = smm.run("status", "--json", folder, **as_nobody(smm, scratch))
    assert result.status == BROKEN and "cannot write in it: Permission denied" in result.stdout


def test_answers_count_before_they_are_filed(smm, folder, registry):
    folder.configure({"Concurrency": "2"})
    registry.stall_at("M2")
    folder.drop("a.hl7", *(vxu(f"M{number}", patient=f"P{number}") for number in range(1, 7)))
    smm.daemon(folder)
    wait_until(lambda: len(registry.requests) == 6)
    wait_until(lambda: smm.facts(folder)["waiting"] == 1)
    assert smm.facts(folder)["accepted"] == 5
    registry.release()


def test_watch_shows_what_changes(folder):
    shown = on_a_terminal("status", "--watch", folder, steps=[
        (b"1 well", lambda process: folder.drop("a.txt", b"hello")),
        (b"held: a.txt", lambda process: process.terminate()),
    ])
    assert shown.count("\x1b[H") >= 2


def test_a_progress_bar_on_a_terminal(folder, registry):
    drawn = threading.Event()
    registry.answer = lambda request: drawn.wait(DEADLINE) and replies.accept(request)
    registry.stall_at("M9")
    folder.drop("a.hl7", *vxus(10))
    shown = on_a_terminal("run", "--once", folder, steps=[
        (b"0 of 10", lambda process: drawn.set()),
        (b" left", lambda process: registry.release()),
    ])
    assert re.search(r"\[#+\.+\] \d of \d+, [\d.]+/s, \d+s left", shown)
    assert shown.endswith("\r\x1b[K") and len(registry.requests) == 10


def test_an_answer_that_cannot_be_written_is_a_failure(smm, folder):
    with open("/dev/full", "w") as full:
        run = subprocess.run([smm.program, "status", "--json", folder], stdout=full,
                             stderr=subprocess.PIPE, text=True)
    assert run.returncode == 74 and "No space left" in run.stderr


def test_a_mistyped_command_gets_a_suggestion(smm):
    run = smm.run("stauts")
    assert run.status == USAGE_ERROR and "the nearest is 'status'" in run.stderr


def test_readings_are_tables_and_outlast_a_run_that_takes_none(smm, root, registry):
    folder = Folder(root / "ship", registry)
    leave_readings(smm, folder)
    smm.run("run", "--once", root)
    assert smm.run("status", root).stdout.split("\n")[2:7] == [
        "    TABLE                         LAST TRANSFER  NEXT TRANSFER  ROWS  BACKLOG",
        "    orders                               3h ago          in 4h   120      45s",
        "    <img src=x onerror=alert(1)>              -              -     0        -",
        "    QUEUE  DEPTH",
        '    a"b        7',
    ]
    readings = smm.facts(root)["readings"]
    assert readings["queue"] == {'a"b': {"depth": 7}}
    assert readings["table"]["orders"]["backlog_seconds"] == 45
