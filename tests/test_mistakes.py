"""A newcomer's likeliest mistakes: each command names the cause and the next step."""

import os
import pty
import re
import subprocess
import textwrap
from pathlib import Path
from typing import Callable, NamedTuple

import pytest

from harness import replies
from harness.certificates import Authority
from harness.messages import vxu
from harness.ports import free_port
from harness.process import TRY_LATER
from harness.shared import CHECKOUT
from harness.users import NOBODY, as_nobody, give, needs_root
from harness.waiting import DEADLINE, wait_until

COMMANDS = {"check": ["check", "--connect"], "run": ["run", "--once"], "status": ["status"]}


class Mistake(NamedTuple):
    make: Callable  # takes the folder and the registry
    cause: str
    next_step: str
    seen_by: str = "check run status"


def setting(key, value):
    return lambda folder, registry: folder.configure({key: value})


def editing_url(old, new):
    return lambda folder, registry: folder.configure({"URL": registry.url.replace(old, new)})


def aiming_at_nobody(folder, registry):
    folder.configure({"URL": f"https://127.0.0.1:{free_port()}/iis"})


def answering(reply):
    return lambda folder, registry: registry.answer_first(reply)


def moving(old, new):
    return lambda folder, registry: (folder.path.parent / old).rename(folder.path.parent / new)


def trusting_another(folder, registry):
    (folder / "ca.pem").write_bytes(Authority(folder.path, "Another authority").pem)


def left_to_root(name, mode):
    def make(folder, registry):
        give(folder.path, NOBODY)
        os.chown(folder / name, 0, 0)
        os.chmod(folder / name, mode)

    return make


# `smm check` sends no message, and does not read request/.
MISTAKES = {
    "url-without-scheme": Mistake(editing_url("https://", ""), "not a web address", "https://host"),
    "url-without-tls": Mistake(editing_url("https", "http"), "connection broke", "may need TLS"),
    "url-port": Mistake(aiming_at_nobody, "refused", "check the URL"),
    "url-path": Mistake(answering(replies.web_page(404)), "404", "check the URL", "run status"),
    "password": Mistake(answering(replies.fault("SecurityFault")), "refused the login",
                        "check User Id, Password", "run status"),
    "type": Mistake(setting("Type", "SAOP"), "Type must be one of", 'the nearest is "SOAP"'),
    "authority": Mistake(trusting_another, "certificate is not trusted", "set CA File"),
    "authority-missing": Mistake(setting("CA File", "cert.pem"), "No such file",
                                 "put it in the connection's folder"),
    "config-name": Mistake(moving("clinic/smm.config.txt", "clinic/smm.config.txt.txt"),
                           "smm.config.txt.txt", "rename it to exactly smm.config.txt"),
    "root": Mistake(moving("clinic", "clinik"), "No such file", "name a folder that has"),
    "file-beside-request": Mistake(moving("clinic/request/a.hl7", "clinic/A.HL7"),
                                   "A.HL7: here it is never sent", "move it into request/"),
    "request-in-capitals": Mistake(moving("clinic/request", "clinic/Request"),
                                   "Request: the files here are never", "move them into request/"),
}

# `smm status` may be run by someone who only reads, so it cannot judge the right to write.
PERMISSIONS = {
    "folder": Mistake(left_to_root(".", 0o755), "Permission denied", "the owner", "check run"),
    "config": Mistake(left_to_root("smm.config.txt", 0o600), "Permission denied", "the owner"),
    "file": Mistake(left_to_root("request/a.hl7", 0o600), "Permission denied", "the owner",
                    "run status"),
}


def assert_explained(mistake, smm, folder, registry, **options):
    folder.drop("a.hl7", vxu("M1"))
    mistake.make(folder, registry)
    for name in mistake.seen_by.split():
        result = smm.run(*COMMANDS[name], folder, **options)
        said = " ".join((result.stdout + result.stderr).split())
        if name == "run" and "see smm.log.txt" in said:
            said = folder.log
        assert mistake.cause in said and mistake.next_step in said, name
        # A sample may be kept beside request/ on purpose.
        assert (result.status == 0) == ("never" in mistake.cause and name != "status"), name


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_is_explained(smm, folder, registry, name):
    assert_explained(MISTAKES[name], smm, folder, registry)


@needs_root
@pytest.mark.parametrize("name", PERMISSIONS)
def test_a_wrong_permission_is_explained(smm, scratch, folder, registry, name):
    assert_explained(PERMISSIONS[name], smm, folder, registry, **as_nobody(smm, scratch))


def test_what_may_lie_beside_request_is_no_mistake(smm, folder):
    (folder / "Requests").mkdir()
    for name in ["notes.txt", "ports.xml", ".a.hl7", "a.rejected.hl7", "Requests/.keep"]:
        (folder / name).touch()
    assert [smm.run(*command, folder).status for command in COMMANDS.values()] == [0, 0, 0]


@needs_root
def test_a_port_that_only_root_may_use(smm, scratch, folder):
    if Path("/proc/sys/net/ipv4/ip_unprivileged_port_start").read_text().strip() != "1024":
        pytest.skip("the limit on ports is not the usual one")
    folder.configure({"Source": "MLLP", "Listen": "127.0.0.1:575"})
    give(folder.path, NOBODY)
    smm.daemon(folder, **as_nobody(smm, scratch))
    wait_until(lambda: "below 1024 needs CAP_NET_BIND_SERVICE; choose a higher one" in folder.log)


def test_a_forgotten_pause_is_not_silent_on_a_terminal(smm, folder):
    folder.drop("a.hl7", vxu("M1"))
    smm.run("pause", folder)
    ours, theirs = pty.openpty()
    with open(ours, "rb", 0) as screen:
        with open(theirs, "wb") as terminal:
            status = subprocess.call([smm.program, "run", "--once", folder], stderr=terminal,
                                     env=os.environ | {"TERM": "dumb"}, timeout=DEADLINE)
        assert status == TRY_LATER and b"messages still wait" in screen.read(4096)


def test_status_claims_nothing_of_a_daemon_that_it_cannot_see(smm, root):
    assert smm.run("status", root / "absent").stdout.endswith("\n1 broken, 0 well.\n")


@pytest.mark.parametrize("page", ["cluster", "link", "receiving", "tables"])
def test_a_config_copied_from_the_manual_lacks_no_key(smm, root, page):
    blocks = re.findall(r"(?m)(?:^    .*\n)+", (CHECKOUT / f"doc/{page}.md").read_text())
    configs = [block for block in blocks if re.search(r"(?m)^    (Type|Source): ", block)]
    for number, config in enumerate(configs):
        (root / str(number)).mkdir()
        (root / str(number) / "smm.config.txt").write_text(textwrap.dedent(config))
    assert configs and "this block has no" not in smm.run("check", root).stdout
