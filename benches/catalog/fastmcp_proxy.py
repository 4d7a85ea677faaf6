"""FastMCP on stdio, for the benchmark of a mounted call.

fastmcp_proxy.py         serves the tool echo
fastmcp_proxy.py MOUNTS  is a proxy for the one server of an mcpServers file
"""

import json
import sys
from pathlib import Path

from fastmcp import FastMCP
from fastmcp.server import create_proxy


def echo(message: str) -> str:
    return message


def main() -> None:
    if len(sys.argv) > 1:
        server = create_proxy(json.loads(Path(sys.argv[1]).read_bytes()))
    else:
        server = FastMCP("peer")
        server.tool(echo, output_schema=None)
    server.run(show_banner=False)


if __name__ == "__main__":
    main()
