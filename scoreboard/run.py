"""Records programs with a planted cause and their fixed twins, and scores `pfw diagnose` on them.

The exit code is 1 if a program could not be scored or a goal is missed.
"""

import argparse
import json
import shutil
import socket
import sys
from pathlib import Path

import manifest
import recording
import scoring
from manifest import VARIANTS, Program

ROOT = manifest.HERE.parent
EXPORT_BYTES = 48 * 1024  # the most that one stored run takes


def parse_arguments() -> argparse.Namespace:
    def path(text: str) -> Path:
        return Path(text).resolve()

    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", metavar="NAME", help="these programs, not all")
    add("--pfw", type=path, default=ROOT / "build/bin/pfw", help="the command to record and score")
    add("--recordings", type=path, metavar="DIR", help="reuse those here, and add what is missing")
    add("--record-only", action="store_true", help="score nothing")
    add(
        "--export", type=path, metavar="DIR", help="copy small recordings here, with no local names"
    )
    add(
        "--environment",
        type=path,
        default=ROOT / ".venv-tracer",
        metavar="DIR",
        help="what scripts/install-tracer.sh made",
    )
    add(
        "--scratch",
        type=path,
        default=ROOT / "build/scoreboard",
        metavar="DIR",
        help="where the programs run; it must be on a disk, not in memory",
    )
    arguments = parser.parse_args()
    unknown = set(arguments.only or []) - {program.name for program in manifest.load()}
    if unknown:
        parser.error(f"manifest.json has no {', '.join(sorted(unknown))}")
    return arguments


def obtain(program: Program, arguments: argparse.Namespace) -> Path:
    folder: Path = (arguments.recordings or arguments.scratch / "recordings") / program.name
    if not (arguments.recordings and all((folder / name).is_dir() for name in VARIANTS)):
        environment = arguments.environment / ("torch" if program.needs_torch else "")
        recording.record(program, folder, arguments.pfw, environment, arguments.scratch)
    return folder


def export(folder: Path, arguments: argparse.Namespace) -> bool:
    replacements = {
        str(arguments.environment): "/opt/env",
        str(arguments.scratch): "/scratch",
        str(folder.parent): "/recordings",
        str(ROOT): "/src",
        sys.base_prefix: "/opt/python" if sys.base_prefix != "/usr" else "/usr",
        f"{Path.home()}/": "/home/user/",
        f'"{socket.gethostname()}"': '"node1"',
        f".{socket.gethostname()}.": ".node1.",  # in the names of Open MPI's files
    }
    target = arguments.export / folder.name
    shutil.rmtree(target, ignore_errors=True)
    for name in VARIANTS:
        recording.export(folder / name, target / name, replacements)
        if sum(path.stat().st_size for path in (target / name).iterdir()) > EXPORT_BYTES:
            shutil.rmtree(target)
            return False
    return True


def diagnose(program: Program, folder: Path, pfw: Path) -> scoring.Score:
    slow, fixed = (
        json.loads(recording.run([pfw, "diagnose", folder / name, "--json", "--no-index"]))
        for name in VARIANTS
    )
    try:
        return scoring.score(program, slow, fixed)
    except KeyError as key:
        raise recording.Failure(f"the diagnosis of {pfw} has no {key}") from key


def describe(score: scoring.Score) -> str:
    program = score.program
    faults = {
        "wrong bottleneck": score.bottleneck not in (program.bottleneck, "unknown"),
        "unknown": score.bottleneck == "unknown",
        "wrong culprit": not score.right_culprit,
        "false all-clear": score.all_clear and program.bottleneck != "computation",
        "high finding": score.high_finding and program.healthy,
        "saving is off": program.twin_removes_cause and not score.saving_is_close,
    }
    predicted = "-" if score.predicted_s is None else f"{score.predicted_s:.2f} s"
    result = ", ".join(name for name, found in faults.items() if found) or "ok"
    measured = f"{score.measured_s:.2f} s"
    return row(program.name, program.bottleneck, score.bottleneck, predicted, measured, result)


def row(*cells: str) -> str:
    return "{:<12}{:<16}{:<16}{:>9}{:>10}  {}".format(*cells)


def print_figures(title: str, scores: list[scoring.Score]) -> None:
    print(f"\n{title}")
    for figure in scoring.figures(scores):
        share = f"{figure.count / figure.total:.0%}" if figure.total else "-"
        goal = f"at most {figure.at_most_percent}%" if figure.at_most_percent else "none"
        if figure.at_least_percent:
            goal = f"at least {figure.at_least_percent}%"
        print(
            f"  {figure.title:<31}{figure.count:>3} of {figure.total:<3}{share:>5}"
            f"  goal: {goal}{'' if figure.reached else ', missed'}"
        )


def main() -> int:
    arguments = parse_arguments()
    programs = [p for p in manifest.load() if not arguments.only or p.name in arguments.only]
    scores, failed = [], []
    if not arguments.record_only:
        print(row("Program", "Truth", "Diagnosis", "Predicted", "Saved", "Result"))
    for program in programs:
        try:
            folder = obtain(program, arguments)
            if arguments.export and not export(folder, arguments):
                print(f"{program.name} is too large to export", file=sys.stderr)
            if arguments.record_only:
                print(folder, flush=True)
            else:
                scores.append(diagnose(program, folder, arguments.pfw))
                print(describe(scores[-1]), flush=True)
        except recording.Failure as failure:
            failed.append(program.name)
            print(f"{program.name}: {failure}", file=sys.stderr)
    if scores:
        print_figures("All programs", scores)
    if held_out := [score for score in scores if score.program.held_out]:
        print_figures("Held out: written after the rules", held_out)
    if failed:
        print(f"\nFailed, and left out of the figures: {', '.join(failed)}")
    return int(bool(failed) or not all(figure.reached for figure in scoring.figures(scores)))


if __name__ == "__main__":
    sys.exit(main())
