"""Spelling a command so that it can be pasted into bash or into Windows's cmd.exe."""

import re
import shlex
from collections.abc import Sequence

_PLAIN = re.compile(r"[\w.,:=+/-]+")
# What bash would act on between double quotes, and what cmd.exe would.
_FOR_BASH = re.compile(r'["`]|\$.|![^= ]|\\(?:[\\$]|$)', re.S)
_FOR_CMD = re.compile(r'"|%.*%|\\$', re.S)


def for_bash(word: str) -> str:
    """Double quotes work in every shell, so they are used wherever they will do."""
    if _PLAIN.fullmatch(word):
        return word
    return shlex.quote(word) if _FOR_BASH.search(word) else f'"{word}"'


def for_cmd(word: str) -> str:
    """cmd.exe passes single quotes on, and expands %NAME% even between double ones."""
    if _PLAIN.fullmatch(word):
        return word
    if not _FOR_CMD.search(word):
        return f'"{word}"'
    # Backslashes are doubled before a quote. A doubled quote stands for one, and ends no quoting.
    pieces = [
        re.sub(r'(\\+)(?="|$)', r"\1\1", piece).replace('"', '""') for piece in word.split("%")
    ]
    return "^%".join(f'"{piece}"' if piece else "" for piece in pieces)


def commands(words: Sequence[str]) -> dict[str, str]:
    """The command by the name of its shell. One that suits both has the name ""."""
    in_bash, in_cmd = " ".join(map(for_bash, words)), " ".join(map(for_cmd, words))
    return {"": in_bash} if in_bash == in_cmd else {"bash": in_bash, "cmd.exe": in_cmd}
