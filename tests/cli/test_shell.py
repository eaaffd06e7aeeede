"""A printed command hands the same words to the program, in bash and in cmd.exe."""

import json
import re
import shutil
import subprocess
import sys

import pytest

from browsegraph.core.shell import commands, for_bash, for_cmd

WORDS = [
    "plain.csv", "my file.csv", "two  spaces", "year>=1900", "It's", 'say "no"', "$HOME", "`id`",
    "100%", "%PATH%", "a&b|c^d", "wow!", "C:\\my data\\", 'a\\"b', "(?P<year>[0-9]{4})", "s?.csv", "", "é字",
]  # fmt: skip


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_in_bash():
    echo = [sys.executable, "-X", "utf8", "-c", "import json, sys; print(json.dumps(sys.argv[1:]))"]
    line = " ".join(map(for_bash, [*echo, *WORDS]))
    assert json.loads(subprocess.check_output(["bash"], input=line.encode())) == WORDS


def through_cmd(line):
    """What cmd.exe passes on: it expands %NAME% anywhere, and acts on ^ & | < > outside quotes."""
    line = line.replace("%PATH%", "C:\\Windows")
    pieces = line.split('"')
    assert not any(re.search(r"(?<!\^)[&|<>]", outside) for outside in pieces[::2])
    pieces[::2] = [re.sub(r"\^(.)", r"\1", outside) for outside in pieces[::2]]
    return '"'.join(pieces)


def as_windows_splits(line):
    """The rules by which Microsoft's C runtime makes a program's arguments."""
    words, word, is_quoted = [], None, False
    for slashes, quotes, other in re.findall(r'(\\*)("+)|(.)', line):
        if other == " " and not is_quoted:
            words.append(word)
            word = None
            continue
        word = (word or "") + other + "\\" * (len(slashes) // 2) + '"' * (len(slashes) % 2)
        left = len(quotes) - len(slashes) % 2
        while left:
            if is_quoted and left > 1:
                word, left = word + '"', left - 2
            else:
                is_quoted, left = not is_quoted, left - 1
    return [*words, word]


def test_in_cmd():
    assert as_windows_splits(subprocess.list2cmdline(WORDS)) == WORDS  # checks the checker
    assert as_windows_splits(through_cmd(" ".join(map(for_cmd, WORDS)))) == WORDS


def test_one_command_serves_both_shells_where_it_can():
    assert commands(["build", "my file.csv", "year>=1900"]) == {
        "": 'build "my file.csv" "year>=1900"'
    }
    assert list(commands(["build", "$5"])) == ["bash", "cmd.exe"]
