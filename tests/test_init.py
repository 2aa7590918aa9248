"""smm init: a connection that works, or nothing at all."""

import os
import pty
import re
import select
import shlex
import signal
import stat
import subprocess
import termios

import pytest

from harness.folder import PASSWORD
from harness.messages import ack, vxu
from harness.process import ALL_ACCEPTED, PROGRAM, SETUP_PROBLEM, USAGE_ERROR
from harness.shared import CHECKOUT
from harness.waiting import DEADLINE

CANNOT_CREATE = 73
URL = "https://127.0.0.1:1/iis"
NEEDED = ["--type", "SOAP", "--url", URL]


def init(*arguments, typed=""):
    return subprocess.run([PROGRAM, "init", *arguments], input=typed, capture_output=True,
                          encoding="utf-8", timeout=DEADLINE)


def config_lines(folder):
    return (folder / "smm.config.txt").read_text(encoding="utf-8").splitlines()[1:]


class Terminal:
    """smm on a pseudo-terminal, and the person in front of it."""

    def __init__(self, *arguments):
        self._ours, self._theirs = pty.openpty()
        self.screen = ""
        self.process = subprocess.Popen([PROGRAM, *arguments], stdin=self._theirs,
                                        stdout=self._theirs, stderr=self._theirs)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._ours)
        os.close(self._theirs)

    def see(self, pattern):
        fresh = ""
        while not re.search(pattern, fresh, re.DOTALL):
            assert select.select([self._ours], [], [], DEADLINE)[0], self.screen + fresh
            fresh += os.read(self._ours, 4096).decode()
        self.screen += fresh

    def answer(self, question, text, end="\n"):
        self.see(question + ".*: $")
        os.write(self._ours, (text + end).encode())

    @property
    def echoes(self):
        return bool(termios.tcgetattr(self._theirs)[3] & termios.ECHO)


@pytest.fixture
def ca_file(scratch, authority):
    (scratch / "authority.crt").write_bytes(authority.pem)
    return scratch / "authority.crt"


def test_the_readmes_first_steps(smm, scratch, registry, ca_file):
    readme = (CHECKOUT / "README").read_text().replace("~", str(scratch))
    making, checking, sending = (shlex.split(line, comments=True)
                                 for line in re.findall(r"^    smm (.*)", readme, re.MULTILINE)[:3])
    with Terminal(*making, "--ca-file", ca_file) as terminal:
        terminal.answer("Label", "")
        terminal.answer("Type", "")
        terminal.answer("URL", registry.url)
        terminal.answer("Facility Id", "FAC001")
        terminal.answer("User Id", "clinic_user")
        terminal.answer("Password", PASSWORD)
        terminal.see("smm check --connect.*smm run --once")
        assert terminal.process.wait(DEADLINE) == 0
        assert terminal.echoes and PASSWORD not in terminal.screen

    checked = smm.run(*checking)
    assert checked.status == 0 and ": ok: registry (SOAP" in checked.stdout
    assert registry.requests == []
    (scratch / "connections/registry/request/a.hl7").write_bytes(vxu("M1"))
    sent = smm.run(*sending)
    assert (sent.status, sent.stderr) == (ALL_ACCEPTED, "")
    assert (scratch / "connections/registry/response/a.hl7").read_bytes() == ack("M1")
    assert registry.requests[0].fields["password"] == PASSWORD


def test_a_wrong_answer_is_asked_again(root):
    with Terminal("init", root / "a", "--label", "A", "--user-id", "u", "--facility-id", "") as at:
        at.answer("Type", "SAOP")
        at.answer('nearest known type is "SOAP".*Type', "?")
        at.answer("MLLP.*Type", "soap")
        at.answer("URL", "")
        at.answer("whole address.*URL", URL)
        at.answer("Password", "p")
        assert at.process.wait(DEADLINE) == 0
    assert config_lines(root / "a") == [
        "Label: A", "Type: soap", f"URL: {URL}", "User Id: u", "Password: p"]


def test_giving_up_leaves_nothing_and_restores_the_terminal(root):
    with Terminal("init", root / "a") as terminal:
        terminal.answer("Label", "", end="\x04")
        assert terminal.process.wait(DEADLINE) == USAGE_ERROR
    with Terminal("init", root / "a", *NEEDED, "--user-id", "u") as terminal:
        terminal.see("Password.*: $")
        assert not terminal.echoes
        terminal.process.send_signal(signal.SIGINT)
        assert terminal.process.wait(DEADLINE) == -signal.SIGINT and terminal.echoes
    assert os.listdir(root) == []


