"""The columns that flags name."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from browsegraph.core.errors import UsageError, listed, suggestion


def find_column(spec: str | int, names: tuple[str, ...], flag: str) -> int:
    """A column by name, or failing that by its position from 1."""
    spec = str(spec).strip()
    if spec in names:
        return names.index(spec)
    folded = [name.casefold() for name in names]
    if folded.count(spec.casefold()) == 1:
        return folded.index(spec.casefold())
    if spec.isdecimal() and 1 <= int(spec) <= len(names):
        return int(spec) - 1
    raise UsageError(f"{flag}: there is no column {spec!r}. {suggestion(spec, names)}")


def chosen_columns(spec: str | Sequence[str | int], names: tuple[str, ...]) -> list[int]:
    """--topic-columns: names, positions from 1, globs, and ranges as FIRST:LAST."""
    flag = "--topic-columns"
    items = spec.split(",") if isinstance(spec, str) and spec not in names else spec
    chosen: set[int] = set()
    for item in [items] if isinstance(items, str) else [str(item).strip() for item in items]:
        if item in names:
            chosen.add(names.index(item))
        elif found := _range(item, names):
            chosen.update(found)
        elif set(item) & set("*?["):
            found = [i for i, name in enumerate(names) if fnmatchcase(name.lower(), item.lower())]
            if not found:
                raise UsageError(f"{flag}: {item!r} matches none of {listed(names)}.")
            chosen.update(found)
        else:
            chosen.add(find_column(item, names, flag))
    return sorted(chosen)


def _range(item: str, names: tuple[str, ...]) -> list[int]:
    for mark in (":", "..", "-"):
        for cut in (i for i in range(len(item)) if item.startswith(mark, i)):
            ends = (item[:cut] or names[0], item[cut + len(mark) :] or names[-1])
            try:
                first, last = (find_column(end, names, "") for end in ends)
            except UsageError:
                continue
            if ends[0] in names and ends[1].isdecimal() and ends[1] not in names:
                first = int(ends[0]) - 1 if ends[0].isdecimal() else first  # both are positions
            return list(range(min(first, last), max(first, last) + 1))
    return []


def long_columns(specs: Sequence[str], names: tuple[str, ...]) -> tuple[int, int, int | None]:
    found = [find_column(spec, names, "--columns") for spec in specs]
    if len(set(found)) < len(found):
        raise UsageError("--columns names the same column twice.")
    return found[0], found[1], found[2] if len(found) > 2 else None
