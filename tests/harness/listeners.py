"""Those who hear of alerts: a mail server and a webhook, both on loopback."""

import asyncio
import email
import email.policy
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.smtp import SMTP, AuthResult

from .mail_servers import MAIL_PASSWORD, MAIL_USER
from .tls import server_tls


class SmtpServer:
    """Keeps its `mails`. With `tls` it speaks smtps; `options` are those of aiosmtpd's SMTP."""

    def __init__(self, tls=None, **options):
        self.mails, self.recipients = [], []
        self._loop = asyncio.new_event_loop()
        self._server = self._loop.run_until_complete(self._loop.create_server(
            lambda: SMTP(self, hostname="mail.test", loop=self._loop, **options), "127.0.0.1", 0,
            ssl=tls))
        self.address = f"127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    async def handle_DATA(self, server, session, envelope):
        self.recipients = envelope.rcpt_tos
        self.mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    def close(self):
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._server.close()
        self._loop.run_until_complete(asyncio.sleep(0.01))
        self._loop.close()


class MailServer(SmtpServer):
    """With an authority it insists on STARTTLS and a login; without, it offers neither."""

    def __init__(self, authority=None):
        strict = authority and dict(tls_context=server_tls(authority.issue()), auth_required=True,
                                    require_starttls=True, authenticator=self._log_in)
        super().__init__(**strict or {})

    def _log_in(self, server, session, envelope, mechanism, login):
        known = tuple(login) == (MAIL_USER.encode(), MAIL_PASSWORD.encode())
        return AuthResult(success=known, handled=False)


class Webhook(ThreadingHTTPServer):
    """Answers with `status`. `letters` has what it took, and `refused` counts the rest."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.letters, self.refused, self.status = [], 0, 200
        self.url = f"http://127.0.0.1:{self.server_port}/hook/t0ken"
        threading.Thread(target=self.serve_forever, args=[0.02]).start()

    @property
    def events(self):
        return [(alert["condition"], alert["state"])
                for letter in self.letters for alert in letter["alerts"]]

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        letter = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status = self.server.status if self.headers["Content-Type"] == "application/json" else 415
        # Before the answer, after which smm may exit and a test may look.
        if status == 200:
            self.server.letters.append(letter)
        else:
            self.server.refused += 1
        self.send_response(status)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *arguments):
        pass
