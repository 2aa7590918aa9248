"""smm check: each fault is named with its place, and nothing is changed."""

import fcntl
import os
import socket
import threading
from types import SimpleNamespace

import pytest

from harness.certificates import Authority
from harness.folder import PASSWORD, Folder, snapshot
from harness.process import SETUP_PROBLEM, USAGE_ERROR, Smm
from harness.registry import Registry
from harness.replies import fault, web_page
from harness.users import NOBODY, as_nobody, give, needs_root
from harness.waiting import DEADLINE

# The changes to a good config, whose last line is 9; the line at fault; what must be said of it.
FAULTY_CONFIGS = {
    "key": ({"Timeuot": "5s"}, 10, 'the nearest known key is "Timeout"'),
    "type": ({"Type": "SAOP"}, 2, '"SOAP"'),
    "ack-type": ({"Ack Type": "DEFALT"}, 10, '"DEFAULT"'),
    "file": ({"CA File": "absent.pem"}, 7, "absent.pem"),
    "url": ({"URL": "iis"}, 3, "URL"),
}


def lines_about(result, path):
    return [line for line in result.stdout.splitlines()
            if line.startswith((f"{path}:", f"{path}/"))]


@pytest.fixture(scope="module")
def mixed(tmp_path_factory, authority):
    """One check of many connections."""
    root = tmp_path_factory.mktemp("check")
    registry = Registry(authority)
    registry.listen()
    for name, (changes, _, _) in FAULTY_CONFIGS.items():
        Folder(root / name, registry, changes)
    Folder(root / "two-faults", registry, {"Timeout": "soon", "Charset": "none"})
    good = Folder(root / "deep/good", registry, {"URL": f"{registry.url}?token=hush"})
    Folder(good / "test/inner", registry, {"Type": "none"})
    Folder(root / "line\nbreak", registry)
    (Folder(root / "linked", registry) / "sent").symlink_to(root)
    (Folder(root / "both", registry) / "requests").mkdir()
    (root / "both/requests/a.hl7").touch()
    (Folder(root / "both-but-empty", registry) / "requests").mkdir()
    Folder(root / "plural", registry, request="requests").write("a.hl7", b"")
    Folder(root / "misnamed", registry).config.rename(root / "misnamed/smm.config.txt.txt")

    before = snapshot(root)
    result = Smm().run("check", root, root / "deep", root / "absent")
    registry.close()
    return SimpleNamespace(root=root, result=result, before=before, registry=registry,
                           about=lambda name: lines_about(result, root / name))


@pytest.mark.parametrize("name", FAULTY_CONFIGS)
def test_a_fault_has_its_file_line_and_remedy(mixed, name):
    _, number, words = FAULTY_CONFIGS[name]
    (line,) = mixed.about(name)
    assert line.startswith(f"{mixed.root}/{name}/smm.config.txt:{number}: ") and words in line


def test_every_fault_is_reported_and_counted(mixed):
    assert len(mixed.about("two-faults")) == 2
    assert mixed.about("both")[0].endswith("move them into request/ (warning)")
    assert mixed.result.stdout.endswith("7 of 12 connections failed the check\n")
    assert mixed.result.status == SETUP_PROBLEM


@pytest.mark.parametrize("name", ["deep/good", "plural", "both-but-empty", "line\\x0Abreak"])
def test_a_good_connection_gets_one_line(mixed, name):
    assert mixed.about(name) == [
        f"{mixed.root}/{name}: ok: Test registry (SOAP, {mixed.registry.url})"]


@pytest.mark.parametrize("name, words", [
    ("linked/sent", "symlink"),
    ("both/requests", "never sent"),
    ("misnamed/smm.config.txt.txt", "rename it"),
    ("absent", "cannot open this root"),
])
def test_trouble_outside_the_config(mixed, name, words):
    (line,) = mixed.about(name)
    assert words in line


def test_nothing_is_written_tried_or_given_away(mixed):
    assert snapshot(mixed.root) == mixed.before
    assert mixed.registry.connections == []
    assert PASSWORD not in mixed.result.stdout and "hush" not in mixed.result.stdout


def test_a_warning_passes_but_an_unknown_key_fails(smm, folder):
    with open(folder.config, "a") as config:
        config.write("Connection 2\nLabel: Spare\nType: SOAP\n")
    result = smm.run("check", folder)
    assert result.status == 0 and "(warning)" in result.stdout
    folder.configure({"Timeuot": "5s"})
    assert smm.run("check", folder).status == SETUP_PROBLEM


