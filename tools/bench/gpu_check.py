#!/usr/bin/env python3
"""Runs the conformance suite and the GPU benchmarks from an unpacked bundle, in a fixed time."""

import argparse
import os
import re
import signal
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from bench import measure
from generate import generate
from peers import CommandFailed, Peer, output_of

BUNDLE = Path(__file__).resolve().parents[2]
CONFORMANCE = BUNDLE / "libexec/conformance_test"
TARGETS = ["cuda", "vulkan"]
MOST_TESTS_AT_ONCE = 8
ROUNDS = 3
UNITS = f"Speeds are tokens a second, the median of {ROUNDS} rounds."
OUT_OF_TIME = "out of time; --seconds allows more"


@dataclass(frozen=True)
class Benchmark:
    target: str
    shape: str
    mix: str
    goals: dict[str, str]
    """What an H100 should reach, for each phase that is timed."""


BENCHMARKS = [
    Benchmark("cuda", "llama-2-7b", "q4_0", {"prefill": "23000, 2x", "decode": "565, 2x"}),
    Benchmark("vulkan", "llama-2-7b", "q4_0", {"prefill": "1.2x", "decode": "2x"}),
    Benchmark("cuda", "llama-3.2-1b", "q4_k_m", {"decode": "1800, 2x"}),
    Benchmark("cuda", "llama-3.2-1b", "bf16", {"decode": "1053"}),
]


@dataclass
class Report:
    rows: list[tuple[str, ...]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    failed: bool = False

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def fail(self, target: str, work: str, reason: str) -> None:
        self.failed = True
        self.rows.append((target, work, "FAILED"))
        self.note(f"{target}, {work}: {reason}")

    def print(self) -> None:
        widths = (8, 36, 11, 10, 7, 0)
        for row in [("target", "work", "llmc", "peer", "ratio", "H100 goal"), *self.rows]:
            print("".join(map(str.ljust, row, widths)).rstrip())
        print("", *self.notes, sep="\n")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="gpu-check", description=__doc__)
    add = parser.add_argument
    for target in TARGETS:
        add(f"--{target}-peer", type=Path, metavar="PATH", help=f"a llama-bench built for {target}")
    add("--target", choices=TARGETS, action="append", help="check only this; may be repeated")
    add("--seconds", type=int, default=450, help="the time for everything (default: %(default)s)")
    add("--rehearse", action="store_true", help="accept software devices; tiny models, no timings")
    return parser.parse_args()


def extend_search_paths() -> None:
    """Adds the places where toolkits, PyTorch's wheels and containers put NVIDIA's files."""
    toolkit = os.environ.get("CUDA_HOME", "/usr/local/cuda")
    wheels = f"{sysconfig.get_path('purelib')}/nvidia/cu13/lib"
    container = "/usr/local/nvidia"
    for name, default, more in [
        ("LD_LIBRARY_PATH", "", f"{toolkit}/lib64:{toolkit}/lib:{wheels}:{container}/lib64"),
        ("XDG_DATA_DIRS", "/usr/local/share:/usr/share", f"{container}/share"),
        (
            "__EGL_VENDOR_LIBRARY_DIRS",  # NVIDIA's Vulkan driver starts through EGL.
            "/etc/glvnd/egl_vendor.d:/usr/share/glvnd/egl_vendor.d",
            f"{container}/share/glvnd/egl_vendor.d",
        ),
    ]:
        os.environ[name] = f"{os.environ.get(name) or default}:{more}".lstrip(":")


def first_device(target: str, accept_software: bool) -> str:
    listing = output_of(BUNDLE / "bin/llmrt", "devices")
    number, description = re.findall(rf"^{target} +(\S+) +(.*)", listing, re.M)[0]
    if number != "0":
        raise CommandFailed(description)
    if re.search(r"^Stand-in|, software\)", description) and not accept_software:
        raise CommandFailed(f"{description} is not a GPU")
    return str(description)


def run_test(name: str, deadline: float) -> str | None:
    """Says why the test failed, if it did. Each has a process, so that a crash costs only one."""
    try:
        result = subprocess.run(
            [CONFORMANCE, f"--gtest_filter={name}", "--gtest_brief=1"],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            timeout=deadline - time.monotonic(),
        )
    except subprocess.TimeoutExpired:
        return OUT_OF_TIME
    if result.returncode == 0:
        return None
    return f"exit status {result.returncode}\n" + "\n".join(result.stdout.splitlines()[2:12])


