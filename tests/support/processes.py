"""Writes the records of processes as DFTracer does. Times are seconds after EPOCH."""

import zlib

from support.records import EPOCH, event, lines, metadata

DAY = 86_400


def stamp(seconds):
    return EPOCH + round(seconds * 1e6)


class Process:
    def __init__(self, pid, start, command="sim", *, host="n1", rank=None, ppid=1, cwd="/w"):
        self.pid, self.records, self.host = pid, [], f"h{host}"
        self.records.append(metadata("HH", host, self.host, pid=pid, hhash=self.host))
        program = self.hash(command.split()[0], "SH")
        words = self.hash(command.replace(" ", ";"), "SH")
        args = {"ppid": ppid, "cwd": self.hash(cwd), "exec_hash": program, "cmd_hash": words}
        self.call("start", start, cat="dftracer", **args)
        if rank is not None:
            self.records.append(metadata("PR", "rank", str(rank), pid=pid, hhash=self.host))

    def hash(self, name, kind="FH"):
        value = f"x{zlib.crc32(name.encode()):x}"
        self.records.append(metadata(kind, name, value, pid=self.pid, hhash=self.host))
        return value

    def call(self, name, at, path=None, *, lasts=0, cat="POSIX", **args):
        args |= {"fhash": self.hash(path)} if path else {}
        ids = {"pid": self.pid, "tid": self.pid, "hhash": self.host}
        self.records.append(event(name, stamp(at), round(lasts * 1e6), cat=cat, **ids, **args))
        return self

    def rename(self, at, old, new, ret=0):
        return self.call("rename", at, old, newpath_hash=self.hash(new), ret=ret)

    def end(self, at):
        return self.call("end", at, cat="dftracer")

    def text(self):
        return lines(*self.records)


def reading(pid, start, end, command="sim", **facts):
    """A process that reads 100 bytes in its first second."""
    process = Process(pid, start, command, **facts)
    return process.call("read", start, "/d/in", lasts=1, ret=100).end(end)


def save(folder, *processes):
    folder.mkdir(exist_ok=True)
    for number, process in enumerate(processes):
        (folder / f"p{number}.pfw").write_text(process.text())
    return folder


def two_runs(folder):
    """Each has two ranks and a worker, a chdir, a rename, and the recorder's mount table."""
    found = []
    for start in 0, DAY:
        first = Process(10, start, rank=0, cwd="/big/fs/job")
        first.records += [
            metadata("CM", "pfwkit_mount", mount, pid=10, hostname="n1")
            for mount in ("/", "/big/fs")
        ]
        for step in range(1, 40):
            first.call("open", start + step, "out.tmp", ret=3)
            first.call("write", start + step + 0.1, "out.tmp", lasts=0.5, ret=step)
            first.rename(start + step + 0.7, "out.tmp", f"out.{step % 3}")
        second = Process(11, start + 1, rank=1, cwd="/big").call("chdir", start + 2, "fs/job")
        second.call("read", start + 45, "out.0", lasts=2, ret=7)
        worker = reading(12, start + 3, start + 9, ppid=11)
        found += first.end(start + 50), second.end(start + 50), worker
    return save(folder, *found)
