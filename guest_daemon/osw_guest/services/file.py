"""FileService."""

from collections.abc import Iterator
from itertools import chain

import grpc

from osw.v1 import file_pb2, file_pb2_grpc
from osw_guest import files


class FileServicer(file_pb2_grpc.FileServiceServicer):
    def ReadFile(
        self, request: file_pb2.ReadFileRequest, context: grpc.ServicerContext
    ) -> Iterator[file_pb2.ReadFileResponse]:
        for piece in files.read(request.path):
            yield file_pb2.ReadFileResponse(data=piece)

    def WriteFile(
        self, request_iterator: Iterator[file_pb2.WriteFileRequest], context: grpc.ServicerContext
    ) -> file_pb2.WriteFileResponse:
        first = next(request_iterator, file_pb2.WriteFileRequest())
        pieces = (request.data for request in chain([first], request_iterator))
        files.write(first.path, pieces, first.size, executable=first.executable)
        return file_pb2.WriteFileResponse()

    def StatFile(
        self, request: file_pb2.StatFileRequest, context: grpc.ServicerContext
    ) -> file_pb2.StatFileResponse:
        info = files.describe(request.path)
        entries = files.entries(request.path) if info.directory else []
        return file_pb2.StatFileResponse(info=info, entries=entries)

    def ReadFolder(
        self, request: file_pb2.ReadFolderRequest, context: grpc.ServicerContext
    ) -> Iterator[file_pb2.ReadFolderResponse]:
        for pieces in files.read_folder(request.path):
            yield file_pb2.ReadFolderResponse(pieces=pieces)

    def WriteFolder(
        self, request_iterator: Iterator[file_pb2.WriteFolderRequest], context: grpc.ServicerContext
    ) -> file_pb2.WriteFolderResponse:
        first = next(request_iterator, file_pb2.WriteFolderRequest())
        requests = chain([first], request_iterator)
        files.write_folder(first.path, (piece for request in requests for piece in request.pieces))
        return file_pb2.WriteFolderResponse()
