"""Plants jobs of several processes, with parents, commands and the kernel's counts."""

from support.jobs import MIB, MS
from support.records import EPOCH, event, lines, metadata


class Process:
    """Its clock moves on with each span of its main thread. Times are in microseconds."""

    def __init__(self, pid, command="app", *, parent=None, at=0, rank=None, host="node"):
        self.pid, self.host, self.now, self.began = pid, host, at, at
        self.records = []
        if rank is not None:
            self.records.append(metadata("PR", "rank", rank, pid=pid, hostname=host))
        about = {"cmd": command, "exec": command.split()[0], "ppid": parent.pid if parent else 1}
        self.span("start", 0, "dftracer", **about)

    def span(self, name, dur, cat="app", *, at=None, tid=None, **args):
        start = self.now if at is None else at
        self.now += dur if at is None else 0
        where = {"cat": cat, "pid": self.pid, "tid": tid or self.pid, "hostname": self.host}
        self.records.append(event(name, EPOCH + start, dur, **where, **args))
        return self

    def read(self, path, dur=MS, size=MIB, **where):
        return self.span("read", dur, "POSIX", fname=path, ret=size, **where)

    def write(self, path, dur=MS, size=MIB, **where):
        return self.span("write", dur, "POSIX", fname=path, ret=size, **where)

    def fork(self, pid):
        return self.span("fork", 1, "POSIX", ret=pid)

    def idle(self, dur):
        self.now += dur
        return self

    def counted(self, cpu, moved=0, disk=0, **more):
        """Adds what `pfw record` would, up to now."""
        times = {"start_us": EPOCH + self.began, "end_us": EPOCH + self.now}
        counts = {"user_us": cpu, "system_us": 0, "rchar": moved, "wchar": 0}
        counts |= {"read_bytes": disk, "write_bytes": 0} | more
        where = {"pid": self.pid, "hostname": self.host}
        self.records.append(metadata("CM", "pfwkit_usage", 1, **where, **times, **counts))
        return self


def save(folder, *processes):
    folder.mkdir(parents=True, exist_ok=True)
    for process in processes:
        process.span("end", 0, "dftracer")
        (folder / f"t-{process.host}-{process.pid}.pfw").write_text(lines(*process.records))
    return folder
