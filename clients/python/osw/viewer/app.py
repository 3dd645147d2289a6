"""The viewer's routes. All of them need the token, except the page's static files."""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route, WebSocketRoute
from starlette.staticfiles import StaticFiles

from osw import errors
from osw.client.connection import Client
from osw.rpc import tokens
from osw.viewer import live
from osw.viewer.runs import Runs

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_STATUS = {errors.UnauthenticatedError: 401, errors.NotFoundError: 404, errors.UnavailableError: 503}


class _Page(StaticFiles):
    def file_response(self, *args: Any, **kwargs: Any) -> Response:
        response = super().file_response(*args, **kwargs)
        response.headers.update(_HEADERS)
        return response


def make_app(client: Client, token: str, folders: Sequence[Path]) -> Starlette:
    digest, runs = tokens.digest(token), Runs(client, folders)

    def api(name: str, answer: Callable[[Mapping[str, str]], Any]) -> Route:
        def endpoint(request: Request) -> Response:
            try:
                tokens.require(request.headers.get("authorization", "").removeprefix("Bearer "), digest)
                body = answer(request.query_params)
            except errors.OswError as error:
                return JSONResponse({"error": str(error)}, _STATUS.get(type(error), 400), _HEADERS)
            if isinstance(body, bytes):
                return Response(body, headers=_HEADERS, media_type="application/octet-stream")
            # As ASCII, since an agent's words may hold half of a surrogate pair.
            return Response(json.dumps(body), headers=_HEADERS, media_type="application/json")

        return Route(f"/api/{name}", endpoint)

    return Starlette(
        routes=[
            api("desktops", lambda _: live.desktops(client)),
            api("runs", lambda _: runs.names()),
            api("run", runs.table),
            api("episode", runs.episode),
            api("screenshot", runs.screenshot),
            api("member", runs.member),
            api("preview", runs.preview),
            WebSocketRoute("/api/live", partial(live.session, client, digest)),
            Mount("/", _Page(directory=Path(__file__).with_name("static"), html=True)),
        ]
    )
