"""Files as Windows, spreadsheets and R save them."""

import codecs

import pytest
from helpers import TOY_CSV, assert_toy, block_size, matrix_of, refused, run

ACCENTED = TOY_CSV.replace("t1", "thème").replace("\nb,", "\nÉlysée,")
SAME = {
    "CRLF": TOY_CSV.replace("\n", "\r\n"),
    "CR": TOY_CSV.replace("\n", "\r"),
    "no final line end": TOY_CSV.strip(),
    "tabs": TOY_CSV.replace(",", "\t"),
    "pipes": TOY_CSV.replace(",", "|"),
    "double colons": TOY_CSV.replace(",", "::"),
    "aligned with spaces": TOY_CSV.replace(",", "    "),
    "decimal commas": TOY_CSV.replace(",", ";").replace(".", ","),
    "quoted decimal commas": '"'
    + TOY_CSV.strip().replace(",", '","').replace(".", ",").replace("\n", '"\n"')
    + '"',
    "sep line": "sep=;\n" + TOY_CSV.replace(",", ";"),
    "padded": TOY_CSV.replace(",", " ,  ").replace("\n", " " * 50 + "\n"),
    "no-break spaces": TOY_CSV.replace(",0.8", ",\xa00.8"),
    "title rows": "Topic shares, by chapter\nExported,2024-01-02,,\nRows,4,,\n,,,\n" + TOY_CSV,
    "two-row header": ",Topics,,\n" + TOY_CSV,
    "Orange's types and roles": TOY_CSV.replace(
        "\na,", "\na b c d,continuous,continuous,continuous\nmeta title=True,,,\na,"
    ),
    "Orange's types, with no roles": TOY_CSV.replace(
        "\na,", "\nstring,continuous,continuous,continuous\n,,,\na,"
    ),
    "empty rows": TOY_CSV.replace("\nb", "\n\n,,,\n   \nb") + ",,,\n\n",
    "trailing separators": TOY_CSV.replace("\n", ",\n"),
    "empty first column": "".join(f",{line}\n" for line in TOY_CSV.splitlines()),
    "percent signs": "doc,t0,t1,t2\na,50%,50 %,0%\nb,80%,0%,0.2\nc,20.0%,20%,60%\nd,100%,0%,0%\n",
    "exponents and signs": TOY_CSV.replace("0.8", "8.0E-01").replace("0.6", "+.6"),
    "quoted line breaks": TOY_CSV.replace("\nb,", '\n"one, ""two""\r\n\nthree,4",'),
    "stray quote marks": TOY_CSV.replace("\na,", '\n"a,')
    .replace("\nb,", '\n5" disk,')
    .replace("\nc,", '\nc",'),
}


@pytest.mark.parametrize("name", SAME)
@pytest.mark.parametrize("size", [7, 100_000])
def test_same_result_as_the_clean_file(name, size, write):
    with block_size(size):
        assert_toy(write(SAME[name]), ids="t0 t1 t2")


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_encodings(encoding, write):
    path = write(ACCENTED.encode(encoding))
    with block_size(9):
        assert_toy(path, ids="t0 thème t2")
        assert matrix_of(path, "--nodes", "documents")[0] == ["a", "Élysée", "c", "d"]


def test_named_encoding(write):
    path = write(TOY_CSV.replace("t1", "表").encode("shift_jis"))
    assert_toy(path, "--encoding", "shift_jis", ids="t0 表 t2")
    assert "--encoding" in refused("build", write(codecs.BOM_UTF16_LE + b"a\0\0\xd8b\0"))


def test_thousands_or_decimals_needs_the_flag(write):
    path = write("doc;t0;t1;t2\na;1,000;1,000;0\nb;1,600;0;400\nc;400;400;1,200\nd;5;0;0\n")
    message = refused("build", path)
    assert "line 2" in message and "'1,000'" in message and "--decimal" in message
    assert_toy(path, "--decimal", "dot")


def test_a_row_of_units_is_refused(write):
    assert "line 2" in refused("build", write(TOY_CSV.replace("\na,", "\n,share,share,share\na,")))


