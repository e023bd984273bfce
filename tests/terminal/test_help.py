import pytest
from rich.cells import cell_len
from terminal.ptys import shown


def help_of(app, *words, columns=140):
    result = app.run(*words, "--help", env={"COLUMNS": str(columns)})
    assert (result.code, result.stderr) == (0, "")
    return result.stdout


def test_a_command_shows_what_it_takes(shop):
    lines = [" ".join(line.split()) for line in help_of(shop, "item", "add").splitlines()]
    wanted = [
        "Usage: shop item add NAME COLOUR [OPTIONS]",
        "COLOUR <choice> Its main colour. [one of: red, green, grey]",
        "-n, --count <integer> How many arrived. [at least 1; at most 99; default: 1]",
        "--tags <choice>... [one of: sale, fragile]",
        "--labels <key=integer>...",
        "--owner.address.city <text> Where the parcel goes.",
        "--due <YYYY-MM-DD>",
        "--notify, --no-notify Tell the followers. [default: true]",
        "--region <text> Which warehouse. [env: SHOP_REGION]",
        "SHOP_TOKEN The shop's API token.",
        "shop new",
    ]
    assert [line for line in lines if line in wanted] == wanted


def test_the_environment_and_hidden_commands_stay_out(shop):
    assert "hunter2" not in shop.run("new", "-h", env={"SHOP_TOKEN": "hunter2", "SHOP_REGION": "hunter2"}).stdout
    assert "debug" not in help_of(shop)
    assert "no command 'debug'" in shop.run("debug").stderr
    assert "debug" not in shop.run("debgu", "dump").stderr
    assert shop.run("debug", "dump").stdout == "dumped\n"


@pytest.mark.parametrize("words", [(), ("item",), ("item", "add"), ("pick",), ("mcp", "serve")])
def test_help_fits_and_loses_nothing(shop, words):
    whole = "".join(help_of(shop, *words).split())
    for columns in (21, 30, 40, 57, 80):
        text = help_of(shop, *words, columns=columns)
        assert max(map(cell_len, text.splitlines())) < columns
        assert "".join(text.split()) == whole


def test_the_width_is_the_terminals(command):
    assert 30 < max(map(cell_len, shown(command, "new", "--help", columns=40).lines)) < 40


def test_lists_keep_their_lines_and_controls_are_spelled(project):
    app = project(r"""
        from opfold import App
        app = App("t", description="Flows\ntogether.\x1b[2J\n\n1. One\n2. Two\n\n- a\n- b")
    """)
    assert "Flows together.\\x1b[2J\n\n1. One\n2. Two\n\n- a\n- b\n" in help_of(app)


def test_many_commands_are_shown_by_group(project):
    app = project("""
        from opfold import App
        app = App("t")
        def nothing() -> None: ...
        for group in "abcd":
            for number in range(10):
                app.operation(f"{group}.c{number}")(nothing)
    """)
    assert "\n  d  c0, c1, c2, c3, c4, ...\n" in help_of(app)
    assert "\n  c9\n" in help_of(app, "d")


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("itme", "Did you mean item?"),
        ("itme lsit", "Did you mean item list?"),
        ("item lsit", "Did you mean item list?"),
        ("list", "Did you mean item list?"),
        ("delete pot", "Did you mean item delete?"),
        ("list item", "Did you mean item list?"),
        ("item.list", "Did you mean item list?"),
        ("item_list", "Did you mean item list?"),
        ("new --cuont 1", "Did you mean --count?"),
        ("item zzz", "Try 'shop item --help'."),
    ],
)
def test_a_typo_gets_a_suggestion(shop, line, hint):
    result = shop.run(*line.split())
    assert (result.code, result.stdout, result.stderr.splitlines()[-1]) == (2, "", f"hint: {hint}")


def test_a_group_alone_shows_its_help_as_a_failure(shop):
    result = shop.run("item", env={"COLUMNS": "140"})
    assert (result.code, result.stdout, result.stderr) == (2, "", help_of(shop, "item"))
