"""What to try for each kind of bottleneck.

Level 1 changes the application, level 2 its libraries or environment, and level 3 the storage or
the system. These are rules of thumb, and cite nothing.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple


class Change(NamedTuple):
    level: int
    title: str
    change: str
    risk: str


_PREFETCH = Change(
    1,
    "Overlap I/O with compute",
    "Prefetch the next input, add data loader workers, or write from a background thread.",
    "More memory; a buffer must stay untouched until its write has ended.",
)
_BATCH = Change(
    1,
    "Make fewer, larger requests",
    "Collect small reads and writes into blocks of 1 MiB or more.",
    "Buffered data is lost in a crash.",
)
_COLLECTIVE = Change(
    2,
    "Use collective I/O",
    "With MPI-IO or parallel HDF5, use collective transfers; for ROMIO, set the hints "
    "romio_cb_read and romio_cb_write to enable.",
    "Every rank must join each call, and so waits for the slowest.",
)
_STAGE = Change(
    3,
    "Stage the data on the node",
    "Copy the input to node-local storage or a burst buffer before the job.",
    "The copy takes time too, and the data must fit.",
)
_STRIPE = Change(
    3,
    "Check the striping",
    "Spread large shared files over more storage targets; on Lustre, run lfs setstripe -c on the "
    "directory before the files are made.",
    "Wide stripes slow small files down.",
)
_PACK = Change(
    1,
    "Use fewer files",
    "Let ranks share files, or pack samples into larger ones.",
    "Whatever reads the files must change too.",
)
_KEEP_OPEN = Change(
    1,
    "Open each file once",
    "Keep files open between uses, and drop needless stat calls.",
    "More open descriptors; other nodes may see writes later.",
)
_LOCAL_OUTPUT = Change(
    3,
    "Keep small files off the shared file system",
    "Put them on node-local storage, and copy out one archive at the end.",
    "They are lost if the node fails first.",
)
_SPREAD = Change(
    1,
    "Spread the I/O over the ranks",
    "Give the ranks equal parts to read and write, instead of leaving it to a few.",
    "More clients contend for the storage.",
)
_CHECK_NODE = Change(
    3,
    "Check the slow rank's node",
    "If the ranks' work is equal, run on another node, and check its storage targets.",
    "None to the results.",
)

# The fix for these depends on the evidence, so a finding's own advice replaces the text.
_FEED = Change(
    1,
    "Keep the consumer fed",
    "Add data loader workers, and keep them alive between epochs.",
    "More memory and CPUs for the workers.",
)
_EVEN_STEPS = Change(
    1,
    "Shorten the slow steps",
    "Find what only those steps do, and do it less often or in the background.",
    "Fewer checkpoints mean that a crash loses more.",
)
_BALANCE = Change(
    1,
    "Wait less for other ranks",
    "Give the late rank less of the work.",
    "Another division of the work can change rounding.",
)
_SHORTEN_PATH = Change(
    1,
    "Shorten the critical path",
    "Shorten or split the stages on the path; a stage with slack gains nothing.",
    "Another path may become the critical one.",
)
_UNSEEN = Change(
    1,
    "Cut the I/O that the tracer missed",
    "Move that data less often, or from faster storage.",
    "The trace has no calls for it, so its time is an estimate.",
)
_FROM_EVIDENCE = (_FEED, _EVEN_STEPS, _BALANCE, _SHORTEN_PATH, _UNSEEN)

_BY_RULE: dict[str, tuple[Change, ...]] = {
    "input_starved": (_FEED,),
    "slow_steps": (_EVEN_STEPS,),
    "late_rank": (_BALANCE, _CHECK_NODE),
    "critical_path": (_SHORTEN_PATH,),
    "unseen_io": (_UNSEEN, _STAGE),
    "slow_file_system": (
        Change(
            3,
            "Use the faster file system",
            "Move these files to it, or stage them there for the job.",
            "It may be smaller, purged, or local to one node.",
        ),
    ),
    "exposed_io": (_PREFETCH, _STAGE),
    "small_reads": (_BATCH, _COLLECTIVE),
    "small_writes": (_BATCH, _COLLECTIVE),
    "metadata": (_KEEP_OPEN, _PACK, _LOCAL_OUTPUT),
    "many_small_files": (_PACK, _LOCAL_OUTPUT),
    "reopening": (_KEEP_OPEN,),
    "straggler": (_SPREAD, _CHECK_NODE),
    "single_writer": (_SPREAD, _COLLECTIVE, _STRIPE),
    "uneven_writes": (_SPREAD, _COLLECTIVE),
    "rereads": (
        Change(
            1,
            "Read the data once",
            "Keep it in memory, or read it on one rank and broadcast it.",
            "It must fit in memory.",
        ),
        _STAGE,
    ),
    "cold_start": (_PREFETCH, _STAGE),
    "random_access": (
        Change(
            1,
            "Access files in order",
            "Sort requests by offset, and merge neighbouring ones.",
            "In training, less shuffling can change the result.",
        ),
        _COLLECTIVE,
    ),
    "slow_tail": (_STRIPE,),
    "stdio": (
        Change(
            1,
            "Enlarge stdio's buffers",
            "Call setvbuf after fopen, or move bulk data with POSIX calls or MPI-IO.",
            "Buffered data is lost in a crash.",
        ),
    ),
    "sync": (
        Change(1, "Sync less often", "Sync once for each checkpoint.", "A crash loses more."),
    ),
    "failures": (
        Change(1, "Fix the failing calls", "Correct the paths that fail.", "None."),
        Change(3, "Check the space", "Check the free space and the quota.", "None."),
    ),
    "misaligned": (
        Change(1, "Align requests", "Start them at multiples of the stripe size.", "Padding."),
        Change(
            2,
            "Let the library align",
            "In HDF5, call H5Pset_alignment with the stripe size.",
            "Files grow by the padding.",
        ),
    ),
    "start_up": (
        Change(
            2,
            "Shorten the search paths",
            "Trim LD_LIBRARY_PATH and PYTHONPATH to what the job uses.",
            "Another version of a library may be found.",
        ),
        Change(
            3,
            "Start from a local copy",
            "Run from a container image, or copy the software to the node.",
            "The copy must be kept up to date.",
        ),
    ),
}

# The metrics of other diagnosers, by how their names begin.
_BY_PREFIX: dict[str, tuple[Change, ...]] = {
    "small_io": _BY_RULE["small_reads"],
    "small_read": _BY_RULE["small_reads"],
    "small_write": _BY_RULE["small_writes"],
    "rand": _BY_RULE["random_access"],
    "read_time": (_PREFETCH, _COLLECTIVE, _STAGE),
    "write_time": (_PREFETCH, _COLLECTIVE, _STRIPE),
    "metadata": _BY_RULE["metadata"],
    "open_time": _BY_RULE["metadata"],
    "stat_time": _BY_RULE["metadata"],
    "fetch_pressure": _BY_RULE["exposed_io"],
}

SEVERITIES = ("critical", "high", "medium", "low", "trivial", "note")
_WORTH_A_CHANGE = SEVERITIES[:3]


def _changes(bottleneck: Mapping[str, Any]) -> list[Change]:
    name = bottleneck["metric"].lower().removeprefix("posix_")
    by_prefix = (changes for prefix, changes in _BY_PREFIX.items() if name.startswith(prefix))
    advice = bottleneck.get("advice")
    return [
        change._replace(change=advice)
        if change in _FROM_EVIDENCE and advice and isinstance(advice, str)
        else change
        for change in _BY_RULE.get(name) or next(by_prefix, ())
    ]


def _expected(bottleneck: Mapping[str, Any]) -> str:
    stake = bottleneck.get("stake_s")
    if not isinstance(stake, int | float):
        return "unknown: the diagnosis gives no time at stake"
    return f"at most {stake:.3f} s less"


def propose(
    bottlenecks: Iterable[Mapping[str, Any]], levels: Collection[int], most: int
) -> dict[str, Any]:
    """At most `most` proposals for each bottleneck and level, the most severe first."""
    proposals: list[dict[str, Any]] = []
    unsupported, minor = [], []
    numbers = dict.fromkeys(levels, 0)
    seen = set()
    for bottleneck in sorted(bottlenecks, key=lambda b: SEVERITIES.index(b["severity"])):
        metric = bottleneck["metric"]
        if metric in seen:
            continue
        seen.add(metric)
        if bottleneck["severity"] not in _WORTH_A_CHANGE:
            minor.append(metric)
            continue
        changes = [change for change in _changes(bottleneck) if change.level in levels]
        if not changes:
            unsupported.append(metric)
        for level in sorted(levels):
            for change in [change for change in changes if change.level == level][:most]:
                numbers[level] += 1
                proposals.append(
                    {
                        "id": f"L{level}-{numbers[level]}",
                        **change._asdict(),
                        "bottleneck": metric,
                        "severity": bottleneck["severity"],
                        "expected_delta": _expected(bottleneck),
                    }
                )
    return {"proposals": proposals, "unsupported": unsupported, "below_medium": minor}
