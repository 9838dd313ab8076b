"""The MCP server, `pfw mcp`. It needs the `mcp` extra, and has no public Python API."""
