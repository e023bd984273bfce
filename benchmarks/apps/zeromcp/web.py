import sys

from features import app


def main():
    app.serve("127.0.0.1", int(sys.argv[1]), background=False)
