"""What every stage of gpu-check works with: devices, files, the time left and the report."""

import argparse
import os
import re
import signal
import sys
import sysconfig
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from generate import generate
from peers import CommandFailed, output_of
from report import Report
from workloads import Workload

BUNDLE = Path(__file__).resolve().parents[2]
LLMC, LLMRT = BUNDLE / "bin/llmc", BUNDLE / "bin/llmrt"
OUT_OF_TIME = "out of time"
MOST_SECONDS_A_PIECE = 400


def extend_search_paths() -> None:
    """Adds the places where toolkits, PyTorch's wheels and containers put NVIDIA's files."""
    toolkit = os.environ.get("CUDA_HOME", "/usr/local/cuda")
    wheels = f"{sysconfig.get_path('purelib')}/nvidia/cu13/lib"
    container = "/usr/local/nvidia"
    for name, default, more in [
        ("PATH", "", f"{toolkit}/bin"),
        ("LD_LIBRARY_PATH", "", f"{toolkit}/lib64:{toolkit}/lib:{wheels}:{container}/lib64"),
        ("XDG_DATA_DIRS", "/usr/local/share:/usr/share", f"{container}/share"),
        (
            "__EGL_VENDOR_LIBRARY_DIRS",  # NVIDIA's Vulkan driver starts through EGL.
            "/etc/glvnd/egl_vendor.d:/usr/share/glvnd/egl_vendor.d",
            f"{container}/share/glvnd/egl_vendor.d",
        ),
    ]:
        os.environ[name] = f"{os.environ.get(name) or default}:{more}".lstrip(":")


def run_out_of_time(*_: object) -> None:
    raise CommandFailed(OUT_OF_TIME)


def seconds_until_alarm() -> float:
    return signal.getitimer(signal.ITIMER_REAL)[0]


@dataclass
class Machine:
    arguments: argparse.Namespace
    scratch: Path
    report: Report
    deadline: float
    devices: dict[str, str] = field(default_factory=dict)
    """The description of device 0, for each target that has a usable one."""

    @property
    def log(self) -> Path:
        return Path(self.arguments.output, "log.txt")

    @property
    def plan(self) -> Path:
        """Of the workload that was compiled last."""
        return self.scratch / "plan.bin"

    def attempt(self, work: str, piece: Callable[[], None]) -> bool:
        """Runs a piece until an alarm, whose exception also kills the process that it waits for."""
        left = self.deadline - time.monotonic()
        if left <= 0:
            self.report.fail(work, "not started; --seconds allows more time")
            return False
        print(f"[{self.arguments.seconds - left:4.0f} s] {work}", file=sys.stderr, flush=True)
        signal.signal(signal.SIGALRM, run_out_of_time)
        try:
            signal.setitimer(signal.ITIMER_REAL, min(left, MOST_SECONDS_A_PIECE))
            piece()
            return True
        except Exception as error:
            self.report.fail(work, str(error))
            return False
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)

    def find_device(self, target: str) -> None:
        listing = output_of(LLMRT, "devices")
        number, description = re.findall(rf"^{target} +(\S+) +(.*)", listing, re.M)[0]
        if number != "0":
            raise CommandFailed(description)
        if re.search(r"^Stand-in|, software\)", description) and not self.arguments.rehearse:
            raise CommandFailed(f"{description} is not a GPU")
        self.devices[target] = description

    def launch_modes(self, target: str) -> list[list[str]]:
        """llmrt's flags without dependent launch and then, where the device has it, with it."""
        architecture = re.search(r"sm_(\d+)", self.devices[target])
        if target == "cuda" and architecture and int(architecture[1]) >= 90:
            return [["--no-dependent-launch"], ["--dependent-launch"]]
        return [[]]

    def runnable(self, workloads: list[Workload]) -> list[Workload]:
        kept = [each for each in workloads if each.target in self.devices]
        return [each.shrunk() for each in kept] if self.arguments.rehearse else kept

    def model(self, workload: Workload) -> Path:
        path = self.scratch / f"{workload.model}.gguf"
        if not path.exists():
            generate(workload.shape, workload.mix, path)
        return path

    def tuning(self, target: str) -> Path:
        return Path(self.arguments.output, f"tuning-{target}.json")

    def compile(self, workload: Workload) -> None:
        """Uses the output folder's tuning, if it has one."""
        tuning = self.tuning(workload.target)
        flags = ["--target", workload.target]
        if architecture := re.search(r"sm_\d+", self.devices[workload.target]):
            flags += ["--arch", architecture[0]]
        if tuning.exists():
            flags += ["--tuning", str(tuning)]
        self.plan.unlink(missing_ok=True)
        output_of(LLMC, "compile", self.model(workload), *flags, "-o", self.plan)
