"""What a registry can answer."""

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


# Closes the connection without a word.
HANG_UP = Reply(status=0)


def _envelope(body):
    return f'<e:Envelope xmlns:e="{ENVELOPE}"><e:Body>{body}</e:Body></e:Envelope>'.encode()


def returning(hl7, **options):
    text = escape(hl7.decode(), {"\r": "&#13;"})
    element = "submitSingleMessageResponse"
    body = f'<{element} xmlns="{CDC}"><return>{text}</return></{element}>'
    return Reply(body=_envelope(body), **options)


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
    return Reply(status, _envelope(body))


def web_page(status, headers=None):
    return Reply(status, b"<html><body>Not today</body></html>", "text/html", headers or {})
