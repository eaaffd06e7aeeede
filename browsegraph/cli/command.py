"""What all commands share: options under headings, notices on standard error, clean failures."""

import logging
import os
import sys
from collections.abc import Callable
from copy import copy
from itertools import groupby
from typing import Any

import click

from browsegraph.core.errors import BrowsegraphError, UsageError


class Option(click.Option):
    heading = "Other options"


def option(*names: str, help: str, **settings: Any) -> Option:
    """An option that is None unless given, so that the library's default holds."""
    settings.setdefault("default", None)
    return Option(names, help=help, **settings)


def flag(*names: str, help: str, **settings: Any) -> Option:
    return option(*names, help=help, is_flag=True, **settings)


def under(heading: str, *options: Option) -> list[Option]:
    copies = [copy(each) for each in options]  # an option may stand under other headings too
    for each in copies:
        each.heading = heading
    return copies


class Command(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        shown = [p for p in self.get_params(ctx) if isinstance(p, click.Option)]
        for heading, options in groupby(shown, lambda p: getattr(p, "heading", "Running")):
            with formatter.section(heading):
                formatter.write_dl(list(filter(None, (o.get_help_record(ctx) for o in options))))

    def invoke(self, ctx: click.Context) -> None:
        quiet = ctx.params.pop("quiet")
        ctx.params = {name: value for name, value in ctx.params.items() if value not in (None, ())}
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
        except BrokenPipeError:
            # The reader has what it wanted. Python would complain again as it flushes at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        finally:
            logger.removeHandler(handler)


def command(*groups: list[Option]) -> Callable[[Callable[..., None]], Command]:
    def decorate(function: Callable[..., None]) -> Command:
        made = click.command(cls=Command)(function)
        made.params += [each for group in groups for each in group]
        return made

    return decorate
