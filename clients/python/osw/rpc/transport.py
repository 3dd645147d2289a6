"""What an address means: `unix:PATH`, `HOST:PORT` in the clear, or `tls://HOST:PORT/FINGERPRINT`.

A TLS address carries the SHA-256 of the server's certificate, so it is all that a client needs to
know whom it is talking to.
"""

import hashlib
import ipaddress
import ssl
from typing import Any
from urllib.parse import urlsplit

import grpc

from osw.errors import InvalidArgumentError, UnauthenticatedError, UnavailableError

SERVER_NAME = "osw"
_TLS = "tls://"


def pinned_address(host_and_port: str, certificate_der: bytes) -> str:
    return f"{_TLS}{host_and_port}/{hashlib.sha256(certificate_der).hexdigest()}"


def is_private(address: str) -> bool:
    """Return whether what is sent to this address is hidden from the network."""
    if address.startswith(("unix:", _TLS)):
        return True
    host = address.rpartition(":")[0].strip("[]")
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def open_channel(address: str, options: list[tuple[str, Any]]) -> grpc.Channel:
    if not address.startswith(_TLS):
        return grpc.insecure_channel(address, options)
    credentials = grpc.ssl_channel_credentials(_pinned_certificate(address).encode())
    options = [*options, ("grpc.ssl_target_name_override", SERVER_NAME)]
    return grpc.secure_channel(urlsplit(address).netloc, credentials, options)


def _pinned_certificate(address: str) -> str:
    try:
        parts = urlsplit(address)
        if not (parts.hostname and parts.port and len(parts.path) == 65):
            raise ValueError
    except ValueError:
        raise InvalidArgumentError(
            f"{address} is not tls://HOST:PORT/FINGERPRINT; copy what `osw-ctl env` prints on the host."
        ) from None
    try:
        certificate = ssl.get_server_certificate((parts.hostname, parts.port), timeout=10)
    except OSError as error:
        raise UnavailableError(
            f"Nothing answers at {parts.netloc} ({error}); check `osw-ctl status` on that machine."
        ) from None
    if pinned_address(parts.netloc, ssl.PEM_cert_to_DER_cert(certificate)) != address:
        raise UnauthenticatedError(
            f"The server at {parts.netloc} is not the one that the address names; "
            "copy what `osw-ctl env` prints on the host."
        )
    return certificate
