"""The `dynmsg` command."""

from __future__ import annotations

import os
import signal
import sys
import warnings
from importlib import import_module

import click

import dynmsg
from dynmsg import DataWarning, Error, NoMatchError, __version__, implementation
from dynmsg._cli import terminal
from dynmsg._cli.wording import text_of

# By command: its module and function, which are imported only when it runs.
_COMMANDS = {
    "show": "viewing.show",
    "get": "viewing.get",
    "edit": "editing.edit",
    "convert": "editing.convert",
    "diff": "comparing.diff",
    "merge": "merging.merge",
    "info": "info.info",
    "check": "checking.check",
    "describe": "schemas.describe",
    "schema": "schemas.schema",
    "stubs": "schemas.stubs",
}


def _allow(context: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> None:
    """Allow the losses until the command has ended."""
    if given and not context.resilient_parsing:
        context.with_resource(dynmsg.allow(*(kind.strip() for kinds in given for kind in kinds.split(","))))


_ALLOW = click.Option(
    ["--allow"],
    multiple=True,
    metavar="KIND[,KIND]",
    expose_value=False,
    callback=_allow,
    help=f"Go ahead despite a loss: {', '.join(dynmsg.LOSS_KINDS)}.",
)


def _with_allow(command: click.Command) -> click.Command:
    """Give a command --allow. A pack's group gets it in each of its commands."""
    if isinstance(command, click.Group):
        for inner in command.commands.values():
            _with_allow(inner)
    elif _ALLOW not in command.params:
        command.params.append(_ALLOW)
    return command


def pack_commands(word: str) -> click.Command:
    """Return the commands of the pack whose `command` is this word."""
    group: click.Command = import_module(f"{__name__}.{word}").group
    return group


def _suggestion_for(name: str, known: list[str]) -> str:
    from difflib import get_close_matches

    if os.path.exists(name):
        return f" Did you mean 'dynmsg show {name}'?"
    close = get_close_matches(name.lower(), known)
    return f" Did you mean 'dynmsg {close[0]}'?" if close else ""


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*_COMMANDS, *(pack.command for pack in dynmsg.packs().values() if pack.command)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _COMMANDS:
            module, function = _COMMANDS[cmd_name].split(".")
            return _with_allow(getattr(import_module(f"{__name__}.{module}"), function))
        if cmd_name in self.list_commands(ctx):
            return _with_allow(pack_commands(cmd_name))
        return None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name = args[0]
        if name not in _COMMANDS and not name.startswith("-") and not ctx.resilient_parsing:
            known = self.list_commands(ctx)
            if name not in known:
                ctx.fail(f"No such command {name!r}.{_suggestion_for(name, known)}")
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> None:
        with warnings.catch_warnings():
            warnings.simplefilter("always", DataWarning)
            warnings.showwarning = lambda message, *_, **__: terminal.note(text_of(message), "warning")
            status = self._status_of(ctx)
        ctx.exit(status)

    def _status_of(self, ctx: click.Context) -> int:
        try:
            try:
                return int(super().invoke(ctx) or 0)
            finally:
                sys.stdout.flush()
        except click.ClickException as error:
            vars(error)["message"] = terminal.safe(error.message)  # It may quote a file's name.
            raise
        except click.exceptions.Exit:
            raise
        except KeyboardInterrupt:
            terminal.note("interrupted", "error")
            return 130
        except NoMatchError as error:
            terminal.note(str(error), "error")
            return 1
        except Error as error:
            terminal.note(text_of(error), "error")
        except OSError as error:
            terminal.abandon(sys.stdout)
            if terminal.is_closed_pipe(error):
                return int(ctx.invoked_subcommand == "diff")  # Which prints only if the files differ.
            terminal.note(f"{error.filename or 'standard output'}: {error.strerror or error}", "error")
        except MemoryError:
            terminal.note("there is not enough memory", "error")
        except Exception as error:
            if os.environ.get("DYNMSG_TRACEBACK"):
                raise
            terminal.note(f"a fault in dynmsg: {error!r}; DYNMSG_TRACEBACK=1 shows where", "error")
        return 2


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, message=f"dynmsg %(version)s ({implementation()})")
def commands() -> None:
    """Read, edit and write any protobuf message from its descriptors alone.

    The schema comes from -s, a '# proto-file:' header or a dynmsg.yaml, and else is a bundled one. With -t raw
    none is needed. Format and type are detected.

    Exit status: 0 done; 1 nothing matched, the files differ, or a check has findings; 2 an error.

    \b
    Examples:
      dynmsg show graph.pb
      dynmsg edit graph.pb 'node[*].device = ""' -i
      eval "$(_DYNMSG_COMPLETE=bash_source dynmsg)"    # completion; also zsh_source
    """


def main() -> None:
    terminal.prepare()
    for number in signal.Signals:  # So that a write is rolled back, as after Ctrl-C.
        if number.name in ("SIGTERM", "SIGHUP", "SIGBREAK") and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    commands(prog_name="dynmsg", windows_expand_args=False)
