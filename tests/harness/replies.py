"""What a registry can answer."""

import itertools
import time
from dataclasses import dataclass, field
from xml.sax.saxutils import escape

from .messages import ack

ENVELOPE = "http://www.w3.org/2003/05/soap-envelope"
CDC = "urn:cdc:iisb:2011"


@dataclass
class Reply:
    status: int = 200
    body: bytes = b""
    content_type: str = "application/soap+xml; charset=utf-8"
    headers: dict = field(default_factory=dict)
    cut: bool = False  # close the connection halfway through the body
    close: bool = False  # close it after the body, unannounced
    raw: object = None  # in place of all the above, a function that yields the bytes to write


# Closes the connection without a word.
HANG_UP = Reply(status=0)


def envelope(body):
    return f'<e:Envelope xmlns:e="{ENVELOPE}"><e:Body>{body}</e:Body></e:Envelope>'.encode()


def returning(hl7, **options):
    text = escape(hl7.decode(), {"\r": "&#13;"})
    element = "submitSingleMessageResponse"
    body = f'<{element} xmlns="{CDC}"><return>{text}</return></{element}>'
    return Reply(body=envelope(body), **options)


def echo(text):
    element = "connectivityTestResponse"
    body = f'<{element} xmlns="{CDC}"><return>{escape(text)}</return></{element}>'
    return Reply(body=envelope(body))


def accept(request, **options):
    return returning(ack(request.control_id), **options)


def reject(request, error="Date of birth is not valid"):
    return returning(ack(request.control_id, "AE", error))


def rejecting(*control_ids):
    """An answer that rejects these messages and accepts the rest."""
    return lambda request: (reject if request.control_id in control_ids else accept)(request)


def fault(name="fault", status=500):
    body = (
        "<e:Fault><e:Code><e:Value>e:Receiver</e:Value></e:Code>"
        '<e:Reason><e:Text xml:lang="en">The registry raised a fault</e:Text></e:Reason>'
        f'<e:Detail><{name} xmlns="{CDC}"/></e:Detail></e:Fault>'
    )
    return Reply(status, envelope(body))


def web_page(status, headers=None):
    return Reply(status, b"<html><body>Not today</body></html>", "text/html", headers or {})


def failing(*control_ids, reply=web_page(503)):
    """An answer that gives these messages that reply, and accepts the rest."""
    return lambda request: reply if request.control_id in control_ids else accept(request)


def on_the_wire(reply):
    """The head and the body of a reply, as bytes."""
    head = (
        f"HTTP/1.1 {reply.status} OK\r\nContent-Type: {reply.content_type}\r\n"
        f"Content-Length: {len(reply.body)}\r\n\r\n"
    )
    return head.encode(), reply.body


def raw(*parts):
    """Writes these bytes, whether or not they are HTTP, and hangs up."""
    return Reply(raw=lambda: parts)


def endless(start, repeated):
    return Reply(raw=lambda: itertools.chain([start], itertools.repeat(repeated)))


def dripping(at_once, slowly, pause=1.0):
    """Writes `at_once`, then `slowly` with a pause before each byte."""

    def pieces():
        yield at_once
        for byte in slowly:
            time.sleep(pause)
            yield bytes([byte])

    return Reply(raw=pieces)
