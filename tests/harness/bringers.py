"""Those who bring messages to a source. Each has give(messages), account() and close()."""

import contextlib
import http.client
import threading
from collections import Counter
from dataclasses import dataclass
from email.message import EmailMessage
from xml.sax.saxutils import escape

from .messages import control_id_of
from .mllp import frame
from .senders import Sender, verdicts
from .waiting import DEADLINE, POLL


@dataclass
class Account:
    """One sender's side of the story."""

    messages: list
    acknowledged: int  # how many of the first
    tries: Counter  # by message
    refusals: list  # answers that were neither an acknowledgement nor "not now"


class Persistent:
    """Sends in order on a thread of its own, and repeats what was unanswered.

    A subclass gives connect(), a context manager, and exchange(line, messages). That yields True
    for each that is acknowledged, or else the answer, and returns early if the rest must wait.
    """

    ahead = 1  # how many it writes before it reads

    def __init__(self, port):
        self.port = port
        self._account = Account([], 0, Counter(), [])
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._persist, daemon=True)
        self._thread.start()

    def give(self, messages):
        self._account.messages += messages

    def account(self):
        return self._account

    def close(self):
        """Once smm is gone."""
        self._closed.set()
        self._thread.join()

    def _next(self):
        return self._account.messages[self._account.acknowledged:][:self.ahead]

    def _persist(self):
        while not self._closed.wait(POLL):
            if self._next():
                with contextlib.suppress(OSError, http.client.HTTPException):
                    self._call()

    def _call(self):
        account = self._account
        with self.connect() as line:
            while messages := self._next():
                account.tries.update(messages)
                end = account.acknowledged + len(messages)
                for answer in self.exchange(line, messages):
                    if answer is not True:
                        account.refusals.append(answer)
                    account.acknowledged += 1
                if account.acknowledged < end:
                    return


class MllpSender(Persistent):
    ahead = 3

    def connect(self):
        return Sender(self.port)

    def is_good(self, answer, message):
        return verdicts(answer) == [f"AA {control_id_of(message)}"]

    def exchange(self, line, messages):
        line.write(*map(frame, messages))
        for message, answer in zip(messages, iter(line.read_frame, None)):
            yield self.is_good(answer, message) or answer


class TcpSender(MllpSender):
    def exchange(self, line, messages):
        line.write(*messages)
        for _, answer in zip(messages, iter(lambda: line.read_until(b"\n"), None)):
            yield answer.strip() == b"<stored/>" or answer


class HttpSender(Persistent):
    media_type = "text/plain"

    def connect(self):
        line = http.client.HTTPConnection("127.0.0.1", self.port, DEADLINE)
        line.connect()
        return contextlib.closing(line)

    def wrap(self, message):
        return message

    def exchange(self, line, messages):
        for message in messages:
            line.request("POST", "/", self.wrap(message), {"Content-Type": self.media_type})
            reply = line.getresponse()
            answer = reply.read()
            if reply.status == 503:
                return
            good = reply.status == 200 and f"MSA|AA|{control_id_of(message)}".encode() in answer
            yield good or (reply.status, answer)


class SoapSender(HttpSender):
    media_type = "application/soap+xml"

    def wrap(self, message):
        text = escape(message.decode(), {"\r": "&#13;"})
        return (
            "<Envelope xmlns='http://www.w3.org/2003/05/soap-envelope'><Body>"
            f"<submitSingleMessage xmlns='urn:cdc:iisb:2011'><hl7Message>{text}</hl7Message>"
            "</submitSingleMessage></Body></Envelope>"
        ).encode()


class Depositor:
    """Leaves messages where smm fetches them. A subclass gives leave(messages)."""

    def __init__(self, place):
        self.place = place
        self._messages = []

    def give(self, messages):
        self.leave(messages)
        self._messages += messages

    def account(self):
        return Account(self._messages, len(self._messages), Counter(self._messages), [])

    def close(self):
        pass


class Dropper(Depositor):
    def leave(self, messages):
        self.place.drop(f"{len(self._messages):07}.hl7", *messages)


class Mailer(Depositor):
    def leave(self, messages):
        for message in messages:
            mail = EmailMessage()
            mail["From"] = "nurse@clinic.test"
            mail.add_attachment(message, "application", "octet-stream", filename="shots.hl7")
            self.place.add(mail)
