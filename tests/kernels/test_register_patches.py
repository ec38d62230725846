"""The cross-product loops, for each processor whichever this one is."""

import re

import llvmlite.binding as llvm
import numba
import numpy as np
import pytest

from unitless.kernels import gram, jit, patches

PROCESSORS = {
    "AVX2": ("x86_64-unknown-linux-gnu", "haswell", "+avx2,+fma", "ymm"),
    "AVX-512": ("x86_64-unknown-linux-gnu", "skylake-avx512", "+avx2,+fma,+avx512f", "zmm"),
    "NEON": ("aarch64-unknown-linux-gnu", "neoverse-n1", "+neon", ".2d"),
}
SIZE, ROWS = 19, 24


@pytest.fixture(scope="module", params=PROCESSORS)
def compiled(request):
    """A processor's name and patch shape, and `add_tile` compiled here with that shape."""
    triple, _, features, _ = PROCESSORS[request.param]
    shape, source = patches.shape_for(triple, features), gram.add_tile
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(patches, "_shape", lambda _: shape)
        add_tile = jit.dispatcher(source, None)
        add(add_tile, np.zeros((SIZE + gram.OVERHANG, ROWS)), patches.ROUNDED)
    return request.param, shape, add_tile


def add(add_tile, tile, mode):
    weights = tile[SIZE] if mode == patches.PRECISE_WEIGHTED else 1
    norms = np.sqrt((weights * tile**2).sum(1))
    panel, totals = np.zeros((2, 1000)), np.zeros((2, 1000))
    add_tile(tile, SIZE, ROWS, norms, mode, np.zeros((1, 2), np.int64), 1, panel, totals)
    return [totals.sum(0)[gram.row_start(i) + j] for i in range(SIZE) for j in range(i + 1)]


@pytest.mark.parametrize("mode", [patches.ROUNDED, patches.PRECISE, patches.PRECISE_WEIGHTED])
def test_every_shape_gives_the_same_sums(compiled, mode):
    tile = np.random.default_rng(0).integers(1, 99, (SIZE + gram.OVERHANG, ROWS)).astype(float)
    weights = tile[SIZE] if mode == patches.PRECISE_WEIGHTED else 1
    expected = (weights * tile[:SIZE]) @ tile[:SIZE].T
    assert add(compiled[2], tile, mode) == expected[np.tril_indices(SIZE)].tolist()


@pytest.mark.skipif(bool(numba.config.BOUNDSCHECK), reason="bounds checks take registers")
def test_no_sum_leaves_its_register(compiled):
    name, shape, add_tile = compiled
    triple, cpu, features, register = PROCESSORS[name]
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple(triple).create_target_machine(cpu, features, opt=3)
    module = llvm.parse_assembly(add_tile.inspect_llvm(add_tile.signatures[0]))
    module.triple, module.data_layout = triple, str(machine.target_data)
    # A label, no other label, and then a jump back to it.
    loop = r"^(\.LBB\w+):\n((?:\t.*\n)*?)\t[jb][\w.]*\t\1$"
    multiplications = set()
    for _, body in re.findall(loop, machine.emit_assembly(module), re.MULTILINE):
        if fused := re.findall(r"\t(?:vfmadd|vfmsub|fmla)\w*\t(.*)", body):
            assert not re.search(r"\b(rsp|sp)\b", body), body
            assert all(register in operands for operands in fused), body
            multiplications.add(len(fused))
    rounded, precise = shape.rounded_height, shape.precise_height
    assert multiplications == {4 * rounded, 8 * precise, 13 * precise}
