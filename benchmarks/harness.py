"""Timing and reporting. Each topic is a module with `def run(bench: Bench) -> None`."""

import os
import time
import tracemalloc
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

Job = Callable[[], object]

SIZES = (1000, 100_000, 10_000_000)  # Samples.
DATA = Path(os.environ.get("CMSDK_DATA") or Path(__file__).parents[2] / "shared" / "data")


def best_times(jobs: Mapping[str, Job], *, budget: float = 1.0) -> dict[str, float]:
    """Each job's best time in seconds. Jobs take turns, so that all meet the same machine."""
    runs: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(30):
        for name, job in jobs.items():
            if sum(runs[name]) < budget or (len(runs[name]) < 3 and sum(runs[name]) < 5 * budget):
                begun = time.perf_counter()
                job()
                runs[name].append(time.perf_counter() - begun)
    return {name: min(times) for name, times in runs.items()}


def peak_memory(job: Job) -> int:
    """The most bytes that Python and numpy hold for the job at once."""
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def _seconds(value: float) -> str:
    return f"{value:.3g} s" if value >= 1 else f"{value * 1000:.3g} ms"


@dataclass
class Bench:
    """Prints a Markdown table row for each measurement whose name contains `only`."""

    only: str = ""
    missed: list[str] = field(default_factory=list)

    def wants(self, name: str) -> bool:
        """Whether this run includes the measurement. Ask before a costly set-up."""
        return self.only.casefold() in name.casefold()

    def race(self, name: str, ours: Job, rivals: Mapping[str, Job], *, target: float = 2) -> None:
        """Ours must be `target` times as fast as the fastest rival."""
        if self.wants(name):
            our_time, rival_time, detail = self._side_by_side(ours, rivals)
            self.figure(name, rival_time / our_time, "x as fast", at_least=target, detail=detail)

    def overhead(
        self, name: str, ours: Job, bare: Mapping[str, Job], *, limit: float = 1.3
    ) -> None:
        """Ours may take `limit` times as long as the fastest bare call."""
        if self.wants(name):
            our_time, bare_time, detail = self._side_by_side(ours, bare)
            self.figure(name, our_time / bare_time, "x the time", at_most=limit, detail=detail)

    def growth(self, name: str, small: Job, ten_times: Job) -> None:
        """Ten times the input may cost 12 times the time and the memory."""
        if self.wants(name):
            small()
            times = best_times({"small": small, "large": ten_times})
            self.figure(f"{name}: time", times["large"] / times["small"], "x", at_most=12)
            memory = peak_memory(ten_times) / peak_memory(small)
            self.figure(f"{name}: memory", memory, "x", at_most=12)

    def figure(
        self,
        name: str,
        value: float,
        unit: str = "",
        *,
        at_least: float | None = None,
        at_most: float | None = None,
        detail: str = "",
    ) -> None:
        """Report any other figure, such as an accuracy, against its target if it has one."""
        bounds = [
            f"{sign} {x:.4g}" for sign, x in ((">=", at_least), ("<=", at_most)) if x is not None
        ]
        met = (at_least is None or value >= at_least) and (at_most is None or value <= at_most)
        if not met:
            self.missed.append(name)
        target = ", ".join(bounds) + ("" if met else " (missed)")
        print(f"| {name} | {value:.4g}{unit} | {target} | {detail} |", flush=True)

    @staticmethod
    def _side_by_side(ours: Job, others: Mapping[str, Job]) -> tuple[float, float, str]:
        begun = time.perf_counter()
        ours()  # Imports and compiling are reported apart.
        first = time.perf_counter() - begun
        times = best_times({"cmsdk": ours, **others})
        detail = ", ".join(f"{name} {_seconds(value)}" for name, value in times.items())
        if first > times["cmsdk"] * 1.5 + 0.3:
            detail += f"; first call {_seconds(first)}"
        return times.pop("cmsdk"), min(times.values()), detail
