import sys

HELP = "usage: calc COMMAND\n\n  math     Arithmetic.\n  weather  Forecasts.\n"


def call(argv):
    try:
        match argv:
            case ["math", "add", x, y]:
                text = f"{int(x) + int(y)}\n"
            case ["weather", "preview", *words]:
                options = dict(zip(words[::2], words[1::2], strict=True))
                text = f"{options['--city']}: mild for {int(options.get('--days', 3))} days\n"
            case ["__complete", "bash", "math", prefix]:
                text = "add\n" if "add".startswith(prefix) else ""
            case _:
                text = HELP
    except ValueError as error:
        sys.stderr.write(f"error: {error}\n")
        return 2
    sys.stdout.write(text)
    return 0


def main():
    return call(sys.argv[1:])
