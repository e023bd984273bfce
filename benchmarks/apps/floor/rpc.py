"""The least that answers the benchmark's requests: msgspec, a dict of functions, and no check of the envelope."""

import os

from msgspec import Raw
from msgspec.json import decode, encode

TOOLS = {}
HELLO = {
    "protocolVersion": "2025-11-25",
    "capabilities": {"tools": {}},
    "serverInfo": {"name": "floor", "version": "1"},
}
TYPES = {int: "integer", str: "string"}


def tool(function):
    TOOLS[function.__name__] = function
    return function


def describe(function):
    properties = {name: {"type": TYPES[kind]} for name, kind in function.__annotations__.items()}
    output = {"type": "object", "properties": {"result": properties.pop("return")}, "required": ["result"]}
    inputs = {"type": "object", "properties": properties, "required": list(properties)}
    return {"name": function.__name__, "description": function.__doc__, "inputSchema": inputs, "outputSchema": output}


def result_of(value):
    if type(value) is str:
        return {"content": [{"type": "text", "text": value}]}
    text = encode(value)
    structured = {"result": Raw(text)} if type(value) in (int, list) else Raw(text)
    return {"content": [{"type": "text", "text": text.decode()}], "structuredContent": structured}


def reply(request, result):
    return encode({"jsonrpc": "2.0", "id": request["id"], "result": result}) + b"\n"


def serve():
    listing = None
    for line in open(0, "rb", buffering=65536):  # noqa: SIM115 - open until exit
        request = decode(line)
        method = request["method"]
        if method == "tools/call":
            params = request["params"]
            try:
                result = result_of(TOOLS[params["name"]](**params["arguments"]))
            except TypeError as error:
                result = {"content": [{"type": "text", "text": str(error)}], "isError": True}
        elif method == "tools/list":
            result = listing = listing or Raw(encode({"tools": [describe(each) for each in TOOLS.values()]}))
        elif method == "initialize":
            result = HELLO
        else:
            continue
        os.write(1, reply(request, result))
