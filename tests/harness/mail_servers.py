"""Debian's real mail servers, on loopback, without root's rights and in a folder of their own."""

import email
import email.policy
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from .tls import bundle
from .users import server_user
from .waiting import DEADLINE

MAIL_USER = "smm"
MAIL_PASSWORD = "mail pa#ss;word"

_EXIM_CONFIG = """
exim_user = {user}
exim_group = {group}
keep_environment =
primary_hostname = mail.test
spool_directory = {path}/spool
log_file_path = {path}/%s.log
tls_certificate = {path}/server.pem
auth_advertise_hosts = ${{if def:tls_in_cipher {{*}}}}
acl_smtp_mail = sender
acl_smtp_rcpt = recipient
deliver_drop_privilege = true

begin acl
sender:
  accept authenticated = *
  deny message = 530 Log in first
recipient:
  accept verify = recipient

begin routers
mailboxes:
  driver = accept
  local_parts = dsearch;{path}/mail
  transport = maildir

begin transports
maildir:
  driver = appendfile
  directory = {path}/mail/$local_part_data
  maildir_format

begin authenticators
plain:
  driver = plaintext
  public_name = PLAIN
  server_prompts = :
  server_condition = ${{if and {{{{eq{{$auth2}}{{{login}}}}} {{eq{{$auth3}}{{{password}}}}}}}}}
  server_set_id = $auth2
"""


class Exim:
    """Insists on STARTTLS and a login. It delivers to the Maildirs of `mailboxes`, whatever the
    domain, refuses other recipients, and relays nothing."""

    def __init__(self, authority, mailboxes):
        program = shutil.which("exim4", path="/usr/sbin")
        if not program:
            pytest.skip("exim4-daemon-light is not installed")
        # Its children may still be writing when it has gone.
        self._folder = tempfile.TemporaryDirectory(prefix="smm-exim-", ignore_cleanup_errors=True)
        self.path = Path(self._folder.name)
        (self.path / "server.pem").write_bytes(bundle(authority))
        for mailbox in mailboxes:
            (self.maildir(mailbox) / "new").mkdir(parents=True)

        owner = server_user(self.path)
        (self.path / "exim.conf").write_text(_EXIM_CONFIG.format(
            user=owner["user"], group=owner["group"], path=self.path, login=MAIL_USER,
            password=MAIL_PASSWORD))

        # With -bw, Exim listens on its standard input, so no one can take the port meanwhile.
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self.address = f"127.0.0.1:{listener.getsockname()[1]}"
            self._daemon = subprocess.Popen(
                [program, "-C", self.path / "exim.conf", "-bw", "-odi"], stdin=listener,
                cwd=self.path, **owner)

    def maildir(self, mailbox):
        return self.path / "mail" / mailbox

    def mails(self, mailbox):
        """Those delivered so far and not yet read, oldest first."""
        return [email.message_from_bytes(path.read_bytes(), policy=email.policy.default)
                for path in sorted((self.maildir(mailbox) / "new").iterdir(), key=os.path.getmtime)]

    def close(self):
        self._daemon.terminate()
        self._daemon.wait(DEADLINE)
        for log in self.path.glob("*.log"):
            print(log.read_text(errors="replace"))  # pytest shows this if the test fails
        self._folder.cleanup()
