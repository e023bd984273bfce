"""The service that is made anew for each call."""


class Adder:
    def add(self, x: int, y: int) -> int:
        return x + y
