"""The stages of gpu-check that show where the time goes, and that tune."""

import json
import subprocess
from functools import partial
from pathlib import Path

from machine import LLMC, LLMRT, Machine
from peers import CommandFailed, result_of
from report import Section, code_block, write_whole
from speed_stages import random_prompt
from workloads import GOALS, Workload


def profile_one(machine: Machine, section: Section, workload: Workload) -> None:
    # The reply ends before the depth at which attention changes its form.
    prompt, reply = (20, 3) if machine.arguments.rehearse else (480, 32)
    trace = Path(machine.arguments.output, f"{workload.model}-{workload.target}.json")
    machine.compile(workload)
    command = [LLMRT, "run", machine.plan, "--ignore-eos", "--profile", trace]
    flags = [
        "--tokens",
        random_prompt(workload, prompt),
        "-n",
        str(reply),
        "-c",
        str(prompt + reply),
    ]
    tables = result_of(*map(str, command), *flags).stderr
    shown = "It ran." if machine.arguments.rehearse else tables[tables.index("Profile on") :]
    machine.report.add_paragraph(section, f"{workload}, in {trace.name}:\n\n{code_block(shown)}")


def profile(machine: Machine) -> None:
    section = machine.report.section("Profiles")
    for workload in machine.runnable(GOALS):
        machine.attempt(f"Profile of {workload}", partial(profile_one, machine, section, workload))


def tune_one(machine: Machine, section: Section, workload: Workload) -> None:
    """Adds what is found for one model to its target's file."""
    found = machine.scratch / "tuning.json"
    command = [LLMC, "tune", machine.model(workload), "--target", workload.target, "-o", found]
    flags = ["-c", "1", "-r", "1"] if machine.arguments.rehearse else []
    with machine.log.open("a") as log:
        if subprocess.run([*map(str, command), *flags], stderr=log).returncode != 0:
            raise CommandFailed(machine.log.read_text(errors="replace").splitlines()[-1])

    tuning, merged = json.loads(found.read_text()), machine.tuning(workload.target)
    counts = len(tuning["tasks"]), sum(map(len, tuning["tasks"].values()))
    if merged.exists():
        tuning["tasks"] = json.loads(merged.read_text())["tasks"] | tuning["tasks"]
    write_whole(merged, json.dumps(tuning, indent=2) + "\n")
    machine.report.add_row(section, workload.model, workload.target, *map(str, counts), merged.name)


def tune(machine: Machine) -> None:
    section = machine.report.section("Tuning", "Model", "Target", "Tasks", "Knobs changed", "File")
    for workload in machine.runnable(GOALS):
        machine.attempt(f"Tuning {workload}", partial(tune_one, machine, section, workload))
