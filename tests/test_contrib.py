"""What surrounds the program: its man page, completion, systemd unit and example scripts."""

import contextlib
import functools
import os
import re
import shlex
import shutil
import signal
import socket
from pathlib import Path

import pytest
from harness import replies
from harness.folder import Folder
from harness.messages import vxu
from harness.process import (
    ALL_ACCEPTED, ALREADY_SERVED, PROGRAM, REJECTED_OR_HELD, USAGE_ERROR, Process,
)
from harness.shared import CHECKOUT
from harness.waiting import DEADLINE, stays_true

CONTRIB = CHECKOUT / "contrib"
UNIT = (CONTRIB / "smm.service").read_text()
BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")
ON_PATH = {"PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"}

needs_completion = pytest.mark.skipif(not BASH_COMPLETION.exists(), reason="needs bash-completion")


def run(*command, **options):
    return Process(command, ON_PATH, **options).wait()


@functools.cache
def options_by_command():
    listing = run("smm", "--help").stdout.partition("Commands:")[2]
    commands = re.findall(r"^ +(\w+)", listing, re.MULTILINE)
    assert "run" in commands
    helps = {name: run("smm", name, "--help").stdout for name in commands}
    return {
        name: set(re.findall(r"^  (?:-\w, )?(--[\w-]+)", text, re.MULTILINE))
        for name, text in helps.items()
    }


def test_the_man_page_has_each_command_with_exactly_its_options():
    page = (CHECKOUT / "doc" / "smm.1").read_text()
    entries = re.findall(r"^\.Ss smm (\w+)\n(.*?)(?=^\.S[sh] )", page, re.MULTILINE | re.DOTALL)
    described = {
        name: {"--help", *re.findall(r"--[\w-]+", " ".join(
            re.findall(r"^\.It .*", text.replace("Fl ", "-"), re.MULTILINE)))}
        for name, text in entries
    }
    assert described == options_by_command()


def complete(*lines, cwd=None):
    """What Tab offers at the end of each line."""
    script = f"source {BASH_COMPLETION}; source {shlex.quote(str(CONTRIB / 'smm.bash'))}\n"
    for line in lines:
        words = [word for word in re.split(r" |(=)", line) if word is not None]
        script += f"""
            COMP_LINE={shlex.quote(line)} COMP_POINT={len(line)} COMPREPLY=()
            COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1}
            _smm smm; (IFS='|'; echo "${{COMPREPLY[*]}}")"""
    bash = run("bash", "-c", script, cwd=cwd)
    assert bash.stderr == ""
    return [set(filter(None, offer.split("|"))) for offer in bash.stdout.splitlines()]


@needs_completion
def test_completion_offers_each_command_and_its_options():
    commands = options_by_command()
    first, *offers = complete("smm ", *(f"smm {name} --" for name in commands))
    assert first == {*commands, "--help", "--version"}
    assert offers == list(commands.values())


@needs_completion
def test_completion_offers_files_or_folders_where_they_fit(root):
    (root / "my clinic").mkdir()
    (root / "my.ini").touch()
    expected = {
        "smm che": {"check"},
        "smm run --on": {"--once"},
        "smm run ": {"my clinic"},
        "smm run --once m": {"my clinic"},
        "smm run --config ": {"my clinic", "my.ini"},
        "smm run --config=my.": {"my.ini"},
        "smm preview clinic my.": {"my.ini"},
        "smm demo --keep ": {"my clinic"},
        "smm demo ": set(),
        "smm init --label ": set(),
        "smm nonsense ": set(),
    }
    assert dict(zip(expected, complete(*expected, cwd=root))) == expected


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
def test_systemd_finds_no_fault_in_the_unit(scratch):
    (scratch / "smm.service").write_text(UNIT.replace("/usr/bin/smm", str(PROGRAM)))
    verdict = run("systemd-analyze", "verify", "--man=no", scratch / "smm.service")
    assert verdict.status == 0, verdict.stderr
    assert "smm.service" not in verdict.stderr


class Manager:
    """systemd's end of the notification socket."""

    def __init__(self, name):
        self.environment = {"NOTIFY_SOCKET": name}
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.socket.bind(re.sub("^@", "\0", name))
        self.socket.settimeout(DEADLINE)

    def hear(self, news):
        """Waits for this news, and returns what came before it."""
        return list(iter(lambda: self.socket.recv(4096).decode(), news))

    def fill(self):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as other:
            with contextlib.suppress(BlockingIOError):
                while True:
                    other.sendto(b"STATUS=busy", self.socket.getsockname())


