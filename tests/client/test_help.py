"""The command line's help, which typer and click must agree on how to draw."""

import pytest

from osw.cli.main import COMMANDS, command_named


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_can_print_its_help(name, capsys):
    top = command_named(name)
    for command in (top, *getattr(top, "commands", {}).values()):
        assert command.main(["--help"], prog_name="example", standalone_mode=False) == 0
        assert "Usage: example" in capsys.readouterr().out
