"""A Stable-Baselines3 model in memory."""

from typing import Any

from gymnasium import spaces

from ...errors import extra
from ...world.names import Names
from .choice import columns
from .networks import WHOLE, Batch, Network, Part
from .normalize import statistics_of
from .sb3 import network, require_supported


def from_model(model: Any, statistics: Any, actions: Names) -> Network:
    """`model` is an algorithm or its policy."""
    policy = getattr(model, "policy", model)
    require_supported(type(policy).__name__, type(policy.action_space).__name__)
    columns(actions, int(policy.action_space.n))
    space = policy.observation_space
    members = space.spaces if isinstance(space, spaces.Dict) else {WHOLE: space}
    parts = {name: _part(member) for name, member in members.items()}
    if statistics is None and policy is not model:
        statistics = model.get_vec_normalize_env()
    # Off-policy algorithms keep the original observation whether or not it was normalised.
    needed = getattr(model, "_last_original_obs", None) is not None and not hasattr(model, "replay_buffer")
    scaling = statistics_of(statistics, parts, needed=needed)
    torch = extra("torch", "sb3", "A Stable-Baselines3 model")
    valued = hasattr(policy, "q_net")

    def run(batch: Batch) -> Any:
        given = batch.get(WHOLE, batch)
        if not valued:
            return policy.predict(given, deterministic=True)[0]
        policy.set_training_mode(False)
        with torch.no_grad():
            return policy.q_net(policy.obs_to_tensor(given)[0]).cpu().numpy()

    return network(run, "values" if valued else "actions", parts, scaling, getattr(model, "gamma", None))


def _part(space: Any) -> Part:
    if isinstance(space, spaces.Discrete):
        return Part((), (int(space.n),))
    if isinstance(space, spaces.MultiDiscrete):
        return Part(space.shape, tuple(space.nvec.ravel().tolist()))
    preprocessing = extra("stable_baselines3.common.preprocessing", "sb3", "A Stable-Baselines3 model")
    return Part(space.shape, image=preprocessing.is_image_space(space))
