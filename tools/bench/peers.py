"""Runs llama-bench, from llama.cpp or from ik_llama.cpp, with the flags that suit it best."""

import json
import subprocess
import textwrap
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Work:
    """One row of the table, named as in `llmrt bench --json`."""

    phase: str
    """Either "prefill" or "decode"."""
    tokens: int
    depth: int = 0

    def __str__(self) -> str:
        return f"{self.phase} {self.tokens}" + (f" at depth {self.depth}" if self.depth else "")

    def token_flags(self) -> list[str]:
        prompt, generated = (self.tokens, 0) if self.phase == "prefill" else (0, self.tokens)
        return ["-p", str(prompt), "-n", str(generated)]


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


class Peer:
    def __init__(self, program: Path, target: str) -> None:
        self.program = program
        self.target = target
        self.is_ik = "--run-time-repack" in output_of(program, "--help")
        self.build = "unknown build"
        layers = ["-ngl", "0" if target == "cpu" else "999"]
        if self.is_ik and target == "cpu":
            choices = [["-fa", "1", "-rtr", repack] for repack in "01"]
        else:
            choices = [["-fa", flash_attention] for flash_attention in "01"]
        self.flag_choices = [layers + choice for choice in choices]

    @property
    def name(self) -> str:
        return f"{'ik_llama.cpp' if self.is_ik else 'llama.cpp'} {self.build}"

    def speed(self, model: Path, work: Work, flags: list[str]) -> float:
        """In tokens a second."""
        if work.depth == 0:
            test = work.token_flags()
        elif self.is_ik:
            test = ["-p", "0", "-n", "0", "-gp", f"{work.depth},{work.tokens}"]
        else:
            test = [*work.token_flags(), "-d", str(work.depth)]
        (result,) = json.loads(output_of(self.program, "-m", model, "-o", "json", *test, *flags))
        if self.target != "cpu" and not self.ran_on_gpu(result):
            raise CommandFailed(f"{self.program} ran on no {self.target} GPU; use a build for it")
        self.build = result["build_commit"]
        return float(result["avg_ts"])

    def ran_on_gpu(self, result: dict[str, object]) -> bool:
        """A build that lacks the back end, or finds no device, quietly uses the CPU."""
        if self.is_ik:
            return bool(result[self.target])
        return bool(result["gpu_info"]) and self.target in str(result["backends"]).lower()
