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

from browsegraph.core.errors import BrowsegraphError, UsageError
from browsegraph.core.options import FILES, kinds_of

# In the order of a user's work.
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
    """None unless it is given, so that the library's default holds."""

    def __init__(
        self, names: str, help: str, section: str = "output", repeats: bool = False, **more: Any
    ) -> None:
        if not more.get("is_flag"):  # or Click would drop all but the last, in silence
            more = {"multiple": True, "callback": None if repeats else _once} | more
        super().__init__(names.split(), default=None, help=help, **more)
        self.section = section


def _once(ctx: click.Context, param: click.Parameter, given: tuple[Any, ...] | None) -> Any:
    if len(set(given or ())) > 1:
        message = f"{param.opts[-1]} is given more than once, and takes one value. Keep one."
        raise click.UsageError(message, ctx)
    return given[0] if given else None


def _limits(ctx: click.Context, param: click.Parameter, given: tuple[str, ...] | None) -> Any:
    try:
        pairs = (each.split("=") for each in given or ())
        return {name: int(float(value)) for name, value in pairs}
    except (ValueError, OverflowError):
        raise click.BadParameter("write it as NAME=N, such as dense-nodes=20000") from None


def _flag_for(own: Field[Any], section: str) -> Option:
    name, about, (kinds, words) = own.name.replace("_", "-"), own.metadata, kinds_of(own.type)
    text, value, choices = about["help"], about["value"], about.get("choices", {})
    if kinds == {bool} and own.default:
        return Option(f"--no-{name} {own.name}", text, section, is_flag=True, flag_value=False)
    if kinds == {bool}:
        flag = f"--{name}/--no-{name}" if own.default is None else f"--{name}"
        return Option(flag, text, section, is_flag=True)
    kind: Any = FILE if value in FILES else next((k for k in (int, float) if kinds == {k}), str)
    if choices or not value:
        kind = click.Choice(list(choices or words))
    text += f"  [default: {own.default}]" * (own.default not in (None, ()))
    if choices:
        text += "\n\n\b\n" + "\n".join(f"{word}: {meaning}" for word, meaning in choices.items())
    flags = {"n": "-n", "jobs": "-j --jobs"}.get(name, f"--{name}")
    more: dict[str, Any] = {"callback": _limits} if name == "limit" else {}
    repeats = about.get("repeats", False)
    return Option(flags, text, section, repeats, type=kind, metavar=value or None, **more)


def _short_help(ctx: click.Context, param: click.Parameter, asked: bool) -> None:
    command = ctx.command
    if not asked or ctx.resilient_parsing or not isinstance(command, Command):
        return
    formatter, by_name = ctx.make_formatter(), {each.name: each for each in command.params}
    command.format_usage(ctx, formatter)
    command.format_help_text(ctx, formatter)
    with formatter.section("Everyday options (--help lists them all)"):
        records = filter(None, (by_name[name].get_help_record(ctx) for name in command.everyday))
        # Without the defaults and the lists of choices, so that each fits on a line.
        formatter.write_dl([(flag, re.split(r"  \[|\n", text)[0]) for flag, text in records])
    click.echo(formatter.getvalue(), nl=False)
    ctx.exit()


class Command(click.Command):
    everyday: Sequence[str] = ()

    def get_help_option_names(self, ctx: click.Context) -> list[str]:
        return ["--help"]

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        shown = [p for p in self.get_params(ctx) if isinstance(p, click.Option)]
        for section, heading in SECTIONS.items():
            own = (each for each in shown if getattr(each, "section", "running") == section)
            if records := list(filter(None, (each.get_help_record(ctx) for each in own))):
                with formatter.section(heading):
                    formatter.write_dl(records)

    def invoke(self, ctx: click.Context) -> None:
        quiet = ctx.params.pop("quiet")
        ctx.params = {name: value for name, value in ctx.params.items() if value not in (None, ())}
        if "keys" in ctx.params and not {"against", "others"} & ctx.params.keys():
            ctx.params["keys"] = _once(ctx, click.Option(["--keys"]), ctx.params["keys"])
        ctx.params["progress"] = not quiet and sys.stderr.isatty()
        logger, handler = logging.getLogger("browsegraph"), logging.StreamHandler(sys.stderr)
        handler.setLevel(logging.CRITICAL if quiet else logging.INFO)
        logger.addHandler(handler)
        try:
            super().invoke(ctx)
        except UsageError as error:
            raise click.UsageError(str(error), ctx) from None
        except BrowsegraphError as error:
            raise click.ClickException(str(error)) from None
        except MemoryError:
            raise click.ClickException(
                "Out of memory. Keep fewer edges with --top N, fewer nodes with --min-count N, or "
                "use fewer --jobs."
            ) from None
        finally:
            logger.removeHandler(handler)


def command(function: Any, *own: Option, everyday: str) -> Callable[[Callable[..., None]], Command]:
    """With its `own` options and those of the library's `function`. -h lists the `everyday`."""

    def decorate(body: Callable[..., None]) -> Command:
        made = click.command(cls=Command)(body)
        made.everyday = everyday.split()
        short: dict[str, Any] = {"is_eager": True, "expose_value": False, "callback": _short_help}
        taken = (each for each in function.options if each[0].name not in ("executor", "progress"))
        made.params += [
            *own,
            *(_flag_for(*each) for each in taken),
            Option("-q --quiet", "No notices, summary or progress bar.", "running", is_flag=True),
            Option("-h", "Show the everyday options.", "running", is_flag=True, **short),
        ]
        return made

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
