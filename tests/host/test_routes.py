"""Calls are routed by the options in the protos."""

import sys

import pytest

import osw.v1
from osw.errors import InternalError
from osw.rpc.routing import services_of
from osw.v1 import routing_pb2 as routing
from osw_host.desktops.routes import GUEST_METHODS, METHODS, Effect

STUB_WITH_NO_OPTION = """
from google.protobuf import descriptor_pb2, descriptor_pool
file = descriptor_pb2.FileDescriptorProto(name="n.proto", package="osw.v1", service=[{"name": "NewService"}])
DESCRIPTOR = descriptor_pool.DescriptorPool().AddSerializedFile(file.SerializeToString())
"""


def test_a_service_that_names_no_server_is_an_error(tmp_path, monkeypatch, request):
    (tmp_path / "new_pb2.py").write_text(STUB_WITH_NO_OPTION)
    monkeypatch.setattr(osw.v1, "__path__", [*osw.v1.__path__, str(tmp_path)])
    request.addfinalizer(lambda: sys.modules.pop("osw.v1.new_pb2"))
    with pytest.raises(InternalError, match="NewService does not say which program"):
        services_of(routing.SERVER_GUEST_DAEMON)


def test_no_call_about_tasks_or_leases_goes_to_a_guest():
    elsewhere = {method.service for method in METHODS} - {path.split("/")[1] for path in GUEST_METHODS}
    names = ("Blob", "Desktop", "Episode", "Scorer", "Scoring", "Snapshot", "Task", "TaskRunner")
    assert elsewhere == {f"osw.v1.{name}Service" for name in names}


def test_recording_is_no_action():
    assert {m.name for m in METHODS if m.effect is Effect.MANAGES} == {"StartRecording", "StopRecording"}


def test_only_a_stream_that_observes_outlives_a_revert():
    lasting = [method for method in METHODS if method.handling == routing.HANDLING_OUTLIVES_REVERT]
    assert {method.name for method in lasting} == {"WatchFrames", "WatchTree"}
    assert all(method.effect is Effect.OBSERVES and method.response_streaming for method in lasting)
