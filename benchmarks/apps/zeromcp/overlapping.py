"""zeromcp's opt-in loop for async tools, which runs them faster than its default does."""

import asyncio

from features import app


def main():
    asyncio.run(app.stdio_async())
