"""MCP: a protocol core without I/O, and the stdio and HTTP drivers around it."""
