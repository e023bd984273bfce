import re

import pytest
from rich.cells import cell_len
from terminal.ptys import Terminal, shown

PRINTED = ["[/shelf] :smile: " + "wide " * 30, "[/half]"]
LOGGED = "info: a note"


def text_of(terminal):
    return [line for line in terminal.lines if line]


@pytest.mark.parametrize(("options", "amount"), [((), " 50% "), (("--total", "0"), " 2 "), (("--total", "1"), "100% ")])
@pytest.mark.parametrize("columns", [40, 140])
def test_the_bar_is_one_line(command, options, amount, columns):
    message = "数える\x1b[2J [bold] " + "long " * 40
    with Terminal(command, "restock", "--then", "wait", "--message", message, *options, columns=columns) as terminal:
        terminal.expect(LOGGED)
        terminal.expect("数える\\x1b[2J")
        assert amount in terminal.lines[-1]
        assert cell_len(terminal.lines[-1]) <= columns


@pytest.mark.parametrize(
    ("then", "code", "last"), [("", 0, "counted"), ("nan", 0, "counted"), ("fail", 1, "error: A shelf fell.")]
)
def test_only_what_was_printed_remains(command, then, code, last):
    terminal = shown(command, "restock", "--then", then)
    assert "50%" in terminal.raw
    assert (terminal.code, text_of(terminal)) == (code, [*PRINTED, LOGGED, last])


def test_ctrl_c_clears_the_bar(command):
    with Terminal(command, "restock", "--then", "sleep") as terminal:
        terminal.expect(LOGGED)
        terminal.press("\x03")
        assert terminal.finish().code == 130
        assert "%" not in "".join(terminal.lines)


def test_a_killed_command_leaves_the_cursor_visible(command):
    with Terminal(command, "restock", "--then", "sleep") as terminal:
        terminal.expect(LOGGED)
        terminal.process.kill()
        assert re.findall(r"\?25(.)", terminal.finish().raw)[-1] == "h"


def test_piped_output_is_undisturbed(command):
    terminal = shown(command, "restock", piped=["stdout"])
    assert "50%" in terminal.raw
    assert terminal.lines == [LOGGED]
    assert terminal.stdout.decode().splitlines() == [*PRINTED, "counted"]


def test_no_bar_without_a_terminal_that_can_redraw(command):
    assert shown(command, "restock", piped=["stderr"], env={"FORCE_COLOR": "1"}).stderr.decode() == LOGGED + "\n"
    assert shown(command, "restock", env={"TERM": "dumb"}).raw.splitlines() == [*PRINTED, LOGGED, "counted"]


def test_no_color(command):
    raw = shown(command, "restock", env={"NO_COLOR": "1"}).raw
    assert "50%" in raw
    assert not re.search(r"\x1b\[[\d;]*m", raw)


def test_a_question_takes_the_place_of_the_bar(command):
    with Terminal(command, "restock", "--then", "ask") as terminal:
        terminal.expect("Who counted? ")
        terminal.press("Ann\n")
        assert text_of(terminal.finish()) == [*PRINTED, LOGGED, "Who counted? Ann", "Ann"]
