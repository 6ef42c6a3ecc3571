"""Parses the command line, runs a command, and turns what goes wrong into one message and an exit status."""

import argparse
import atexit
import errno
import gc
import os
import re
import signal
import sys
import time
from collections.abc import Sequence
from copy import copy
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn

from distpml.cli.groups import MOST_NEEDED
from distpml.errors import InputError, SearchError, suggest
from distpml.tracking.destination import hide_passwords

_COMMANDS = (
    "search",
    "review",
    "refit",
    "predict",
    "evaluate",
    "correct",
    "fill",
    "inspect",
    "compare",
    "promote",
    "report",
    "methods",
    "ui",
    "cluster",
)
_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class _WholeHelp(argparse.Action):
    def __call__(self, parser: Any, *_: Any, **__: Any) -> None:
        print(parser.whole_help(), end="")
        parser.exit()


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # An abbreviation that works today would break when a flag is added.
        formatter = argparse.RawDescriptionHelpFormatter
        super().__init__(allow_abbrev=False, add_help=False, formatter_class=formatter, **settings)
        self.add_argument("-h", "--help", action="help", help=argparse.SUPPRESS)  # its reader has found it
        self.add_argument(
            "--help-all", action=_WholeHelp, nargs=0, default=argparse.SUPPRESS, help=argparse.SUPPRESS
        )

    def format_help(self) -> str:
        groups = self._action_groups
        if not (needed := [group for group in groups if group.title == MOST_NEEDED]):
            return self.whole_help()
        brief = copy(self)
        brief._action_groups = needed
        return f"{brief.whole_help()}For all other flags: {self.prog} --help-all\n"

    def whole_help(self) -> str:
        return super().format_help()

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")


def main(argv: Sequence[str] | None = None) -> NoReturn:
    started = time.monotonic()
    argv = list(sys.argv[1:] if argv is None else argv)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) is signal.SIG_DFL:  # and not under nohup
        signal.signal(signal.SIGHUP, _hang_up)
    _collect_garbage_less_often()
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # for the user's own estimators
    try:
        args = _parse(argv)
        args.argv = argv
        args.started = started
        args.run(args)
        sys.stdout.flush()
    except InputError as error:
        _leave(2, f"error: {error}", error)
    except SearchError as error:
        _leave(1, f"error: {error}", error)
    except KeyboardInterrupt as interrupt:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # another Ctrl-C ends it at once, without a traceback
        _leave(130, "Interrupted.", interrupt)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains as it exits
        sys.exit(1)
    except OSError as error:
        if error.errno == errno.EIO and _drop_lost_terminal():  # it was written to before the signal came
            sys.exit(130)
        if error.errno not in (*_DISK_FULL, errno.EACCES, errno.EROFS):
            raise
        remedy = " The disk is full: free some space." if error.errno in _DISK_FULL else ""
        _leave(1, f"error: cannot write {error.filename or 'a file'}: {error.strerror}.{remedy}", error)
    sys.exit(0)


def _hang_up(*_: Any) -> NoReturn:
    signal.signal(signal.SIGHUP, lambda *_: None)  # the shell sends another
    _drop_lost_terminal()
    raise KeyboardInterrupt


def _drop_lost_terminal() -> bool:
    """Writing to it would raise, in the midst of cleaning up. Says whether there was one."""
    lost = False
    for descriptor in (1, 2):
        try:
            os.write(descriptor, b"")
        except OSError:
            lost = True
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
    return lost


def _collect_garbage_less_often() -> None:
    """Ray, MLflow and scikit-learn import so many lasting objects that walking them takes seconds."""
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)


def command_parsers() -> dict[str, _Parser]:
    """By name, for the manual's reference."""
    return _parsers()[1]


def _parsers() -> tuple[_Parser, dict[str, _Parser]]:
    parser = _Parser(prog="distpml", description="Model search for data with false labels or missing views.")
    parser.epilog = "Try it:\n  distpml search demo:labels\n  distpml ui"
    parser.add_argument("--version", action="store_true", help="show the version")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name in _COMMANDS:
        module = import_module(f"distpml.cli.{name}")
        summary = str(module.__doc__).partition("\n")[0]
        command = commands.add_parser(name, help=summary, description=summary)
        command.set_defaults(run=module.run)
        module.configure(command)
    return parser, commands.choices


def _parse(argv: list[str]) -> argparse.Namespace:
    parser, commands = _parsers()
    if argv and not argv[0].startswith("-") and argv[0] not in _COMMANDS:
        raise InputError(f"There is no command {argv[0]!r}. {suggest(argv[0], _COMMANDS)}")
    if argv and argv[0] in _COMMANDS:
        return _parse_command(commands[argv[0]], argv[1:])
    if parser.parse_args(argv).version:
        from importlib.metadata import version

        return argparse.Namespace(run=lambda _: print(f"distpml {version('distpml')}"))
    return argparse.Namespace(run=lambda _: parser.print_help())


def _parse_command(command: _Parser, argv: list[str]) -> argparse.Namespace:
    args, unknown = command.parse_known_intermixed_args(argv)
    if unknown:
        word = unknown[0].partition("=")[0]
        flags = [*re.findall(r"^  \S*?(--[a-z-]+)", command.whole_help(), re.MULTILINE), "--help"]
        raise InputError(f"`{command.prog}` does not take {word!r}. {suggest(word, flags)}")
    return args


def _leave(status: int, message: str, cause: BaseException) -> NoReturn:
    print(hide_passwords("\n".join([message, *getattr(cause, "__notes__", [])])), file=sys.stderr)
    sys.exit(status)
