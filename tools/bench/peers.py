"""Runs llama-bench, from llama.cpp or from ik_llama.cpp, with the flags that suit it best."""

import json
import statistics
import subprocess
import tempfile
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Work:
    """One row of the table."""

    phase: str
    """One of "prefill", "decode" and "start", which lasts from launch to the first token."""
    tokens: int
    depth: int = 0

    def __str__(self) -> str:
        if self.phase == "start":
            return "start to first token, ms"
        return f"{self.phase} {self.tokens}" + (f" at depth {self.depth}" if self.depth else "")

    def token_flags(self) -> list[str]:
        prompt, generated = (self.tokens, 0) if self.phase == "prefill" else (0, self.tokens)
        return ["-p", str(prompt), "-n", str(generated)]


START = Work("start", 1)


class CommandFailed(Exception):
    pass


def result_of(*command: str | Path) -> subprocess.CompletedProcess[str]:
    try:
        result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    except OSError as error:
        raise CommandFailed(f"cannot run {command[0]}: {error.strerror}") from error
    if result.returncode != 0:
        last_words = "\n".join(result.stderr.splitlines()[-3:])
        shown = textwrap.shorten(" ".join(map(str, command)), 300)  # A prompt can be long.
        raise CommandFailed(f"{shown} failed:\n{last_words}")
    return result


def output_of(*command: str | Path) -> str:
    return result_of(*command).stdout


def starts_a_second(*command: str | Path) -> float:
    """The inverse of the time until a program prints the first byte of a reply."""
    prompt = ["-p", "Hello", "-n", "1", "--temp", "0"]
    with tempfile.TemporaryFile() as log:
        started = time.perf_counter()
        with subprocess.Popen(
            [*command, *prompt], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=log
        ) as process:
            assert process.stdout is not None
            first = process.stdout.read(1)
            seconds = time.perf_counter() - started
            process.communicate()
        if process.returncode != 0 or not first:
            log.seek(0)
            raise CommandFailed(
                f"{command[0]} gave no reply:\n{log.read()[-500:].decode(errors='replace')}"
            )
    return 1 / seconds


class Peer:
    def __init__(self, program: Path, target: str) -> None:
        self.program = program
        self.target = target
        self.is_ik = "--run-time-repack" in output_of(program, "--help")
        self.generator = program.with_name("llama-cli" if self.is_ik else "llama-completion")
        self.build = "unknown build"
        self.layers = ["-ngl", "0" if target == "cpu" else "999"]
        if self.is_ik and target == "cpu":
            choices = [["-fa", "1", "-rtr", repack] for repack in "01"]
        else:
            choices = [["-fa", flash_attention] for flash_attention in "01"]
        self.flag_choices = [self.layers + choice for choice in choices]

    @property
    def name(self) -> str:
        return f"{'ik_llama.cpp' if self.is_ik else 'llama.cpp'} {self.build}"

    def speed(self, model: Path, work: Work, flags: list[str]) -> float:
        """In tokens a second. `flags` includes -r."""
        if work.depth == 0:
            test = work.token_flags()
        elif self.is_ik:
            test = ["-p", "0", "-n", "0", "-gp", f"{work.depth},{work.tokens}"]
        else:
            test = [*work.token_flags(), "-d", str(work.depth)]
        # ik_llama.cpp warms up on a single token, so its first run pays for touching its buffers.
        cold_runs = int(self.is_ik and work.phase == "prefill")
        more = ["-r", str(int(flags[flags.index("-r") + 1]) + cold_runs)]
        (result,) = json.loads(
            output_of(self.program, "-m", model, "-o", "json", *test, *flags, *more)
        )
        if self.target != "cpu" and not self.ran_on_gpu(result):
            raise CommandFailed(f"{self.program} ran on no {self.target} GPU; use a build for it")
        self.build = result["build_commit"]
        return statistics.fmean(result["samples_ts"][cold_runs:])

    def start_speed(self, model: Path, flags: list[str]) -> float:
        """A small context spares the peer clearing a cache for the model's whole length."""
        quick = ["-c", "512", "--no-warmup", "--no-display-prompt"]
        quick.append("--log-disable" if self.is_ik else "-no-cnv")
        return starts_a_second(self.generator, "-m", model, *self.layers, *quick, *flags)

    def ran_on_gpu(self, result: dict[str, object]) -> bool:
        """A build that lacks the back end, or finds no device, quietly uses the CPU."""
        if self.is_ik:
            return bool(result[self.target])
        return bool(result["gpu_info"]) and self.target in str(result["backends"]).lower()
