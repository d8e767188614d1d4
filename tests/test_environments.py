import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers

from reasoner import InputError, Learning, Reasoner


class RareBonus(gym.Wrapper):
    """Differs from the table on one pair that random play seldom tries."""

    def step(self, action):
        bonus = self.unwrapped.s == 55 and action == 0
        observation, reward, *rest = self.env.step(action)
        return observation, reward + bonus, *rest


class Tiring(gym.Wrapper):
    """Differs from the table only late in an episode."""

    def reset(self, **options):
        self.age = 0
        return self.env.reset(**options)

    def step(self, action):
        self.age += 1
        observation, reward, *rest = self.env.step(action)
        return observation, reward - (self.age > 150), *rest


class Grippy(gym.Wrapper):
    """Every step is one that the table allows, but not as often."""

    def step(self, action):
        state = self.unwrapped.s
        outcome = self.env.step(action)
        if outcome[0] != self.unwrapped.P[state][action][1][1]:
            self.unwrapped.s = state
            return self.env.step(action)
        return outcome


class Shifted(gym.Env):
    """An environment of the user's own, whose numbers do not start at 0."""

    observation_space, action_space = gym.spaces.Discrete(3, start=5), gym.spaces.Discrete(2, start=-1)

    def __init__(self, pay=1):
        self.pay = pay
        self.P = {s: {-1: [(1, 5, 0, False)], 0: [(1, np.int64(s + 1), 1, s == 6)]} for s in (5, 6)}

    def reset(self, *, seed=None, options=None):
        self.place = 5
        return 5, {}

    def step(self, action):
        _, self.place, reward, ends = self.P[self.place][action][0]
        return self.place, self.pay * reward, ends, False, {}


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: gym.make("Taxi-v4", fickle_passenger=True), "fickle passenger"),
        (lambda: wrappers.TransformReward(gym.make("FrozenLake-v1"), lambda r: r + 1), "TransformReward"),
        (lambda: wrappers.TransformReward(gym.make("FrozenLake8x8-v1"), lambda r: 2 * r), "with reward 2"),
        (lambda: wrappers.StickyAction(gym.make("FrozenLake-v1"), 0.02), "StickyAction"),
        (lambda: wrappers.FlattenObservation(gym.make("FrozenLake-v1")), "observation"),
        (lambda: RareBonus(gym.make("FrozenLake8x8-v1")), "state 55, action 0"),
        (lambda: Tiring(gym.make("Taxi-v4")), "Tiring"),
        (lambda: Grippy(gym.make("FrozenLake-v1")), "of the time"),
        (lambda: Shifted(pay=2), "reward 2"),
        (lambda: gym.make("Blackjack-v1"), "no transition table"),
    ],
)
def test_an_environment_that_differs_from_its_table_is_learned_instead(make, cause):
    source = Reasoner(make(), learning=Learning(steps=100)).source
    assert not source.exact
    assert cause in source.provenance()


def test_what_cannot_be_learned_is_refused():
    with pytest.raises(InputError, match="only discrete"):
        Reasoner(gym.make("Pendulum-v1"))
    with pytest.raises(InputError, match="one Gymnasium environment"):
        Reasoner(gym.make_vec("FrozenLake-v1", 2))


def test_a_wrapper_that_changes_nothing_is_accepted_and_left_untouched():
    env = wrappers.RecordEpisodeStatistics(wrappers.TransformReward(gym.make("FrozenLake-v1"), float))
    env.reset(seed=3)
    before = env.unwrapped.np_random.bit_generator.state
    assert Reasoner(env).eval("V(0)").value == pytest.approx(0.542026, abs=1e-6)
    assert (env.unwrapped.np_random.bit_generator.state, env.unwrapped.s, env.episode_count) == (before, 0, 0)


def test_spaces_that_do_not_start_at_zero():
    reasoner = Reasoner(Shifted(), gamma=0.5)
    assert reasoner.eval("Q(6, 0)").value == 1
    assert reasoner.why(6, -1).verdict == "worse"


def test_any_lake_gets_its_words():
    env = gym.make("FrozenLake-v1", desc=["GFS", "HHF", "GFF"], is_slippery=False)
    assert "reaching the goal in 2 steps" in Reasoner(env).why("the start").text


def test_taxi_has_its_known_shape(taxi):
    world = taxi.world
    assert (len(world.states), (~world.reachable).sum(), world.ended.sum()) == (500, 96, 4)
