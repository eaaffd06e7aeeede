"""What documents' names show of the works that they were cut from."""

import re

_EXTENSION = re.compile(r"\.(?:[a-z][a-z0-9]{0,4}|[A-Z]{3,4})$")
_LAST_NUMBER = re.compile(r"(.*?)[-_.:,#/\\ ]*[0-9]+([^0-9]*)", re.S)


def work_of(name: str) -> str:
    """A name without its last run of digits: fed19 of fed19_08, and Emma of Emma0012.txt."""
    stem = _EXTENSION.sub("", name)
    found = _LAST_NUMBER.fullmatch(stem)
    return (found[1] + found[2]).strip("-_. ") if found else stem
