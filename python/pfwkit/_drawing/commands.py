"""pfw-plot and pfw-report.

Their data comes from running pfw, so input flags, progress, messages and exit codes are those of
every other command, and a set with an unreadable file still gives a result.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any, cast

from pfwkit import _drawing, _native, _options, _outputs, _program
from pfwkit._drawing import files, text
from pfwkit.diagnosis import Keywords
from pfwkit.errors import TraceError

# These go to pfw as they are: the flag, its letter, the name of its value, and its help.
_INPUT = [
    ("threads", "t", "N", "threads to use (default: the CPUs that this job may use)"),
    ("strict", "", "", "exit with 1 if a trace is damaged"),
    ("index-dir", "", "DIR", "keep the index in DIR/.dftindex, and use no other"),
    ("no-index", "", "", "neither use nor build an index"),
    ("no-auto-index", "", "", "use an index, but do not build one"),
    ("explain", "", "", "say what the index skipped, and why"),
    ("memory-budget", "", "SIZE", "what may wait in memory before it goes to $TMPDIR"),
]
_FILTERS = [
    ("query", "q", "QUERY", "keep events that match; may be repeated"),
    ("recipe", "", "FILE", "apply the filter saved in this file"),
    ("time-range", "", "MIN,MAX", "keep events that start in this range, as in 0,500ms"),
    ("at", "", "TIME", "keep events under way at this time after the job's start, as in 40s"),
    ("during", "", "FROM,TO", "keep events that overlap this part of the job, as in 40s,41s"),
    ("run", "", "N|latest|all", "where traces of several runs lie together, read this one"),
    ("min-duration", "", "TIME", "keep events at least this long, as in 10ms"),
    ("max-duration", "", "TIME", "keep events at most this long"),
    ("lines", "", "FIRST,LAST", "keep records that start on these lines of each file"),
    ("bytes", "", "START,END", "keep records that start in these bytes of each file's text"),
]
_SETTINGS = [
    (
        option.flag,
        "",
        option.placeholder or "",
        ": ".join([option.help, ", ".join(option.choices)]).removesuffix(": "),
    )
    for keyword, option in _options.DECLARED["diagnose"].items()
    if keyword not in ("top", "sort", "buckets", "heatmap")  # which depend on the chart
]


class _Once(argparse.Action):
    """Refuses a second value that differs."""

    def __call__(
        self, parser: argparse.ArgumentParser, args: object, value: object, flag: str | None = None
    ) -> None:
        if getattr(args, self.dest) not in (None, value):
            parser.error(f"{flag} is given two different values")
        setattr(args, self.dest, value)


class _Parser(_program.Parser):
    def __init__(self, name: str, description: str, epilog: str, buckets: int) -> None:
        super().__init__(name, description, epilog)
        for title, flags in ("Input", _INPUT), ("Filters", _FILTERS), ("Settings", _SETTINGS):
            group = self.add_argument_group(title)
            if flags is _INPUT:
                self._add_paths(group)
            for flag, letter, value, purpose in flags:
                names = [f"-{letter}"] * len(letter) + [f"--{flag}"]
                if value:
                    group.add_argument(*names, action="append", metavar=value, help=purpose)
                else:
                    group.add_argument(*names, action="store_true", help=purpose)
        self.output = self.add_argument_group("Output")
        self.once("--title", metavar="TEXT", help="the heading")
        most = _drawing.MOST_ROWS
        self.once(
            "--top", type=int, metavar="N", help=f"rows to show (default: 20, at most {most})"
        )
        self.once("--sort", choices=["time", "bytes"], help="what ranks them (default: time)")
        cut = f"the parts into which time is cut (default: {buckets})"
        self.once("--buckets", type=int, metavar="N", help=cut)

    @staticmethod
    def _add_paths(group: Any) -> None:
        purpose = "a trace, a directory to search, or - for standard input"
        group.add_argument("paths", nargs="*", metavar="PATH", help=purpose)
        more = {"dest": "more_paths", "default": [], "action": "extend"}
        group.add_argument(
            "-d", "--directory", nargs=1, metavar="DIR", help="read this too", **more
        )
        group.add_argument("--files", nargs="+", metavar="FILE", help="read these too", **more)

    def once(self, *names: str, **details: Any) -> None:
        self.output.add_argument(*names, action=_Once, **details)

    def read(self) -> argparse.Namespace:
        words = sys.argv[1:]
        end = words.index("--") if "--" in words else len(words)
        args = self.parse_intermixed_args(words[:end])
        args.paths = [*args.paths, *args.more_paths, *words[end + 1 :]]
        if not args.paths:
            self.error("no input given: name a trace, a directory, or - for standard input")
        return args


def _passed(args: argparse.Namespace, flags: list[tuple[str, str, str, str]]) -> list[str]:
    words: list[str] = []
    for flag, _, value, _ in flags:
        given = getattr(args, flag.replace("-", "_"))
        words += [f"--{flag}={each}" for each in given or []] if value else [f"--{flag}"] * given
    return words


def _sizes(args: argparse.Namespace) -> Keywords:
    given = {name: getattr(args, name) for name in ("top", "sort", "buckets")}
    return cast(Keywords, {name: value for name, value in given.items() if value is not None})


def _analysis_flags(args: argparse.Namespace, settings: Keywords) -> list[str]:
    words = [f"--top={settings['top']}", f"--sort={settings['sort']}"]
    words += [f"--buckets={settings['buckets']}", *["--heatmap"] * settings["heatmap"]]
    return words + _passed(args, _SETTINGS)


def _inputs(args: argparse.Namespace) -> list[str]:
    traces = args.paths + getattr(args, "baseline", [])
    paths = ["/dev/stdin" if path == "-" else path for path in traces]
    return paths + (args.config or []) + (args.recipe or [])


def _ask_pfw(args: argparse.Namespace, words: list[str]) -> tuple[Any, int]:
    """The JSON and the exit code. Exits if there is no JSON: pfw has said why."""
    program = Path(_native.__file__).with_name("libexec") / "pfw"
    line = [*words, "--json", *_passed(args, _INPUT + _FILTERS), "--", *args.paths]
    # Inherited descriptors stay open for paths such as /dev/fd/63.
    with subprocess.Popen([program, *line], stdout=subprocess.PIPE, close_fds=False) as child:
        try:
            output, _ = child.communicate()
        finally:
            child.terminate()
    if child.returncode < 0:
        raise TraceError(f"pfw {words[0]} was ended by signal {-child.returncode}")
    try:
        return json.loads(output), child.returncode
    except ValueError:
        if child.returncode == _program.DONE:
            raise
        sys.exit(child.returncode)


def _plot() -> int:
    kinds = "".join(f"  {kind:15} {purpose}\n" for kind, purpose in _drawing.PURPOSES.items())
    parser = _Parser(
        "plot",
        "Draws one chart of a job as PNG, SVG, PDF or offline HTML.",
        f"Kinds:\n{kinds}\nExamples:\n"
        "  pfw plot traces --kind heatmap -o ranks.png\n"
        "  pfw plot traces --kind top_files --sort bytes --top 10 -o files.html",
        _drawing.CHART_BUCKETS,
    )
    parser.once("-k", "--kind", metavar="KIND", help="see below (default: time_series)")
    where = "write here; the ending chooses the format (default: KIND.png)"
    parser.once("-o", "--output", metavar="FILE", help=where)
    parser.output.add_argument("--json", action="store_true", help="print the chart as Vega-Lite")
    args = parser.read()
    kind = _drawing.checked_kind("time_series" if args.kind is None else args.kind)
    for name in _drawing.without_effect(kind, vars(args)):
        parser.error(f"--{name} has no effect on a {kind} chart")
    if args.json and args.output is not None:
        parser.error("--json prints the chart, so it does not go with --output")
    settings = _drawing.chart_settings(kind, _sizes(args))
    name = f"{kind}.png" if args.output is None else args.output
    target = None if args.json else files.checked_output(name, files.CHART_ENDINGS, _inputs(args))
    _drawing.require_extra()

    if kind == "timeline":
        sizes = [f"--top={settings['top']}", f"--buckets={settings['buckets']}"]
        words = ["timeline", *sizes, *_passed(args, _SETTINGS)]
    else:
        words = ["call-tree"] if kind == "flame" else ["analyze", *_analysis_flags(args, settings)]
    data, code = _ask_pfw(args, words)
    from pfwkit._drawing import charts, render

    chart, why_empty = charts.draw(kind, data, settings["sort"], settings["top"], args.title)
    if why_empty:
        _program.say("warning", why_empty)
    if target:
        _outputs.replace(target, render.chart_file(chart, target.suffix.lower()), args.paths)
        print(f"Wrote {text.shown(target, 2000)}", file=sys.stderr)
    else:
        with open(sys.stdout.fileno(), "w", closefd=False) as output:
            print(json.dumps(render.spec_of(chart)), file=output)
    return code


def _report() -> int:
    parser = _Parser(
        "report",
        "Writes the bottleneck, time budget, findings, charts and tables as one HTML file\n"
        "that needs no network. 'pfw diagnose --json' has the same figures.",
        "Examples:\n  pfw report traces -o report.html\n  pfw report after --baseline before",
        _drawing.REPORT_BUCKETS,
    )
    earlier = "also show what changed since this run; repeat it for several files"
    parser.output.add_argument(
        "--baseline", action="append", default=[], metavar="RUN", help=earlier
    )
    parser.once("-o", "--output", metavar="FILE", help="write here (default: report.html)")
    args = parser.read()
    settings = _drawing.report_settings(_sizes(args))
    name = "report.html" if args.output is None else args.output
    target = files.checked_output(name, files.PAGE_ENDINGS, _inputs(args))
    _drawing.require_extra()

    baseline = [f"--baseline={path}" for path in args.baseline]
    found, code = _ask_pfw(args, ["diagnose", *baseline, *_analysis_flags(args, settings)])
    from pfwkit._drawing import report as page

    selection = " ".join(_passed(args, _FILTERS))
    settings["all"] = args.all
    request = page.Request(args.paths, args.baseline, selection, settings, args.title)
    _outputs.replace(target, page.write(found, request), args.paths + args.baseline)
    print(f"Wrote {text.shown(target, 2000)}", file=sys.stderr)
    return code


def plot() -> int:
    return _program.run(_plot)


def report() -> int:
    return _program.run(_report)
