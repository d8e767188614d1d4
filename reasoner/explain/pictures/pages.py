"""Pages, notebook cells and drawings, from the templates beside this file."""

import base64
import hashlib
import secrets
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ...files import printable
from ...language.printer import statement
from ...world.layout import HEADINGS
from .. import verdicts
from ..answer import Answer
from ..habits import place
from ..words import listing, number
from . import board, charts, graph, journey, notation, proofs, traces

ASSETS = files(__package__)


def fragment(kind: str, *, prefix: str = "claim", live: bool = False, **subject: Any) -> str:
    """An answer, an audit or a validation. If `live`, its states and actions are controls of the workbench."""
    return _environment().get_template(f"{kind}.html").render(prefix=prefix, live=live, **subject)


def page(kind: str, **subject: Any) -> str:
    """Its policy lets it run its own style and script, and fetch nothing."""
    style, script = (ASSETS.joinpath(name).read_text("utf-8") for name in ("style.css", "page.js"))
    policy = (
        f"default-src 'none'; style-src '{_digest(style)}'; script-src '{_digest(script)}'; base-uri 'none'"
    )
    body = Markup(fragment(kind, **subject))
    title = body[body.index("<h1") : body.index("</h1>")].striptags()
    return fragment("page", title=title, policy=policy, style=Markup(style), script=Markup(script), body=body)


def cell(kind: str, **subject: Any) -> str:
    """For a notebook, where many share a page, and where MathJax must leave the $ in users' names alone."""
    body = fragment(kind, prefix=f"claim-{secrets.token_hex(4)}", **subject)
    style = ASSETS.joinpath("style.css").read_text("utf-8")
    return f'<style>{style}</style><div class="reasoner cell tex2jax_ignore mathjax_ignore">{body}</div>'


def proof_svg(answer: Answer) -> str:
    return fragment("proof_svg", diagram=proofs.diagram(answer))


def _digest(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def _visible(value: object) -> object:
    """A control character in a name could reorder the text around it, or break an SVG file."""
    return printable(value) if type(value) is str and not value.isprintable() else value


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__, ""),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    modules = (board, charts, graph, journey, proofs, traces, verdicts)
    environment.globals |= {module.__name__.rpartition(".")[2]: module for module in modules}
    environment.globals |= {"HEADINGS": HEADINGS, "place": place}
    environment.filters |= {
        "math": notation.mathml,
        "number": number,
        "listing": listing,
        "statement": statement,
        "call": lambda x, f: f(x),
    }
    return environment
