"""Runs contestants side by side on the same inputs, and prints a Markdown table."""

import multiprocessing
import re
import statistics
import time
import tracemalloc
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

_BUDGET = 0.5  # seconds of repeats for one timing
_SETTLE = 0.15  # lets the previous contestant's spinning BLAS threads fall asleep


@dataclass
class Contestant:
    """`run(data)` is timed. `errors(result, truth)` is not."""

    name: str
    run: Callable[[Any], Any]
    errors: Callable[[Any, Any], float] = lambda result, truth: float("nan")


@dataclass
class Case:
    """`make(seed)` gives `(data, truth)`. The first contestant is Dagwright."""

    name: str
    make: Callable[[int], tuple[Any, Any]]
    contestants: list[Contestant]


class Settings(NamedTuple):
    seeds: range
    memory: bool
    patience: float
    only: str

    def wants(self, name: str) -> bool:
        return bool(re.search(self.only, name))


class Measured(NamedTuple):
    seconds: float
    errors: float
    megabytes: float | None


def timed(run: Callable[[Any], Any], data: Any) -> tuple[float, Any]:
    """The median time of repeated calls. A slow call is made once; warm it up beforehand."""
    time.sleep(_SETTLE)
    times: list[float] = []
    while not times or (sum(times) < _BUDGET and len(times) < 51):
        start = time.perf_counter()
        result = run(data)
        times.append(time.perf_counter() - start)
    return statistics.median_low(times), result


def peak_megabytes(run: Callable[[Any], Any], data: Any) -> float:
    """The most that Python, NumPy and Numba hold at once. A Rust peer's own heap is not seen."""
    tracemalloc.start()
    run(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def _measure(case: Case, contestant: Contestant, settings: Settings, pipe: Any) -> None:
    warnings.simplefilter("ignore")
    seconds, errors = [], []
    for seed in settings.seeds:
        data, truth = case.make(seed)
        pipe.send(None)
        took, result = timed(contestant.run, data)
        if seed == settings.seeds[0] and took >= _BUDGET / 2:  # it may have compiled or imported
            pipe.send(None)
            took, result = timed(contestant.run, data)
        seconds.append(took)
        pipe.send(None)
        errors.append(float(contestant.errors(result, truth)))
    peak = peak_megabytes(contestant.run, data) if settings.memory else None
    pipe.send(Measured(statistics.mean(seconds), statistics.mean(errors), peak))


def measure(case: Case, contestant: Contestant, settings: Settings) -> Measured | str:
    """In a process of its own. It has "stopped" if one call outlasts the patience, or "failed"."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_measure, args=(case, contestant, settings, sender))
    process.start()
    sender.close()
    try:
        receiver.recv()  # the data are ready
        while receiver.poll(settings.patience):
            if measured := receiver.recv():
                return measured
        return "stopped"
    except EOFError:
        return "failed"
    finally:
        process.kill()


def compare(cases: Iterable[Case], settings: Settings) -> None:
    print("| Case | Package | Seconds | Times ours | Errors | Peak MB |\n|---|---|--:|--:|--:|--:|")
    for case in cases:
        ours = None
        for contestant in case.contestants if settings.wants(case.name) else ():
            found = measure(case, contestant, settings)
            if isinstance(found, str):
                cells = f"{found} | | |"
            else:
                ours = ours or found.seconds
                cells = f"{found.seconds:.3g} | {found.seconds / ours:.1f} | {found.errors:.1f} | "
                cells += "" if found.megabytes is None else f"{found.megabytes:.1f}"
            print(f"| {case.name} | {contestant.name} | {cells} |", flush=True)


def beside_fastest(cases: Iterable[Case], settings: Settings) -> None:
    """One row a case, whose name holds two cells: a function and a table."""
    print("| Function | Table | Ours, ms | Peak MB | Peer | Times as fast | Errors, ours / peer |")
    print("|---|---|--:|--:|---|--:|--:|")
    for case in cases:
        ours = measure(case, case.contestants[0], settings)
        if isinstance(ours, str):
            print(f"| {case.name} | {ours} | | | | |", flush=True)
            continue
        untraced = settings._replace(memory=False)
        peers = {peer.name: measure(case, peer, untraced) for peer in case.contestants[1:]}
        memory = "" if ours.megabytes is None else f"{ours.megabytes:.1f}"
        beside = _beside(ours, peers, settings.patience)
        beside = re.sub("nan /( nan)?", "", beside)
        print(f"| {case.name} | {ours.seconds * 1e3:.3g} | {memory} | {beside} |", flush=True)


def _beside(ours: Measured, peers: dict[str, Any], patience: float) -> str:
    finished = {name: found for name, found in peers.items() if not isinstance(found, str)}
    if finished:
        name = min(finished, key=finished.get)
        errors = f"{ours.errors:.1f} / {finished[name].errors:.1f}"
        return f"{name} | {finished[name].seconds / ours.seconds:.1f} | {errors}"
    if stopped := [name for name, found in peers.items() if found == "stopped"]:
        return f"{stopped[0]} | over {patience / ours.seconds:.0f} | {ours.errors:.1f} /"
    return f"{'failed' if peers else 'none'} | | {ours.errors:.1f} /"
