"""Packs a finished build as an archive that runs wherever it is unpacked."""

import argparse
import json
import platform
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterable
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent
MOST_BYTES = 30_000_000

# ldd does not see it, since it is opened on demand. So are CUDA's libraries, which are too large.
VULKAN_LOADER = "libvulkan.so.1"


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def cmake_setting(build: Path, name: str) -> str:
    return str(re.findall(rf"^{name}:\w+=(.*)$", (build / "CMakeCache.txt").read_text(), re.M)[0])


def libraries_of(programs: Iterable[Path], environment: Path) -> set[Path]:
    """What the programs load from the build environment, under the names that they ask for."""
    loaded = map(Path, re.findall(r"=> (.+) \(0x", run("ldd", *programs)))
    names = {path.name for path in loaded if path.resolve().is_relative_to(environment)}
    return {environment / "lib" / name for name in names | {VULKAN_LOADER}}


def make_relocatable(program: Path) -> None:
    """Points a program at the bundle's libraries, and away from the build environment's."""
    with tempfile.NamedTemporaryFile("w", suffix=".cmake") as script:
        print(f"file(RPATH_SET FILE [[{program}]] NEW_RPATH [[$ORIGIN/../lib]])", file=script)
        script.flush()
        run("cmake", "-P", script.name)


def notices(libraries: Iterable[Path], environment: Path) -> str:
    """Names the package and the licence of each library."""
    files = {str(library.relative_to(environment)) for library in libraries}
    packages = (json.loads(path.read_text()) for path in environment.glob("conda-meta/*.json"))
    return "".join(
        sorted(
            f"{package['name']} {package['version']}: {package['license']}\n"
            for package in packages
            if not files.isdisjoint(package["files"])
        )
    )


def stage(build: Path, root: Path) -> None:
    environment = Path(cmake_setting(build, "CMAKE_PREFIX_PATH")).resolve()
    run("cmake", "--install", build, "--prefix", root)
    (root / "libexec").mkdir()
    shutil.copy(build / "test-bin/conformance_test", root / "libexec")
    programs = [*root.glob("bin/*"), *root.glob("libexec/*")]

    libraries = libraries_of(programs, environment)
    (root / "lib").mkdir()
    for library in libraries:
        shutil.copy(library, root / "lib")
    for program in programs:
        make_relocatable(program)
    run(cmake_setting(build, "CMAKE_STRIP"), "--strip-unneeded", *programs, *root.glob("lib/*"))
    (root / "lib/NOTICES").write_text(notices(libraries, environment))

    scripts = [path.relative_to(SOURCE) for path in SOURCE.glob("tools/bench/*.py")]
    for name in [*scripts, Path("LICENSE"), Path("docs/gpu-check.md")]:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(SOURCE / name, root / name)
    shutil.copytree(SOURCE / "tests/data", root / "tests/data")
    (root / "gpu-check").symlink_to("tools/bench/gpu_check.py")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the CMake build directory")
    build: Path = parser.parse_args().build
    version = cmake_setting(build, "CMAKE_PROJECT_VERSION")
    name = f"llmc-{version}-{sys.platform}-{platform.machine()}"
    archive = build / f"{name}.tar.xz"
    with tempfile.TemporaryDirectory() as directory:
        stage(build, Path(directory) / name)
        with tarfile.open(archive, "w:xz") as tar:
            tar.add(Path(directory) / name, name)
    if (size := archive.stat().st_size) > MOST_BYTES:
        sys.exit(f"{archive} has {size:,} bytes, and may have only {MOST_BYTES:,}")
    print(archive)


if __name__ == "__main__":
    main()
