"""A live desktop over one WebSocket: frames and tree boxes go out, and a person's input comes in.

The page first sends `{token, desktop, thumbnail}`. Each frame is a JSON message that lists its
pieces, then one binary message for each; the next is sent when the page has answered `{drawn}`.
"""

import asyncio
from contextlib import suppress
from typing import Any

from google.protobuf.json_format import ParseDict, ParseError
from starlette.websockets import WebSocket, WebSocketDisconnect

from osw.client import aio
from osw.client.connection import Client
from osw.client.guest import Guest
from osw.errors import NotFoundError, OswError
from osw.frames import watch_encoded
from osw.images import image_options
from osw.rpc import tokens
from osw.tree import listed, watch_tree
from osw.v1.desktop_pb2 import Desktop
from osw.v1.input_pb2 import ActRequest

_THUMBNAIL = image_options("jpeg", size=(640, 0))


def desktops(client: Client) -> list[dict[str, Any]]:
    return [
        {
            "state": Desktop.State.Name(each.state).removeprefix("STATE_").lower(),
            **{
                name: getattr(each, name)
                for name in ("name", "provider", "snapshot", "holder", "instruction")
            },
        }
        for each in client.status().desktops
    ]


async def session(client: Client, digest: str, socket: WebSocket) -> None:
    await socket.accept()
    with suppress(WebSocketDisconnect, TimeoutError, ValueError, KeyError, TypeError):
        hello = await asyncio.wait_for(socket.receive_json(), 10)
        try:
            tokens.require(str(hello["token"]), digest)
            # Looking must not start a desktop that has stopped.
            if not any(each["name"] == hello["desktop"] for each in await aio.call(desktops, client)):
                raise NotFoundError(f"Desktop {hello['desktop']} is not running.")
            await _Session(socket, client.desktop(hello["desktop"])).run(bool(hello["thumbnail"]))
        except OswError as error:
            await socket.send_json({"error": str(error)})
            await socket.close()


class _Session:
    def __init__(self, socket: WebSocket, guest: Guest) -> None:
        self._socket = socket
        self._guest = guest
        self._drawn = asyncio.Event()

    async def run(self, thumbnail: bool) -> None:
        jobs = [self._listen(), self._frames(thumbnail), *([] if thumbnail else [self._boxes()])]
        tasks = [asyncio.create_task(job) for job in jobs]
        try:
            await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()

    async def _listen(self) -> None:
        while True:
            message = await self._socket.receive_json()
            if "drawn" in message:
                self._drawn.set()
                continue
            try:
                problem = (await aio.call(self._guest.act, *ParseDict(message, ActRequest()).actions)).error
            except (OswError, ParseError) as error:
                problem = str(error)
            await self._socket.send_json({"acted": True, "error": problem})

    async def _frames(self, thumbnail: bool) -> None:
        options, fps = (_THUMBNAIL, 4) if thumbnail else (None, 30)
        async for frame in aio.iterate(
            watch_encoded(self._guest, options, deltas=not thumbnail, max_fps=fps)
        ):
            self._drawn.clear()
            places = [[piece.offset.x, piece.offset.y] for piece in frame.images]
            await self._socket.send_json({"pieces": places, "key": frame.key_frame})
            for piece in frame.images:
                await self._socket.send_bytes(piece.data)
            await self._drawn.wait()

    async def _boxes(self) -> None:
        async for state in aio.iterate(watch_tree(self._guest.channel)):
            boxes = [
                [
                    node.box.x,
                    node.box.y,
                    node.box.width,
                    node.box.height,
                    node.role,
                    (node.name or node.text)[:120],
                ]
                for node in listed(state.tree)
            ]
            await self._socket.send_json({"boxes": boxes})