@dataclass
class Check:
    arguments: argparse.Namespace
    scratch: Path
    report: Report = field(default_factory=Report)

    def find_device(self, target: str) -> None:
        self.report.note(f"{target}: {first_device(target, self.arguments.rehearse)}")

    def run_conformance(self, target: str) -> None:
        # The alarm cannot reach the pool's threads, so their tests are stopped just before it.
        deadline = time.monotonic() + signal.getitimer(signal.ITIMER_REAL)[0] - 2
        listing = output_of(CONFORMANCE, f"--gtest_filter={target}/*", "--gtest_list_tests")
        names = [f"{target}/*.{name}" for name in re.findall(r"^  (\S+)", listing, re.M)]
        with ThreadPoolExecutor(min(MOST_TESTS_AT_ONCE, len(os.sched_getaffinity(0)))) as pool:
            reasons = list(pool.map(partial(run_test, deadline=deadline), names))
        for name, reason in zip(names, reasons, strict=True):
            if reason not in (None, OUT_OF_TIME):
                print(f"{name}: {reason}", file=sys.stderr)
        passed, late = reasons.count(None), reasons.count(OUT_OF_TIME)
        if passed < len(names) or not names:
            failed = len(names) - passed - late
            raise CommandFailed(f"{passed} passed, {failed} failed, {late} ran out of time")
        self.report.rows.append((target, "conformance", f"{len(names)} passed"))

    def model(self, shape: str, mix: str) -> Path:
        path = self.scratch / f"{shape}-{mix}.gguf"
        if not path.exists():
            generate(shape, mix, self.scratch / "unfinished")
            (self.scratch / "unfinished").rename(path)
        return path

    def run_benchmark(self, benchmark: Benchmark) -> None:
        target, rehearse = benchmark.target, self.arguments.rehearse
        peer_path = getattr(self.arguments, f"{target}_peer")
        peers = [Peer(peer_path.absolute(), target)] if peer_path else []
        model = self.model(benchmark.shape, benchmark.mix)
        prompt, generated = (32, 2) if rehearse else (512, 128)
        settings = argparse.Namespace(
            bin=BUNDLE / "bin",
            target=target,
            prompt=prompt if "prefill" in benchmark.goals else 0,
            generate=generated,
            depth=[],
            threads=None,
            rounds=1 if rehearse else ROUNDS,
            repetitions=1 if rehearse else 2,
            scratch=self.scratch,
        )
        for work, (ours, *theirs) in measure(str(model), peers, settings):
            beside = (f"{theirs[0]:.0f}", f"{ours / theirs[0]:.2f}x") if theirs else ("-", "-")
            cells = ("ran",) if rehearse else (f"{ours:.0f}", *beside, benchmark.goals[work.phase])
            self.report.rows.append((target, f"{model.stem}, {work}", *cells))
            self.report.note("A rehearsal: nothing was timed." if rehearse else UNITS)
        for peer in peers:
            self.report.note(f"{target} peer: {peer.name}, {peer.program}")

    def attempt(self, target: str, work: str, stage: Callable[[], None], seconds: float) -> bool:
        """Runs a stage until an alarm, whose exception also kills the process that it waits for."""
        print(f"{target}: {work}", file=sys.stderr, flush=True)
        try:
            signal.setitimer(signal.ITIMER_REAL, max(seconds, 0.001))
            stage()
            return True
        except Exception as error:
            self.report.fail(target, work, str(error))
            return False
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)

    def stages(self, targets: list[str]) -> Iterator[tuple[str, str, Callable[[], None]]]:
        for target in targets:
            yield target, "conformance", partial(self.run_conformance, target)
        for each in BENCHMARKS:
            if self.arguments.rehearse:
                each = replace(each, shape="tiny")
            if each.target in targets:
                yield each.target, f"{each.shape}-{each.mix}", partial(self.run_benchmark, each)

    def run(self) -> None:
        deadline = time.monotonic() + self.arguments.seconds
        targets = [
            target
            for target in self.arguments.target or TARGETS
            if self.attempt(
                target, "device", partial(self.find_device, target), self.arguments.seconds / 10
            )
        ]
        stages = list(self.stages(targets))
        for done, stage in enumerate(stages):
            # About twice an even share, so that one that hangs leaves time for the rest.
            share = 2 / (len(stages) - done + 1)
            self.attempt(*stage, share * (deadline - time.monotonic()))


def run_out_of_time(*_: object) -> None:
    raise CommandFailed(OUT_OF_TIME)


def main() -> int:
    arguments = parse_arguments()
    if not CONFORMANCE.exists():
        sys.exit("gpu-check runs from an unpacked bundle, which `./dev bundle` makes")
    extend_search_paths()
    os.environ["LLMC_SOURCE_DIR"] = str(BUNDLE)  # Where the suite finds its data.
    signal.signal(signal.SIGALRM, run_out_of_time)
    with tempfile.TemporaryDirectory() as scratch:
        check = Check(arguments, Path(scratch))
        check.run()
    check.report.print()
    return int(check.report.failed)


if __name__ == "__main__":
    sys.exit(main())
