"""Pieces of HTML. Everything that a user wrote is escaped here."""

import base64
from collections.abc import Iterable
from html import escape

from matplotlib.figure import Figure

from gnnbx.plots.style import png


def block(*parts: str) -> str:
    """The classes keep MathJax away from any dollar signs in class names."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def text(words: str, tag: str = "p") -> str:
    return f"<{tag}>{escape(words)}</{tag}>"


def notes(lines: Iterable[str]) -> str:
    style = "border-left:4px solid #E69F00;padding-left:.6em;margin:.4em 0"
    return "".join(f'<p style="{style}">{escape(line)}</p>' for line in lines)


def image(fig: Figure, alt: str) -> str:
    source = f"data:image/png;base64,{base64.b64encode(png(fig)).decode()}"
    return f'<img style="max-width:100%" alt="{escape(alt)}" src="{source}">'