def test_ambiguous_first_row_needs_the_flag(write):
    path = write("0,1,2\n2,2,0\n8,0,2\n1,1,3\n7,0,0\n")
    assert "--header" in refused("build", path, "--input-format", "wide")
    assert_toy(path, "--header", ids="0 1 2")


def test_skip_rows(write):
    assert_toy(write("9,9,9,9\n8,8,8,8\n" + TOY_CSV), "--skip-rows", 2)


@pytest.mark.parametrize("before", [0, 20_000])
@pytest.mark.parametrize(
    "rows", ["name,t0,t1\n|{},0.25,0.75\n", "doc,topic,n\n|{0},1,2\n{0},2,3\n"]
)
def test_text_that_is_not_utf8_is_shown_once(rows, before, write):
    header, row = rows.split("|")
    names = [*(f"d{i}" for i in range(before)), "Война", "Мир", "z"]
    path = write((header + "".join(map(row.format, names))).encode("cp1251"))
    with block_size(100_000):
        said = run("build", path, "--bootstrap", 2).stderr
    assert said.count("Windows-1252") == 1 and "'Âîéíà'" in said and "--encoding cp1251" in said
    assert "1252" not in run("build", path, "--encoding", "cp1251").stderr
    line = (header + "".join(map(row.format, names[:before]))).count("\n") + 1
    with block_size(100_000):
        assert f"line {line}: a character is not valid utf-8" in refused(
            "build", path, "--encoding", "utf-8"
        )


def test_utf8_cut_between_pieces_is_no_cause_for_a_notice_but_a_side_file_can_be(write):
    with block_size(3):
        assert "1252" not in run("build", write(ACCENTED)).stderr
    labels = write("topic,label\nt0,a\nt1,b\nt2,Café".encode("cp1252"), "labels.csv")
    said = run("build", write(TOY_CSV), "--labels", labels).stderr
    assert "labels.csv is not UTF-8" in said and "'Café'" in said


SIDE_FILES = {
    "--labels": "topic,label\nt0,café\nt1,b\nt2,th?\n",
    "--keys": "topic,words\n0,café au lait\n1,war army navy\n2,th? vert noir\n",
    "--metadata": "doc,drink\na,café\nb,milk\nc,th?\nd,ale\n",
    "--texts": "doc,text\na,café au lait\nb,milk and honey\nc,th? vert noir\nd,ale and beer\n",
}


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("flag", SIDE_FILES)
def test_a_named_encoding_is_obeyed_and_a_stray_byte_is_placed(flag, line_end, write):
    sound = SIDE_FILES[flag].replace("\n", line_end).encode()
    command = ["explain", write(TOY_CSV), "t0", flag, write(sound.replace(b"?", b"\xe9"), "s.csv")]
    message = refused(*command, f"{flag}-encoding", "utf-8")
    assert "s.csv, line 4: the character after '" in message and ",th' is not valid" in message
    assert f"{flag}-encoding" in message and "cut short" not in message


def test_a_stray_byte_far_down_a_side_file(write):
    rows = "".join(f"other{i},{'tea ' * 30}\n" for i in range(40_000))
    table = write(f"doc,drink\na,café\n{rows}".encode() + b"b,th\xe9 vert\n", "s.csv")
    command = ["build", write(TOY_CSV), "--metadata", table, "--metadata-encoding", "utf-8"]
    assert "s.csv, line 40003:" in refused(*command)


def test_bytes_that_fit_no_encoding_are_placed(write):
    path = write(TOY_CSV.encode().replace(b"\nb,", b"\n_\xe2\x80_b\xe2\x80\x9d,"))
    message = refused("build", path)
    assert "line 3: the character after '_'" in message and "cut short" not in message


def test_a_file_that_ends_in_half_a_letter(write):
    path = write((TOY_CSV + "é").encode()[:-1])
    message = refused("build", path, "--encoding", "utf-8")
    assert "line 6" in message and "cut short" in message


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_byte_order_mark_under_a_named_encoding(encoding, write):
    path = write("\ufefft0,t1,t2\n.5,.5,0\n.8,0,.2\n.2,.2,.6\n1,0,0\n".encode(encoding))
    assert_toy(path, "--encoding", encoding, ids="t0 t1 t2")
