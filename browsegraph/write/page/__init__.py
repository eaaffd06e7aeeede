"""The `html` format: an explorer in one file that works offline."""

from typing import IO

from browsegraph.graph.network import Network
from browsegraph.write.page.assemble import assemble
from browsegraph.write.page.content import content_of


def write_html(network: Network, stream: IO[bytes]) -> None:
    stream.write(assemble(content_of(network)))
