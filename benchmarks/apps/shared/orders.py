"""Nested pydantic models with constraints."""

from pydantic import BaseModel, Field


class Line(BaseModel):
    sku: str = Field(min_length=1)
    quantity: int = Field(gt=0)


class Order(BaseModel):
    customer: str
    lines: list[Line]


class Receipt(BaseModel):
    customer: str
    units: int


def receipt(order: Order) -> Receipt:
    return Receipt(customer=order.customer, units=sum(line.quantity for line in order.lines))
