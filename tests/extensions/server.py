"""An MCP server on the official SDK: over stdio, or with a file name over HTTP.

Over HTTP it picks a loopback port and writes it to that file.
"""

import os
import socket
import sys
from pathlib import Path

import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError

server = MCPServer("example")


@server.tool()
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@server.tool()
def variable(name: str) -> str:
    """Read an environment variable."""
    return os.environ.get(name, "unset")


@server.tool()
def header(name: str, context: Context) -> str:
    """Read a header of the HTTP request."""
    return (context.headers or {}).get(name, "unset")


@server.tool()
def write(path: str) -> None:
    """Write this server's process id to a file."""
    Path(path).write_text(f"{os.getpid()}\n")


@server.tool()
def fail() -> None:
    """Report an error."""
    raise ToolError("out of luck")


@server.tool()
def crash() -> None:
    """End without an answer."""
    os._exit(1)


if len(sys.argv) > 1:
    listener = socket.create_server(("127.0.0.1", 0))
    Path(sys.argv[1]).write_text(f"{listener.getsockname()[1]}\n")
    config = uvicorn.Config(server.streamable_http_app(), log_level="warning")
    uvicorn.Server(config).run([listener])
else:
    server.run()
