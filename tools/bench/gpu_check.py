#!/usr/bin/env python3
"""Tests, times, profiles and tunes llmc on this machine's GPU, from an unpacked bundle."""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from machine import BUNDLE, Machine, extend_search_paths
from report import Report
from speed_stages import SpeedStage
from suite_stages import CONFORMANCE, conformance, repeats, sanitizer
from tuning_stages import profile, tune
from workloads import GOALS, OTHERS

TARGETS = ["cuda", "vulkan"]

# The most valuable come first, in case the time runs out.
STAGES: dict[str, Callable[[Machine], None]] = {
    "conformance": conformance,
    "repeats": repeats,
    "speed": lambda machine: SpeedStage(machine, "Speed").run(GOALS),
    "profile": profile,
    "sanitizer": sanitizer,
    "tune": tune,
    "tuned-speed": lambda machine: SpeedStage(machine, "Speed after tuning").run(GOALS),
    "more-speed": lambda machine: SpeedStage(machine, "Speed on other work").run(OTHERS),
}


def stage_name(name: str) -> str:
    if name not in STAGES:
        raise argparse.ArgumentTypeError(f"{name} is not one of {', '.join(STAGES)}")
    return name


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="gpu-check", description=__doc__)
    add = parser.add_argument
    add("stages", nargs="*", type=stage_name, metavar="STAGE", help=f"default: {' '.join(STAGES)}")
    add("-o", "--output", type=Path, default="results", help="a folder (default: %(default)s)")
    for target in TARGETS:
        add(f"--{target}-peer", type=Path, metavar="PATH", help=f"a llama-bench built for {target}")
    add("--target", choices=TARGETS, action="append", help="check only this; may be repeated")
    add("--seconds", type=int, default=3600, help="the time for everything (default: %(default)s)")
    add("--rehearse", action="store_true", help="accept software devices; tiny models, no timings")
    return parser.parse_args()


def run(machine: Machine) -> None:
    arguments, report = machine.arguments, machine.report
    section = report.section("Devices", "Target", "Device")
    if arguments.rehearse:
        report.add_paragraph(section, "This is a rehearsal. It says nothing about any GPU.")
    for target in arguments.target or TARGETS:
        machine.attempt(f"Finding a {target} device", partial(machine.find_device, target))
    for target, description in machine.devices.items():
        report.add_row(section, target, description)
    for name in arguments.stages or STAGES:
        if time.monotonic() < machine.deadline:
            STAGES[name](machine)
        else:
            report.fail(f"The stage {name}", "not started; --seconds allows more time")


def main() -> int:
    arguments = parse_arguments()
    if not CONFORMANCE.exists():
        sys.exit("gpu-check runs from an unpacked bundle, which `./dev bundle` makes")
    try:
        arguments.output.mkdir(parents=True, exist_ok=True)
        report = Report(arguments.output / "report.md")
        report.save()
    except OSError as error:
        sys.exit(f"cannot write to {arguments.output}: {error.strerror}; choose another with -o")
    extend_search_paths()
    os.environ["LLMC_SOURCE_DIR"] = str(BUNDLE)  # Where the suite finds its data.
    with tempfile.TemporaryDirectory() as scratch:
        run(Machine(arguments, Path(scratch), report, time.monotonic() + arguments.seconds))
    print(report.markdown(), end="")
    return int(bool(report.failures.paragraphs))


if __name__ == "__main__":
    sys.exit(main())
