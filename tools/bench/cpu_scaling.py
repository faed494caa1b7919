"""Compares llmc with itself, under more sequences and more threads."""

import os
from collections.abc import Iterator
from pathlib import Path

from peers import Work
from racing import OurTimer, race

BATCH = 8
THREADS_A_CORE = 4


def scaling_findings(llmrt: Path, plan: Path, flags: list[str], rounds: int) -> Iterator[str]:
    def speeds(work: Work, *choices: list[str]) -> list[float]:
        return race([[OurTimer(llmrt, plan, work, choice)] for choice in choices], rounds)

    one, many = speeds(Work("decode", 32), flags, [*flags, "--parallel", str(BATCH)])
    yield f"a step of {BATCH} sequences takes {BATCH * one / many:.2f} times a step of one (goal: 1.5)"

    crowd = THREADS_A_CORE * len(os.sched_getaffinity(0))
    for work in (Work("prefill", 512), Work("decode", 32)):
        usual, crowded = speeds(work, flags, [*flags, "-t", str(crowd)])
        yield f"{crowd} threads keep {crowded / usual:.0%} of the {work.phase} speed"
