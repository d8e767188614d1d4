"""Ask a reinforcement-learning agent why, and get a true answer with a proof."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import InputError, ProofError, ReasonerError

if TYPE_CHECKING:
    from .api.questions import Reasoner
    from .api.rules import discover, validate, validate_all
    from .api.training import load_agent, train
    from .api.worlds import Learning
    from .language.rulebook import Rulebook, shipped_rules
    from .reasoning.search import Budget
    from .world.experience import Transitions
    from .world.model import World
    from .world.vocabulary import Event, Vocabulary

# Loaded on first use, so that a command imports only what it needs.
_HOMES = {
    "Budget": "reasoning.search",
    "Event": "world.vocabulary",
    "Learning": "api.worlds",
    "load_agent": "api.training",
    "train": "api.training",
    "Reasoner": "api.questions",
    "Rulebook": "language.rulebook",
    "Transitions": "world.experience",
    "Vocabulary": "world.vocabulary",
    "World": "world.model",
    "discover": "api.rules",
    "shipped_rules": "language.rulebook",
    "validate": "api.rules",
    "validate_all": "api.rules",
}
__all__ = [
    "Budget",
    "Event",
    "InputError",
    "Learning",
    "ProofError",
    "Reasoner",
    "ReasonerError",
    "Rulebook",
    "Transitions",
    "Vocabulary",
    "World",
    "discover",
    "load_agent",
    "shipped_rules",
    "train",
    "validate",
    "validate_all",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
