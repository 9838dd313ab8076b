"""Damage costs only the record that it touches, and is reported with its position."""

import random
import re
import zlib

import pytest
from support.command import encode
from support.reader import problem_kinds, problems, split_lines, tally, warnings
from support.records import EPOCH, event, gz, lines, loads, metadata

A, Z = event("a", 1), event("z", 9)
TEMPLATE = '{"name":"e","cat":"POSIX","ph":"X","pid":1,"tid":1,"ts":5,"dur":1,"args":{@}}'

# The text of args, and what it means.
REPAIRS = {
    "newline": ('"v":"/x\ny"', {"v": "/x\ny"}),
    "newlines": ('"v":"\n/x\n\n y\n"', {"v": "\n/x\n\n y\n"}),
    "quote": ('"v":"5" disk","w":1', {"v": '5" disk', "w": 1}),
    "quotes": ('"v":"say "hi""', {"v": 'say "hi"'}),
    "quotes-and-comma": ('"v":"f("a", "b")","w":1', {"v": 'f("a", "b")', "w": 1}),
    "backslash": ('"v":"C:\\dir\\new\\table"', {"v": "C:\\dir\\new\\table"}),
    "short-unicode-escape": ('"v":"\\u12"', {"v": "\\u12"}),
    "final-backslash": ('"v":"C:\\dir\\","w":1', {"v": "C:\\dir\\", "w": 1}),
    "control-bytes": ('"v":"\t\x01\x1b\0"', {"v": "\t\x01\x1b\0"}),
    "invalid-byte": ('"v":"a\udcffé"', {"v": "a\ufffdé"}),
    "cut-sequence": ('"v":"a\udce6\udc97"', {"v": "a\ufffd\ufffd"}),
    "overlong": ('"v":"\udcc0\udcaf"', {"v": "\ufffd" * 2}),
    "surrogate": ('"v":"\udced\udca0\udc80"', {"v": "\ufffd" * 3}),
    "invalid-key": ('"k\udcff":1', {"k\ufffd": 1}),
    "comma-in-object": ('"v":1,', {"v": 1}),
    "comma-in-array": ('"v":[1,2, ]', {"v": [1, 2]}),
    "q": ('"v":123q,"w":1', {"v": 123, "w": 1}),
    "nan": ('"v":nan,"w":-nan,"x":NaN', dict.fromkeys("vwx")),
    "infinity": ('"v":inf,"w":-Infinity,"x":+INF', dict.fromkeys("vwx")),
    "several": ('"v":"a\nb\udcff","w":nan,', {"v": "a\nb\ufffd", "w": None}),
}


def damaged(args):
    return TEMPLATE.replace("@", args)


@pytest.mark.parametrize("name", REPAIRS)
def test_repairs(reader, write, name):
    text, args = REPAIRS[name]
    # The healthy records teach the parser the shape of the damaged one.
    before = [damaged('"v":"fine"'), damaged('"v":1,"w":1')] * 10
    path = write(lines(*before, damaged(text), Z))
    *first, repaired, last = reader.view(path)
    assert (first, last) == (before, Z)
    assert loads(repaired) == loads(damaged("")) | {"args": args}
    assert reader.column("v", path)[-2] == args.get("v")

    report = reader.validate(path)
    assert (tally(report), report["damaged"]) == ((22, 1, 0), False)
    assert problems(report) == [("repaired", 21)]


def test_repaired_metadata_still_counts(reader, write):
    affinity = metadata("PR", "core_affinity", [0]).replace('"pid":1', '"pid":1q')
    definition = metadata("FH", "/a@b", 7).replace("@", "\n")
    path = write(lines(affinity, definition, event("read", fhash=7)))
    assert reader.column("fname", path) == ["/a\nb"]
    assert loads(reader.view(path, query="dur > 0")[1])["args"]["name"] == "/a\nb"
    report = reader.validate(path)
    assert (tally(report), report["metadata"]) == ((1, 2, 0), 2)


@pytest.mark.parametrize(
    "text",
    [
        "Segmentation fault (core dumped)",
        "42",
        '"text"',
        "\0" * 100,
        "\udcff\udcfe",
        'say "',
        "{",
        '{"name"}',
        '{"name":"x" "ts"',
        damaged('"v":'),
        damaged('"v":tru'),
        damaged('"v":[1}'),
    ],
    ids=ascii,
)
def test_text_that_is_no_record_is_lost_alone(reader, write, text):
    path = write(lines(A, text, Z))
    assert reader.view(path) == [A, Z]
    report = reader.validate(path)
    assert (tally(report), problems(report)) == ((2, 0, 1), [("lost", 2)])
    assert report["problems"][0]["offset"] == len(A) + 1


