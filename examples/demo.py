from dataclasses import dataclass

from opfold import App, Context

app = App("demo", version="1.0.0")


@app.operation("math.add")
def add(x: int, y: int) -> int:
    """Add two integers.

    Args:
        x: Left operand.
        y: Right operand.
    """
    return x + y


@app.service
class Forecasts:
    def outlook(self, city: str) -> str:
        return "mild"


@app.operation("weather.preview")
class WeatherPreview:
    """Return a pretend weather summary."""

    @dataclass
    class Request:
        city: str
        days: int = 3

    def __init__(self, forecasts: Forecasts) -> None:
        self.forecasts = forecasts

    async def execute(self, request: Request, context: Context) -> str:
        outlook = self.forecasts.outlook(request.city)
        return f"Forecast for {request.city}: {outlook} for the next {request.days} day(s)."


if __name__ == "__main__":
    app.run()
