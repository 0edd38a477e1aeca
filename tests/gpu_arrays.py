"""The same few steps in CuPy and in PyTorch, for the tests of the package."""

import numpy as np
import pytest


class WithCuPy:
    def __init__(self):
        self.cupy = pytest.importorskip("cupy")
        self.array, self.host, self.zeros = self.cupy.asarray, self.cupy.asnumpy, self.cupy.zeros

    def sparse(self, host):
        return pytest.importorskip("cupyx.scipy.sparse").csr_matrix(host)

    def parts(self, own):
        return own.indptr, own.indices, own.data

    def coo(self, own):
        return own.tocoo()

    def busy_stream(self):
        stream = self.cupy.cuda.Stream(non_blocking=True)
        wait = (
            'extern "C" __global__ void wait() { for (int i = 0; i < 99; i++) __nanosleep(1e6); }'
        )
        self.delay = lambda: self.cupy.RawKernel(wait, "wait")((1,), (1,), ())
        return stream


class WithPyTorch:
    def __init__(self):
        self.torch = pytest.importorskip("torch")

    def array(self, host):
        return self.torch.tensor(host, device="cuda")

    def zeros(self, count, dtype):
        return self.torch.zeros(count, dtype=getattr(self.torch, dtype), device="cuda")

    def host(self, array):
        return array.cpu().numpy()

    def sparse(self, host):
        indices = (self.array(part.astype(np.int64)) for part in (host.indptr, host.indices))
        return self.torch.sparse_csr_tensor(*indices, self.array(host.data), host.shape)

    def parts(self, own):
        return own.crow_indices(), own.col_indices(), own.values()

    def coo(self, own):
        return own.to_sparse_coo()

    def busy_stream(self):
        self.delay = lambda: self.torch.cuda._sleep(10**8)
        return self.torch.cuda.stream(self.torch.cuda.Stream())
