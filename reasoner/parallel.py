"""Independent tasks, run here, in several processes or on a Dask cluster, with the same results in the same order."""

import gc
import io
import pickle
import re
import socket
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from numbers import Integral
from typing import Any, Protocol, TypeVar

from .errors import InputError, ReasonerError, extra

NAME = "rl-reasoner"
PATIENCE = 10  # seconds, for a scheduler to answer and for its first worker to join
KILLED = "A task killed its worker, perhaps for lack of memory."

Item = TypeVar("Item")
Result = TypeVar("Result")


class Spread(Protocol):
    def __call__(self, task: Callable[[Any, Item], Result], items: Iterable[Item], /) -> Iterator[Result]:
        """task(shared, item) for each item. A task may be run twice, and must not depend on those before it."""


@dataclass(frozen=True)
class Workers:
    jobs: int = 1
    cluster: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.jobs, Integral) or not (self.jobs >= 1 or self.jobs == -1):
            raise InputError(f"The number of jobs must be 1 or more, or -1 for all cores, not {self.jobs!r}.")
        if self.cluster is not None and self.jobs != 1:
            raise InputError(
                "Give a number of jobs or a cluster, not both: all of a cluster's workers are used."
            )

    @contextmanager
    def sharing(self, shared: object) -> Iterator[Spread]:
        """Each worker unpacks `shared` once, so what it caches about it lasts from task to task."""
        if self == SERIAL:
            yield lambda task, items: (task(shared, item) for item in items)
            return
        import joblib

        with ExitStack() as stack:
            packed, settings = (
                _packed(shared),
                dict[str, Any](backend="loky", n_jobs=min(self.jobs, joblib.cpu_count())),
            )
            if self.cluster is not None:
                settings = {"n_jobs": -1, "backend": _backend(stack.enter_context(_client(self.cluster)))}

            def spread(task: Callable[[Any, Item], Result], items: Iterable[Item]) -> Iterator[Result]:
                parallel = joblib.Parallel(return_as="generator", **settings)
                results: Iterator[Result] = parallel(
                    joblib.delayed(_run)(task, packed, item) for item in items
                )
                stack.callback(_abandon, results)
                return results

            try:
                yield spread
            except BrokenExecutor as error:
                raise ReasonerError(f"{KILLED} Try fewer jobs.") from error


SERIAL = Workers()


def _abandon(results: Any) -> None:
    with warnings.catch_warnings(action="ignore"):  # that some results went unused
        results.close()


@contextmanager
def _client(address: str) -> Iterator[Any]:
    parts = re.fullmatch(r"(?:(?:tcp|tls)://)?([\w.-]+|\[[\w:.]+\]):(\d{1,5})", str(address), re.ASCII)
    if not parts or not 0 < int(parts[2]) < 2**16:
        raise InputError(f"A cluster's address is its scheduler's, as tcp://HOST:PORT, not {address!r}.")
    distributed = extra("distributed", "cluster", "A Dask cluster")
    try:
        # Dask would go on knocking at a closed port for as long as it is allowed.
        socket.create_connection((parts[1].strip("[]"), int(parts[2])), PATIENCE).close()
        client = distributed.Client(address, timeout=PATIENCE, set_as_default=False)
    except (OSError, RuntimeError, UnicodeError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}.") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=PATIENCE)
        except TimeoutError as error:
            raise InputError(
                f"The cluster at {address} has no workers. Run: dask worker {address}"
            ) from error
        from importlib.metadata import version

        if set(map(str, client.run(version, NAME, on_error="return").values())) - {version(NAME)}:
            raise InputError(
                f"Each worker of the cluster at {address} needs {NAME} {version(NAME)} installed."
            )
        yield client


def _backend(client: Any) -> Any:
    """joblib's own backend for Dask waits for ever on a task that the cluster has given up."""
    from distributed import KilledWorker
    from joblib.parallel import AutoBatchingMixin, ParallelBackendBase

    class Cluster(AutoBatchingMixin, ParallelBackendBase):  # type: ignore[misc]
        supports_retrieve_callback = True

        def effective_n_jobs(self, n_jobs: int) -> int:
            return max(2, int(sum(client.nthreads().values())))  # given 1, joblib would do the work here

        def submit(self, batch: Any, callback: Any) -> Any:
            future = client.submit(batch, pure=False)
            future.add_done_callback(callback)
            return future

        def retrieve_result_callback(self, future: Any) -> Any:
            try:
                return future.result()
            except KilledWorker as error:
                raise ReasonerError(KILLED) from error
            except CancelledError as error:
                raise ReasonerError("The connection to the cluster was lost.") from error

    return Cluster()


def _packed(shared: object) -> bytes:
    import cloudpickle
    import sympy

    class Packer(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, part: Any) -> Any:
            """Left to itself, SymPy would simplify each formula on arrival, and V / V would lose its condition."""
            if isinstance(part, sympy.Basic) and part.args and type(part).__module__.startswith("sympy"):
                kind: Callable[..., Any] = type(part)
                return partial(kind, evaluate=False), part.args
            return super().reducer_override(part)

    Packer(packed := io.BytesIO()).dump(shared)
    return packed.getvalue()


def _run(task: Callable[[Any, Item], Result], packed: bytes, item: Item) -> Result:
    # Start-up and the tasks make many objects and little garbage, so the worker collects seldom while at them.
    usual = gc.get_threshold()
    gc.set_threshold(500_000)
    try:
        return task(_unpacked(packed, threading.get_ident()), item)
    finally:
        gc.set_threshold(*usual)


@lru_cache(maxsize=8)
def _unpacked(packed: bytes, thread: int) -> Any:
    """A Dask worker may have several threads, and each gets a copy of its own."""
    return pickle.loads(packed)
