"""Answers, audits and counterexamples as pictures. Each module loads on first use, so text output pays for none."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from . import notation, pages, proofs, terminal

__all__ = ["notation", "pages", "proofs", "terminal"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f".{name}", __name__)
