"""A certificate authority that lasts for one test run."""

import datetime
import ipaddress
import uuid

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import NameOID

DAY = datetime.timedelta(days=1)
YEAR = 365 * DAY
LOOPBACK = x509.IPAddress(ipaddress.ip_address("127.0.0.1"))


def _name(common_name):
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common_name)])


def key_bytes(key, encoding=serialization.Encoding.PEM, password=None):
    encryption = (serialization.BestAvailableEncryption(password.encode()) if password
                  else serialization.NoEncryption())
    return key.private_bytes(encoding, serialization.PrivateFormat.PKCS8, encryption)


class Authority:
    """With a `parent` it is an intermediate one, whose certificate follows those that it issues."""

    def __init__(self, folder, name="Test authority", parent=None):
        self._folder = folder
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._name = _name(name)
        is_authority = x509.BasicConstraints(True, None)
        self.pem = (parent or self)._sign(self._name, self._key, is_authority, YEAR)
        self._chain = [self.pem] if parent else []

    def certify(self, key, host=None, time_left=YEAR):
        """A chain of PEM certificates for `key`: for `host`, or else for 127.0.0.1."""
        names = x509.SubjectAlternativeName([x509.DNSName(host) if host else LOOPBACK])
        return [self._sign(_name(host or "loopback"), key, names, time_left), *self._chain]

    def issue(self, host=None, expired=False, time_left=YEAR):
        """The paths of a new certificate and its key."""
        key = ec.generate_private_key(ec.SECP256R1())
        stem = self._folder / uuid.uuid4().hex
        certificate_path, key_path = stem.with_suffix(".pem"), stem.with_suffix(".key")
        time_left = -DAY if expired else time_left
        certificate_path.write_bytes(b"".join(self.certify(key, host, time_left)))
        key_path.write_bytes(key_bytes(key))
        return certificate_path, key_path

    def _sign(self, subject, key, extension, time_left):
        now = datetime.datetime.now(datetime.timezone.utc)
        return (
            x509.CertificateBuilder()
            .subject_name(subject)
            .issuer_name(self._name)
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - 2 * DAY)
            .not_valid_after(now + time_left)
            .add_extension(extension, critical=False)
            .sign(self._key, hashes.SHA256())
            .public_bytes(serialization.Encoding.PEM)
        )
