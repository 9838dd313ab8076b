"""pfw record. Most tests preload an empty library in the tracer's place."""

import gzip
import json
import os
import pty
import shutil
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
LIBRARY = "libdftracer_preload.so"
IN_ENVIRONMENT = f"lib/python3.11/site-packages/dftracer/lib64/{LIBRARY}"
CC = os.environ.get("CC", "cc")
MIB = 1 << 20


@pytest.fixture(autouse=True)
def _plain_environment(tmp_path, monkeypatch):
    prefixes = "OMPI_", "MV2_", "PMI_", "FLUX_", "SLURM_", "DFTRACER_", "VIRTUAL_ENV", "CONDA_"
    for name in list(os.environ):
        if name.startswith((*prefixes, "PYTHONPATH")):
            monkeypatch.delenv(name)
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def mock(tmp_path_factory):
    """A Python environment whose tracer does nothing."""
    prefix = tmp_path_factory.mktemp("environment")
    library = prefix / IN_ENVIRONMENT
    library.parent.mkdir(parents=True)
    subprocess.run([CC, "-shared", "-x", "c", os.devnull, "-o", library], check=True)
    return prefix


@pytest.fixture
def tracer():
    prefix = ROOT / ".venv-tracer"
    if not any(prefix.glob(f"lib/python3*/site-packages/dftracer/lib*/{LIBRARY}")):
        pytest.skip("DFTracer is not in .venv-tracer; `make tracer` installs it")
    return prefix


def run(*words, env=None, **options):
    words, env = list(map(str, words)), os.environ | (env or {})
    return subprocess.run(words, env=env, capture_output=True, timeout=120, **options)


@pytest.fixture
def record(pfw, mock):
    """record(*command, **options) records into the folder `run`."""

    def call(*command, tracer=mock, **options):
        return run(pfw.path, "record", "--tracer", tracer, "-o", "run", "--", *command, **options)

    return call


def settings(name):
    """The args of the recorder's records of one name."""
    texts = [path.read_text() for path in sorted(Path("run").glob("recorder-*.pfw"))]
    records = [json.loads(line) for text in texts for line in text.splitlines()]
    assert {record["ph"] for record in records} == {"M"}
    return [record["args"] for record in records if record["args"]["name"] == name]


def events(pfw, query, *columns):
    words = (
        "view",
        "run",
        "--strict",
        "-q",
        query,
        "--format",
        "csv",
        "--fields",
        ",".join(columns),
    )
    return [tuple(line.split(",")) for line in pfw(*words).stdout.splitlines()[1:]]


# ---- The command runs as it would alone ----


def test_streams_arguments_and_the_exit_code_pass_through(record):
    script = 'cat; printf "[%s]" "$@"; echo said >&2; exit 7'
    result = record("sh", "-c", script, "sh", "", "a b", "--help", "-o", input=b"\0\xff")
    assert (result.returncode, result.stdout) == (7, b"\0\xff[][a b][--help][-o]")
    assert result.stderr.startswith(b"said\npfw: warning: sh left no trace in run")
    assert settings("pfwkit_usage")[0]["exit_code"] == 7
    assert not os.listdir("tmp")


def test_the_command_inherits_no_descriptor_or_signal_state_of_ours(pfw, mock):
    for command in ["ls", "/proc/self/fd"], ["grep", "^Sig[BI]", "/proc/self/status"]:
        for wrapper in [], ["nohup"]:
            recorded = run(*wrapper, pfw.path, "record", "--tracer", mock, "--", *command)
            assert recorded.stdout == run(*wrapper, *command).stdout != b""


@pytest.mark.parametrize(("program", "code"), [("no-such-program", 127), ("./tmp", 126)])
def test_a_command_that_cannot_start_leaves_nothing(record, program, code):
    result = record(program)
    assert result.returncode == code
    assert f"cannot start {program}".encode() in result.stderr
    assert os.listdir() == ["tmp"] and not os.listdir("tmp")