@pytest.fixture
def manager(request, scratch):
    manager = Manager(getattr(request, "param", "") + str(scratch / "notify"))
    with manager.socket:
        yield manager


@pytest.mark.parametrize("manager", ["", "@"], ids=["path", "abstract"], indirect=True)
def test_a_fresh_service_gets_ready_idles_reloads_and_stops(smm, scratch, root, manager):
    ini = (CONTRIB / "smm.ini").read_text().replace("/var/lib/smm/connections", str(root))
    (scratch / "smm.ini").write_text(ini)
    command = re.search("^ExecStart=/usr/bin/smm (.*)", UNIT, re.MULTILINE)[1]
    daemon = smm.start(*command.replace("/etc/smm", str(scratch)).split(),
                       environment=manager.environment | {"WATCHDOG_USEC": "100000"})
    manager.hear("READY=1")
    daemon.signal(signal.SIGHUP)
    for _ in range(3):
        assert manager.hear("WATCHDOG=1") == []
    daemon.signal(signal.SIGTERM)
    manager.hear("STOPPING=1")
    assert daemon.wait().status == 0
    assert "no connection yet" in daemon.stderr


def test_a_busy_manager_delays_no_message_and_still_learns_of_the_start(smm, folder, manager):
    manager.fill()
    smm.daemon(folder, environment=manager.environment)
    folder.drop("a.hl7", vxu("M1"))
    folder.wait_until_sent("a.hl7")
    assert set(manager.hear("READY=1")) == {"STATUS=busy"}


def test_the_watchdog_of_another_process_is_not_fed(smm, root, manager):
    watchdog = {"WATCHDOG_USEC": "4000", "WATCHDOG_PID": str(os.getpid())}
    daemon = smm.daemon(root, environment=manager.environment | watchdog)
    assert manager.hear("READY=1") == []
    assert stays_true(lambda: daemon.running, 0.1)
    daemon.stop()
    assert manager.hear("STOPPING=1") == []


def test_a_daemon_that_is_locked_out_never_claims_to_be_ready(smm, folder, manager):
    smm.daemon(folder)
    folder.wait_for_marker("smm-is-waiting")
    assert smm.daemon(folder, environment=manager.environment).wait().status == ALREADY_SERVED
    assert manager.hear("STOPPING=1") == []


def test_the_crontab_s_lines_run_and_send(scratch, registry):
    Folder(scratch / "connections" / "clinic", registry).drop("a.hl7", vxu("M1"))
    jobs = re.findall(r"^[\d*]\S*(?: \S+){4} (.*)", (CONTRIB / "crontab").read_text(), re.MULTILINE)
    for job in jobs:
        shell = Process(["sh", "-c", job], ON_PATH | {"HOME": str(scratch)}).wait()
        assert (shell.status, shell.stderr) == (0, "")
    assert registry.control_ids == ["M1"]


def test_rejected_files_are_requeued_whatever_their_names(smm, root, registry):
    names = ["-n.hl7", "two words", "$(touch gotcha) *.hl7", "new\nline.hl7", "caf\udce9.hl7"]
    ids = [f"M{number}" for number in range(len(names))]
    folder = Folder(root / "-odd [clinic]", registry, request="requests")
    for name, control_id in zip(names, ids):
        folder.drop(name, vxu(control_id))
    accepting, registry.answer = registry.answer, replies.rejecting(*ids)
    assert smm.once(folder).status == REJECTED_OR_HELD
    rejected = folder.names("requests")
    stray = root / "no connection" / "request" / "a.rejected.hl7"
    stray.parent.mkdir(parents=True)
    stray.touch()

    listing = run(CONTRIB / "requeue-rejected", "--dry-run", root)
    assert (listing.status, len(listing.stdout.splitlines())) == (0, len(names))
    assert folder.names("requests") == rejected

    requeue = run(CONTRIB / "requeue-rejected", "--", folder.path.name, ".", cwd=root)
    assert (requeue.status, requeue.stderr) == (0, "")
    registry.answer = accepting
    assert smm.once(folder).status == ALL_ACCEPTED
    assert sorted(registry.control_ids) == sorted(ids * 2)
    assert folder.names("requests") == []
    assert stray.exists()


def test_requeueing_needs_a_root_that_exists(root):
    assert run(CONTRIB / "requeue-rejected").status == USAGE_ERROR
    missing = run(CONTRIB / "requeue-rejected", root / "missing")
    assert missing.status == 1
    assert "missing" in missing.stderr
