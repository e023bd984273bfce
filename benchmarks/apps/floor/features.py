import asyncio

import msgspec
import rpc
from inventory import Batch, Item
from orders import Order, receipt
from services import Adder
from tools import math_add

main = rpc.serve
loop = asyncio.new_event_loop()


async def add(x, y):
    return x + y


@rpc.tool
def async_add(x, y):
    return loop.run_until_complete(add(x, y))


@rpc.tool
def service_add(x, y):
    return Adder().add(x, y)


@rpc.tool
def place(order):
    return receipt(Order.model_validate(order)).model_dump()


@rpc.tool
def reverse(items):
    return Batch(msgspec.convert(items, list[Item])[::-1])


@rpc.tool
def reverse_list(items):
    return msgspec.convert(items, list[Item])[::-1]


@rpc.tool
def echo(text):
    return text


def invoke(arguments):
    return math_add(**arguments)
