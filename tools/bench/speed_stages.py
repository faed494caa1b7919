"""The stages of gpu-check that time plans beside their peers, and check their accuracy."""

import filecmp
import importlib.util
import json
import random
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from generate import SHAPES
from machine import LLMRT, Machine
from peers import CommandFailed, Peer, output_of
from racing import OurTimer, Timer, race
from workloads import Row, Workload

HERE = Path(__file__).parent
ROUNDS = 3
MOST_DIVERGENCE_RATIO = 1.1
NEGLIGIBLE_DIVERGENCE = 1e-4


def has_torch() -> bool:
    return all(importlib.util.find_spec(name) for name in ("torch", "transformers"))


def random_prompt(workload: Workload, length: int) -> str:
    ids = random.Random(length).choices(range(SHAPES[workload.shape].vocabulary), k=length)
    return ",".join(map(str, ids))


@contextmanager
def torch_peer(machine: Machine, workload: Workload, tokens: int) -> Iterator[tuple[str, Timer]]:
    """Yields PyTorch's name and its timer."""
    command = [sys.executable, HERE / "torch_decode.py", workload.shape, machine.model(workload)]
    flags = [str(tokens), *(["--rehearse"] if machine.arguments.rehearse else [])]
    with (
        machine.log.open("a") as log,
        subprocess.Popen(
            [*map(str, command), *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
        ) as process,
    ):

        def answer() -> str:
            if not (process.stdout and (line := process.stdout.readline())):
                raise CommandFailed("PyTorch failed; see log.txt")
            return str(line).strip()

        def speed() -> float:
            print(file=process.stdin, flush=True)
            return float(answer())

        try:
            yield answer(), speed
        finally:
            process.kill()


class SpeedStage:
    def __init__(self, machine: Machine, title: str) -> None:
        self.machine, self.report = machine, machine.report
        self.rehearsing = bool(machine.arguments.rehearse)
        self.flags = ["-r", "1" if self.rehearsing else "2"]
        self.speeds = self.report.section(
            title,
            *("Model", "Target", "Work", "llmc", "With dependent launch"),
            *("Peer", "Peer's speed", "Ratios", "Of an H100's limit", "H100 goal"),
        )
        self.accuracy = self.report.section(
            f"{title}: accuracy of the timed plans",
            *("Model", "Target", "Rows", "llmc's KL divergence", "Yardstick's", "Verdict"),
        )

    def run(self, workloads: list[Workload]) -> None:
        attempt = self.machine.attempt
        for workload in self.machine.runnable(workloads):
            if not attempt(f"Compiling {workload}", partial(self.compile, workload)):
                continue
            peer = getattr(self.machine.arguments, f"{workload.target}_peer")
            for row in workload.rows:
                work = f"Timing {workload}, {row.work}"
                beside_peer = partial(self.time_peer, workload, row, peer)
                if not (peer and attempt(f"{work}, beside its peer", beside_peer)):
                    attempt(work, partial(self.time_alone, workload, row))
            attempt(f"Accuracy of {workload}", partial(self.check, workload))
            # It is slow to start, so it has a row of its own, which it alone can fail.
            if workload.mix == "bf16" and has_torch():
                attempt(f"Timing {workload} beside PyTorch", partial(self.time_torch, workload))

    def compile(self, workload: Workload) -> None:
        self.machine.compile(workload)
        if (tuning := self.machine.tuning(workload.target)).exists():
            self.report.add_paragraph(self.speeds, f"{workload.target} plans use {tuning.name}.")

    def race(self, workload: Workload, row: Row, peer: list[Timer]) -> list[float]:
        """Our speed in each launch mode, and then the peer's, if it has any timer."""
        ours: list[list[Timer]] = [
            [OurTimer(LLMRT, self.machine.plan, row.work, self.flags + mode)]
            for mode in self.machine.launch_modes(workload.target)
        ]
        return race([*ours, peer] if peer else ours, 1 if self.rehearsing else ROUNDS)

    def time_alone(self, workload: Workload, row: Row) -> None:
        self.add_speeds(workload, row, self.race(workload, row, []))

    def time_peer(self, workload: Workload, row: Row, program: Path) -> None:
        peer, model = Peer(program.absolute(), workload.target), self.machine.model(workload)
        timers: list[Timer] = [
            partial(peer.speed, model, row.work, self.flags + each) for each in peer.flag_choices
        ]
        *ours, theirs = self.race(workload, row, timers)
        self.add_speeds(workload, row, ours, (peer.name, theirs))

    def time_torch(self, workload: Workload) -> None:
        (row,) = workload.rows
        with torch_peer(self.machine, workload, row.work.tokens) as (name, timer):
            *ours, theirs = self.race(workload, row, [timer])
        self.add_speeds(workload, row, ours, (name, theirs))

    def add_speeds(
        self, workload: Workload, row: Row, ours: list[float], peer: tuple[str, float] | None = None
    ) -> None:
        def shown(value: float, form: str) -> str:
            return "ran" if self.rehearsing else form.format(value)

        def ratios(base: float, form: str) -> str:
            return ", ".join(shown(speed / base, form) for speed in ours)

        cells = [*(shown(speed, "{:,.0f}") for speed in ours), "-"][:2]
        if peer is None:
            cells += ["none ran", "-", "-"]
        else:
            cells += [peer[0], shown(peer[1], "{:,.0f}"), ratios(peer[1], "{:.2f}x")]
        on_h100 = "H100" in self.machine.devices[workload.target]
        cells += [ratios(row.limit, "{:.0%}") if row.limit and on_h100 else "-", row.goal]
        self.report.add_row(self.speeds, workload.model, workload.target, str(row.work), *cells)
        if not self.rehearsing:
            self.report.add_paragraph(
                self.speeds,
                f"Tokens a second with random weights: the median of {ROUNDS} rounds, in which the "
                "programs took turns. Pairs are without and with dependent launch.",
            )

    def record_logits(self, workload: Workload, prompt: int, reply: int) -> Path:
        """Writes RUN.json and RUN.npy, which dependent launch must not change, and returns RUN."""
        run = self.machine.scratch / f"run-{prompt}"
        command: list[str | Path] = [LLMRT, "run", self.machine.plan, "--json", "--ignore-eos"]
        command += ["--tokens", random_prompt(workload, prompt), "-n", str(reply), "--seed", "1"]
        command += ["-c", str(prompt + reply)]
        plain, *others = self.machine.launch_modes(workload.target)
        logits, again = run.with_suffix(".npy"), run.with_suffix(".again")
        run.with_suffix(".json").write_text(output_of(*command, *plain, "--logits", logits))
        for mode in others:
            output_of(*command, *mode, "--logits", again)
            if not filecmp.cmp(logits, again, shallow=False):
                self.report.fail(str(workload), "dependent launch changes the logits")
        return run

    def check(self, workload: Workload) -> None:
        names = (workload.model, workload.target)
        if not has_torch():
            self.report.add_row(self.accuracy, *names, "-", "-", "-", "not run: no PyTorch")
            return
        lengths = [(20, 8)] if self.rehearsing else [(96, 128), (512, 128)]
        runs = [self.record_logits(workload, *each) for each in lengths]
        model = (workload.shape, workload.mix, self.machine.model(workload))
        results = json.loads(output_of(sys.executable, HERE / "torch_accuracy.py", *model, *runs))
        for rows, (ours, yardstick) in results.items():
            holds = ours <= max(MOST_DIVERGENCE_RATIO * yardstick, NEGLIGIBLE_DIVERGENCE)
            cells = (f"{ours:.2e}", f"{yardstick:.2e}", "holds" if holds else "FAILS")
            self.report.add_row(self.accuracy, *names, rows, *cells)
            if not holds:
                self.report.fail(f"Accuracy of {workload}", f"{rows}: its speeds do not count")
