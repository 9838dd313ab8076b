"""Files as people save them, how they are found, and files that are no trace."""

import bz2
import gzip
import io
import lzma
import os
import re
import tarfile
import zipfile

import pytest
from support.reader import warnings
from support.records import event, gz, lines, metadata

A, B = event("a", 1), event("b", 2)
TEXT = lines(A, B)


def named_gzip():
    buffer = io.BytesIO()
    with gzip.GzipFile("t.pfw", "wb", fileobj=buffer, mtime=1) as file:
        file.write(TEXT.encode())
    return buffer.getvalue()


def gzip_with_extra_and_comment():
    data = gz(TEXT)
    return data[:3] + b"\x14" + data[4:10] + b"\x06\0BC\x02\0\0\0" + b"note\0" + data[10:]


SAVED = {
    "crlf": f"[\r\n{A}\r\n{B}\r\n]\r\n",
    "bom": "\ufeff" + TEXT,
    "bom-in-gzip": gz("\ufeff[\n" + TEXT),
    "bom-before-chrome": f'\ufeff{{"traceEvents":[{A},{B}]}}',
    "blank-lines": f"\n\n{A}\n\n \t\n{B}\n\n",
    "indented": f"    {A}  \n\t{B}\t\n",
    "commas": f"[\n{A},\n{B},\n",
    "commas-without-brackets": f"{A},\n{B},\n",
    "no-final-newline": f"{A}\n{B}",
    "named-gzip": named_gzip(),
    "gzip-header-fields": gzip_with_extra_and_comment(),
    "stored-gzip": gzip.compress(TEXT.encode(), compresslevel=0),
    "member-per-byte": b"".join(map(gz, TEXT)),
}


@pytest.mark.parametrize("name", SAVED)
def test_files_as_people_save_them(reader, write, name):
    result = reader.run("view", write(SAVED[name]), "--strict")
    assert (result.stdout, warnings(result)) == (TEXT, [])
    assert reader.view("-", "--strict", input=SAVED[name]) == [A, B]


def test_any_spacing_and_key_order(reader, write):
    record = '{ "args" : { "ret" : 5 } , "dur" :\t2, "cat": "POSIX", "name": "read", "ts": 1 }'
    path = write(lines(record, '{"args": {"name": "x"}, "ph" : "M"}'))
    assert reader.view(path, "--no-metadata", query="bytes == 5 and te == 3") == [record]
    assert reader.count(path) == 1


def test_a_pretty_record_with_crlf_comes_on_one_line(reader, write):
    path = write('[\r\n  {\r\n    "name": "a",\r\n    "ts": 1\r\n  }\r\n]\r\n')
    assert reader.view(path, "--strict") == ['{"name": "a","ts": 1}']


@pytest.mark.parametrize("name", ["t.pfw", "t.pfw.gz", "t.json", "t.jsonl.gz", "t.zip", "t"])
def test_content_decides_the_format(reader, write, name):
    assert reader.view(write(TEXT, f"plain/{name}"), write(gz(TEXT), f"gzip/{name}")) == [A, B] * 2


def test_a_search_is_recursive_and_in_byte_order(reader, write, folder):
    found = [".h.pfw", "B.PFW", "a-b.pfw", "a.pfw", "a/z.Pfw.GZ", "a0.pfw", "d.pfw/e.pfw", "é.pfw"]
    ignored = ["x.json", "x.jsonl.gz", "x.pfw.zindex", "x.pfw.bak", ".git/x.pfw", "a/.old/x.pfw"]
    for name in reversed(found + ignored):
        write(lines(event(name)), name)
    assert reader.names(folder) == found
    assert reader.names(folder / ".git") == [".git/x.pfw"]


def test_links_are_followed_and_each_file_is_read_once(reader, write, folder):
    write(lines(A), "in/a.pfw")
    write(lines(B), "out/b.pfw")
    root = folder / "in"
    (root / "again.pfw").symlink_to("a.pfw")
    (root / "loop").symlink_to(".")
    (root / "outside").symlink_to("../out")
    (root / "outside-again").symlink_to("../out")
    assert reader.view(root) == [A, B]
    assert reader.view(root, root / "a.pfw", root) == [A, B]


@pytest.mark.parametrize("target", ["nowhere", "bad.pfw"], ids=["dangling", "circular"])
def test_a_broken_link_is_named_and_the_rest_is_read(reader, write, folder, target):
    write(TEXT)
    (folder / "bad.pfw").symlink_to(target)
    result = reader.run("count", folder, check=False)
    assert result.stdout == "2\n"
    assert "bad.pfw" in result.stderr


