"""Community colours that colour-blind readers can tell apart."""

from browsegraph.core.arrays import Ints

# Okabe and Ito's colours, then some of Paul Tol's muted ones.
PALETTE = (
    "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442",
    "#332288", "#882255", "#999933",
)  # fmt: skip
OTHER = "#bbbbbb"


def colors_of(communities: Ints | None, count: int) -> list[str]:
    """Communities past the end of the palette are grey: a repeated colour would link them."""
    if communities is None:
        return [PALETTE[0]] * count
    return [PALETTE[c] if c < len(PALETTE) else OTHER for c in communities.tolist()]
