"""Other solvers, each as fast as we could set it, from the same arrays to an answer within 1e-6.

Storm is GPL, so it is measured beside us and is no dependency of the product.
"""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
import stormpy
from quantecon.markov import DiscreteDP

PRECISION = 5e-7


def interleaved(P: list) -> sp.csr_matrix:
    """A row for each state and action, with each state's rows together."""
    order = np.arange(len(P) * P[0].shape[0]).reshape(len(P), -1).T.ravel()
    rows = sp.csr_matrix(sp.vstack(P, format="csr")[order])
    rows.sort_indices()
    return rows


def quantecon_values(P: list, R: np.ndarray, gamma: float) -> np.ndarray:
    states, actions = np.divmod(np.arange(R.size), R.shape[1])
    model = DiscreteDP(R.ravel(), interleaved(P), gamma, states, actions)
    return model.solve("mpi", epsilon=2 * PRECISION, k=5, max_iter=100_000).v


def storm_values(P: list, R: np.ndarray, gamma: float) -> np.ndarray:
    return _checker(P, PRECISION, R=R)(f"Rmax=? [ Cdiscount={gamma} ]")


def storm_gamma(P: list, gamma: float) -> np.ndarray:
    """Discounting is a chance of dropping out, so Gamma is the best chance of ever arriving."""
    size = P[0].shape[0]
    out = sp.csr_matrix(np.full((size, 1), 1 - gamma))
    check = _checker(
        [sp.bmat([[gamma * p, out], [None, sp.identity(1)]], "csr") for p in P], PRECISION * (1 - gamma)
    )
    table = np.column_stack([check(f'Pmax=? [ F "at{goal}" ]')[:size] for goal in range(size)])
    np.fill_diagonal(table, gamma * np.max([np.ravel(p.multiply(table.T).sum(axis=1)) for p in P], axis=0))
    return table


def _checker(P: list, precision: float, R: np.ndarray | None = None) -> Callable[[str], np.ndarray]:
    """With rewards, or else with a label on every state."""
    rows, size = interleaved(P).tocoo(), P[0].shape[0]
    matrix = stormpy.datastructures.SparseMatrixBuilder[float](
        rows=rows.shape[0], columns=size, entries=rows.nnz, has_custom_row_grouping=True, row_groups=size
    )
    matrix.add_next_values(
        rows.row.tolist(), rows.col.tolist(), rows.data.tolist(), list(range(0, rows.shape[0], len(P)))
    )
    labels, rewards = stormpy.models.StateLabeling(size), {}
    for label, state in {"init": 0, **{f"at{s}": s for s in range(size if R is None else 0)}}.items():
        labels.add_label(label)
        labels.add_label_to_state(label, state)
    if R is not None:
        rewards["reward"] = stormpy.models.SparseRewardModel[float](
            optional_state_action_reward_vector=R.ravel().tolist()
        )
    parts = stormpy.models.SparseModelComponents[float](
        transition_matrix=matrix.build(), state_labeling=labels, reward_models=rewards
    )
    model, environment = stormpy.models.SparseMdp[float](parts), stormpy.Environment()
    settings = _part(_part(environment, "solver"), "min_max")
    settings.method = stormpy.environments.MinMaxMethod.VALUE_ITERATION
    settings.precision, settings.relative_termination_criterion = stormpy.Rational(precision), False

    def check(formula: str) -> np.ndarray:
        (query,) = stormpy.parse_properties(formula)
        return np.array(
            stormpy.model_checking(model, query, environment=environment).get_finite_value_vector(), float
        )

    return check


def _part(owner: object, name: str):
    part = getattr(owner, name)
    return part() if callable(part) else part
