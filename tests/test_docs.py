"""The manual's commands run, print what it says, and cover every flag."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import EXAMPLES, ROOT, run

from browsegraph.cli import cli
from browsegraph.core.limits import LIMITS
from browsegraph.measures.registry import MEASURES

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MANUAL = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)
# A block to run, and the output shown straight after it, if any.
BLOCK = re.compile(r"```(sh|python)\n([^`]*)```\n(?:\n```text\n([^`]*)```)?")


@pytest.fixture
def clone(tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


def assert_shown(shown, printed):
    """The manual leaves lines out, and breaks long ones."""
    printed = " ".join(printed.split())
    assert [line for line in shown.splitlines() if " ".join(line.split()) not in printed] == []


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text(encoding="utf-8"))], ids=lambda p: p.name
)
def test_commands_run_and_print_what_is_shown(page, clone, capsys):
    for language, code, shown in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "python":
            exec(code, {})
            assert_shown(shown, capsys.readouterr().out)
            continue
        printed, folder = "", Path.cwd()
        for line in code.replace("\\\n", " ").splitlines():
            # A shell would take these for its own, unless they stand in quotes.
            assert not re.search(r"[<>|&;$*?()]", re.sub(r'"[^"$]*"|#.*', "", line)), line
            match shlex.split(line, comments=True):
                case ["cd", place]:
                    os.chdir(place)
                case ["browsegraph", *arguments]:
                    printed += run(*arguments).output
                case other:
                    assert other == []
        os.chdir(folder)
        assert_shown(shown, printed)


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_the_first_commands_run_in_a_shell(clone):
    _, code, shown = next(block for block in BLOCK.findall(MANUAL) if block[0] == "sh")
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    result = subprocess.run(
        ["bash", "-ec", code], env=os.environ | path, capture_output=True, encoding="utf-8"
    )
    assert result.returncode == 0 and "Error" not in result.stderr, result.stderr
    assert_shown(shown, result.stdout + result.stderr)


def test_the_examples_report_is_what_its_command_writes(clone):
    shipped = (EXAMPLES / "report" / "findings.md").read_text("utf-8")
    (command,) = re.findall(r"^    browsegraph (build .*)", shipped, re.M)
    os.chdir("examples")
    run(*shlex.split(command.replace("seed?", "runs/seed?")))
    assert Path("findings.md").read_text("utf-8") == shipped


def test_every_flag_measure_and_limit_is_in_the_manual():
    code = " ".join(re.findall(r"```\w*\n[^`]*```|`[^`\n]+`", MANUAL))
    options = [p.opts for command in cli.commands.values() for p in command.params]
    assert [
        names
        for names in options
        if names[0][0] == "-"
        and not any(re.search(rf"(?<![\w-]){n}(?![\w-])", code) for n in names)
    ] == []
    readme, measures = ((ROOT / n).read_text("utf-8") for n in ("README.md", "docs/methods.md"))
    assert [name for name in cli.commands if f"| `{name}` |" not in readme] == []
    assert [name for name in cli.commands if f"browsegraph {name} examples/" not in code] == []
    assert [name for name in MEASURES if f"| `{name}` |" not in measures] == ["browsing"]
    assert [
        name for name, (most, _) in LIMITS.items() if f"| `{name}` | {most:,} |" not in MANUAL
    ] == []


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(
            r"\]\(([^)#]+)(?:#([^)]+))?\)", page.read_text(encoding="utf-8")
        ):
            assert (page.parent / target).exists()
            if not anchor:
                continue
            headings = re.findall(
                r"^#+ (.*)", (page.parent / target).read_text(encoding="utf-8"), re.M
            )
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]


def test_nothing_to_be_typed_has_single_quotes():
    """cmd.exe would pass them on as part of the value."""
    blocks = re.findall(r"```(?:sh|text)\n([^`]*)```", MANUAL)
    lines = [line for block in blocks for line in block.replace("\\\n", " ").splitlines()]
    typed = [line for line in lines if line.startswith(("browsegraph ", "pip ", "python "))]
    typed += re.findall(r"`((?:browsegraph |pip |-)[^`\n]+)`", MANUAL)
    typed += [line for name in cli.commands for line in run(name, "--help").stdout.splitlines()]
    assert [line for line in typed if re.search(r"[ =]'[^']*'(?!\w)", line)] == []
    sources = (path.read_text("utf-8") for path in (ROOT / "browsegraph").rglob("*.py"))
    assert [found for text in sources for found in re.findall(r"--[a-z-]+ '.*", text)] == []
