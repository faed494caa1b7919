"""Times llmc beside llama.cpp and ik_llama.cpp, on the same files and in turns."""

import argparse
import os
import re
import statistics
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from cpu_goals import CPU_GOALS, SCALING_MODEL
from cpu_scaling import scaling_findings
from generate import MIXES, SHAPES, generate
from peers import START, CommandFailed, Peer, Work, output_of, starts_a_second
from racing import OurTimer, Timer, race

DEFAULT_MODELS = ["llama-3.2-1b:q4_k_m", "smollm2-135m:q8_0"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="With no MODEL and none of -p, -n, -d and --start, it times the CPU's goals.",
    )
    add = parser.add_argument
    add(
        "models",
        nargs="*",
        metavar="MODEL",
        help=f"a GGUF file, or SHAPE:MIX for random weights; shapes: {', '.join(SHAPES)}; "
        f"mixes: {', '.join(MIXES)} (default: {' '.join(DEFAULT_MODELS)})",
    )
    add("--bin", type=Path, required=True, help="the folder that holds llmc and llmrt")
    add("--target", choices=["cpu", "cuda", "vulkan"], default="cpu")
    add("--peer", type=Path, action="append", default=[], help="a llama-bench; may be repeated")
    add(
        "-p",
        "--prompt",
        type=int,
        action="append",
        help="tokens to prefill; may be repeated (default: 512; 0 skips)",
    )
    add("-n", "--generate", type=int, help="tokens to decode (default: 128; 0 skips)")
    add("-d", "--depth", type=int, action="append", default=[], help="also decode from here")
    add("--start", action="store_true", help="also time from launch to the first token")
    add("-t", "--threads", type=int, help="for every program; default: as many as llmc chooses")
    add("--instruction-set", metavar="NAME", help="for llmc's CPU kernels; default: the best")
    add("--rounds", type=int, default=3, help="turns that each program gets; the median counts")
    add(
        "-r",
        "--repetitions",
        type=int,
        help="timed runs in a turn (default: 3 for prompts up to 512, or 1)",
    )
    add("--scratch", type=Path, help="where generated models and plans go while they are timed")
    arguments = parser.parse_args()
    if arguments.rounds < 1 or (arguments.repetitions is not None and arguments.repetitions < 1):
        parser.error("--rounds and --repetitions must be at least 1")
    for model in arguments.models:
        shape, _, mix = model.partition(":")
        if not Path(model).is_file() and (shape not in SHAPES or mix not in MIXES):
            parser.error(f"{model} is neither a file nor SHAPE:MIX")
    return arguments


def wants_goals(arguments: argparse.Namespace) -> bool:
    choices = [arguments.models, arguments.prompt, arguments.depth, arguments.start]
    return arguments.target == "cpu" and arguments.generate is None and not any(choices)


def chosen_rows(arguments: argparse.Namespace) -> dict[str, dict[Work, str]]:
    """For each model, its work and the goal of each."""
    if wants_goals(arguments):
        return CPU_GOALS
    generated = 128 if arguments.generate is None else arguments.generate
    works = [Work("prefill", tokens) for tokens in arguments.prompt or [512]]
    works += [Work("decode", generated, depth) for depth in [0, *arguments.depth]]
    works += [START] if arguments.start else []
    rows = {work: "" for work in works if work.tokens > 0}
    return dict.fromkeys(arguments.models or DEFAULT_MODELS, rows)


def print_row(label: str, cells: Sequence[str], goal: str) -> None:
    print(f"{label:<52}{''.join(f'{cell:>10}' for cell in cells)}  {goal}".rstrip(), flush=True)


def compared(speeds: Sequence[float], figures: Sequence[float]) -> list[str]:
    """Our figure, and then each peer's with the ratio of our speed to its."""
    cells = [f"{figures[0]:.1f}"]
    for speed, figure in zip(speeds[1:], figures[1:], strict=True):
        cells += [f"{figure:.1f}", f"{speeds[0] / speed:.2f}x"]
    return cells


def uncache(path: Path) -> None:
    """How a file was written decides the size of its cached pages, so each is read anew."""
    with path.open("rb") as file:
        os.fsync(file)
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