@pytest.mark.parametrize("settings, warned", [
    ({"URL": "HTTP://iis.example/soap"}, True),
    ({"URL": f"http://u:{PASSWORD}@iis.example/soap", "Password": None}, True),
    ({"URL": "http://iis.example/soap", "Password": None}, False),
    ({"URL": "http://localhost/soap"}, False),
    ({"URL": "https://iis.example/soap"}, False),
    ({"Type": "MLLP", "URL": "http://iis.example:2575"}, False),
    ({"Type": "AMQP", "Queue": "q", "URL": "amqp://127.0.0.1, amqp://mq.example"}, True),
    ({"Source": "AMQP", "Source Queue": "q", "Source URL": f"amqp://u:{PASSWORD}@mq.example"},
     True),
])
def test_a_password_that_travels_without_tls_draws_a_warning(smm, folder, settings, warned):
    folder.configure(settings)
    result = smm.run("check", folder)
    if "rabbitmq-c" in result.stdout:
        pytest.skip("needs a build with rabbitmq-c")
    assert result.status == 0 and PASSWORD not in result.stdout
    assert ("has no TLS" in result.stdout) == warned


def test_roots_come_from_the_ini_and_a_lock_is_no_obstacle(smm, scratch, root, folder):
    (scratch / "smm.ini").write_text(f"[smm]\nroots = {root}\n")
    with open(folder / "smm.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert smm.run("check", "--config", scratch / "smm.ini").status == 0


def test_nothing_to_check(smm, root):
    assert smm.run("check").status == USAGE_ERROR
    result = smm.run("check", root)
    assert result.status == SETUP_PROBLEM and "smm init" in result.stdout


@needs_root
def test_a_request_folder_that_this_user_cannot_write(smm, scratch, folder):
    give(folder.path, NOBODY)
    os.chown(folder.request, 0, 0)
    result = smm.run("check", folder, **as_nobody(smm, scratch))
    assert result.status == SETUP_PROBLEM
    assert result.stdout.startswith(f"{folder.request}: this user cannot read and write")


class Greeter(Registry):
    """Gives any request the same reply."""

    def __init__(self, authority, reply):
        super().__init__(authority)
        self.bodies, self.reply = [], reply
        self.listen()

    def _reply_to(self, connection, path, headers, body):
        self.bodies.append(body)
        return self.reply


def test_connect_names_the_step_that_failed(smm, scratch, root, authority, new_registry):
    refusing, lost = Greeter(authority, fault("SecurityFault")), Greeter(authority, web_page(404))
    stranger = Authority(scratch, "Stranger").issue()
    # A label of over 63 bytes does not fit in a DNS query, so none is sent.
    Folder(root / "name", lost, {"URL": "https://" + "a" * 64 + ".invalid/iis"})
    Folder(root / "connect", new_registry(listening=False))
    Folder(root / "certificate", new_registry(certificate=stranger))
    Folder(root / "credentials", refusing).write("a.hl7", b"MSH|^~\\&|\r")
    Folder(root / "reply", lost)
    before = snapshot(root)

    result = smm.run("check", "--connect", root, environment={"no_proxy": "*"})
    refusing.close()
    lost.close()
    assert result.status == SETUP_PROBLEM and PASSWORD not in result.stdout
    for step in os.listdir(root):
        (line,) = lines_about(result, root / step)
        assert f"failed at the {step} step" in line
    assert b"MSH" not in b"".join(refusing.bodies) and snapshot(root) == before


def test_connect_tries_many_at_once_and_reports_in_order(smm, root, registry):
    """The server lets nobody go until all have come."""
    count, callers = 20, []

    def gather():
        callers.extend(server.accept()[0] for _ in range(count))
        for caller in callers:
            caller.close()

    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(DEADLINE)
        url = f"https://127.0.0.1:{server.getsockname()[1]}/"
        folders = [Folder(root / f"{number:02}", registry, {"URL": url}) for number in range(count)]
        gatherer = threading.Thread(target=gather)
        gatherer.start()
        result = smm.run("check", "--connect", root)
        gatherer.join()
    assert len(callers) == count
    assert [line.split(":")[0] for line in result.stdout.splitlines()[:-1]] == [
        str(folder.path) for folder in folders]
