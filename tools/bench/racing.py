"""Times programs in turns, which shares out the machine's drift between them."""

import json
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from peers import Work, output_of

Timer = Callable[[], float]
"""Runs one program once, and gives its speed."""


@dataclass(eq=False)
class OurTimer:
    llmrt: Path
    plan: Path
    work: Work
    flags: list[str]
    limits: list[float] = field(default_factory=list)
    """The speed that the hardware allowed in each turn, if the flags have --limits."""

    def __call__(self) -> float:
        test = [*self.work.token_flags(), "-d", str(self.work.depth)]
        result = json.loads(output_of(self.llmrt, "bench", self.plan, "--json", *test, *self.flags))
        if limit := result.get(f"{self.work.phase}_limit_tok_s"):
            self.limits.append(limit)
        return float(result[f"{self.work.phase}_tok_s"])


def race(programs: Sequence[Sequence[Timer]], rounds: int) -> list[float]:
    """Each program's median with its best flags."""
    samples: dict[Timer, list[float]] = {timer: [] for timers in programs for timer in timers}
    for _ in range(rounds):
        for timer, speeds in samples.items():
            speeds.append(timer())
    return [max(statistics.median(samples[timer]) for timer in timers) for timers in programs]
