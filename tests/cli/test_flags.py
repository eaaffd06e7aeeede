"""A flag acts or is refused, and every report can go to a file."""

import json

import pytest
from helpers import KEYS, METADATA, MODEL, RUNS, TOY_CSV, refused, rows_of, run


@pytest.mark.parametrize(
    ("flag", "values"),
    [
        ("--within", ["year:20", "party"]),
        ("--split-by", ["year:20", "party"]),
        ("--contrast", ["party=Whig,Republican", "year=..1899,1900.."]),
        ("--metadata", [METADATA, "other.csv"]),
        ("--keys", [KEYS, RUNS / "seed2-keys.txt"]),
        ("--top", [1, 2]),
        ("--format", ["csv", "tsv"]),
    ],
)
def test_a_second_value_is_refused(flag, values):
    message = refused("build", MODEL, flag, values[0], flag, values[1], exit_code=2)
    assert f"{flag} is given more than once" in message


def test_the_same_value_twice_is_no_conflict(write):
    toy = write(TOY_CSV)
    assert len(rows_of(run("build", toy, "--top", 1, "--top", 1).stdout)) == 3


REPORTS = [
    ["inspect"],
    ["explain", "caffè"],
    ["simulate", "--steps", 500],
    ["recommend", "--item", "t1"],
    ["recommend", "--all-users"],
    ["compare", "other.csv"],
]


@pytest.mark.parametrize("command", REPORTS, ids=lambda own: " ".join(map(str, own)))
def test_a_report_goes_to_a_file_as_utf_8(command, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    toy, _ = (write(TOY_CSV.replace("t0", "caffè"), name) for name in ("toy.csv", "other.csv"))
    arguments = [command[0], toy, *command[1:]]
    for name, format in (("r.txt", "text"), ("r.CSV", "csv"), ("r.json", "json")):
        assert run(*arguments, "-o", name).stdout == ""
        printed = run(*arguments, "--format", format).stdout
        assert (tmp_path / name).read_bytes() == printed.encode()
    assert "caffè" in str(json.loads((tmp_path / "r.json").read_bytes()))


def test_a_report_replaces_no_input_and_needs_a_format(write):
    toy, labels = write(TOY_CSV), write("topic,label\nt0,war\n", "labels.csv")
    for target in (toy, labels):
        before = target.read_bytes()
        message = refused("inspect", toy, "--labels", labels, "-o", target, exit_code=2)
        assert "also an input" in message and target.read_bytes() == before
    assert "Cannot tell the format" in refused("inspect", toy, "-o", "r.xlsx", exit_code=2)


def test_a_check_cannot_act_on_the_table_of_documents():
    flags = ("--metadata", METADATA, "--within", "year:20", "--format", "csv")
    assert "only the documents" in refused("explain", MODEL, 8, 38, *flags, exit_code=2)


def test_help_follows_the_work_and_ends_with_the_rare_flags():
    text = run("build", "--help").stdout.partition("Output:")[2]
    flags = "--output --labels --where --drop --backbone --contrast --width --measure --delimiter"
    places = [text.index(f" {flag} ") for flag in (*flags.split(), "--underwood")]
    assert places == sorted(places)
