"""A desktop as the tools of an MCP server."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Literal

from mcp.server.mcpserver import Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError

from osw import actions
from osw.client import aio
from osw.client.connection import Desktop
from osw.client.episode import observing
from osw.errors import OswError
from osw.images import fitted, image_options, to_image, to_screen
from osw.tree import listed
from osw.version import __version__

_MAX_OUTPUT = 100_000


class Tools:
    """The tools. Coordinates are pixels of the screenshots, which are scaled so that no client need do so."""

    def __init__(self, desktop: Desktop, width: int) -> None:
        screen = desktop.info().screen
        self._desktop = desktop
        self._frame = fitted((screen.width, screen.height), (width, screen.height))
        size = self._frame.size
        self._observe = observing(screenshot=image_options(size=(size.width, size.height)))

    def screenshot(self) -> Image:
        """Look at the screen."""
        return self._step()

    def click(
        self,
        x: int,
        y: int,
        button: Literal["left", "middle", "right"] = "left",
        count: int = 1,
        modifiers: tuple[str, ...] = (),
    ) -> Image:
        """Click, with `modifiers` such as "ctrl" held. Returns the screen once it has settled."""
        return self._step(actions.click(*self._at(x, y), button=button, count=count, modifiers=modifiers))

    def move(self, x: int, y: int) -> Image:
        """Move the pointer."""
        return self._step(actions.move(*self._at(x, y)))

    def drag(self, from_x: int, from_y: int, to_x: int, to_y: int) -> Image:
        """Drag with the left button."""
        return self._step(actions.drag(self._at(from_x, from_y), self._at(to_x, to_y)))

    def scroll(self, x: int, y: int, down: int = 0, right: int = 0) -> Image:
        """Turn the wheel by so many clicks; negative numbers go up and left."""
        return self._step(actions.scroll(*self._at(x, y), down=down, right=right))

    def type_text(self, text: str) -> Image:
        """Type exactly this text."""
        return self._step(actions.type_text(text))

    def press(self, keys: str, count: int = 1) -> Image:
        """Press a key or a chord, such as "enter" or "ctrl+s"."""
        return self._step(actions.press(keys, count=count))

    def elements(self) -> str:
        """List what the applications show: role, name, text, and the point to click."""
        return "\n".join(
            f"{node.role}\t{node.name!r}\t{node.text!r}\t"
            f"{to_image(self._frame, node.box.x + node.box.width // 2, node.box.y + node.box.height // 2)}"
            for node in listed(self._desktop.tree())
        )

    def run_command(self, command: str, timeout: float = 60) -> str:
        """Run a shell command in the desktop. End it with & to leave a program running."""
        done = self._desktop.run(
            ["bash", "-c", f"exec 2>&1; {command}"], timeout=timeout, max_output=_MAX_OUTPUT
        )
        cause = "; it timed out" if done.timed_out else "; it printed too much" if done.truncated else ""
        return f"{done.text}\n(exit code {done.code}{cause})"

    def _at(self, x: int, y: int) -> tuple[int, int]:
        return to_screen(self._frame, x, y)

    def _step(self, *chosen: actions.Action) -> Image:
        reply = self._desktop.step(*chosen, observe=self._observe)
        if reply.result.error:
            raise ToolError(reply.result.error)
        return Image(data=reply.observation.screenshot.data, format="png")


def _as_tool(method: Callable[..., Any]) -> Callable[..., Any]:
    """Return the method as an asynchronous tool, whose action stops if its call is cancelled."""

    @wraps(method)
    async def tool(**arguments: Any) -> Any:
        try:
            return await aio.call(method, **arguments)
        except OswError as error:
            raise ToolError(str(error)) from None

    return tool


def make_server(desktop: Desktop, width: int) -> MCPServer[Any]:
    server: MCPServer[Any] = MCPServer(
        "osw", version=__version__, instructions="These tools use a Linux desktop."
    )
    tools = Tools(desktop, width)
    for name in vars(Tools):
        if not name.startswith("_"):
            server.add_tool(_as_tool(getattr(tools, name)), structured_output=False)
    return server
