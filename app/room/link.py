"""The join link, and the TLS certificate behind it.

The link holds the certificate's fingerprint, by which a station knows its host, and a secret, by which the
host knows its stations. A station sends the secret only once it has checked the fingerprint.
"""

import base64
import hashlib
import re
import secrets
import ssl
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple, Self

from experiment_protocols.errors import PlaylabError
from participants_db.preferences import recall, remember
from participants_db.store import Store

_IDENTITY = "room_identity"
_FINGERPRINT_BYTES, _SECRET_BYTES = 16, 14  # 48 letters together
_FORM = re.compile(r"playlab://(?:\[([0-9a-f:]+)\]|([\w.-]+)):(\d{1,5})/([a-z2-7]{48})/?")


class Link(NamedTuple):
    address: str
    port: int
    fingerprint: str  # both in hexadecimal
    secret: str

    def __str__(self) -> str:
        key = base64.b32encode(bytes.fromhex(self.fingerprint + self.secret)).decode().lower()
        return f"playlab://{self.place}/{key}"

    @property
    def place(self) -> str:
        return f"[{self.address}]:{self.port}" if ":" in self.address else f"{self.address}:{self.port}"

    @classmethod
    def parse(cls, typed: str) -> Self:
        """Whatever the letter case, and with any spaces, line breaks or quotes that copying has added."""
        found = _FORM.fullmatch(re.sub(r"[\s\"'<>]", "", typed).lower())
        if not found or not 0 < int(found[3]) < 2**16:
            raise PlaylabError(
                "That is not a join link. Copy the whole line that the host shows: it begins with "
                "playlab:// and ends with 48 letters and digits."
            )
        key = base64.b32decode(found[4].upper())
        parts = key[:_FINGERPRINT_BYTES].hex(), key[_FINGERPRINT_BYTES:].hex()
        return cls(found[1] or found[2], int(found[3]), *parts)


class Identity(NamedTuple):
    """A host's, kept in its store so that the link stays the same."""

    certificate: str
    key: str
    secret: str
    port: int | None = None

    @property
    def fingerprint(self) -> str:
        return fingerprint_of(ssl.PEM_cert_to_DER_cert(self.certificate))

    def server_context(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.minimum_version = ssl.TLSVersion.TLSv1_3
        with tempfile.TemporaryDirectory() as private:  # `ssl` takes a key from nowhere but a file
            (file := Path(private, "host.pem")).write_text(self.certificate + self.key, "ascii")
            context.load_cert_chain(file)
        return context

    def save(self, store: Store) -> Self:
        remember(store, _IDENTITY, self._asdict())
        return self


def stored_identity(store: Store) -> Identity | None:
    stored = recall(store, _IDENTITY)
    return stored and Identity(**stored)


def new_identity(port: int | None = None) -> Identity:
    from cryptography import x509  # only a host needs it, and only once
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=Playlab")
    never = datetime(9999, 12, 31, tzinfo=UTC)
    serial, since = x509.random_serial_number(), datetime.now(UTC)
    draft = x509.CertificateBuilder(name, name, key.public_key(), serial, since, never)
    pem = serialization.Encoding.PEM
    return Identity(
        draft.sign(key, hashes.SHA256()).public_bytes(pem).decode(),
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()).decode(),
        secrets.token_hex(_SECRET_BYTES),
        port,
    )


def client_context() -> ssl.SSLContext:
    """No authority has signed a host's certificate. The caller must compare its fingerprint instead."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


def fingerprint_of(certificate: bytes) -> str:
    return hashlib.sha256(certificate).digest()[:_FINGERPRINT_BYTES].hex()


def station_id(token: str) -> str:
    """What a host stores of a station's token, so that its store lets nobody pose as that station."""
    return hashlib.sha256(token.encode()).hexdigest()[:24]
