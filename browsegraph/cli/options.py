"""What all commands share: flags made from the library's options, notices, and clean failures."""

import logging
import os
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import Field
from glob import glob
from typing import Any

import click

from browsegraph.core.errors import BrowsegraphError, UsageError, WrongInputs
from browsegraph.core.options import FILES, kinds_of

# The sections of --help stand in the order of a user's work.
SECTIONS = {
    "question": "What to do (choose one)",
    "output": "Output",
    "scoring": "Scoring",
    "names": "Naming topics",
    "documents": "Choosing documents",
    "topics": "Choosing topics",
    "edges": "Choosing edges",
    "evidence": "Evidence",
    "pictures": "Map and figure",
    "passages": "Showing documents",
    "measure": "Measure",
    "reading": "Reading the input (detected unless given)",
    "running": "Running",
    "rare": "Rarely needed",
}
FILE = click.Path(readable=False)  # completes file names; the library reports what is wrong


class Option(click.Option):
    """A flag whose value is None unless it is given, so that the library's default holds."""

    def __init__(
        self, names: str, help: str, section: str = "output", repeats: bool = False, **more: Any
    ) -> None:
        if not more.get("is_flag"):  # or Click would drop all but the last, in silence
            more = {"multiple": True, "callback": None if repeats else _once} | more
        super().__init__(names.split(), default=None, help=help, **more)
        self.section = section


def _once(ctx: click.Context, param: click.Parameter, given: tuple[Any, ...] | None) -> Any:
    """The value of a flag that takes only one."""
    if len(set(given or ())) > 1:
        message = f"{param.opts[-1]} is given more than once, and takes one value. Keep one."
        raise click.UsageError(message, ctx)
    return given[0] if given else None


def _limits(ctx: click.Context, param: click.Parameter, given: tuple[str, ...] | None) -> Any:
    try:
        pairs = (limit.split("=") for limit in given or ())
        return {name: int(float(value)) for name, value in pairs}
    except (ValueError, OverflowError):
        raise click.BadParameter("write it as NAME=N, such as dense-nodes=20000") from None


def _flag_for(option: Field[Any], section: str) -> Option:
    """The command line's flag for one of the library's options."""
    name = option.name.replace("_", "-")
    help_text = option.metadata["help"]
    kinds, literal_words = kinds_of(option.type)
    if kinds == {bool}:
        return _switch_for(option, section)

    metavar = option.metadata["value"]
    choices = option.metadata.get("choices", {})
    value_type: Any = str
    if choices or not metavar:
        value_type = click.Choice(list(choices or literal_words))
    elif metavar in FILES:
        value_type = FILE
    elif kinds in ({int}, {float}):
        (value_type,) = kinds

    if option.default not in (None, ()):
        help_text += f"  [default: {option.default}]"
    if choices:  # Click keeps the line breaks of a paragraph that starts with \b.
        lines = [f"{word}: {meaning}" for word, meaning in choices.items()]
        help_text += "\n\n\b\n" + "\n".join(lines)

    more: dict[str, Any] = {"callback": _limits} if name == "limit" else {}
    return Option(
        {"n": "-n", "jobs": "-j --jobs"}.get(name, f"--{name}"),
        help_text,
        section,
        repeats=option.metadata.get("repeats", False),
        type=value_type,
        metavar=metavar or None,
        **more,
    )


def _switch_for(option: Field[Any], section: str) -> Option:
    """The flag for an option that is True or False. It turns the option from its default."""
    name = option.name.replace("_", "-")
    help_text = option.metadata["help"]
    if option.default:
        names = f"--no-{name} {option.name}"
        return Option(names, help_text, section, is_flag=True, flag_value=False)
    names = f"--{name}/--no-{name}" if option.default is None else f"--{name}"
    return Option(names, help_text, section, is_flag=True)


def _help_records(flags: Sequence[click.Parameter], ctx: click.Context) -> list[tuple[str, str]]:
    records = (flag.get_help_record(ctx) for flag in flags)
    return [record for record in records if record]