# Python would not notice a signal that comes just before a read that blocks.
WAITER = "import select, signal, sys\n{}\nprint('ready', flush=True)\n"
WAITER += "while not select.select([0], [], [], 0.05)[0]: pass"


@pytest.mark.parametrize("name", ["SIGHUP", "SIGINT", "SIGTERM", "SIGUSR1", "SIGUSR2"])
@pytest.mark.parametrize("is_handled", [True, False])
def test_a_signal_reaches_the_command(start, mock, name, is_handled):
    number = getattr(signal, name)
    handler = "lambda *_: sys.exit(42)" if is_handled else "signal.SIG_DFL"
    script = WAITER.format(f"signal.signal(signal.{name}, {handler})")
    words = "record", "--tracer", mock, "-o", "run", sys.executable, "-c", script
    process = start(*words, stdin=subprocess.PIPE)
    assert process.stdout.readline() == b"ready\n"
    process.send_signal(number)
    assert process.wait(60) == (42 if is_handled else -number)
    assert settings("pfwkit_usage")[0]["exit_code"] == (42 if is_handled else 128 + number)
    assert not os.listdir("tmp")


def test_killing_the_recorder_kills_the_command(start, mock):
    words = "record", "--tracer", mock, sys.executable, "-c", WAITER.format("")
    process = start(*words, stdin=subprocess.PIPE)
    assert process.stdout.readline() == b"ready\n"
    process.kill()
    assert process.stdout.read() == b""


def test_ctrl_c_arrives_once(pfw, mock):
    script = """
import os, signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGUSR1])
print("ready", flush=True)
signal.sigwait([signal.SIGINT])
os.kill(os.getppid(), signal.SIGUSR1)  # it comes back after any second SIGINT
signal.sigwait([signal.SIGUSR1])
os._exit(3 + (signal.SIGINT in signal.sigpending()))
"""
    keyboard, terminal = pty.openpty()
    words = ["setsid", "-cw", pfw.path, "record", "--tracer", mock, sys.executable, "-c", script]
    with subprocess.Popen(words, stdin=terminal, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"ready\n"
        os.write(keyboard, b"\x03")
        assert process.wait(60) == 3
    os.close(keyboard)
    os.close(terminal)


def test_python_keeps_its_own_path_and_sitecustomize(record, tmp_path):
    Path("sitecustomize.py").write_text("print('own')")
    script = "import sys; print([entry for entry in sys.path if 'pfw-record' in entry])"
    result = record(sys.executable, "-c", script, env={"PYTHONPATH": str(tmp_path)})
    assert result.stdout == b"own\n[]\n"


# ---- Finding the tracer ----


@pytest.mark.parametrize("way", ["file", "VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH", "program"])
def test_where_the_tracer_is_found(pfw, mock, tmp_path, way):
    prefix = shutil.copytree(mock, tmp_path / "env[1]")
    library = prefix / IN_ENVIRONMENT
    (prefix / "bin").mkdir()
    shutil.copy(shutil.which("printenv"), prefix / "bin")
    words = {
        "file": ["--tracer", library, "printenv"],
        "program": [prefix / "bin" / "printenv"],
    }.get(way, ["printenv"])
    env = {way: str(library.parents[2] if way == "PYTHONPATH" else prefix)}
    assert run(pfw.path, "record", *words, "LD_PRELOAD", env=env).stdout.decode() == f"{library}\n"


def test_the_wheel_finds_the_tracer_of_its_own_environment(pfw, mock, tmp_path):
    library = shutil.copytree(mock, tmp_path / "env") / IN_ENVIRONMENT
    folder = library.parents[2] / "pfwkit" / "libexec"
    folder.mkdir(parents=True)
    words = shutil.copy(pfw.path, folder), "record", shutil.which("printenv"), "LD_PRELOAD"
    assert run(*words, env={"PATH": str(tmp_path)}).stdout.decode() == f"{library}\n"


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        ([], "pip install dftracer"),
        (["--tracer", "tmp"], "pip install dftracer"),
        (["--tracer", "nowhere"], "No such file"),
        (["--tracer", __file__], "is no shared library"),
    ],
)
def test_without_a_tracer_nothing_runs(pfw, tmp_path, flags, advice):
    result = run(pfw.path, "record", *flags, "/bin/echo", "ran", env={"PATH": str(tmp_path)})
    assert (result.returncode, result.stdout) == (1, b"")
    assert advice in result.stderr.decode()
    assert os.listdir() == ["tmp"]


