import sys

from features import app


def main():
    quiet = {"show_banner": False, "log_level": "WARNING"}
    app.run("http", host="127.0.0.1", port=int(sys.argv[1]), stateless_http=True, json_response=True, **quiet)
