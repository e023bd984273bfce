import argparse

parser = argparse.ArgumentParser(prog="calc")
groups = parser.add_subparsers(required=True)

math = groups.add_parser("math", help="Arithmetic.").add_subparsers(required=True)
add = math.add_parser("add", help="Add two integers.")
add.add_argument("x", type=int)
add.add_argument("y", type=int)
add.set_defaults(run=lambda given: given.x + given.y)

weather = groups.add_parser("weather", help="Forecasts.").add_subparsers(required=True)
preview = weather.add_parser("preview", help="Return a pretend forecast.")
preview.add_argument("--city", required=True)
preview.add_argument("--days", type=int, default=3)
preview.set_defaults(run=lambda given: f"{given.city}: mild for {given.days} days")


def call(argv=None):
    given = parser.parse_args(argv)
    print(given.run(given))


main = call
