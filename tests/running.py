"""Running the command in the test's own process."""

from pathlib import Path

from click.testing import CliRunner

from dynmsg._cli import commands


def run(*arguments, status=0, input=None):
    result = CliRunner().invoke(commands, list(map(str, arguments)), input=input, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def snapshot():
    """Return the content of every file below the working folder."""
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
