"""What the user typed stays text in a shared file, and gives away no folder or person."""

import xml.etree.ElementTree as ET

import pandas as pd
import pytest
from helpers import random_theta, run

HOME = "/home/odile/field notes"
NAMES = [f"{HOME}/{1950 + number % 4}_{number}.txt" for number in range(40)]


@pytest.fixture
def shared(write, tmp_path):
    """The bytes of the page, the report and the pictures that these flags give."""

    def shared(*flags, names=NAMES):
        frame = pd.DataFrame(random_theta(40, 4), names).add_prefix("topic")
        frame = frame.assign(interview=["Rosa Ortiz", "Ben Adler"] * 20, year=range(1950, 1990))
        files = [tmp_path / f"out.{kind}" for kind in ("html", "md", "svg", "gexf")]
        source = write(frame.to_csv(index_label="file"))
        run("build", source, *flags, *(f"-o{file}" for file in files), "--dpi", 30)
        return b"".join(file.read_bytes() for file in [*files, tmp_path / "out-figure.png"])

    return shared


@pytest.mark.parametrize(
    "condition", ["interview!=Rosa Ortiz", "interview in Ben Adler,Rosa Ortiz"]
)
def test_no_documents_keeps_the_values_of_a_condition_out(shared, condition):
    assert b"Ortiz" in shared("--where", condition)
    content = shared("--where", condition, "--where", "year>=1951", "--no-documents")
    assert b"Ortiz" not in content
    assert b"chosen by interview" in content and b"year is at least 1951" in content


@pytest.mark.parametrize(
    ("flags", "names"),
    [
        (["--name-pattern", HOME + r"/(?P<made>\d+)_"], NAMES),
        (
            ["--name-pattern", r"Users\\odile\\(?P<made>\d+)_"],
            [name.replace(HOME + "/", "C:\\Users\\odile\\") for name in NAMES],
        ),
        (["--where", f"file!={NAMES[0]}"], NAMES),
    ],
)
def test_no_folder_is_shared(shared, flags, names):
    assert b"odile" not in shared(*flags, names=names)


def test_a_pattern_with_no_folder_is_recorded(shared):
    assert b"(?P<made>\\d\\d\\d\\d)_\\d" in shared("--name-pattern", r"(?P<made>\d\d\d\d)_\d")


@pytest.mark.parametrize("flag", ["--contrast=si\x02de=a\x01,b", "--within=si\x02de"])
def test_control_characters_leave_a_figure_well_formed(flag, write, tmp_path):
    frame = pd.DataFrame(random_theta(80, 4)).add_prefix("topic")
    frame["si\x02de"] = ["a\x01", "b"] * 40
    run("build", write(frame.to_csv(index_label="id")), flag, "-o", tmp_path / "a.svg")
    assert "si\\x02de" in "".join(ET.parse(tmp_path / "a.svg").getroot().itertext())
