"""What a server needs to speak TLS."""

import ssl

from cryptography.hazmat.primitives.asymmetric import ec

from .certificates import YEAR, key_bytes


def server_tls(certificate):
    """`certificate` is what Authority.issue() returns."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*certificate)
    return context


def bundle(authority, time_left=YEAR):
    """A new certificate for 127.0.0.1 and its key, as one PEM file."""
    key = ec.generate_private_key(ec.SECP256R1())
    return b"".join(authority.certify(key, time_left=time_left)) + key_bytes(key)
