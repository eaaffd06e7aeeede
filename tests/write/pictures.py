"""Reading a figure back from its SVG."""

import re
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import TextPath

SVG = "{http://www.w3.org/2000/svg}"


class Picture:
    """The shapes and texts of an SVG. A point is a complex number."""

    def __init__(self, path):
        self.root = ElementTree.parse(path).getroot()
        self.groups = {group.get("id", ""): group for group in self.root.iter(f"{SVG}g")}
        rims = self.shapes("nodes")
        self.radii = np.array([np.ptp(rim.real) / 2 for rim in rims])
        self.centres = np.array([complex(r.real.min(), r.imag.min()) for r in rims], complex)
        self.centres += self.radii * (1 + 1j)

    def paths(self, name):
        return list(self.groups[name].iter(f"{SVG}path")) if name in self.groups else []

    def shapes(self, name):
        numbers = (re.findall(r"-?[0-9.]+", path.get("d")) for path in self.paths(name))
        return [np.array(found, float).view(complex) for found in numbers]

    def elements(self, kind):
        named = (g for name, g in self.groups.items() if re.fullmatch(rf"{kind}-\d+", name))
        return [group.find(f"{SVG}text") for group in named]

    def text(self, kind):
        return " ".join(element.text for element in self.elements(kind))

    def node_at(self, point):
        return int((np.abs(self.centres - point) - self.radii).argmin())

    def ends(self):
        return [(self.node_at(c[0]), self.node_at(c[-1])) for c in self.shapes("edges")]

    def boxes(self, kind):
        """Left, top, right and bottom of the outlines of each line's letters."""
        for element in self.elements(kind):
            style = element.get("style")
            font = FontProperties(
                family=["DejaVu Sans"], size=float(re.search(r"([0-9.]+)px", style)[1])
            )
            letters = TextPath((0, 0), element.text, prop=font).vertices
            (left, low), (right, high) = letters.min(axis=0), letters.max(axis=0)
            shift = 1 if "anchor: end" in style else 0.5 if "anchor: middle" in style else 0
            x, y = float(element.get("x")) - shift * right, float(element.get("y"))
            yield x + left, y - high, x + right, y - low


def corpus(topics):
    return np.random.default_rng(0).dirichlet(np.full(topics, 0.3), 150)


def assert_legible(picture):
    boxes = list(picture.boxes("label"))
    _, _, width, height = map(float, picture.root.get("viewBox").split())
    for a, b in combinations(boxes, 2):
        assert a[2] < b[0] or b[2] < a[0] or a[3] < b[1] or b[3] < a[1]
    x, y = picture.centres.real, picture.centres.imag
    for left, top, right, bottom in boxes:
        assert 0 < left < right < width and 0 < top < bottom < height
        assert (np.hypot(x - x.clip(left, right), y - y.clip(top, bottom)) > picture.radii).all()
    for i, j in combinations(range(len(x)), 2):
        assert abs(picture.centres[i] - picture.centres[j]) > picture.radii[[i, j]].sum()


def colours(picture, name, part):
    return {re.search(f"{part}: (#.{{6}})", path.get("style"))[1] for path in picture.paths(name)}
