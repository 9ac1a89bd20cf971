"""Costs, and the table that they are printed in."""

import os
import time
from collections.abc import Callable
from typing import NamedTuple


class Cost(NamedTuple):
    """Seconds for each of so many `items`."""

    items: int
    cpu: float
    wall: float


def timed(work: Callable[[], int]) -> Cost:
    """`work` returns how many things it did. The CPU time of the processes that it waits for counts too."""

    def clocks() -> tuple[float, float]:
        spent = os.times()
        return time.process_time() + spent.children_user + spent.children_system, time.perf_counter()

    cpu, wall = clocks()
    count = work()
    cpu_after, wall_after = clocks()
    return Cost(count, (cpu_after - cpu) / count, (wall_after - wall) / count)


def heading(title: str, unit: str = "utterances") -> None:
    print(f"\n{title:52}{unit:>11}{'CPU µs':>10}{'wall µs':>10}", flush=True)


def show(name: str, cost: Cost, peer: Cost | None = None, note: str = "") -> Cost:
    lead = f"{peer.cpu / cost.cpu:.1f} times the peer " if peer else ""
    print(f"  {name:50}{cost.items:11,}{1e6 * cost.cpu:10,.0f}{1e6 * cost.wall:10,.0f}  {lead}{note}", flush=True)
    return cost