@pytest.mark.parametrize("password", ["pä:ss # word", " blanks at both ends "])
def test_options_make_a_connection_that_sends(smm, root, registry, ca_file, password):
    folder = root / "new/Zoë's clinic"
    result = init(f"{folder}/", "--type", "SOAP", "--url", registry.url, "--user-id", "José",
                  "--password-file", "-", "--facility-id", "F1", "--ca-file", ca_file,
                  "--set", "settle time:0", typed=password + "\r\n")
    assert (result.returncode, result.stderr) == (0, "") and password not in result.stdout
    assert str(folder) in shlex.split(result.stdout.splitlines()[1])
    for path in root.rglob("*"):
        assert stat.S_IMODE(path.stat().st_mode) == (0o2770 if path.is_dir() else 0o640)

    ca_file.unlink()
    (folder / "request/a.hl7").write_bytes(vxu("M1"))
    assert smm.once(root).status == ALL_ACCEPTED
    fields = registry.requests[0].fields
    assert [fields[name] for name in ("username", "password", "facilityID")] == [
        "José", password, "F1"]


def test_a_file_form_stands_for_its_key(root):
    (root / "url").write_text(URL)
    (root / "secret").write_text("hush")
    files = ["--set", "URL File: url", "--set", "Password File: secret"]
    assert init(root, "--type", "SOAP", "--user-id", "u", *files).returncode == 0
    assert "hush" not in "".join(config_lines(root))


def test_each_set_of_a_list_adds_an_item(root):
    rules = ["--set", "Custom Transformations: MSH-4=A", "--set", "Custom Transformations: clean"]
    assert init(root, *NEEDED, *rules).returncode == 0
    assert config_lines(root)[-3:] == ["Custom Transformations:", " + MSH-4=A", " + clean"]


@pytest.mark.parametrize("options, typed, status, words", [
    (["--user-id", "u"], "", USAGE_ERROR, "--type --url --password-file"),
    ([*NEEDED, "--label", "a\nProxy: hush"], "", USAGE_ERROR, "single line"),
    ([*NEEDED, "--set", "Timeout: 5s\rProxy: hush"], "", USAGE_ERROR, "single line"),
    ([*NEEDED, "--password-file", "-"], "hush\nProxy: x\n", USAGE_ERROR, "one line"),
    ([*NEEDED, "--password-file", "-"], "", USAGE_ERROR, "empty"),
    ([*NEEDED, "--password-file", "hush"], "", USAGE_ERROR, "cannot be opened"),
    ([*NEEDED, "--set", "password: hush"], "", USAGE_ERROR, "--password-file"),
    ([*NEEDED, "--set", "Timeuot: 5s"], "", USAGE_ERROR, '"Timeout"'),
    ([*NEEDED, "--set", "URL: x"], "", USAGE_ERROR, "twice"),
    ([*NEEDED, "--set", "Timeout: soon"], "", SETUP_PROBLEM, "smm: Timeout"),
    (["--type", "SAOP", "--url", URL], "", SETUP_PROBLEM, "SOAP"),
])
def test_a_refusal_says_why_and_leaves_nothing(root, options, typed, status, words):
    result = init(root / "a/b", *options, typed=typed)
    assert (result.returncode, result.stdout, os.listdir(root)) == (status, "", [])
    assert words in result.stderr and "hush" not in result.stderr


def test_a_fault_spares_what_was_there(root, ca_file):
    (root / "requests").mkdir()
    result = init(root, *NEEDED, "--ca-file", ca_file, "--set", "Timeout: soon")
    assert (result.returncode, os.listdir(root)) == (SETUP_PROBLEM, ["requests"])
    assert init(root, *NEEDED).returncode == 0
    assert sorted(os.listdir(root)) == ["requests", "smm.config.txt"]


@pytest.mark.parametrize("place, words", [(".", "exists"), ("in", "inside"), ("..", "hide")])
def test_no_connection_is_replaced_or_hidden(root, folder, place, words):
    before = folder.config.read_bytes(), sorted(root.rglob("*"))
    result = init(f"{folder.path}/{place}", *NEEDED)
    assert result.returncode == CANNOT_CREATE and words in result.stderr
    assert (folder.config.read_bytes(), sorted(root.rglob("*"))) == before
