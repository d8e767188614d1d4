"""A PPO agent on CartPole, explained from its zip: do the regions predict it, and do the intervals hold?"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import gymnasium as gym
import numpy as np
from stable_baselines3 import PPO

from reasoner import Learning, Reasoner
from reasoner.primitives.intervals import Term

from .harness import Row

AGENTS = 3  # each takes a minute to train
STAGES = {"half-trained": 10_000, "trained": 40_000}  # further steps of training
OBSERVATIONS, HORIZON = 300, 1_200


def play(
    model: PPO, starts: np.ndarray, first: np.ndarray | None, steps: int
) -> tuple[np.ndarray, np.ndarray]:
    """The discounted return from each start, with no time limit, and the observations on the way."""
    cars = gym.make_vec("CartPole-v1", len(starts), max_episode_steps=10**6).unwrapped
    cars.reset(seed=0)
    cars.state, now, alive, total, seen = starts.T.astype(float), starts, np.ones(len(starts), bool), 0.0, []
    for t in range(steps):
        seen.append(now[alive])
        action = first if t == 0 and first is not None else model.predict(now, deterministic=True)[0]
        now, _, ends, _, _ = cars.step(action)
        total, alive = total + 0.99**t * alive, alive & ~ends
    return total, np.concatenate(seen)


def check(path: Path, seed: int) -> list[float]:
    """Agreement; then coverage and relative width, for the agent's own action and for the other."""
    model, rng = PPO.load(path, device="cpu"), np.random.default_rng([seed, 7])
    reasoner = Reasoner("CartPole-v1", policy=path, learning=Learning(seed=seed))
    seen = play(model, rng.uniform(-0.05, 0.05, (60, 4)).astype(np.float32), None, 500)[1]
    usual = np.array([reasoner.source.choice(region) for region in range(len(reasoner.survey.regions))])
    found = [np.mean(usual[reasoner.survey.regions.of(seen)] == model.predict(seen, deterministic=True)[0])]
    asked = seen[rng.choice(len(seen), OBSERVATIONS, replace=False)]
    own = model.predict(asked, deterministic=True)[0]
    for actions in (own, 1 - own):
        terms = (
            Term("Q_pi", (reasoner.survey.locate(o), int(a))) for o, a in zip(asked, actions, strict=True)
        )
        value, low, high = np.array([reasoner.source.estimate(term)[:3] for term in terms], float).T
        true = play(model, asked, actions, HORIZON)[0]
        span = np.ptp(np.nanquantile(value - true, [0.025, 0.975]))
        found += [np.mean((low <= true) & (true <= high)), np.median(high - low), span]
    return found


def run(seeds: range) -> Iterator[Row]:
    results: dict[str, list[list[float]]] = {stage: [] for stage in STAGES}
    with tempfile.TemporaryDirectory() as folder:
        for seed in seeds[:AGENTS]:
            model, path = PPO("MlpPolicy", "CartPole-v1", seed=seed, device="cpu"), Path(folder, "ppo.zip")
            for stage, steps in STAGES.items():
                model.learn(steps, reset_num_timesteps=False).save(path)
                results[stage].append(check(path, seed))
    for stage, rows in results.items():
        agreement, *columns = np.transpose(rows)
        yield Row(f"Actions predicted, {stage}", "96%", ", ".join(f"{x:.1%}" for x in agreement))
        for which, (covered, width, span) in zip(("own", "other"), (columns[:3], columns[3:]), strict=True):
            told = (
                f"{c:.0%} at {w:.2g} against {s:.2g}" for c, w, s in zip(covered, width, span, strict=True)
            )
            yield Row(f"Coverage, width and span, {stage}, {which} action", "90%, within 3x", "; ".join(told))
