"""MP4 video of a desktop's screen."""

from pathlib import Path

from osw._core.atomic import atomic_writer
from osw.client.guest import Guest
from osw.errors import LimitError
from osw.v1.recording_pb2 import StartRecordingRequest, StopRecordingRequest
from osw.v1.recording_pb2_grpc import RecordingServiceStub

MAX_BYTES = 2**31  # Twice what the daemon records: only a guest that has been tampered with sends more.


def start_recording(guest: Guest, *, fps: int = 0) -> None:
    """Start recording, and discard any recording under way. An `fps` of 0 means the default."""
    guest.channel.stub(RecordingServiceStub).StartRecording(StartRecordingRequest(fps=fps))


def stop_recording(guest: Guest, path: Path | str) -> None:
    """Stop recording and save the video. Raises PreconditionError if nothing is being recorded."""
    with atomic_writer(Path(path), durable=False) as file:
        for piece in guest.channel.stub(RecordingServiceStub).StopRecording(
            StopRecordingRequest(), timeout=600
        ):
            file.write(piece.data)
            if file.tell() > MAX_BYTES:
                raise LimitError(f"The recording is larger than the limit of {MAX_BYTES:,} bytes.")
