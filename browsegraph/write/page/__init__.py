"""The `html` format: one file that holds its script, its style and its data, and works offline."""

import base64
import hashlib
import html
import json
from importlib.resources import files
from string import Template
from typing import IO, Any

# They share one scope, in this order.
SCRIPTS = (
    "dom", "model", "wording", "labels", "scene", "map", "gestures", "heat", "legend", "naming",
    "documents", "chart", "groups", "panel", "search", "download", "address", "main",
)  # fmt: skip


def write_html(content: dict[str, Any], stream: IO[bytes]) -> None:
    stream.write(assemble(content))


def assemble(content: dict[str, Any]) -> bytes:
    """The page. Its policy lets the browser run this one script, and fetch nothing."""
    style = _asset("page.css")
    script = "\n".join(['"use strict";', *(_asset(f"{name}.js") for name in SCRIPTS)])
    policy = (
        f"default-src 'none'; script-src {_digest(script)}; style-src {_digest(style)}; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    # One pass, so a label that looks like a placeholder stays as it is.
    page = Template(_asset("page.html")).substitute(
        title=html.escape(content["title"]),
        policy=policy,
        style=style,
        script=script,
        data=_embedded(content),
    )
    # A lone surrogate, as in an undecodable file name, becomes its own JSON escape.
    return page.encode(errors="backslashreplace")


def _asset(name: str) -> str:
    return files("browsegraph.write.page").joinpath("assets", name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _embedded(content: dict[str, Any]) -> str:
    """Without a `<`, no text can end the script element or open a comment in it."""
    text = json.dumps(content, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return text.replace("<", "\\u003c")
