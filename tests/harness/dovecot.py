"""Debian's Dovecot, on loopback, without root's rights and in a folder of its own."""

import contextlib
import grp
import imaplib
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path

import pytest

from .users import NOBODY, give
from .waiting import DEADLINE, wait_until

IMAP_PASSWORD = 'imap "pass\\word'

_CONFIG = """
protocols = imap
listen = 127.0.0.1
base_dir = {path}/run
state_dir = {path}/state
log_path = {path}/log
default_internal_user = {user}
default_internal_group = {group}
default_login_user = {user}
first_valid_uid = 1
ssl_cert = <{path}/server.pem
ssl_key = <{path}/server.key
auth_failure_delay = 0
mail_location = maildir:~/mail
mail_fsync = never
passdb {{
  driver = passwd-file
  args = username_format=%d {path}/passwords
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={path}/homes/%n
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  service_count = 0
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
"""


def _free_ports(count):
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
                for _ in range(count)]


class Dovecot:
    """Has an account for every name that ends in @mail.test."""

    def __init__(self, authority):
        program = shutil.which("dovecot", path="/usr/sbin")
        if not program:
            pytest.skip("dovecot-imapd is not installed")
        self.authority = authority
        self._folder = tempfile.TemporaryDirectory(prefix="smm-dovecot-")
        self.path = Path(self._folder.name)
        for source, name in zip(authority.issue(), ["server.pem", "server.key"]):
            shutil.copy(source, self.path / name)
        (self.path / "passwords").write_text(f"mail.test:{{PLAIN}}{IMAP_PASSWORD}\n")
        user, group, options = os.geteuid(), os.getegid(), {}
        if user == 0:
            user = group = NOBODY
            options = dict(user=NOBODY, group=NOBODY, extra_groups=[])
            give(self.path, NOBODY)

        # Another test may take a port before Dovecot does, which then exits.
        for _ in range(5):
            self.port, self.tls_port = _free_ports(2)
            (self.path / "dovecot.conf").write_text(_CONFIG.format(
                path=self.path, user=pwd.getpwuid(user).pw_name, group=grp.getgrgid(group).gr_name,
                port=self.port, tls_port=self.tls_port))
            self._daemon = subprocess.Popen([program, "-F", "-c", self.path / "dovecot.conf"],
                                            cwd=self.path, **options)
            wait_until(lambda: self._daemon.poll() is not None or "starting up" in self.log)
            if self._daemon.poll() is None:
                return
        pytest.fail(f"Dovecot does not start: {self.log}")

    @property
    def log(self):
        with contextlib.suppress(FileNotFoundError):
            return (self.path / "log").read_text(errors="replace")
        return ""

    def close(self):
        self._daemon.terminate()
        self._daemon.wait(DEADLINE)
        self._folder.cleanup()


class Mailbox:
    """A new account, as its owner's mail program sees it."""

    def __init__(self, server):
        self.server = server
        self.user = f"{uuid.uuid4().hex}@mail.test"
        self.client = imaplib.IMAP4("127.0.0.1", server.port)
        self.client.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.client.login(self.user, IMAP_PASSWORD)
        self.settings = {
            "Source": "MAIL",
            "Source URL": f"imaps://127.0.0.1:{server.tls_port}/INBOX",
            "Source User Id": self.user,
            "Source Password": IMAP_PASSWORD,
        }

    def add(self, mail, flags=None, name="INBOX"):
        assert self.client.append(name, flags, None, bytes(mail))[0] == "OK"

    def flags(self, name="INBOX"):
        """For each mail in order, the set of its lasting flags."""
        self.client.select(name, readonly=True)
        lines = self.client.fetch("1:*", "(FLAGS)")[1]
        return [{flag.decode() for flag in imaplib.ParseFlags(line)} - {"\\Recent"}
                for line in lines]

    def clear_flags(self):
        flags = set().union(*self.flags())
        self.client.select()
        assert self.client.store("1:*", "-FLAGS.SILENT", f"({' '.join(flags)})")[0] == "OK"