def test_a_search_does_not_wait_on_a_named_pipe(reader, write, folder):
    write(TEXT)
    os.mkfifo(folder / "pipe.pfw")
    assert reader.run("count", folder, check=False).stdout == "2\n"


@pytest.mark.parametrize(
    "name", ["a b", "é日本", "a\nb", "*?[x]", "%s%n", "q\"'\\", "-x", "\udcff"]
)
def test_odd_characters_in_paths(reader, write, folder, name):
    path = write(TEXT, f"{name}/{name}.pfw")
    assert reader.count(path) == reader.count(folder) == 2
    assert reader.validate(path)["events"] == 2


def test_messages_spell_out_control_characters(reader, write):
    result = reader.run("count", write(lines(A, "\x1b[2Jjunk"), "\x1b[31m.pfw"))
    assert len(warnings(result)) == 1
    assert "\x1b" not in result.stderr


def test_a_pipe_resolves_late_definitions(reader):
    text = lines(event("a", fhash=7), metadata("FH", "/a", 7), metadata("PR", "rank", "3"))
    assert reader.rows("fname,rank", "-", input=gz(text)) == [("/a", 3)]


def tar_archive():
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        member = tarfile.TarInfo("t.pfw")
        member.size = len(TEXT)
        archive.addfile(member, io.BytesIO(TEXT.encode()))
    return buffer.getvalue()


def zip_archive():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("t.pfw", TEXT)
    return buffer.getvalue()


LFS = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12345\n"
# Trace.packet (field 1), holding a timestamp (8) and a sequence id (10).
PERFETTO = b"\x0a\x06\x40\x80\x89\x7a\x50\x01" * 20
ZSTD = b"\x28\xb5\x2f\xfd\x20\x02\x11\0\0[]"

# Each file's bytes, and a pattern for the message.
NO_TRACES = {
    "lfs": (LFS, r"Git LFS.*git lfs"),
    "tar": (tar_archive(), r"\btar\b"),
    "tar.gz": (gz(tar_archive()), r"\btar\b"),
    "zip": (zip_archive(), r"\bzip\b"),
    "bzip2": (bz2.compress(TEXT.encode()), r"bzip2"),
    "xz": (lzma.compress(TEXT.encode()), r"\bxz\b"),
    "zstd": (ZSTD, r"zstd|Zstandard"),
    "utf-16-le": (("\ufeff" + TEXT).encode("utf-16-le"), r"UTF-16"),
    "utf-16-be": (("\ufeff" + TEXT).encode("utf-16-be"), r"UTF-16"),
    "utf-16-no-bom": (TEXT.encode("utf-16-le"), r"UTF-16"),
    "perfetto": (PERFETTO, r"Perfetto"),
    "perfetto.gz": (gz(PERFETTO), r"Perfetto"),
    "prose": ("Dear diary,\nnothing happened.\n", r"trace"),
    "csv": ("name,ts,dur\nread,1,2\n", r"trace"),
    "other-json": ('{\n  "name": "app",\n  "version": "1.0"\n}\n', r"trace"),
    "other-json-lines": ('{"level":"info","msg":"hi"}\n' * 3, r"trace"),
    "numbers": ("[1, 2, 3]\n", r"trace"),
}


@pytest.mark.parametrize("name", NO_TRACES)
def test_a_file_that_is_no_trace_is_named_and_the_rest_is_read(reader, write, folder, name):
    data, cause = NO_TRACES[name]
    write(lines(A), "a.pfw")
    path = write(data, "m.pfw")
    write(lines(B), "z.pfw")
    result = reader.run("view", folder, check=False)
    assert (result.returncode, result.stdout) == (1, TEXT)
    (message,) = [line for line in result.stderr.split("\n") if str(path) in line]
    assert re.search(cause, message.replace(str(path), ""), re.IGNORECASE)
    assert re.search(cause, reader.validate(path)["error"].replace(str(path), ""), re.IGNORECASE)


def test_a_missing_path_is_an_error(reader, folder):
    result = reader.run("count", folder / "absent.pfw", check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert "absent.pfw" in result.stderr


def test_a_directory_without_traces_is_an_error(reader, write, folder):
    write(TEXT, "t.txt")
    result = reader.run("count", folder, check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert str(folder) in result.stderr
