"""Runs one command, importing only what that command needs.

Any Python 3 can read this file, so that a cluster's old one gets a message and no traceback.
"""

import gc
import importlib
import signal
import sys
import traceback

COMMANDS = ("submit", "report", "compare", "check")
MIN_PYTHON = (3, 10)
BAD_USAGE = 2
INTERRUPTED = 128 + signal.SIGINT


def refuse(message: str) -> int:
    print("rankbench: " + message, file=sys.stderr)
    return BAD_USAGE


def main(argv: "list[str]") -> int:
    if not argv or argv[0] not in COMMANDS:
        return refuse("the Python package runs " + ", ".join(COMMANDS))
    command = argv[0]
    other_python = "load a Python module, or name another Python in RANKBENCH_PYTHON"
    if sys.version_info < MIN_PYTHON:
        oldest = ".".join(map(str, MIN_PYTHON))
        return refuse(
            f"{command} needs Python {oldest} or later, and {sys.executable} is "
            f"{sys.version.split()[0]}; {other_python}"
        )
    gc.set_threshold(100000)  # large tables are many objects that all stay alive
    try:
        module = importlib.import_module("rankbench." + command)
        gc.freeze()  # the modules stay alive too
        code: int = module.main(argv[1:])
    except ModuleNotFoundError as missing:
        package = str(missing.name).partition(".")[0]
        if package == "rankbench":
            return refuse(f"{missing}; install rankbench again")
        return refuse(
            f"{command} needs the package {package}, which {sys.executable} lacks; run "
            f"`make setup` in the source tree, or `pip install pandas matplotlib PyYAML`, "
            f"or {other_python}"
        )
    except KeyboardInterrupt:
        return INTERRUPTED
    except MemoryError:
        return refuse(f"{command} ran out of memory; give it fewer runs, or more memory")
    except Exception as error:  # Python would exit with 1, which is a verdict
        place = traceback.extract_tb(error.__traceback__)[-1]
        return refuse(
            f"{command} stopped on an error that it does not expect, at {place.filename}:"
            f"{place.lineno}: {type(error).__name__}: {error}"
        )
    return code


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
