"""Serves other machines over TLS, with a self-signed certificate whose hash is part of the address."""

import datetime
import socket
import ssl
from pathlib import Path

import grpc

from osw._core.atomic import write_atomically
from osw.errors import InvalidArgumentError
from osw.rpc.server import Server
from osw.rpc.transport import SERVER_NAME, pinned_address


def listen_with_tls(server: Server, listen: str, state: Path) -> str:
    """Listen on HOST:PORT, and return the address for clients."""
    host, _, port = listen.rpartition(":")
    if not host or not port.isdecimal():
        raise InvalidArgumentError(f"Cannot listen on {listen!r}; give HOST:PORT, such as 0.0.0.0:7443.")
    key, certificate = state / "tls" / "key.pem", state / "tls" / "certificate.pem"
    if not certificate.exists():
        _make_certificate(key, certificate)
    bound = server.listen(listen, grpc.ssl_server_credentials([(key.read_bytes(), certificate.read_bytes())]))
    name = socket.gethostname() if host in ("0.0.0.0", "[::]") else host
    return pinned_address(f"{name}:{bound}", ssl.PEM_cert_to_DER_cert(certificate.read_text()))


def _make_certificate(key_path: Path, certificate_path: Path) -> None:
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, SERVER_NAME)])
    now = datetime.datetime.now(datetime.UTC)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - datetime.timedelta(days=1))
        .not_valid_after(now + datetime.timedelta(days=3650))
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(SERVER_NAME)]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    write_atomically(key_path, secret, 0o600)
    write_atomically(certificate_path, certificate.public_bytes(pem))
