"""What a release promised still holds. Each file in released/ was recorded from one release.

Never change those files. A later release gets a file of its own, with what it added.
"""

import inspect
import json
import shlex
from pathlib import Path

import pytest
from helpers import ROOT, rows_of, run

import browsegraph
from browsegraph.cli import cli

RELEASES = [json.loads(p.read_text("utf-8")) for p in Path(__file__).parent.glob("released/*.json")]


# Intervals from a few works ran too narrow, and are now wider.
CORRECTED = {"weight_low", "weight_high", "lift_low", "lift_high"}


def recorded(part):
    return [entry for release in RELEASES for entry in release[part].items()]


@pytest.fixture(autouse=True)
def in_the_clone(monkeypatch):
    monkeypatch.chdir(ROOT)


def assert_holds(now, then):
    """Numbers agree, lists are as long, and a dict may have gained keys."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert_holds(now[key], value)
    elif isinstance(then, list):
        for one, other in zip(now, then, strict=True):
            assert_holds(one, other)
    elif isinstance(then, float):
        assert float(now) == pytest.approx(then, rel=1e-9)
    else:
        assert now == then


@pytest.mark.parametrize(("command", "flags"), recorded("flags"))
def test_flags(command, flags):
    now = {flag: p for p in cli.commands[command].params for flag in (*p.opts, *p.secondary_opts)}
    for flag, then in flags.items():
        option = now[flag]
        assert (option.is_flag, option.type.name) == (then["is_flag"], then["type"]), flag
        assert option.multiple >= then["multiple"]
        assert set(getattr(option.type, "choices", ())) >= set(then["choices"])


@pytest.mark.parametrize(("function", "then"), recorded("functions"))
def test_arguments_and_keywords(function, then):
    now = inspect.signature(getattr(browsegraph, function)).parameters
    assert list(now)[: len(then["positional"])] == then["positional"]
    assert set(now) >= set(then["keywords"])


@pytest.mark.parametrize(("name", "members"), recorded("classes"))
def test_classes(name, members):
    kind = getattr(browsegraph, name)
    assert {*dir(kind), *(base.__name__ for base in kind.__mro__)} >= set(members)


@pytest.mark.parametrize(("command", "then"), recorded("tables"), ids=lambda x: str(x)[:60])
def test_tables_keep_their_columns_and_values(command, then):
    rows = rows_of(run(*shlex.split(command)).stdout)
    columns = then["columns"]
    assert (list(rows[0])[: len(columns)], len(rows)) == (columns, then["count"])
    for now, values in zip((rows[0], rows[-1]), then["ends"], strict=True):
        released = dict(zip(columns, values, strict=True))
        assert_holds(now, {name: released[name] for name in released.keys() - CORRECTED})
        for name in released.keys() & CORRECTED:
            outward = 1 if name.endswith("high") else -1
            assert outward * float(now[name]) >= outward * released[name]


@pytest.mark.parametrize(("command", "then"), recorded("json"), ids=lambda x: str(x)[:60])
def test_json_keeps_its_keys_and_values(command, then):
    assert_holds(json.loads(run(*shlex.split(command)).stdout), then)
