"""A declared variant as the C interface takes it: its description, its set-up and its run."""

import ctypes
import inspect
import operator
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from ctypes import c_char_p, c_double, c_int64, c_void_p
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rankbench.plugin import Declaration, Words, abi
from rankbench.plugin.cases import Case, Cg, Skip

READERS = {
    abi.COUNT: ("rb_param_count", c_int64),
    abi.REAL: ("rb_param_real", c_double),
    abi.WORD: ("rb_param_word", c_char_p),
}


def report_exception(error: BaseException) -> bytes:
    """Prints the traceback without our own frames. Returns it as one line, the cause first."""
    trace = traceback.TracebackException.from_exception(error)
    trace.stack[:] = (f for f in trace.stack if Path(f.filename).parent != Path(__file__).parent)
    sys.stderr.write("".join(trace.format()))
    places = [f"{Path(f.filename).name}:{f.lineno} in {f.name}" for f in reversed(trace.stack)]
    where = f" (at {', from '.join(places)})" if places else ""
    if isinstance(error, ModuleNotFoundError):
        where += f"; the Python is {sys.executable}, and RANKBENCH_PYTHON can name another"
    return f"{type(error).__name__}: {str(error)[:500]}{where}".encode(errors="replace")


@dataclass(frozen=True)
class Stream:
    """A cudaStream_t, by CUDA's protocol for Python."""

    address: int

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.address


def make_stream_current(case: Case) -> None:
    """In the libraries that the plug-in has imported. Triton follows PyTorch."""
    if case.gpu_index is None:
        return
    if torch := sys.modules.get("torch"):
        torch.cuda.set_stream(torch.cuda.ExternalStream(case.stream, case.gpu_index))
    if cupy := sys.modules.get("cupy"):
        if hasattr(cupy.cuda.Stream, "from_external"):  # from CuPy 14 on
            stream = cupy.cuda.Stream.from_external(Stream(case.stream))
        else:
            stream = cupy.cuda.ExternalStream(case.stream)
        stream.__enter__()  # CuPy would forget a use() at the end of the plug-in's next `with`


def _listed(words: Words) -> bytes:
    return (words if isinstance(words, str) else ", ".join(words)).encode()


def _param(name: str, default: int | float | Sequence[str]) -> abi.Param:
    if isinstance(default, bool | str) or not (isinstance(default, int | float) or default):
        raise TypeError(f"the key {name!r} needs a number as its default, or a list of words")
    if isinstance(default, int):
        return abi.Param(name.encode(), None, abi.COUNT, b"%d" % default)
    if isinstance(default, float):
        most = sys.float_info.max
        return abi.Param(name.encode(), None, abi.REAL, b"%r" % default, -most, most)
    return abi.Param(name.encode(), None, abi.WORD, default[0].encode(), words=_listed(default))


class Variant:
    """It owns the callbacks, so it must last as long as the program may call them."""

    def __init__(self, declared: Declaration, bridge: abi.Bridge) -> None:
        self._declared, self._bridge = declared, bridge
        self._params = [_param(name, default) for name, default in declared.params.items()]
        self._description = abi.Variant(
            declared.name.encode(),
            (inspect.getdoc(declared.setup) or "").partition("\n")[0].encode() or None,
            abi.SPACES[declared.space],
            _listed(declared.dtypes),
            _listed(declared.ops) or None,
            (abi.Param * (len(self._params) + 1))(*self._params),
            abi.SYNCHRONOUS * declared.synchronous
            | abi.KEEPS_NAN * declared.keeps_nan
            | abi.USES_MPI * declared.uses_mpi,
        )
        self._runs: dict[int, Callable[[], Any]] = {}  # by the address of their arguments
        self._steps = abi.Callback(self._set_up), abi.Callback(self._run)
        self._failed: set[int] = set()
        self._release = abi.Callback(self._forget)

    def add_to(self, plugin: int) -> None:
        function = f"rb_add_{self._declared.kind.workload}"
        abi.call(function, None, c_void_p(plugin), ctypes.byref(self._description), *self._steps)

    def _forget(self, address: int) -> None:
        self._runs.pop(address, None)
        self._failed.discard(address)

    def _end_case(self, address: int, error: BaseException) -> None:
        """The rest of a batch is still called, since other ranks may wait for its messages."""
        if address in self._failed:
            return
        self._failed.add(address)
        context = c_void_p(self._declared.kind.layout.from_address(address).context)
        if isinstance(error, Skip):
            abi.call("rb_skip", None, context, b"%s", str(error).encode(errors="replace"))
        else:
            self._bridge.fail(context, report_exception(error))

    def _values(self, context: c_void_p) -> Iterator[tuple[str, object]]:
        for param in self._params:
            value = abi.call(*READERS[param.type], context, param.name)
            yield param.name.decode(), value.decode() if param.type == abi.WORD else value

    def _set_up(self, address: int) -> None:
        declared = self._declared
        args = declared.kind.layout.from_address(address)
        context = c_void_p(args.context)
        abi.call("rb_defer", None, context, self._release, c_void_p(address))
        try:
            case = declared.kind(
                args, self._bridge.gpu_index() if declared.space == "gpu" else None
            )
            make_stream_current(case)
            run = declared.setup(case, **dict(self._values(context)))
            make_stream_current(case)  # the set-up may have imported a library
            if not callable(run):
                raise TypeError(f"{declared.setup.__name__} must return the function to time")
            self._runs[address] = run
        except BaseException as error:  # ctypes would print it and go on, even SystemExit
            self._end_case(address, error)

    def _run(self, address: int) -> None:
        try:
            returned = self._runs[address]()
            if self._declared.kind is Cg:
                if returned is None:
                    raise TypeError("a solver's run must return its number of iterations")
                abi.CgArgs.from_address(address).iterations = operator.index(returned)
        except BaseException as error:
            self._end_case(address, error)
