"""Real accounts other than the one that runs the tests, which only root can become."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from support.command import Command

PROJECT = 61000  # the group of the owner and the colleague


@dataclass(frozen=True)
class User:
    """Its own group has its number."""

    pfw: Command
    uid: int
    groups: tuple
    home: Path

    def _process(self, umask=0o022):
        return {"user": self.uid, "group": self.uid, "extra_groups": self.groups, "umask": umask}

    def __call__(self, *args, umask=0o022, env=None, **options):
        __tracebackhide__ = True
        env = {"HOME": self.home, "PFW_CACHE_DIR": None, "XDG_CACHE_HOME": None} | (env or {})
        return self.pfw(*args, env=env, **self._process(umask), **options)

    def can(self, *command):
        """Whether another program succeeds."""
        words = list(map(str, command))
        done = subprocess.run(words, capture_output=True, check=False, **self._process())
        return done.returncode == 0

    def readable(self, root):
        """The files that it can read at or under a path, even if it has to guess their names."""
        files = [root] if root.is_file() else [p for p in root.rglob("*") if p.is_file()]
        assert files, f"there is no file in {root}"
        return [path for path in files if self.can("cat", path)]

    def give(self, path, mode, group=None):
        os.chown(path, self.uid, self.uid if group is None else group)
        path.chmod(mode)
        return path


@dataclass(frozen=True)
class Cluster:
    root: Path  # which everyone can enter
    owner: User
    colleague: User
    stranger: User


def make_cluster(pfw, root):
    def make(uid, *groups):
        user = User(pfw, uid, groups, root / f"home{uid}")
        user.home.mkdir()
        user.give(user.home, 0o755)
        return user

    root.chmod(0o755)
    return Cluster(root, make(61001, PROJECT), make(61002, PROJECT), make(61003))
