"""Times programs in turns, which shares out the machine's drift between them."""

import json
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from peers import Work, output_of

Timer = Callable[[], float]
"""Runs one program once, and gives its speed."""

HOPELESS = 0.7
"""Flags this slow, beside a program's best in the first round, get no more turns."""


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
    samples = {timer: [timer()] for timers in programs for timer in timers}
    hopeful = [
        timer
        for timers in programs
        for timer in timers
        if samples[timer][0] >= HOPELESS * max(samples[other][0] for other in timers)
    ]
    for _ in range(rounds - 1):
        for timer in hopeful:
            samples[timer].append(timer())
    return [
        max(statistics.median(samples[timer]) for timer in timers if timer in hopeful)
        for timers in programs
    ]
