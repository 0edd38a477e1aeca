"""segments and an index of reduce by NumPy, whose f16, ties and NaN are not the program's own."""

import numpy as np

from rankbench import plugin


def numbers(case):
    if case.dtype == "bfloat16":
        return (case.x.astype(np.uint32) << 16).view(np.float32)
    return case.x.astype(np.float32)


@plugin.segments(space="host", dtypes="f16, bf16", ops="sum, argmin", keeps_nan=True, name="numpy")
def by_segments(case):
    offsets = np.arange(case.segments + 1) * case.length if case.offsets is None else case.offsets

    def run():
        for i, part in enumerate(np.split(numbers(case), offsets[1:-1])):
            if case.op == "sum":
                case.results[i] = part.sum()
            else:
                case.results[i] = part.min(initial=np.inf)
                case.indices[i] = part.argmin() if len(part) else -1

    return run


@plugin.reduce(space="host", dtypes="f16, bf16", ops="argmin", keeps_nan=True, name="numpy")
def whole(case):
    def run():
        case.result[0], case.index[0] = numbers(case).min(), numbers(case).argmin()

    return run
