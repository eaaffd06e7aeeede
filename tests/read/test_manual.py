"""The examples in docs/inputs.md are read as it says."""

import re

import pytest
from helpers import ROOT, matrix_of, refused

MANUAL = (ROOT / "docs/inputs.md").read_text(encoding="utf-8").partition("## Reference")[2]
EXAMPLES = re.findall(r"```text\n([^`]*)```\n\n(Topics|Refused): (.*)\.\n", MANUAL)


def test_every_example_says_what_happens():
    assert len(EXAMPLES) == MANUAL.count("```text") > 0


@pytest.mark.parametrize(("text", "verdict", "detail"), EXAMPLES)
def test_example(text, verdict, detail, write):
    if verdict == "Topics":
        assert matrix_of(write(text))[0] == re.findall("`(.*?)`", detail)
    else:
        assert detail in refused("build", write(text))
