import sys

from inventory import stock
from output import print_columns, print_json


def main():
    (print_json if "--json" in sys.argv else print_columns)(stock(int(sys.argv[2])))
