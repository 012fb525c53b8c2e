import warnings

import pytest
import torch
from torch.overrides import TorchFunctionMode

from alframe import herd, mmd
from alframe.kernels.discrepancy import integrate
from alframe.kernels.kernel import Kernel

KERNELS = ["rbf", "laplacian", "linear", "polynomial"]
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


class HostReads(TorchFunctionMode):
    """Stands in for a GPU with meta tensors, which hold no values: a read by the host raises.

    Only a test of truth is let through, and counted. It is answered as sound features would answer it.
    """

    count = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        if function is torch.Tensor.__bool__ and args[0].is_meta:
            self.count += 1
            return True
        return function(*args, **(kwargs or {}))


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("rows", [1000, 20_001])
def test_the_host_reads_nothing_for_a_pick(kernel, rows):
    counts = []
    for k in (1, 6):
        with HostReads() as reads:
            picks = herd(torch.empty(rows, 80, device="meta"), k, 1.0, kernel=kernel)
        assert picks.is_meta
        assert picks.shape == (k,)
        counts.append(reads.count)
    assert counts[0] == counts[1] > 0


def test_a_pick_copies_nothing_between_devices(operations):
    copies = []
    for k in (1, 6):
        with HostReads(), operations() as seen:
            herd(torch.empty(1000, 80, device="meta"), k, 1.0)
        copies.append(sum(name in ("_to_copy", "copy_", "lift_fresh") for name in seen.names))
    assert copies[0] == copies[1] > 0


@needs_cuda
@pytest.mark.parametrize("kernel", KERNELS)
def test_cuda_agrees_with_the_cpu(kernel, cube):
    features = cube(1000, 40)
    picks = herd(features.cuda(), 30, kernel=kernel)
    assert picks.is_cuda
    assert torch.equal(picks.cpu(), herd(features, 30, kernel=kernel))
    assert mmd(features.cuda(), picks, whiten=True) == pytest.approx(mmd(features, picks, whiten=True), 1e-4)
    values = features[picks.cpu()].double().norm(dim=1)
    on_cpu, on_cuda = (integrate(x, picks, values, Kernel(kernel), 1e-4) for x in (features, features.cuda()))
    assert float(on_cuda) == pytest.approx(float(on_cpu))


@needs_cuda
def test_cuda_does_not_synchronise_for_a_pick(cube):
    features, counts = cube(30_000, 40).cuda(), []
    herd(features, 1)
    for k in (1, 50):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            torch.cuda.set_sync_debug_mode("warn")
            try:
                herd(features, k)
            finally:
                torch.cuda.set_sync_debug_mode("default")
        counts.append(sum("synchronizing CUDA operation" in str(warning.message) for warning in caught))
    assert counts[0] == counts[1] > 0
