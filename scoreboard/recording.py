"""Builds a program, records it and its twin, and makes recordings fit to be stored."""

import gzip
import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from manifest import HERE, VARIANTS, Program

PROGRAMS = HERE / "programs"
MPIRUN = HERE.parent / "scripts" / "mpirun-here.sh"
COMMON_MOUNTS = {"/", "/dev", "/dev/shm", "/proc", "/sys"}
TIMEOUT_SECONDS = 300

Words = Sequence[str | Path]


class Failure(Exception):
    """A command failed, and this is what it printed."""


def run(words: Words, cwd: Path | None = None, env: dict[str, str] | None = None) -> str:
    try:
        done = subprocess.run(
            words,
            cwd=cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Failure(str(error)) from error
    if done.returncode:
        line = " ".join(map(str, words))
        raise Failure(f"{line} gave exit code {done.returncode}\n{done.stderr}")
    return done.stdout


def build(program: Program, work: Path, environment: Path) -> list[str]:
    """Puts the program into its working directory, and returns the command."""
    for path in PROGRAMS.glob("*.*"):
        shutil.copy(path, work)
    if not program.source.endswith(".c"):
        return ["python" if program.source.endswith(".py") else "sh", program.source]
    compiler = "mpicc" if program.ranks else os.environ.get("CC", "cc")
    flags = ["-O1", "-D_GNU_SOURCE", "-pthread"]
    if program.annotated:
        package = next(environment.glob("lib/python3*/site-packages/dftracer"))
        flags += [f"-I{package}/include", f"-L{package}/lib64", f"-Wl,-rpath,{package}/lib64"]
        flags += ["-ldftracer_core"]
    run([compiler, program.source, "-o", program.name, *flags], work)
    return [f"./{program.name}"]


def record(program: Program, out: Path, pfw: Path, environment: Path, scratch: Path) -> None:
    """Replaces out/slow and out/fixed. Each starts from newly prepared data."""
    env = os.environ | {
        "PATH": f"{environment}/bin:{os.environ['PATH']}",
        "OPENBLAS_NUM_THREADS": "1",
    }
    launcher: Words = [MPIRUN, "-n", str(program.ranks)] if program.ranks else []
    scratch.mkdir(parents=True, exist_ok=True)
    for variant in VARIANTS:
        shutil.rmtree(out / variant, ignore_errors=True)
    for variant in VARIANTS:
        with tempfile.TemporaryDirectory(dir=scratch, prefix="job-") as name:
            work = Path(name)
            command = build(program, work, environment)
            run([*command, "prepare"], work, env)
            recorder: Words = [pfw, "record", "--tracer", environment, "-o", out / variant, "--"]
            try:
                run([*launcher, *recorder, *command, variant], work, env)
            except Failure:
                shutil.rmtree(out / variant, ignore_errors=True)  # or it would be reused
                raise


def export(source: Path, target: Path, replacements: dict[str, str]) -> None:
    """Copies one run folder without this machine's paths, host name and mounts."""
    target.mkdir(parents=True)
    for path in source.glob("*.pfw*"):
        data = path.read_bytes()
        packed = path.suffix == ".gz" and bool(data)
        lines = (gzip.decompress(data) if packed else data).decode().splitlines(keepends=True)
        text = "".join(line for line in lines if not is_local_mount(line))
        name = path.name
        for old, new in replacements.items():
            text = text.replace(old, new)
            if old.startswith('"'):
                name = name.replace(f"-{old[1:-1]}-", f"-{new[1:-1]}-")
        data = text.encode()
        (target / name).write_bytes(gzip.compress(data, mtime=0) if packed else data)


def is_local_mount(line: str) -> bool:
    return '"pfwkit_mount"' in line and json.loads(line)["args"]["value"] not in COMMON_MOUNTS
