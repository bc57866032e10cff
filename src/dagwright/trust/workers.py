"""Runs many independent jobs through joblib, on threads or on whatever backend is configured."""

import sys
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from typing import Any, TypeVar

from dagwright.runtime.watch import Watch

Outcome = TypeVar("Outcome")

_ATTEMPTS = 3


class _Cargo:
    """Joblib's Dask backend sends an argument to the cluster only once, if it looks large."""

    def __init__(self, job: Callable[[int], Any]) -> None:
        self.job = job

    def __sizeof__(self) -> int:
        return 1 << 20


def _run(cargo: _Cargo, number: int) -> tuple[int, Any]:
    return number, cargo.job(number)


def outcomes_of(
    job: Callable[[int], Outcome], count: int, n_jobs: int | None, watch: Watch, stage: str
) -> Iterator[Outcome]:
    """`job(0)` to `job(count - 1)`, in any order, until time is up. Each comes at most once."""
    from joblib import Parallel, delayed
    from joblib.parallel import get_active_backend

    workers = n_jobs or get_active_backend()[1] or -1
    left = set(range(count))
    with watch.sharing_blas(), watch.display(stage, count) as show:
        for attempt in range(1, _ATTEMPTS + 1):
            parallel = Parallel(workers, prefer="threads", return_as="generator_unordered")
            cargo = _Cargo(job)
            calls = (delayed(_run)(cargo, n) for n in sorted(left) if not watch.out_of_time())
            try:
                for number, outcome in parallel(calls):
                    left.remove(number)
                    show(count - len(left))
                    yield outcome
                return
            except _lost_worker():  # it may have held the only copy of the data
                if attempt == _ATTEMPTS:
                    raise


def _lost_worker() -> tuple[type[BaseException], ...]:
    distributed = sys.modules.get("distributed")
    return (CancelledError, distributed.KilledWorker) if distributed else ()
