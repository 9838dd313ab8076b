"""What the MCP server and the viewer share: where they listen, and whom they let in."""
