import sys

from features import app


def main():
    app.serve_http(int(sys.argv[1]))
