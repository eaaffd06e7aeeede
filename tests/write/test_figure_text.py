"""The figure's text and fonts, and bytes that repeat."""

import io
import logging
import os

import matplotlib
import pytest
from helpers import THETA, TOY_CSV, process
from matplotlib.font_manager import findfont, fontManager
from matplotlib.image import imread
from pictures import corpus

import browsegraph
from browsegraph.core.text import printable
from browsegraph.write.figure.text import wrappings


@pytest.fixture
def bundled_fonts_only(monkeypatch):
    bundled = [
        font for font in fontManager.ttflist if font.fname.startswith(matplotlib.get_data_path())
    ]
    monkeypatch.setattr(fontManager, "ttflist", bundled)


def test_labels_stay_text_as_typed(drawn, caplog):
    labels = [
        "$5-$10",
        "<b>&amp;",
        r"\alpha\$",
        "_x",
        "-->",
        "主题",
        "Тема",
        "θέμα",
        "موضوع",
        "נושא",
        "विषय",
    ]
    picture = drawn(corpus(len(labels)), labels=dict(enumerate(labels)))
    assert sorted(picture.text("label").split()) == sorted(labels)
    assert caplog.messages == []


@pytest.mark.parametrize(
    ("typed", "printed"),
    [("a\x07b\x00", r"a\x07b\x00"), (" a\t b ", "a b"), ("a\r\nb", "a\nb"), ("\ud800", r"\ud800")],
)
def test_control_characters_are_spelled_out(typed, printed):
    assert printable(typed) == printed


@pytest.mark.parametrize("text", ["one two three four", "x" * 80, "题" * 40, "file:/a/b_c/" * 6])
def test_wrapping_loses_nothing(text):
    assert wrappings(text)
    for lines in wrappings(text):
        assert "".join(lines).replace(" ", "") == text.replace(" ", "")
        assert max(map(len, lines)) <= 26


def test_what_matplotlib_logs_about_fonts_reaches_no_one(drawn, caplog, capsys, monkeypatch):
    def complaining(*arguments, **settings):
        logging.getLogger("matplotlib.font_manager").warning("findfont: Failed to find font weight")
        return findfont(*arguments, **settings)

    monkeypatch.setattr("browsegraph.write.figure.text.findfont", complaining)
    drawn(THETA, labels=["主题", "b", "c"])
    assert (caplog.messages, capsys.readouterr().err) == ([], "")
    complaining("DejaVu Sans")  # outside a drawing, the caller's logging is as it was
    assert len(caplog.messages) == 1


@pytest.mark.usefixtures("bundled_fonts_only")
def test_a_glyph_that_no_font_has_gets_one_notice(tmp_path, caplog, recwarn):
    graph = browsegraph.build(THETA, labels={0: "主", 1: "b", 2: "c"})
    graph.write(tmp_path / "map.png")
    graph.write(tmp_path / "map.pdf")
    [message] = caplog.messages
    assert message.startswith("No installed font has 主 (U+4E3B)")
    assert [w for w in recwarn if "Glyph" in str(w.message)] == []


@pytest.mark.usefixtures("bundled_fonts_only")
def test_another_font_draws_what_the_main_one_lacks(tmp_path, caplog):
    browsegraph.build(THETA, labels={0: "の", 1: "b", 2: "c"}).write(tmp_path / "map.pdf")
    assert b"STIXGeneral" in (tmp_path / "map.pdf").read_bytes()  # it has this one kana
    assert caplog.messages == []


def test_an_old_matplotlib_gets_a_notice_about_right_to_left_text(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr("browsegraph.write.figure.text.SHAPES_TEXT", False)
    browsegraph.build(THETA, labels={0: "נושא", 1: "b", 2: "c"}).write(tmp_path / "map.pdf")
    [message] = caplog.messages
    assert "matplotlib 3.11" in message


def test_the_same_bytes_on_any_day_under_any_settings_and_nothing_on_stderr(write, tmp_path):
    source, names = write(TOY_CSV), ["map.svg", "map.png", "map.pdf"]
    settings = write("font.size: 30\ntext.usetex: True\nsavefig.bbox: tight\nnonsense: 1\n", "rc")
    environment = os.environ | {"MATPLOTLIBRC": str(settings), "SOURCE_DATE_EPOCH": "86400"}
    outputs = [word for name in names for word in ("-o", tmp_path / f"other-{name}")]
    done = process("build", source, "-q", *outputs, env=environment)
    assert (done.returncode, done.stderr) == (0, b"")
    for name in names:
        browsegraph.build(source).write(tmp_path / name)
        assert (tmp_path / name).read_bytes() == (tmp_path / f"other-{name}").read_bytes()
    assert (tmp_path / "map.pdf").read_bytes().startswith(b"%PDF")
    pixels = imread(io.BytesIO((tmp_path / "map.png").read_bytes()))
    assert ((pixels[..., :3] * 255).round() == [0x00, 0x72, 0xB2]).all(axis=-1).sum() > 1_000


def test_the_settings_of_the_caller_are_left_as_they_were(drawn):
    with matplotlib.rc_context({"svg.fonttype": "path", "svg.hashsalt": "mine"}):
        assert drawn(THETA).text("label") == "0 2 1"
        assert matplotlib.rcParams["svg.fonttype"] == "path"
        assert matplotlib.rcParams["svg.hashsalt"] == "mine"
