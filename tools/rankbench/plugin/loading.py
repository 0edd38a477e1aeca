"""Runs a plug-in's file for bench/plugin/python.c, and gives it an entry like a shared object's."""

import ctypes
import io
import os
import sys
import types
from pathlib import Path

from rankbench import plugin
from rankbench.plugin import abi
from rankbench.plugin.variant import Variant, report_exception


class Loader:
    def __init__(self, bridge: abi.Bridge) -> None:
        self._bridge = bridge
        self._entries: dict[Path, abi.PluginEntry] = {}
        self._folder: Path | None = None

    def open(self, path: bytes, problem: int, size: int) -> int | None:
        file = Path(os.fsdecode(path))
        try:
            if file.resolve() not in self._entries:
                self._entries[file.resolve()] = self._entry_of(file)
        except BaseException as error:  # ctypes would print it and go on, even SystemExit
            text = report_exception(error)
            ctypes.memmove(problem, text, min(len(text), size - 1))
            return None
        return ctypes.addressof(self._entries[file.resolve()])

    def _import_from(self, folder: Path) -> None:
        """Two builds have modules of the same names, so those beside the last file are dropped."""
        if self._folder == folder:
            return
        if self._folder:
            sys.path.remove(str(self._folder))
            for name, module in list(sys.modules.items()):
                file = (
                    vars(module).get("__file__") if isinstance(module, types.ModuleType) else None
                )
                top = self._folder / name.partition(".")[0]
                if file and (Path(file).is_relative_to(top) or Path(file).with_suffix("") == top):
                    del sys.modules[name]
        sys.path.append(str(folder))
        self._folder = folder

    def _entry_of(self, file: Path) -> abi.PluginEntry:
        # A name of its own, since two files may have one name, or that of a package.
        module = types.ModuleType(f"rankbench_plugin_{len(self._entries)}")
        module.__file__ = str(file)
        sys.modules[module.__name__] = module
        self._import_from(file.parent)
        plugin.declarations.clear()
        # Not by an import, whose cached bytecode may be older than the file that was hashed.
        exec(compile(file.read_bytes(), file, "exec"), vars(module))
        if not plugin.declarations:
            raise ValueError("it declares no variant; use a decorator such as @plugin.reduce")
        variants = [Variant(declared, self._bridge) for declared in plugin.declarations]

        def declare(address: int) -> None:
            for variant in variants:
                variant.add_to(address)

        return abi.PluginEntry(abi.VERSION, abi.Callback(declare))


# The program keeps only the addresses of these.
_callbacks: list[object] = []


def start(bridge_address: int) -> None:
    # The interpreter is never shut down, so nothing else would flush a plug-in's output.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)
    bridge = abi.Bridge.from_address(bridge_address)
    bridge.open = callback = abi.Open(Loader(bridge).open)
    _callbacks.append(callback)
