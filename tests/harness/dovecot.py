"""Debian's Dovecot, on loopback, without root's rights and in a folder of its own."""

import contextlib
import grp
import imaplib
import pwd
import shutil
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path

import pytest

from .ports import free_port
from .tls import bundle
from .users import server_user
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
ssl_key = <{path}/server.pem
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


class Dovecot:
    """Has an account for every name that ends in @mail.test."""

    def __init__(self, authority):
        program = shutil.which("dovecot", path="/usr/sbin")
        if not program:
            pytest.skip("dovecot-imapd is not installed")
        self.authority = authority
        # Its children may still be writing when it has gone.
        self._folder = tempfile.TemporaryDirectory(prefix="smm-dovecot-",
                                                   ignore_cleanup_errors=True)
        self.path = Path(self._folder.name)
        (self.path / "server.pem").write_bytes(bundle(authority))
        (self.path / "passwords").write_text(f"mail.test:{{PLAIN}}{IMAP_PASSWORD}\n")
        owner = server_user(self.path)
        self.port, self.tls_port = free_port(), free_port()
        (self.path / "dovecot.conf").write_text(_CONFIG.format(
            path=self.path, user=pwd.getpwuid(owner["user"]).pw_name,
            group=grp.getgrgid(owner["group"]).gr_name, port=self.port, tls_port=self.tls_port))
        self._daemon = subprocess.Popen([program, "-F", "-c", self.path / "dovecot.conf"],
                                        cwd=self.path, **owner)
        wait_until(lambda: self._daemon.poll() is not None or "starting up" in self.log)
        assert self._daemon.poll() is None, self.log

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
        # A mail whose flags have just changed is listed again.
        lines = {line.split()[0]: line for line in self.client.fetch("1:*", "(FLAGS)")[1]}
        return [{flag.decode() for flag in imaplib.ParseFlags(line)} - {"\\Recent"}
                for line in lines.values()]

    def clear_flags(self):
        flags = set().union(*self.flags())
        self.client.select()
        assert self.client.store("1:*", "-FLAGS.SILENT", f"({' '.join(flags)})")[0] == "OK"
