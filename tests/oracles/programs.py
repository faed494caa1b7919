"""Runs llmc and llmrt as a user does."""

import json
import os
import subprocess
from functools import cache
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
BIN = ROOT / "build/bin"
TARGETS = ["cpu", "vulkan", "cuda"]


def output_of(*command, env=None):
    result = subprocess.run(list(map(str, command)), capture_output=True, env=env)
    assert result.returncode == 0, result.stderr.decode(errors="replace")
    return result.stdout.decode()


@cache
def first_device(target):
    """Its line in `llmrt devices`."""
    lines = output_of(BIN / "llmrt", "devices").splitlines()
    return next(line for line in lines if line.startswith(target))


def needs_stand_in(target):
    return target == "cuda" and "unavailable" in first_device(target)


def is_emulated(target):
    """Whether a CPU plays the GPU, hundreds of times more slowly."""
    return needs_stand_in(target) or "llvmpipe" in first_device(target)


class Plan:
    def __init__(self, model, target, folder, weights="auto"):
        self.path = folder / "plan.bin"
        self.environment = dict(os.environ)
        flags = ["--target", target, "--weights", weights, "-o", self.path]
        if needs_stand_in(target):
            self.environment["LD_LIBRARY_PATH"] = str(ROOT / "build/stand-in")
            flags += ["--arch", "sm_90"]
        output_of(BIN / "llmc", "compile", model, *flags)

    def run(self, prompt, decode_steps):
        """Returns the prompt with its greedy continuation, and a row of logits for each token."""
        logits_path = self.path.with_name("logits.npy")
        flags = ["--tokens", ",".join(map(str, prompt)), "--logits", logits_path, "--json"]
        flags += ["-n", decode_steps + 1, "-c", len(prompt) + decode_steps + 1]
        flags += ["--temp", 0, "--ignore-eos"]
        reply = output_of(BIN / "llmrt", "run", self.path, *flags, env=self.environment)
        return prompt + json.loads(reply)["tokens"][:decode_steps], np.load(logits_path)