class Bench:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments = arguments
        self.llmrt: Path = arguments.bin / "llmrt"
        self.peers = [Peer(program.absolute(), arguments.target) for program in arguments.peer]
        ((best, cores),) = re.findall(
            r"^cpu .*\((\S+), (\d+) cores\)$", output_of(self.llmrt, "devices"), re.M
        )
        # A peer would count cores that affinity or a cgroup denies it.
        self.threads = ["-t", str(arguments.threads or cores)]
        self.kernels = ["--instruction-set", arguments.instruction_set or best]

    @contextmanager
    def compiled(self, model: str) -> Iterator[tuple[Path, Path]]:
        """Gives the model's GGUF and its plan."""
        with tempfile.TemporaryDirectory(dir=self.arguments.scratch) as scratch:
            gguf, plan = Path(model), Path(scratch, "plan.bin")
            if not gguf.is_file():
                shape, mix = model.split(":")
                gguf = Path(scratch, "model.gguf")
                generate(shape, mix, gguf)
            llmc = self.arguments.bin / "llmc"
            output_of(llmc, "compile", gguf, "--target", self.arguments.target, "-o", plan)
            uncache(gguf)
            uncache(plan)
            yield gguf, plan

    def race_peers(self, ours: Timer, gguf: Path, work: Work, flags: list[str]) -> list[float]:
        theirs = [
            [partial(peer.speed, gguf, work, flags + choice) for choice in peer.flag_choices]
            for peer in self.peers
        ]
        return race([[ours], *theirs], self.arguments.rounds)

    def speed_cells(self, gguf: Path, plan: Path, work: Work) -> list[str]:
        is_short = work.phase == "prefill" and work.tokens <= 512
        flags = [*self.threads, "-r", str(self.arguments.repetitions or (3 if is_short else 1))]
        for_cpu = [*self.kernels, "--limits"] if self.arguments.target == "cpu" else []
        ours = OurTimer(self.llmrt, plan, work, flags + for_cpu)
        speeds = self.race_peers(ours, gguf, work, flags)
        share = f"{speeds[0] / statistics.median(ours.limits):.0%}" if ours.limits else "-"
        return [*compared(speeds, speeds), share]

    def start_cells(self, gguf: Path, plan: Path) -> list[str]:
        ours = partial(
            starts_a_second, self.llmrt, "run", plan, "--raw", *self.threads, *self.kernels
        )
        timers = [ours, *(partial(peer.start_speed, gguf, self.threads) for peer in self.peers)]
        for timer in timers:
            timer()  # This caches the files.
        speeds = race([[timer] for timer in timers], self.arguments.rounds)
        return [*compared(speeds, [1000 / speed for speed in speeds]), "-"]

    def run(self) -> None:
        """Prints each row at once, so that a run that is cut short still tells something."""
        rows, rounds = chosen_rows(self.arguments), self.arguments.rounds
        for peer in self.peers:
            if any(START in goals for goals in rows.values()) and not peer.generator.exists():
                raise CommandFailed(
                    f"timing a start needs {peer.generator}; build it, or name a MODEL"
                )
        titles = [f"peer {number}" for number in range(1, len(self.peers) + 1)]
        print_row(
            f"{self.arguments.target}, median tok/s of {rounds} rounds",
            ["llmc", *(cell for title in titles for cell in (title, "ratio")), "of limit"],
            "goal" if wants_goals(self.arguments) else "",
        )
        for model, goals in rows.items():
            with self.compiled(model) as (gguf, plan):
                for work, goal in goals.items():
                    cells = (
                        self.start_cells(gguf, plan)
                        if work == START
                        else self.speed_cells(gguf, plan, work)
                    )
                    print_row(f"{Path(model).name}, {work}", cells, goal)
                if wants_goals(self.arguments) and model == SCALING_MODEL:
                    flags = self.threads + self.kernels
                    for finding in scaling_findings(self.llmrt, plan, flags, rounds):
                        print(f"{model}: {finding}", flush=True)
        print(f"llmc: {' '.join(self.threads + self.kernels)}")
        for title, peer in zip(titles, self.peers, strict=True):
            print(f"{title}: {peer.name}, {peer.program}")


if __name__ == "__main__":
    try:
        Bench(parse_arguments()).run()
    except CommandFailed as failure:
        sys.exit(str(failure))
