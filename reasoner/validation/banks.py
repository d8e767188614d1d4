"""The worlds in which counterexamples are sought, smallest first."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from .dense import Solved
from .tiny import Worlds, decimal


class Shape(NamedTuple):
    worlds: int
    states: int
    actions: int
    outcomes: int
    chain: bool = False  # successors are neighbours, so that distances are long


QUICK = [
    Shape(120, 1, 2, 1),
    Shape(200, 2, 2, 1),
    Shape(300, 2, 2, 2),
    Shape(300, 3, 2, 1),
    Shape(400, 3, 2, 2),
]
DEEP = [
    Shape(2000, 2, 3, 3),
    Shape(2500, 3, 2, 2),
    Shape(1200, 3, 3, 3),
    Shape(400, 3, 6, 2),
    Shape(1500, 4, 2, 1),
    Shape(1500, 4, 2, 2),
    Shape(400, 4, 3, 3),
    Shape(500, 5, 2, 2),
    Shape(400, 5, 3, 1),
    Shape(250, 6, 2, 2, chain=True),
    Shape(100, 8, 2, 2),
    Shape(30, 12, 2, 1, chain=True),
]
TUNED = [Shape(600, 1, 2, 2), Shape(1500, 2, 2, 2), Shape(800, 3, 2, 2)]
SIEVE = Shape(40, 3, 2, 2)  # small enough to try hundreds of candidates on

DISCOUNTS = (0.5, 0.5, 0.9, 0.9, 0.9, 0.99, 0.99, 0.1, 0.3, 0.7, 0.8, 0.95, 0.999, 0.999999, 0.001)
SIZES = (1, 1, 1, 1, 1, 2, 3, 5, 10, 10, 100, 0.5, 0.1)
SCALES = (1, 1, 1, 1, 1, 1, 1, 1e-6, 1e-3, 1e3, 1e6, 1e12)
SHARES = (0.5, 0.5, 0.5, 0.9, 0.1, 0.25, 0.75, 0.3, 0.6, 0.99, 0.01, 0.999)


def quick(seed: int) -> Iterator[Solved]:
    return (bank(shape, seed) for shape in QUICK)


def deep(seed: int, constants: Sequence[float]) -> Iterator[Solved]:
    """Larger worlds, and small ones built around a rule's own constants, where its edges must lie."""
    if unusual := tuple(sorted({abs(constant) for constant in constants} - {0, 1})):
        yield from (bank(shape, seed, unusual) for shape in TUNED)
    yield from (bank(shape, seed) for shape in DEEP)


@lru_cache(maxsize=48)
def bank(shape: Shape, seed: int, constants: tuple[float, ...] = ()) -> Solved:
    near = [decimal(c * factor) for c in constants for factor in (1, 1, 0.999, 1.001, 0.5, 2, 10, 0.1)]
    fractions = [x for c in near for x in (c, 1 - c, 1 - 1 / c, decimal(c**0.5)) if 1e-14 < x < 1 - 1e-14]
    fractions = [round(x, 15) for x in fractions]
    # Half of the draws are ordinary numbers, whatever the constants.
    discounts, sizes, shares = (
        [*usual * max(1, len(extra) // len(usual)), *extra * max(1, len(usual) // (len(extra) or 1))]
        for usual, extra in [
            (DISCOUNTS, fractions),
            (SIZES, near),
            (SHARES, [round(x, 6) for x in fractions]),
        ]
    )
    if shape not in QUICK:  # a discount of 0 breaks many rules, but teaches little
        discounts.append(0)
    rng = np.random.default_rng([seed, *shape])
    return Solved(random_worlds(rng, shape, discounts, sizes, (1,) if constants else SCALES, shares))


def random_worlds(
    rng: np.random.Generator,
    shape: Shape,
    discounts: Sequence[float] = DISCOUNTS,
    sizes: Sequence[float] = SIZES,
    scales: Sequence[float] = SCALES,
    shares: Sequence[float] = SHARES,
) -> Worlds:
    B, S, A, K, chain = shape
    state = np.arange(S)[:, None, None]
    successor = rng.integers(S, size=(B, S, A, K))
    if chain:
        successor = np.clip(state + rng.choice([1, 1, 1, 1, 0, -1], successor.shape), 0, S - 1)

    live = S - np.minimum(rng.choice([0, 0, 1, 1, 2], (B, 1, 1)), S - 1)
    available = rng.random((B, S, A)) < rng.choice([0.3, 1, 1], (B, 1, 1))
    available |= np.arange(A) == rng.integers(A, size=(B, S, 1))
    available &= state[..., 0] < live
    p = (
        _distributions(rng, (B, S, A), K, rng.choice([0, 0.3, 0.7, 1], (B, 1, 1)), shares)
        * available[..., None]
    )

    # A few reward values per world, so that ties are common. Half of the worlds keep to one sign.
    signs = np.where(rng.random((B, 3)) < rng.choice([0, 0.5, 0.5, 1], (B, 1)), -1, 1)
    palette = decimal(signs * rng.choice(sizes, (B, 3)) * rng.choice(scales, (B, 1)))
    colour = rng.integers(rng.choice([1, 3, 3], (B, 1, 1, 1)), size=p.shape)
    paid = rng.random(p.shape) < rng.choice([0.3, 0.7, 1], (B, 1, 1, 1))
    reward = np.where(paid & (p > 0), palette[np.arange(B)[:, None, None, None], colour], 0.0)

    split = _distributions(rng, (B, S), 2, rng.choice([0, 0.5, 1], (B, 1)), SHARES)
    picks = (rng.random((B, S, 2, A)) * available[:, :, None]).argmax(axis=-1)
    policy = ((picks[..., None] == np.arange(A)) * split[..., None]).sum(axis=2).round(12) * available
    worlds = Worlds(p, successor, reward, rng.choice(discounts, B).astype(float), policy)
    return worlds[worlds.valid]


def _distributions(
    rng: np.random.Generator, shape: tuple[int, ...], size: int, mixed: Any, shares: Sequence[float]
) -> Any:
    """Each item takes a share of what is left, or all of it."""
    left, taken = np.ones(shape), []
    for _ in range(size - 1):
        taken.append((left * np.where(rng.random(shape) < mixed, rng.choice(shares, shape), 1)).round(12))
        left = (left - taken[-1]).round(12)
    return np.stack([*taken, left], axis=-1)
