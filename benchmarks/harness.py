"""Runs contestants side by side on the same inputs, and prints a Markdown table."""

import multiprocessing
import statistics
import time
import tracemalloc
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

_BUDGET = 1.0  # seconds of repeats for one timing
_SETTLE = 0.15  # lets the previous contestant's spinning BLAS threads fall asleep


@dataclass
class Contestant:
    """`run(data)` is timed. `errors(result, truth)` is not."""

    name: str
    run: Callable[[Any], Any]
    errors: Callable[[Any, Any], float]


@dataclass
class Case:
    """`make(seed)` gives `(data, truth)`. The first contestant is Dagwright."""

    name: str
    make: Callable[[int], tuple[Any, Any]]
    contestants: list[Contestant]


def timed(run: Callable[[Any], Any], data: Any) -> tuple[float, Any]:
    """The median time of repeated calls. A slow call is made once; warm it up beforehand."""
    time.sleep(_SETTLE)
    times: list[float] = []
    while not times or (sum(times) < _BUDGET and len(times) < 25):
        start = time.perf_counter()
        result = run(data)
        times.append(time.perf_counter() - start)
    return statistics.median(times), result


def peak_megabytes(run: Callable[[Any], Any], data: Any) -> float:
    """The most that Python, NumPy and Numba hold at once. A Rust peer's own heap is not seen."""
    tracemalloc.start()
    run(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def _measure(case: Case, contestant: Contestant, seeds: range, memory: bool, pipe: Any) -> None:
    warnings.simplefilter("ignore")
    seconds, errors = [], []
    for seed in seeds:
        data, truth = case.make(seed)
        took, result = timed(contestant.run, data)
        if seed == seeds[0] and took >= _BUDGET / 3:  # the first call may have compiled or imported
            took, result = timed(contestant.run, data)
        seconds.append(took)
        errors.append(float(contestant.errors(result, truth)))
    peak = peak_megabytes(contestant.run, data) if memory else None
    pipe.send((statistics.mean(seconds), statistics.mean(errors), peak))


def compare(cases: Iterable[Case], seeds: range, memory: bool, patience: float) -> None:
    """Each contestant runs in a process of its own, which is stopped after `patience` seconds."""
    print("| Case | Package | Seconds | Times ours | Errors | Peak MB |\n|---|---|--:|--:|--:|--:|")
    context = multiprocessing.get_context("fork")
    for case in cases:
        ours = None
        for contestant in case.contestants:
            receiver, sender = context.Pipe(duplex=False)
            process = context.Process(
                target=_measure, args=(case, contestant, seeds, memory, sender)
            )
            process.start()
            sender.close()
            try:
                if not receiver.poll(patience):
                    raise TimeoutError
                seconds, errors, peak = receiver.recv()
                ours = ours or seconds
                cells = f"{seconds:.3g} | {seconds / ours:.1f} | {errors:.1f} | "
                cells += "" if peak is None else f"{peak:.1f}"
            except (EOFError, TimeoutError) as error:
                cells = f"{'failed' if isinstance(error, EOFError) else 'stopped'} | | |"
            process.kill()
            print(f"| {case.name} | {contestant.name} | {cells} |", flush=True)