def _short_help(ctx: click.Context, param: click.Parameter, asked: bool) -> None:
    command = ctx.command
    if not asked or ctx.resilient_parsing or not isinstance(command, Command):
        return
    formatter = ctx.make_formatter()
    command.format_usage(ctx, formatter)
    command.format_help_text(ctx, formatter)
    by_name = {flag.name: flag for flag in command.params}
    records = _help_records([by_name[name] for name in command.everyday], ctx)
    with formatter.section("Everyday options (--help lists them all)"):
        # The defaults and the lists of choices are cut off, so that each flag fits on a line.
        formatter.write_dl([(flag, re.split(r"  \[|\n", text)[0]) for flag, text in records])
    click.echo(formatter.getvalue(), nl=False)
    ctx.exit()


class Command(click.Command):
    """A command whose help has sections, and whose expected errors show no traceback."""

    everyday: Sequence[str] = ()

    def get_help_option_names(self, ctx: click.Context) -> list[str]:
        return ["--help"]

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        flags = [param for param in self.get_params(ctx) if isinstance(param, click.Option)]
        for section, heading in SECTIONS.items():
            in_section = [flag for flag in flags if getattr(flag, "section", "running") == section]
            if records := _help_records(in_section, ctx):
                with formatter.section(heading):
                    formatter.write_dl(records)

    def invoke(self, ctx: click.Context) -> None:
        quiet = ctx.params.pop("quiet")
        ctx.params = {name: value for name, value in ctx.params.items() if value not in (None, ())}
        has_other_runs = "against" in ctx.params or "others" in ctx.params
        if "keys" in ctx.params and not has_other_runs:
            ctx.params["keys"] = _once(ctx, click.Option(["--keys"]), ctx.params["keys"])
        ctx.params["progress"] = not quiet and sys.stderr.isatty()
        logger = logging.getLogger("browsegraph")
        handler = logging.StreamHandler(sys.stderr)
        handler.setLevel(logging.CRITICAL if quiet else logging.INFO)
        logger.addHandler(handler)
        try:
            super().invoke(ctx)
        except UsageError as error:
            raise click.UsageError(str(error), ctx) from None
        except WrongInputs as error:
            command = f"browsegraph {ctx.info_name} {error.arguments}"
            raise click.ClickException(f"{error.problem} Start with: {command}") from None
        except BrowsegraphError as error:
            raise click.ClickException(str(error)) from None
        except MemoryError:
            raise click.ClickException(
                "Out of memory. Keep fewer edges with --top N, fewer nodes with --min-count N, or "
                "use fewer --jobs."
            ) from None
        finally:
            logger.removeHandler(handler)


def command(
    function: Any, *extra_flags: Option, everyday: str
) -> Callable[[Callable[..., None]], Command]:
    """Makes a command with `extra_flags`, and a flag for each option of the library's `function`.

    `everyday` names the options that -h lists.
    """

    def decorate(body: Callable[..., None]) -> Command:
        new_command = click.command(cls=Command)(body)
        new_command.everyday = everyday.split()
        library_flags = [
            _flag_for(option, section)
            for option, section in function.options
            if option.name not in ("executor", "progress")
        ]
        quiet = Option(
            "-q --quiet", "No notices, summary or progress bar.", "running", is_flag=True
        )
        short_help = Option(
            "-h",
            "Show the everyday options.",
            "running",
            is_flag=True,
            is_eager=True,
            expose_value=False,
            callback=_short_help,
        )
        new_command.params += [*extra_flags, *library_flags, quiet, short_help]
        return new_command

    return decorate


def _expanded(ctx: click.Context, param: click.Parameter, names: Sequence[str]) -> tuple[str, ...]:
    """Windows shells leave patterns such as `shard-*.csv` for the program to expand."""
    return tuple(file for name in names for file in _files_matching(name))


def _files_matching(name: str) -> list[str]:
    """The files that a pattern matches. Any other name comes back as it is."""
    if not set(name) & set("*?[") or os.path.lexists(name):
        return [name]
    # Brackets may be part of a real name, as in `model [2020]/*.csv`, so that is tried first.
    for pattern in (name.replace("[", "[[]"), name):
        if files := glob(pattern):  # noqa: PTH207  (the pattern may be absolute)
            return sorted(files)
    return [name]


INPUTS = click.argument(
    "inputs", metavar="INPUT...", nargs=-1, required=True, type=FILE, callback=_expanded
)
