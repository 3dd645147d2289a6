import hashlib
import os

import pytest

from osw.errors import InvalidArgumentError, NotFoundError
from osw.rpc import blobs
from osw.v1.blob_pb2 import WriteBlobRequest
from osw.v1.blob_pb2_grpc import BlobServiceStub
from osw_evaluator.storage.blob_store import TASK_SECONDS, BlobStore


def test_a_blob_comes_back_as_it_went(client, tmp_path):
    contents = {"large": os.urandom(3_000_000), "empty": b""}
    for name, sha256 in blobs.upload(client, contents).items():
        blobs.download(client, sha256, tmp_path / name)
        assert (tmp_path / name).read_bytes() == contents[name]


def test_bytes_with_another_hash_store_nothing(client, tmp_path):
    sha256 = hashlib.sha256(b"the whole").hexdigest()
    with pytest.raises(InvalidArgumentError, match="do not have the hash"):
        client.channel.stub(BlobServiceStub).WriteBlob(iter([WriteBlobRequest(sha256=sha256, data=b"the")]))
    with pytest.raises(NotFoundError):
        blobs.download(client, sha256, tmp_path / "blob")
    assert not list(tmp_path.iterdir())


def test_a_hash_is_not_a_path(client, tmp_path):
    with pytest.raises(InvalidArgumentError, match="not a SHA-256"):
        blobs.download(client, "../lock", tmp_path / "blob")


def test_the_store_stays_bounded_and_keeps_the_files_of_tasks(tmp_path):
    store = BlobStore(tmp_path, capacity=1_000_000)

    def put():
        data = os.urandom(100_000)
        store.write(sha256 := hashlib.sha256(data).hexdigest(), [data])
        return sha256

    gold = put()
    store.get(gold, TASK_SECONDS)
    later = [put() for _ in range(30)]
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) <= 1_000_000
    assert [store.has(each) for each in (gold, later[0], later[-1])] == [True, False, True]
