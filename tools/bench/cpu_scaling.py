"""Compares llmc with itself, under more sequences and more threads, and measures its memory."""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from peers import CommandFailed, Work
from racing import OurTimer, race

BATCH = 8
THREADS_A_CORE = 4
MAX_THREADS = 1024


def peak_resident_bytes(*command: str | Path) -> int:
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise CommandFailed(f"{command[0]} failed while its memory was measured")
    return usage.ru_maxrss * 1024


def scaling_findings(llmrt: Path, plan: Path, flags: list[str], rounds: int) -> Iterator[str]:
    def speeds(work: Work, *choices: list[str]) -> list[float]:
        return race(
            [[OurTimer(llmrt, plan, work, [*choice, "-r", "1"])] for choice in choices], rounds
        )

    one, many = speeds(Work("decode", 32), flags, [*flags, "--parallel", str(BATCH)])
    cost = BATCH * one / many
    yield f"a step of {BATCH} sequences takes {cost:.2f} times a step of one (goal: 1.5)"

    crowd = min(THREADS_A_CORE * len(os.sched_getaffinity(0)), MAX_THREADS)
    for work in (Work("prefill", 512), Work("decode", 32)):
        usual, crowded = speeds(work, flags, [*flags, "-t", str(crowd)])
        yield f"{crowd} threads keep {crowded / usual:.0%} of the {work.phase} speed"

    tokens = ["--tokens", ",".join(map(str, range(512))), "-n", "64", "--ignore-eos"]
    beyond = peak_resident_bytes(llmrt, "run", plan, *tokens, *flags) - plan.stat().st_size
    yield f"with 576 tokens, {beyond / 1e6:.0f} MB are resident beyond the plan"