@pytest.mark.parametrize("ending", ["\n", ""], ids=["newline-kept", "newline-lost"])
def test_a_record_cut_at_any_byte_spares_its_neighbours(reader, write, ending):
    whole = event("cut", fname="/d/a b", list=[1, {"k": "v"}], ret=10)
    spared = [event(f"n{size}") for size in range(1, len(whole))]
    text = "".join(whole[:size] + ending + lines(after) for size, after in enumerate(spared, 1))
    path = write(lines(A) + text)
    assert reader.view(path) == [A, *spared]
    assert tally(reader.validate(path)) == (len(spared) + 1, 0, len(spared))


@pytest.mark.parametrize(
    ("opening", "separator"), [("[\n", "\n"), ("[", ","), ('{"traceEvents":[\n', ",\n")]
)
def test_a_file_cut_at_any_byte_keeps_its_whole_records(reader, write, folder, opening, separator):
    last = event("é", v='q"}', w=[1])
    tail = encode(last)
    for size in range(len(tail) + 1):
        write(encode(opening + A + separator) + tail[:size], f"{size:03}.pfw")
    found = [tally(file) for file in reader.validate_all(folder)["files"]]
    assert found == [(1, 0, 0), *[(1, 0, 1)] * (len(tail) - 1), (2, 0, 0)]


def test_gzip_cut_at_any_byte_keeps_the_text_before(reader, write, folder):
    records = [event(f"e{i}", i * 7919) for i in range(12)]
    first, second = gz(lines(A)), gz(lines(*records))
    expected = []
    for size in range(2, len(second)):
        write(first + second[:size], f"{size:04}.pfw.gz")
        text = zlib.decompressobj(31).decompress(second[:size]).decode()
        expected.append((1 + sum(record in text for record in records), True))
    files = reader.validate_all(folder)["files"]
    assert [(file["events"], file["truncated"]) for file in files] == expected


@pytest.mark.parametrize("seed", range(3))
def test_random_damage_spares_every_other_record(reader, write, seed):
    rng = random.Random(seed)
    healthy = [event("good", i, fname=f"/d/{i}") for i in range(300)]
    text = lines(A)
    for record in healthy:
        broken = list(event("bad", fname="/d/x", list=[1, 2]))
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(broken))
            broken[at : at + rng.randint(0, 4)] = rng.choice(['"', "\\", "\udcff", *"{}[],:\n\0 x"])
        text += lines("".join(broken), record)
    output = reader.view(write(text))
    assert [line for line in output if loads(line).get("name") == "good"] == healthy


def test_a_damaged_first_record_does_not_condemn_the_file(reader, write, folder):
    write(lines(A[20:], Z), "a.pfw")
    write(lines(A[:20], Z), "b.pfw")
    write(lines(damaged('"v":"x\ny"'), Z), "c.pfw")
    assert reader.names(folder) == ["z", "z", "e", "z"]


@pytest.mark.parametrize("separator", [",", ",\n"], ids=["one-line", "lines"])
def test_damage_inside_a_chrome_array(reader, write, separator):
    records = [A, damaged('"v":"5" disk"'), A, damaged('"v":?'), Z]
    path = write('{"traceEvents":[' + separator.join(records) + "]}")
    assert reader.names(path) == ["a", "e", "a", "z"]
    assert tally(reader.validate(path)) == (4, 1, 1)


def test_each_kind_of_damage_gives_one_warning_with_its_lines(reader, write):
    split, comma = damaged('"v":"a\nb"'), damaged('"v":1,')
    path = write(lines("[", A, split, "", "junk", Z, comma))
    for command in (["count"], ["view"], ["count", "--query", "dur > 99"]):
        found = warnings(reader.run(*command, path))
        assert len(found) == 2
        assert all(str(path) in line for line in found)
        assert any(re.search(r"\b2 records repaired \(lines? 3, 8\)", line) for line in found)
        assert any(re.search(r"\b1 record lost \(line 6\)", line) for line in found)


