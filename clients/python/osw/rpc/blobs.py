"""Uploads and downloads blobs: the files that the evaluator stores under the hash of their content."""

import hashlib
import io
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import BinaryIO, TypeVar

from osw._core.atomic import atomic_writer
from osw.errors import LimitError, UnavailableError
from osw.rpc import CHUNK_BYTES
from osw.rpc.channel import Connected
from osw.v1.blob_pb2 import FindMissingBlobsRequest, ReadBlobRequest, WriteBlobRequest
from osw.v1.blob_pb2_grpc import BlobServiceStub

K = TypeVar("K")
Content = Path | bytes

MAX_BLOB_BYTES = 2 * 2**30


def sha256_of(content: Content) -> str:
    if isinstance(content, bytes):
        return hashlib.sha256(content).hexdigest()
    if content.stat().st_size > MAX_BLOB_BYTES:
        raise LimitError(f"{content} is larger than the limit of {MAX_BLOB_BYTES:,} bytes.")
    with content.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def upload(client: Connected, contents: Mapping[K, Content]) -> dict[K, str]:
    """Send those of these files that the store lacks, and return the hashes of all."""
    hashes = {key: sha256_of(content) for key, content in contents.items()}
    if hashes:
        by_hash = {hashes[key]: content for key, content in contents.items()}
        stub = client.channel.stub(BlobServiceStub)
        for sha256 in stub.FindMissingBlobs(FindMissingBlobsRequest(sha256=by_hash)).sha256:
            content = by_hash[sha256]
            with io.BytesIO(content) if isinstance(content, bytes) else content.open("rb") as file:
                stub.WriteBlob(_pieces(sha256, file))
    return hashes


def download(client: Connected, sha256: str, path: Path) -> None:
    """Save a blob, such as a verdict's evidence. `path` appears only when it is whole."""
    digest = hashlib.sha256()
    with atomic_writer(Path(path)) as file:
        for piece in client.channel.stub(BlobServiceStub).ReadBlob(ReadBlobRequest(sha256=sha256)):
            data = piece.data
            digest.update(data)
            file.write(data)
        if digest.hexdigest() != sha256:
            raise UnavailableError(
                f"The blob {sha256} is damaged in the evaluator's store; run the episode again."
            )


def _pieces(sha256: str, file: BinaryIO) -> Iterator[WriteBlobRequest]:
    yield WriteBlobRequest(sha256=sha256)
    while data := file.read(CHUNK_BYTES):
        yield WriteBlobRequest(data=data)
