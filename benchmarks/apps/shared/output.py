"""What an author writes to print records when the framework does not. None of it checks a type."""


def print_json(items):
    import json

    print(json.dumps([vars(item) for item in items]))


def print_columns(items):
    rows = [list(vars(items[0])), *([str(value) for value in vars(item).values()] for item in items)]
    line = "  ".join(f"{{:{max(map(len, column))}}}" for column in zip(*rows, strict=True))
    print("\n".join([line.format(*row) for row in rows]))


def print_rich_table(items):
    from rich.console import Console
    from rich.table import Table

    table = Table(*vars(items[0]))
    for item in items:
        table.add_row(*map(str, vars(item).values()))
    Console().print(table)
