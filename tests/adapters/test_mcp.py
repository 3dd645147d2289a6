"""`osw-ctl mcp`, from the official SDK's client."""

import asyncio
import base64
import io

import PIL.Image
from mcp import ClientSession, StdioServerParameters, stdio_client

from tests.support.ctl import OSW_CTL


def test_a_client_sees_and_acts_in_scaled_coordinates(ctl, client):
    async def converse():
        server = StdioServerParameters(command=OSW_CTL, args=["mcp", "--desktop", desktop.name], env=ctl.env)
        async with stdio_client(server) as streams, ClientSession(*streams) as session:
            await session.initialize()
            assert {"click", "type_text", "elements"} <= {
                tool.name for tool in (await session.list_tools()).tools
            }
            (image,) = (await session.call_tool("move", {"x": 100, "y": 200})).content
            assert PIL.Image.open(io.BytesIO(base64.b64decode(image.data))).size == (1280, 720)
            (where,) = (
                await session.call_tool("run_command", {"command": "xdotool getmouselocation"})
            ).content
            assert where.text.startswith("x:150 y:300 ")
            await session.call_tool("type_text", {"text": "héllo"})
            assert "héllo" in (await session.call_tool("elements")).content[0].text
            refused = await session.call_tool("press", {"keys": "entr"})
            assert refused.is_error
            assert "entr" in refused.content[0].text

    desktop = client.start("for-mcp")
    try:
        desktop.write("note.txt", "")
        desktop.open("note.txt")
        asyncio.run(converse())
    finally:
        client.stop(desktop.name)
