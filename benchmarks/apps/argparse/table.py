import argparse

from inventory import stock
from output import print_columns, print_json


def main():
    parser = argparse.ArgumentParser()
    items = parser.add_subparsers(required=True).add_parser("items", help="List the stock.")
    items.add_argument("count", type=int)
    items.add_argument("--json", action="store_true")
    given = parser.parse_args()
    (print_json if given.json else print_columns)(stock(given.count))