def test_other_preloads_stay_and_another_tracer_goes(record, mock, tmp_path):
    other, old = (shutil.copy(mock / IN_ENVIRONMENT, tmp_path / n) for n in ("other.so", LIBRARY))
    result = record("printenv", "LD_PRELOAD", env={"LD_PRELOAD": f"{old} {other}"})
    assert result.stdout.decode() == f"{other}:{mock / IN_ENVIRONMENT}\n"


# ---- The folder and its metadata ----


def test_each_run_has_a_fresh_folder(pfw, mock, record):
    for _ in range(2):
        pfw("record", "--tracer", mock, "true")
    assert len(list(Path().glob("pfw-run-*"))) == 2
    assert record("true").returncode == 0
    again = record("echo", "ran")
    assert (again.returncode, again.stdout) == (1, b"")
    assert b"holds an earlier run" in again.stderr


@pytest.mark.parametrize("umask", [0o022, 0o077])
def test_the_folder_is_private_and_files_follow_the_umask(record, umask):
    assert record("sh", "-c", "umask", umask=umask).stdout.decode() == f"{umask:04o}\n"
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (Path("run"), *Path("run").iterdir())]
    assert modes == [0o700, 0o666 & ~umask]


def test_the_kernels_counts_include_children_and_the_mounts_are_listed(pfw, record):
    record("sh", "-c", f"head -c {8 * MIB} /dev/zero > zeros; true")
    (usage,), (head,) = settings("pfwkit_usage"), settings("pfwkit_recorder")
    assert (usage["value"], head["value"]) == (1, 1)
    assert head["start_us"] == usage["start_us"] < usage["end_us"]
    assert usage["user_us"] + usage["system_us"] >= 0
    if Path("/proc/self/io").exists():
        assert usage["wchar"] == 8 * MIB <= usage["rchar"] < 9 * MIB
    table = [line.split() for line in Path("/proc/self/mounts").read_text().splitlines()]
    mounts = settings("pfwkit_mount")
    assert [mount["fstype"] for mount in mounts] == [row[2] for row in table]
    assert {*mounts[0]} == {"hostname", "name", "value", "fstype"}
    assert "/proc" in [mount["value"] for mount in mounts]
    pfw("validate", "run")


@pytest.mark.parametrize("on_main", [True, False])
def test_the_main_thread_has_a_cpu_time_of_its_own(record, on_main):
    code = "import threading, time\ndef spin():\n while time.thread_time() < 0.3: pass\n"
    code += "spin()" if on_main else "threading.Thread(target=spin).start()"
    record(sys.executable, "-S", "-c", code)
    (usage,) = settings("pfwkit_usage")
    others = usage["user_us"] + usage["system_us"] - usage["main_thread_us"]
    assert (usage["main_thread_us"] if on_main else others) >= 280_000
    assert (others > 100_000) != on_main
    if Path("/proc/self/schedstat").exists():
        assert 0 <= usage["main_queued_us"] < usage["end_us"] - usage["start_us"]


@pytest.mark.parametrize(("code", "ending"), [(0, "exec-fork"), (1, "preload")])
def test_the_empty_file_of_a_wrapper_is_damage_only_after_a_failure(pfw, record, code, ending):
    record("sh", "-c", f': > "$DFTRACER_LOG_FILE-1-preload.pfw.gz"; exit {code}')
    assert [path.name for path in Path("run").glob("*.gz")] == [f"trace-1-{ending}.pfw.gz"]
    assert pfw("validate", "run", check=False).returncode == code


