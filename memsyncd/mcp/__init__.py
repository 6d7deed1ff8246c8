"""The MCP server: parse, call the layers below, answer."""
