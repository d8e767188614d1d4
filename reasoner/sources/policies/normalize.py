"""VecNormalize's statistics, without which a model sees other observations than it was trained on."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ...world.arrays import Floats
from .networks import WHOLE, Batch, Parts
from .pickles import Inert, unpickle

# What a saved VecNormalize names beside its numbers. None of these is imported.
INERT = ("stable_baselines3.", "gymnasium.spaces.", "gym.spaces.", "numpy.random.")


@dataclass(frozen=True)
class Statistics:
    moments: dict[str, tuple[Floats, Floats]]  # each normalised part's mean and deviation
    clip: float = np.inf
    rewards: bool = False  # whether they were scaled, so that Q-values are not in the world's units
    notes: tuple[str, ...] = ()

    def applied(self, batch: Batch) -> Batch:
        return batch | {
            name: np.clip((batch[name] - mean) / deviation, -self.clip, self.clip).astype(np.float32)
            for name, (mean, deviation) in self.moments.items()
        }


def statistics_of(given: Any, parts: Parts, *, needed: bool) -> Statistics:
    """From a VecNormalize, from its file, or from None. `needed`: whether the model shows signs of one."""
    if given is None:
        if needed and not all(part.sizes for part in parts.values()):
            raise InputError(
                "It was trained under VecNormalize, and would act otherwise without its statistics. Save them "
                "beside the zip as vecnormalize.pkl, or give the pair (model, statistics). If only rewards "
                "were normalised, any VecNormalize with norm_obs=False will do."
            )
        return Statistics({})
    origin = given.name if isinstance(given, Path) else "its VecNormalize"
    try:
        fields = _fields(unpickle(given.read_bytes(), inert=INERT) if isinstance(given, Path) else given)
        running = fields["obs_rms"] if fields["norm_obs"] else {}
        moments = {}
        for name, each in (running if isinstance(running, dict) else {WHOLE: running}).items():
            mean, variance = (np.asarray(_fields(each)[key], float) for key in ("mean", "var"))
            if name not in parts or {mean.shape, variance.shape} != {parts[name].shape}:
                raise InputError(f"They are for other observations, of the shape {mean.shape}.")
            moments[name] = mean, np.sqrt(variance + fields["epsilon"])
        note = f"Observations are normalised by the statistics in {origin}."
        return Statistics(
            moments, float(fields["clip_obs"]), bool(fields["norm_reward"]), (note,) if moments else ()
        )
    except (KeyError, TypeError, ValueError) as error:
        cause = error if isinstance(error, InputError) else "They are not those of a VecNormalize."
        raise InputError(f"The statistics in {origin} cannot be applied. {cause}") from error


def _fields(instance: Any) -> Any:
    return instance.state if isinstance(instance, Inert) else vars(instance)


def beside(model: Path) -> Path | None:
    """The statistics that lie with a zip: by hand, from a checkpoint callback, or from the RL Zoo."""
    marker = re.compile(r"(?i)vec[_-]?norm(ali[sz]e)?")
    found = sorted(path for path in model.parent.glob("*.pkl") if marker.search(path.name))
    found += [path for path in sorted(model.parent.glob("*/vecnormalize.pkl")) if _in_zoo(path, model)]

    def owner(path: Path) -> list[str]:
        return [word for word in re.findall(r"[^\W_]+", marker.sub("", path.stem)) if word != "stats"]

    others = [owner(path) for path in model.parent.glob("*.zip") if owner(path) != owner(model)]
    own = [path for path in found if owner(path) == owner(model)]
    chosen = (
        own or [path for path in found if not owner(path)] or [p for p in found if owner(p) not in others]
    )
    if len(chosen) > 1:
        names = ", ".join(str(path.relative_to(model.parent)) for path in chosen[:5])
        raise InputError(
            f"Several files of statistics lie beside it: {names}. Name its own {model.stem}_vecnormalize.pkl."
        )
    return chosen[0] if chosen else None


def _in_zoo(path: Path, model: Path) -> bool:
    """The Zoo keeps ENV_1/ENV.zip and ENV_1/best_model.zip, with ENV_1/ENV/vecnormalize.pkl."""
    return path.parent.name == model.stem or model.resolve().parent.name.startswith(f"{path.parent.name}_")
