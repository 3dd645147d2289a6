"""EpisodeService: starting, stepping and finishing the episode of a lease."""

import grpc

from osw.v1 import episode_pb2 as pb
from osw.v1.episode_pb2_grpc import EpisodeServiceServicer
from osw_host.desktops.manager import DesktopManager
from osw_host.episodes.lifecycle import Episodes


class EpisodeService(EpisodeServiceServicer):
    def __init__(self, manager: DesktopManager, episodes: Episodes) -> None:
        self._manager = manager
        self._episodes = episodes

    def StartEpisode(
        self, request: pb.StartEpisodeRequest, context: grpc.ServicerContext
    ) -> pb.StartEpisodeResponse:
        lease = self._manager.lease(request.lease_id)
        with lease.in_use():
            return self._episodes.start(lease, request)

    def StepEpisode(
        self, request: pb.StepEpisodeRequest, context: grpc.ServicerContext
    ) -> pb.StepEpisodeResponse:
        lease = self._manager.lease(request.lease_id)
        with lease.in_use():
            return self._episodes.step(lease, request)

    def FinishEpisode(
        self, request: pb.FinishEpisodeRequest, context: grpc.ServicerContext
    ) -> pb.FinishEpisodeResponse:
        lease = self._manager.lease(request.lease_id)
        with lease.in_use():
            return pb.FinishEpisodeResponse(verdict=self._episodes.finish(lease, request))