# ---- Launchers ----

LAUNCHERS = [
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("FLUX_TASK_RANK", "FLUX_JOB_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
]


@pytest.mark.parametrize(("rank", "size"), LAUNCHERS)
def test_ranks_share_a_folder_once(record, rank, size):
    tries = [(1, 2), (0, 2), (1, 2), (2, 3)]
    codes = [record("true", env={rank: str(r), size: str(n)}).returncode for r, n in tries]
    assert codes == [0, 0, 1, 1]
    assert sorted(args["value"] for args in settings("rank")) == [0, 1]
    assert [args["world_size"] for args in settings("pfwkit_recorder")] == [2, 2]


def test_a_batch_script_is_no_rank(record):
    record("true", env={"SLURM_PROCID": "0", "SLURM_NTASKS": "8"})
    assert not settings("rank")


def test_mistakes_with_a_launcher(pfw, mock, record):
    result = record("true", env={"PMI_RANK": "2", "PMI_SIZE": "2"})
    assert (result.returncode, b"name no rank" in result.stderr) == (1, True)
    env = {"PMI_RANK": "0", "PMI_SIZE": "2"}
    result = run(pfw.path, "record", "--tracer", mock, "true", env=env)
    assert (result.returncode, b"name it with -o" in result.stderr) == (2, True)
    Path("srun").symlink_to(shutil.which("true"))
    result = record("./srun")
    assert (result.returncode, b"put the launcher first" in result.stderr) == (0, True)


# ---- With the real tracer ----

WRITER = f"""
with open("data.bin", "wb", buffering=0) as file:
    for _ in range(3):
        file.write(bytes({MIB}))
"""
WRITES = 'name == "write" and fname like "*data.bin"'


def test_a_plain_program(pfw, record, tracer, tmp_path):
    Path("job.py").write_text(WRITER + "print('done'); raise SystemExit(5)")
    secret = {"API_TOKEN": "swordfish"}
    result = record(tracer / "bin/python", "job.py", tracer=tracer, env=secret, umask=0o077)
    assert (result.returncode, result.stdout) == (5, b"done\n")
    assert result.stderr == b"pfw: note: recorded in run; next, try 'pfw diagnose run'\n"
    assert events(pfw, WRITES, "bytes", "path") == [(str(MIB), f"{tmp_path}/data.bin")] * 3
    for path in Path("run").iterdir():
        data = path.read_bytes()
        text = gzip.decompress(data) if path.suffix == ".gz" else data
        assert b"swordfish" not in text and b"API_TOKEN" not in text
        assert not path.stat().st_mode & 0o077
    health = json.loads(pfw("compare", "run", "run", "--json").stdout)["variant_health"]
    assert [run["incomplete"] for run in health] == ["its command failed with exit code 5"]


def test_the_recorder_adds_no_calls(pfw, record, tracer):
    Path("job.py").write_text(WRITER)
    caching = {"PYTHONDONTWRITEBYTECODE": ""}
    record(tracer / "bin/python", "job.py", "argument", tracer=tracer, env=caching)
    assert list(Path("run").glob("names-*"))
    assert len(events(pfw, 'io_kind == "write" and scope != "system"', "path")) == 3


def test_an_annotated_python_program(pfw, record, tracer):
    script = f"""
from dftracer.python import dft_fn, dftracer
open("early.txt", "w").write("before the annotations start")
log = dftracer.initialize_log(logfile="elsewhere", data_dir=None, process_id=-1)
with dft_fn("app", name="save"):
    exec({WRITER!r})
log.finalize()
open("after.txt", "w").close()
"""
    Path("job.py").write_text(script)
    assert record(tracer / "bin/python", "job.py", tracer=tracer).returncode == 0
    assert events(pfw, 'cat == "app"', "name") == [("save",)]
    assert events(pfw, WRITES, "bytes") == [(str(MIB),)] * 3
    assert events(pfw, 'name == "write" and fname like "*early.txt"', "bytes") == [("28",)]
    assert not list(Path().glob("elsewhere*"))
    assert "missing `end`" not in pfw("validate", "run").stdout
    pfw("compare", "run", "run", "--fail-on-regression")


def test_annotations_start_while_threads_write(record, tracer):
    Path("job.py").write_text("""
import os, threading
from dftracer.python import dftracer
def write():
    fd = os.open("data.bin", os.O_WRONLY | os.O_CREAT)
    while not done.is_set():
        os.pwrite(fd, b"x", 0)
done = threading.Event()
for _ in range(8):
    threading.Thread(target=write).start()
dftracer.initialize_log(logfile=None, data_dir=None, process_id=-1)
done.set()
""")
    for _ in range(3):
        assert record(tracer / "bin/python", "job.py", tracer=tracer).returncode == 0
        shutil.rmtree("run")


@pytest.mark.parametrize("log_file", ["NULL", '"elsewhere"'])
def test_an_annotated_c_program(pfw, record, tracer, log_file):
    Path("job.c").write_text(f"""
#include <dftracer/dftracer.h>
#include <fcntl.h>
#include <unistd.h>
static void save(void) {{
    DFTRACER_C_FUNCTION_START();
    int fd = open("data.bin", O_WRONLY | O_CREAT, 0600);
    if (write(fd, "abc", 3) != 3 || close(fd)) _exit(1);
    DFTRACER_C_FUNCTION_END();
}}
int main(void) {{ DFTRACER_C_INIT({log_file}, NULL, NULL); save(); DFTRACER_C_FINI(); }}
""")
    package = next(tracer.glob("lib/python3*/site-packages/dftracer"))
    flags = f"-I{package}/include", f"-L{package}/lib64", f"-Wl,-rpath,{package}/lib64"
    subprocess.run([CC, "job.c", "-o", "job", *flags, "-ldftracer_core"], check=True)
    assert record("./job", tracer=tracer).returncode == 0
    assert events(pfw, f'name == "save" or {WRITES}', "name") == [("write",), ("save",)]
    pfw("compare", "run", "run", "--fail-on-regression")


def test_a_killed_program_is_incomplete(pfw, record, tracer):
    script = WRITER + "import os; os.kill(os.getpid(), 9)"
    result = record(tracer / "bin/python", "-c", script, tracer=tracer)
    assert (result.returncode, b"signal 9 ended it" in result.stderr) == (-9, True)
    assert "is incomplete" in pfw("compare", "run", "run").stderr


def test_ranks_under_mpirun(pfw, tracer):
    mpirun = ROOT / "scripts" / "mpirun-here.sh"
    if run(mpirun, "-n", 1, "true").returncode:
        pytest.skip("needs mpirun, and a network namespace for it")
    words = pfw.path, "record", "-o", "run", "--", tracer / "bin/python", "-c", WRITER
    result = run(mpirun, "-n", 2, *words)
    assert (result.returncode, result.stderr.count(b"recorded in run")) == (0, 1)
    assert sorted(events(pfw, WRITES, "rank")) == [("0",)] * 3 + [("1",)] * 3
    pfw("compare", "run", "run", "--fail-on-regression")


def test_the_examples_of_the_help(pfw, tracer):
    pfw("generate", "traces", 2, 100)
    examples = pfw("help", "record").stdout.partition("\nExamples:\n")[2]
    env = {"PATH": f"{pfw.path.parent}:{os.environ['PATH']}", "VIRTUAL_ENV": str(tracer)}
    result = run("bash", "-ec", examples, env=env)
    assert (result.returncode, b"recorded in run" in result.stderr) == (0, True)
    assert result.stdout
