"""Times llmc beside llama.cpp and ik_llama.cpp, on the same files and in turns."""

import argparse
import json
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from generate import MIXES, SHAPES, generate
from peers import CommandFailed, Peer, Work, output_of

DEFAULT_MODELS = ["llama-3.2-1b:q4_k_m", "smollm2-135m:q8_0"]

Timer = Callable[[], float]
"""Runs one program once, and gives its tokens a second."""


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add(
        "models",
        nargs="*",
        default=DEFAULT_MODELS,
        metavar="MODEL",
        help=f"a GGUF file, or SHAPE:MIX for random weights; shapes: {', '.join(SHAPES)}; "
        f"mixes: {', '.join(MIXES)} (default: {' '.join(DEFAULT_MODELS)})",
    )
    add("--bin", type=Path, required=True, help="the folder that holds llmc and llmrt")
    add("--target", choices=["cpu", "cuda", "vulkan"], default="cpu")
    add("--peer", type=Path, action="append", default=[], help="a llama-bench; may be repeated")
    add("-p", "--prompt", type=int, default=512, help="tokens to prefill; 0 skips the row")
    add("-n", "--generate", type=int, default=128, help="tokens to decode; 0 skips the row")
    add("-d", "--depth", type=int, action="append", default=[], help="also decode from here")
    add("-t", "--threads", type=int, help="default: each program's own choice")
    add("--rounds", type=int, default=3, help="turns that each program gets; the median counts")
    add("-r", "--repetitions", type=int, default=1, help="timed runs in a turn, after a warm-up")
    add("--scratch", type=Path, help="where generated models and plans go while they are timed")
    arguments = parser.parse_args()
    if min(arguments.rounds, arguments.repetitions) < 1:
        parser.error("--rounds and --repetitions must be at least 1")
    for model in arguments.models:
        shape, _, mix = model.partition(":")
        if not Path(model).is_file() and (shape not in SHAPES or mix not in MIXES):
            parser.error(f"{model} is neither a file nor SHAPE:MIX")
    return arguments


def model_file(model: str, scratch: Path) -> Path:
    if Path(model).is_file():
        return Path(model)
    shape, mix = model.split(":")
    path = scratch / "model.gguf"
    generate(shape, mix, path)
    return path


def our_speed(llmrt: Path, plan: Path, work: Work, flags: list[str]) -> float:
    test = [*work.token_flags(), "-d", str(work.depth)]
    result = json.loads(output_of(llmrt, "bench", plan, "--json", *test, *flags))
    return float(result[f"{work.phase}_tok_s"])


def race(programs: Sequence[Sequence[Timer]], rounds: int) -> list[float]:
    """Each program's median with its best flags. Taking turns shares out the machine's drift."""
    samples: dict[Timer, list[float]] = {timer: [] for timers in programs for timer in timers}
    for _ in range(rounds):
        for timer, speeds in samples.items():
            speeds.append(timer())
    return [max(statistics.median(samples[timer]) for timer in timers) for timers in programs]


def measure(
    model: str, peers: Sequence[Peer], arguments: argparse.Namespace
) -> Iterator[tuple[Work, list[float]]]:
    """Yields our speed and then each peer's, for each kind of work."""
    works = [Work("prefill", arguments.prompt)]
    works += [Work("decode", arguments.generate, depth) for depth in [0, *arguments.depth]]
    flags = ["-r", str(arguments.repetitions)]
    flags += ["-t", str(arguments.threads)] if arguments.threads else []
    with tempfile.TemporaryDirectory(dir=arguments.scratch) as scratch:
        gguf, plan = model_file(model, Path(scratch)), Path(scratch) / "plan.bin"
        output_of(arguments.bin / "llmc", "compile", gguf, "--target", arguments.target, "-o", plan)
        for work in (work for work in works if work.tokens > 0):
            ours = [partial(our_speed, arguments.bin / "llmrt", plan, work, flags)]
            theirs = [
                [partial(peer.speed, gguf, work, flags + choice) for choice in peer.flag_choices]
                for peer in peers
            ]
            yield work, race([ours, *theirs], arguments.rounds)


def print_row(label: str, cells: Sequence[str]) -> None:
    print(f"{label:<56}" + "".join(f"{cell:>11}" for cell in cells), flush=True)


def run(arguments: argparse.Namespace) -> None:
    """Prints each row as it is measured, so that a run that is cut short still tells something."""
    peers = [Peer(program.absolute(), arguments.target) for program in arguments.peer]
    titles = [f"peer {number}" for number in range(1, len(peers) + 1)]
    print_row(
        f"{arguments.target}, median tok/s of {arguments.rounds} rounds",
        ["llmc", *(cell for title in titles for cell in (title, "ratio"))],
    )
    for model in arguments.models:
        for work, (ours, *theirs) in measure(model, peers, arguments):
            cells = [cell for speed in theirs for cell in (f"{speed:.1f}", f"{ours / speed:.2f}x")]
            print_row(f"{Path(model).name}, {work}", [f"{ours:.1f}", *cells])
    for title, peer in zip(titles, peers, strict=True):
        print(f"{title}: {peer.name}, {peer.program}")


if __name__ == "__main__":
    try:
        run(parse_arguments())
    except CommandFailed as failure:
        sys.exit(str(failure))
