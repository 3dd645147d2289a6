"""SnapshotService: saving desktops, and reverting them."""

from contextlib import ExitStack

import grpc

from osw.rpc.server import metadata_of
from osw.v1 import snapshot_pb2 as pb
from osw.v1.snapshot_pb2_grpc import SnapshotServiceServicer
from osw_host.desktops.admission import Admission
from osw_host.desktops.desktop import Lifetime
from osw_host.desktops.routes import Effect


class SnapshotService(SnapshotServiceServicer):
    def __init__(self, admission: Admission) -> None:
        self._admission = admission

    def CreateSnapshot(
        self, request: pb.CreateSnapshotRequest, context: grpc.ServicerContext
    ) -> pb.CreateSnapshotResponse:
        with self._admission.target(metadata_of(context), Effect.MANAGES) as target, ExitStack() as stack:
            if target.lease:
                # Saving counts as an action, because after scoring the desktop may hold the answer.
                stack.enter_context(target.lease.acting())
            else:
                target.desktop.lifetime = Lifetime.UNTIL_STOPPED
            snapshot = target.desktop.save(request.name, request.launch)
            if target.lease and target.lease.episode:
                target.lease.episode.snapshots_taken.add(snapshot.name)
            return pb.CreateSnapshotResponse(snapshot=snapshot)

    def ListSnapshots(
        self, request: pb.ListSnapshotsRequest, context: grpc.ServicerContext
    ) -> pb.ListSnapshotsResponse:
        with self._admission.target(metadata_of(context), Effect.OBSERVES) as target:
            desktop = target.desktop
            reply = pb.ListSnapshotsResponse(snapshots=desktop.pool.provider.snapshots())
            if desktop.running and desktop.snapshot:
                for snapshot in reply.snapshots:
                    snapshot.current = snapshot.name == desktop.snapshot
            return reply

    def DeleteSnapshot(
        self, request: pb.DeleteSnapshotRequest, context: grpc.ServicerContext
    ) -> pb.DeleteSnapshotResponse:
        with self._admission.target(metadata_of(context), Effect.MANAGES) as target:
            target.desktop.pool.delete_snapshot(request.name)
            return pb.DeleteSnapshotResponse()

    def Revert(self, request: pb.RevertRequest, context: grpc.ServicerContext) -> pb.RevertResponse:
        with self._admission.target(metadata_of(context), Effect.MANAGES) as target:
            desktop, lease = target.desktop, target.lease
            if lease is None:
                desktop.lifetime = Lifetime.UNTIL_STOPPED
                desktop.revert(request.snapshot)
            else:
                lease.revert(request.snapshot)
            return pb.RevertResponse(snapshot=desktop.snapshot, epoch=desktop.epoch)
