"""The figure on the caller's axes."""

import io

import matplotlib
import numpy as np
import pytest
from helpers import THETA
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.image import imread
from matplotlib.text import Text

import browsegraph


@pytest.fixture(scope="module")
def graph():
    return browsegraph.build(THETA, labels=["war", "$5-$10", "trade"])


def pixels(figure, dpi):
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=dpi)
    return imread(io.BytesIO(file.getvalue()))


def test_small_axes_at_a_high_dpi_look_as_large_ones_do_at_a_low_one(graph):
    figure = Figure()
    graph.plot(figure.add_subplot(1, 2, 2))
    figure.set_size_inches(16, 8)
    large = pixels(figure, 72)
    figure.set_size_inches(4, 2)
    small = pixels(figure, 288)
    ink = (1 - large).sum()
    # Letters may fall a fraction of a pixel apart, so compare patches.
    unlike = np.abs((large - small).reshape(36, 16, 72, 16, 4).sum(axis=(1, 3))).sum()
    assert ink > 1_000 and unlike < 0.05 * ink
    assert (large[:, :576] == 1).all()


def test_the_settings_of_the_caller_neither_change_nor_matter(graph):
    def drawn():
        figure = Figure((6, 6))
        graph.plot(figure.add_axes((0, 0, 1, 1)))
        return pixels(figure, 80)

    usual = drawn()
    with matplotlib.rc_context({"font.weight": "bold", "font.size": 30, "patch.linewidth": 9}):
        before = matplotlib.rcParams.copy()
        assert (drawn() == usual).all()
        assert matplotlib.rcParams.copy() == before


def test_new_axes_have_the_size_and_the_text_of_the_file(graph, tmp_path):
    pyplot.switch_backend("agg")
    ax = graph.plot()
    pyplot.close(ax.figure)
    graph.write(tmp_path / "map.png")
    assert pixels(ax.figure, 200).shape == imread(tmp_path / "map.png").shape
    assert {"war", "$5-$10", "trade"} <= {text.get_text() for text in ax.findobj(Text)}
