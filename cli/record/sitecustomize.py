"""Works around three faults that DFTracer 2.2 has when it is preloaded into Python.

The build embeds this file in pfw, and `pfw record` puts it on the command's PYTHONPATH.

1. Annotations start a second instance of the tracer. Its finalize() frees what the first still
   uses, so the next open() crashes. The first finalizes at exit anyway.
2. Its initialize() drops the buffer of earlier events, yet remembers which names were defined in
   it. It may also move the trace out of the run folder.
3. In `python train.py ARG`, "train.py" is defined as a string, and then used as a file's name.

Every Python process runs this, so it imports as little as it can.
"""

import os
import sys

EXTENSIONS = ("dftracer.dftracer", "dftracer.dftracer_dbg")
FOLDER = os.path.dirname(os.environ.get("DFTRACER_LOG_FILE", ""))
BLANKED = dict.fromkeys([*range(32), *b"()\\\"'|"], " ")
HOST = os.uname().nodename.translate(BLANKED)

# A pointer to the buffer's shared_ptr, and its compress_and_write_if_needed(size, force). They are
# private, so they are used only in the version whose layout is known. Its finalize() would free the
# buffer under other threads.
KNOWN_CORE = rb"/.*/libdftracer_core(-\w+)?\.so\.4\.3\.0"
BUFFER = "_ZZN8dftracer9SingletonINS_13BufferManagerEE12instance_refEvE18singleton_instance"
FLUSH = "_ZN8dftracer13BufferManager28compress_and_write_if_neededEmb"


def command_strings():
    """The command line as the tracer records it, and each word that it may take for the program."""
    with open("/proc/self/cmdline", "rb") as file:
        words = os.fsdecode(file.read()).translate({**BLANKED, 0: "\0"}).split("\0")[:-1]
    return {";".join(words), "DEFAULT", "DEFAULT-spawn", *map(os.path.basename, words[:4])}


def paths_in_use():
    """Paths that the process has met, and is likely to meet again."""
    paths = {os.getcwd(), os.devnull, "/dev/shm", "/dev/urandom", *sys.path_importer_cache}
    for module in list(sys.modules.values()):
        if isinstance(module, type(sys)):  # a plain getattr would load a lazy module
            paths.add(object.__getattribute__(module, "__dict__").get("__file__"))
    descriptors = [f"/proc/self/fd/{fd}" for fd in os.listdir("/proc/self/fd")]
    paths.update(os.readlink(link) for link in descriptors if os.path.isfile(link))
    return {path for path in paths if isinstance(path, str) and path}


def definition(kind, name):
    """The tracer's hash is every second byte of the MD5, so a wrong guess misnames nothing."""
    try:
        from _md5 import md5
    except ImportError:
        from hashlib import md5

    value, pid = md5(os.fsencode(name)).digest()[::2].hex(), os.getpid()
    args = f'"hostname":"{HOST}","name":"{name.translate(BLANKED)}","value":"{value}"'
    head = f'"name":"{kind}","cat":"dftracer","ph":"M","pid":{pid},"tid":{pid}'
    return f'{{{head},"args":{{{args}}}}}\n'


def open_untraced(path, flags):
    """The tracer skips a call whose dir_fd it does not know, and an absolute path ignores it."""
    return os.open(os.path.abspath(path), flags, 0o666, dir_fd=0)


def write_names(restarting):
    path = os.path.join(FOLDER, f"names-{HOST}-{os.getpid()}.pfw")
    try:
        names, pack = [("FH", sys.argv[0])], bytes
        if restarting:
            import gzip

            names = [("SH", name) for name in command_strings()]
            names += [("FH", name) for name in paths_in_use()]
            path, pack = f"{path[:-4]}-all.pfw.gz", gzip.compress
        text = "".join(definition(kind, name) for kind, name in sorted(names))
        with open(path, "ab", opener=open_untraced) as file:
            file.write(pack(os.fsencode(text)))
    except (OSError, ValueError) as error:
        print(f"pfw: warning: some files will have no name: {error}", file=sys.stderr)


def save_buffer():
    """Writes out the trace so far. The tracer has no public call for that."""
    try:
        import ctypes
        import re

        with open("/proc/self/maps", "rb", opener=open_untraced) as maps:
            loaded = re.search(KNOWN_CORE, maps.read())
        if not loaded:
            raise ValueError("it is not DFTracer 2.2")
        core = ctypes.CDLL(os.fsdecode(loaded[0]), os.RTLD_NOLOAD)
        manager, flush = ctypes.POINTER(ctypes.c_void_p).in_dll(core, BUFFER), core[FLUSH]
    except (ImportError, OSError, ValueError, AttributeError) as error:
        print(f"pfw: warning: events before initialize_log() are lost: {error}", file=sys.stderr)
        return
    if manager and manager[0]:
        flush(ctypes.c_void_p(manager[0]), ctypes.c_size_t(0), True)
        core.fflush(None)  # the tracer closes its stream without this


def adapt(module):
    start = module.initialize

    def initialize(log_file=None, data_dirs=None, process_id=-1):
        module.initialize = lambda *args, **keywords: None
        write_names(restarting=True)
        save_buffer()
        start(log_file=None, data_dirs=data_dirs, process_id=process_id)

    module.initialize = initialize
    module.finalize = lambda: None


class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        if name not in EXTENSIONS:
            return None
        from importlib.machinery import PathFinder

        spec = PathFinder.find_spec(name, path)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_adapt(module):
                execute(module)
                adapt(module)

            spec.loader.exec_module = execute_and_adapt
        return spec


def run_hidden_sitecustomize():
    """Runs the environment's own sitecustomize, which this file hides."""
    here = os.path.dirname(__file__)
    sys.path[:] = [entry for entry in sys.path if entry != here]
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this)


if FOLDER and os.environ.get("DFTRACER_INIT") == "PRELOAD":
    sys.meta_path.insert(0, Finder)
    arguments = getattr(sys, "argv", [])
    if len(arguments) > 1 and "/" not in arguments[0] and os.path.isfile(arguments[0]):
        write_names(restarting=False)
run_hidden_sitecustomize()
