"""A bare ASGI app on uvicorn."""

import sys

import rpc
import uvicorn
from features import add, math_add


async def app(scope, receive, send):
    message = await receive()
    body = message["body"]
    while message.get("more_body"):
        message = await receive()
        body += message["body"]
    request = rpc.decode(body)
    name, arguments = request["params"]["name"], request["params"]["arguments"]
    body = rpc.reply(request, rpc.result_of(await add(**arguments) if name == "async_add" else math_add(**arguments)))
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": body})


def main():
    uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]), lifespan="off", log_level="warning", proxy_headers=False)