def test_many_bad_lines_give_a_short_warning(reader, write):
    (warning,) = warnings(reader.run("count", write(lines(A, "junk") * 500)))
    assert "500 records lost" in warning
    assert len(warning) < 500


def with_flipped_byte(data, at):
    flipped = bytearray(data)
    flipped[at] ^= 0xFF
    return bytes(flipped)


GZIP_HEADER = gz("")[:10]
# Each file's bytes, and the events that survive.
DAMAGED_FILES = {
    "repaired": (lines(A, damaged('"v":1,')), 2),
    "lost": (lines(A, "junk"), 1),
    "truncated": (gz(lines(A)) + GZIP_HEADER, 1),
    "corrupt": (gz(lines(A)) + GZIP_HEADER + b"\x07" * 40, 1),
    "checksum": (with_flipped_byte(gz(lines(A)), -6) + gz(lines(Z)), 2),
    "trailing_bytes": (gz(lines(A)) + b"not gzip at all", 1),
    "empty": ("", 0),
}


@pytest.mark.parametrize("kind", DAMAGED_FILES)
def test_damage_warns_and_strict_makes_it_fail(reader, write, kind):
    data, events = DAMAGED_FILES[kind]
    path = write(data)
    result = reader.run("count", path, check=False)
    # After a wrong checksum the values themselves are in doubt.
    assert (int(result.stdout), result.returncode) == (events, kind == "checksum")
    (warning,) = warnings(result)
    assert str(path) in warning
    assert reader.run("count", path, "--strict", check=False).returncode == 1
    assert problem_kinds(reader.validate(path)) == {kind}


def test_a_wrong_length_in_the_gzip_trailer_is_noticed(reader, write):
    report = reader.validate(write(with_flipped_byte(gz(lines(A)), -2)))
    assert (report["events"], problem_kinds(report)) == (1, {"checksum"})


START, END = (event(name, EPOCH, 0, cat="dftracer") for name in ("start", "end"))


def test_validate_reports_a_healthy_file(reader, write):
    read = event("read", EPOCH, fhash=7, ret=1)
    path = write(lines("[", START, read, metadata("FH", "/a", 7), metadata("FH", "/a", 7), END))
    report = reader.validate(path)
    assert "dftracer" in report["dialect"].lower()
    expected = {
        "path": str(path),
        "error": None,
        "events": 3,
        "metadata": 2,
        "repaired": 0,
        "lost": 0,
        "problems": [],
        "truncated": False,
        "missing_end": False,
        "undefined_hashes": 0,
        "colliding_hashes": 0,
        "implausible_times": 0,
        "args_recorded": True,
        "damaged": False,
    }
    assert {key: report[key] for key in expected} == expected


def test_validate_reports_a_killed_run_and_undefined_hashes(reader, write):
    report = reader.validate(write(lines(START, *(event("read", EPOCH, fhash=h) for h in (7, 8)))))
    assert (report["missing_end"], report["undefined_hashes"]) == (True, 2)


def test_validate_names_the_setting_that_records_arguments(reader, write):
    path = write(lines(START, event("read", EPOCH), event("write", EPOCH), END))
    assert reader.validate(path)["args_recorded"] is False
    assert "DFTRACER_INC_METADATA" in reader.run("validate", path).stdout


def test_validate_expects_no_end_or_arguments_of_chrome_json(reader, write):
    span = event("paint", cat="blink")
    report = reader.validate(write(f'{{"traceEvents":[{span}]}}'))
    assert "chrome" in report["dialect"].lower()
    assert (report["missing_end"], report["args_recorded"]) == (False, None)
    assert "unfinished" in problem_kinds(reader.validate(write(f'{{"traceEvents":[{span},')))


def test_validate_covers_every_file(reader, write, folder):
    paths = [write(lines(A), "a.pfw"), write(lines(A, "junk"), "b.pfw"), write("prose", "c.pfw")]
    report = reader.validate_all(folder)
    assert [file["path"] for file in report["files"]] == list(map(str, paths))
    assert [file["error"] is None for file in report["files"]] == [True, True, False]
    assert (report["events"], report["damaged_files"]) == (2, 2)

    result = reader.run("validate", folder, check=False)
    assert result.returncode == 1
    assert any("b.pfw" in line for line in split_lines(result.stdout))
    assert re.search(r"line 2\b", result.stdout)
