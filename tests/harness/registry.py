"""An immunization registry on loopback that speaks the CDC's 2011 SOAP interface over HTTPS."""

import contextlib
import socket
import ssl
import threading
import time
import traceback
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler

from lxml import etree

from .messages import control_id_of
from .replies import CDC, ENVELOPE, HANG_UP, accept, echo
from .shared import SHARED
from .tls import server_tls

SCHEMA = "formats/wsdl/cdc-iis-2011.xsd"


@dataclass
class Connection:
    resumed: bool
    client_certificate: dict


@dataclass
class Request:
    time: float  # on the monotonic clock
    connection: Connection
    path: str
    headers: Message
    body: bytes
    fields: dict  # the text of the operation's children, by local name

    @property
    def message(self):
        return self.fields["hl7Message"].encode()

    @property
    def control_id(self):
        return control_id_of(self.message)


class Registry:
    """Refuses connections until listen(). Set `answer` to a function from Request to Reply.

    Connectivity tests are answered, and not recorded.
    """

    def __init__(self, authority, certificate=None, ask_for_certificate=False):
        self.authority = authority
        self.answer = accept
        self.requests = []
        self.connections = []
        self.errors = []  # invalid requests, and exceptions from `answer`

        self._tls = server_tls(certificate or authority.issue())
        if ask_for_certificate:
            self._tls.verify_mode = ssl.CERT_REQUIRED
            self._tls.load_verify_locations(cadata=authority.pem.decode())
        schema = SHARED / SCHEMA
        self._schema = etree.XMLSchema(file=str(schema)) if schema.exists() else None
        self._schema_lock = threading.Lock()
        self._stall = None
        self._released = threading.Event()
        self._listener = socket.socket()
        self._listener.bind(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.url = f"https://127.0.0.1:{self.port}/iis"

    @property
    def messages(self):
        return [request.message for request in self.requests]

    @property
    def control_ids(self):
        return [request.control_id for request in self.requests]

    def answer_first(self, *replies):
        """The next requests get these replies; later ones are answered as before."""
        waiting, usual = list(replies), self.answer
        self.answer = lambda request: waiting.pop(0) if waiting else usual(request)

    def stall_at(self, control_id):
        """That message is recorded, but not answered until release()."""
        self._released = threading.Event()
        self._stall = control_id

    def release(self):
        self._released.set()

    def listen(self):
        self._listener.listen(128)
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self.release()
        with contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                peer, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=(peer,), daemon=True).start()

    def _serve(self, peer):
        peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # Clients that distrust the certificate, time out or are killed all end in OSError.
        with contextlib.suppress(OSError), self._tls.wrap_socket(peer, server_side=True) as tls:
            connection = Connection(tls.session_reused, tls.getpeercert())
            self.connections.append(connection)
            _Handler(tls, connection, self._reply_to)

    def _reply_to(self, connection, path, headers, body):
        try:
            request = Request(time.monotonic(), connection, path, headers, body, self._read(body))
            released = self._released
            if "echoBack" in request.fields:
                return echo(request.fields["echoBack"])
            self.requests.append(request)
            if self._stall is not None and request.control_id == self._stall:
                released.wait()
            return self.answer(request)
        except Exception:
            self.errors.append(traceback.format_exc())
            return HANG_UP

    def _read(self, body):
        envelope = etree.fromstring(body, etree.XMLParser(huge_tree=True))
        assert envelope.tag == f"{{{ENVELOPE}}}Envelope"
        (operation,) = envelope.find(f"{{{ENVELOPE}}}Body")
        assert operation.tag in (f"{{{CDC}}}submitSingleMessage", f"{{{CDC}}}connectivityTest")
        if self._schema:
            with self._schema_lock:
                self._schema.assertValid(operation)
        return {etree.QName(child).localname: child.text or "" for child in operation}


class AnyService(Registry):
    """Takes a post of any type without reading it, so a Request has no `fields` or `message`."""

    def _read(self, body):
        return {}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def __init__(self, tls, connection, reply_to):
        self._connection, self._reply_to = connection, reply_to
        super().__init__(tls, tls.getpeername(), None)

    def do_POST(self):
        length = int(self.headers["Content-Length"])
        body = self.rfile.read(length)
        reply = HANG_UP
        if len(body) == length:
            reply = self._reply_to(self._connection, self.path, self.headers, body)
        if reply.raw:
            for piece in reply.raw():
                self.connection.sendall(piece)
        elif reply is not HANG_UP:
            self.send_response_only(reply.status)
            headers = {"Content-Type": reply.content_type, "Content-Length": len(reply.body)}
            for name, value in (headers | reply.headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply.body[: len(reply.body) // 2] if reply.cut else reply.body)
        if reply is HANG_UP or reply.raw or reply.cut or reply.close:
            self.close_connection = True
