"""Any number of tools behind two operations, list and execute, in this process or over MCP.

A `Catalog` gets its entries from functions, with `@catalog.tool`, from directories of specs, and from
other MCP servers, through `Mounts`. It can be served, or given to an agent under the gate.
"""

from kumiki.catalog._catalog import Catalog, ListOptions, ToolOptions
from kumiki.catalog._functions import Call
from kumiki.catalog._mcp import Mounts, Server
from kumiki.catalog._results import Domain, Entry, LoadReport, Page, Problem, ServerNote

__all__ = [
    "Call",
    "Catalog",
    "Domain",
    "Entry",
    "ListOptions",
    "LoadReport",
    "Mounts",
    "Page",
    "Problem",
    "Server",
    "ServerNote",
    "ToolOptions",
]
