"""The stages of gpu-check that run the conformance suite's program."""

import os
import re
import shutil
import signal
import subprocess
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from machine import BUNDLE, OUT_OF_TIME, Machine, seconds_until_alarm
from peers import CommandFailed, output_of
from report import Section

CONFORMANCE = BUNDLE / "libexec/conformance_test"
MOST_TESTS_AT_ONCE = 8
REPEATS, REHEARSED_REPEATS = 200, 2
REPEATED_TESTS = "*HasNoRaces*"
# Between them, these run every form of every kernel.
SANITIZED_TESTS = "*InEveryVariant*:*.Decoder*:*HasNoRaces*:*.FromAnOddVocabulary*"
REHEARSED_TESTS = "*.MatmulOfZeros*:*.ResidualRmsNorm*"


@dataclass(frozen=True)
class Outcome:
    verdict: str
    output: str


def run_test(wrapper: Sequence[str], deadline: float, name: str) -> Outcome:
    """Each has a process, so that a crash costs only one."""
    if time.monotonic() >= deadline:
        return Outcome(OUT_OF_TIME, "")
    with subprocess.Popen(
        [*wrapper, CONFORMANCE, f"--gtest_filter={name}", "--gtest_brief=1"],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        start_new_session=True,  # So that a wrapper's child can be stopped with it.
    ) as test:
        try:
            output = test.communicate(timeout=deadline - time.monotonic())[0]
        except subprocess.TimeoutExpired:
            os.killpg(test.pid, signal.SIGKILL)
            return Outcome(OUT_OF_TIME, "")
    if test.returncode != 0:
        return Outcome("failed", f"exit status {test.returncode}\n{output}")
    return Outcome("skipped" if "[  SKIPPED ]" in output else "passed", output)


def test_names(target: str, patterns: str) -> list[str]:
    """`patterns` is a GoogleTest filter."""
    names, suite = [], ""
    for line in output_of(CONFORMANCE, f"--gtest_filter={patterns}", "--gtest_list_tests").split(
        "\n"
    ):
        if re.fullmatch(r"\S+\.", line):
            suite = line
        elif line.startswith("  ") and suite.startswith(f"{target}/"):
            names.append(suite + line.split()[0])
    return names


def run_tests(
    machine: Machine,
    section: Section,
    label: str,
    target: str,
    patterns: str,
    wrapper: Sequence[str] = (),
) -> None:
    # The alarm cannot reach the pool's threads, so their tests are stopped just before it.
    deadline = time.monotonic() + seconds_until_alarm() - 2
    names = test_names(target, patterns)
    with ThreadPoolExecutor(min(MOST_TESTS_AT_ONCE, len(os.sched_getaffinity(0)))) as pool:
        outcomes = dict(
            zip(names, pool.map(partial(run_test, wrapper, deadline), names), strict=True)
        )
    verdicts = [outcome.verdict for outcome in outcomes.values()]
    counts = (f"{verdicts.count(verdict)} {verdict}" for verdict in dict.fromkeys(verdicts))
    machine.report.add_row(section, label, ", ".join(counts))

    bad = {name: each for name, each in outcomes.items() if each.verdict in ("failed", OUT_OF_TIME)}
    with machine.log.open("a") as log:
        log.writelines(
            f"{label}, {name}: {each.verdict}\n{each.output}\n" for name, each in bad.items()
        )
    if bad:
        raise CommandFailed(f"{len(bad)} did not pass, such as {next(iter(bad))}; see log.txt")
    if "passed" not in verdicts:
        raise CommandFailed("no test ran")


def conformance(machine: Machine) -> None:
    section = machine.report.section("Conformance", "Target", "Tests")
    patterns = REHEARSED_TESTS if machine.arguments.rehearse else "*"
    for target in machine.devices:
        piece = partial(run_tests, machine, section, target, target, patterns)
        machine.attempt(f"Conformance on {target}", piece)


def repeats(machine: Machine) -> None:
    count = REHEARSED_REPEATS if machine.arguments.rehearse else REPEATS
    section = machine.report.section(f"{count} bitwise-equal repeats", "Target", "Tests")
    wrapper = ["env", f"LLMC_REPEATS={count}"]
    for target in machine.devices:
        label = target
        if len(machine.launch_modes(target)) > 1:
            label += ", with and without dependent launch"
        piece = partial(run_tests, machine, section, label, target, REPEATED_TESTS, wrapper)
        machine.attempt(f"Repeats on {target}", piece)


def sanitizer(machine: Machine) -> None:
    if "cuda" not in machine.devices:
        return
    section = machine.report.section("compute-sanitizer", "Tool", "Tests")
    program = shutil.which("compute-sanitizer")
    for tool in ("memcheck", "racecheck"):
        if program is None or machine.arguments.rehearse:
            why = "it cannot watch the stand-in" if program else "compute-sanitizer is not on PATH"
            machine.report.add_row(section, tool, f"not run: {why}")
            continue
        # llmc checks its own calls, and the libraries' failed probes are no errors.
        wrapper = [program, f"--tool={tool}", "--error-exitcode=1", "--report-api-errors=no"]
        piece = partial(run_tests, machine, section, tool, "cuda", SANITIZED_TESTS, wrapper)
        machine.attempt(tool, piece)
