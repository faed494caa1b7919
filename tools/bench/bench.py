"""Times llmc beside llama.cpp and ik_llama.cpp, on the same files and in turns."""

import argparse
import os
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
from peers import CommandFailed, Peer, Work, output_of, starts_a_second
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
    add("-t", "--threads", type=int, help="default: each program's own choice")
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


def chosen_rows(arguments: argparse.Namespace) -> dict[str, dict[Work, str]]:
    """For each model, its work and the goal of each."""
    choices = [arguments.models, arguments.prompt, arguments.depth, arguments.start]
    if arguments.target == "cpu" and arguments.generate is None and not any(choices):
        return CPU_GOALS
    generated = 128 if arguments.generate is None else arguments.generate
    works = [Work("prefill", tokens) for tokens in arguments.prompt or [512]]
    works += [Work("decode", generated, depth) for depth in [0, *arguments.depth]]
    works += [Work("start", 1)] if arguments.start else []
    rows = {work: "" for work in works if work.tokens > 0}
    return dict.fromkeys(arguments.models or DEFAULT_MODELS, rows)


def print_row(label: str, cells: Sequence[str], goal: str) -> None:
    print(f"{label:<52}{''.join(f'{cell:>10}' for cell in cells)}  {goal}".rstrip(), flush=True)


class Bench:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments = arguments
        self.llmrt: Path = arguments.bin / "llmrt"
        self.peers = [Peer(program.absolute(), arguments.target) for program in arguments.peer]
        self.threads = ["-t", str(arguments.threads)] if arguments.threads else []
        chosen = arguments.instruction_set
        self.kernels = ["--instruction-set", chosen] if chosen else []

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
            os.sync()  # Writing the files back would slow the first turns.
            yield gguf, plan

    def cells(self, gguf: Path, plan: Path, work: Work) -> list[str]:
        """Our figure, each peer's with the ratio, and our share of the limit."""
        flags = self.threads
        ours: Timer
        if work.phase == "start":
            ours = partial(starts_a_second, self.llmrt, "run", plan, "--raw", *flags, *self.kernels)
        else:
            is_short = work.phase == "prefill" and work.tokens <= 512
            flags = [*flags, "-r", str(self.arguments.repetitions or (3 if is_short else 1))]
            limits = ["--limits"] if self.arguments.target == "cpu" else []
            ours = OurTimer(self.llmrt, plan, work, flags + self.kernels + limits)
        theirs = [
            [partial(peer.speed, gguf, work, flags + choice) for choice in peer.choices_for(work)]
            for peer in self.peers
        ]
        speed, *others = race([[ours], *theirs], self.arguments.rounds)

        def figure(speed: float) -> str:
            return f"{1000 / speed if work.phase == 'start' else speed:.1f}"

        cells = [figure(speed)]
        for other in others:
            cells += [figure(other), f"{speed / other:.2f}x"]
        if isinstance(ours, OurTimer) and ours.limits:
            return [*cells, f"{speed / statistics.median(ours.limits):.0%}"]
        return [*cells, "-"]

    def run(self) -> None:
        """Prints each row as it is measured, so that a run that is cut short still tells something."""
        rows, rounds = chosen_rows(self.arguments), self.arguments.rounds
        titles = [f"peer {number}" for number in range(1, len(self.peers) + 1)]
        print_row(
            f"{self.arguments.target}, median tok/s of {rounds} rounds",
            ["llmc", *(cell for title in titles for cell in (title, "ratio")), "of limit"],
            "goal" if rows is CPU_GOALS else "",
        )
        for model, goals in rows.items():
            with self.compiled(model) as (gguf, plan):
                for work, goal in goals.items():
                    print_row(f"{Path(model).name}, {work}", self.cells(gguf, plan, work), goal)
                if rows is CPU_GOALS and model == SCALING_MODEL:
                    flags = ["-r", "1", *self.kernels]
                    for finding in scaling_findings(self.llmrt, plan, flags, rounds):
                        print(f"{model}: {finding}", flush=True)
        for title, peer in zip(titles, self.peers, strict=True):
            print(f"{title}: {peer.name}, {peer.program}")


if __name__ == "__main__":
    try:
        Bench(parse_arguments()).run()
    except CommandFailed as failure:
        sys.exit(str(failure))
