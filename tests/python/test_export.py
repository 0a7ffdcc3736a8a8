"""Function.export. The libraries are called from C programs that have an empty environment."""

import argparse
import ctypes
import os
import re
import subprocess

import numpy as np
import pytest

import treadle
from treadle import _testing

args = argparse.Namespace(gain=3)
WEIGHTS = np.array([100.0, 0, 10, 0, 1])[::-2]


def run_c(exported, body, compiler=("cc", "-std=c99", "-pedantic")):
    """Runs the statements, in which SHOW(call) prints a status and its message."""
    folder, name = exported.library.parent, exported.header.stem
    (folder / "main.c").write_text(f"""
        #include <stdio.h>
        #include "{exported.header.name}"
        #define SHOW(...) do {{ int status = (__VA_ARGS__); \\
          printf("%d %s|", status, status ? {name}_error() : ""); }} while (0)
        int main(void) {{ {body} return 0; }}
    """)
    link = [exported.library, f"-Wl,-rpath,{folder}", "-o", folder / "main"]
    subprocess.run([*compiler, "-Wall", "-Werror", folder / "main.c", *link], check=True)
    drivers = {key: os.environ[key] for key in ["LD_LIBRARY_PATH"] if key in os.environ}
    done = subprocess.run(folder / "main", env=drivers, capture_output=True, text=True, check=True)
    return done.stdout.split("|")


def gather(out, table, picks, offset):
    out[:] = args.gain * table[picks] @ WEIGHTS + offset
    return np.sort(out)[::-1], out.sum()


def gather_arguments():
    return np.zeros(4), np.ones((2, 3)), np.zeros(4, np.int32), 0.5


GATHER = """
    double out[4], table[6] = {1, 2, 3, 4, 5, 6}, total;
    int32_t picks[4] = {1, 0, -1, 0};
    treadle_float64_1d o = {out, {4}}, shorter = {out, {3}}, none = {0, {4}}, over = {table, {4}};
    treadle_const_float64_2d t = {table, {2, 3}}, turned = {table, {2, 3}, {1, 2}};
    treadle_const_int32_1d p = {picks, {4}};
    treadle_float64_1d sorted;
    SHOW(g_call(o, t, p, 0.25, &sorted, &total));
    printf("%.2f %.2f %.2f|", out[1], sorted.data[0], total);
    printf("%.2f %d|", sorted.data[3 * sorted.strides[0]], (int)sorted.shape[0]);
    g_free(sorted.memory);
    SHOW(g_call(shorter, t, p, 0, 0, 0));
    SHOW(g_call(o, turned, p, 0, 0, 0));
    SHOW(g_call(over, t, p, 0, 0, 0));
    SHOW(g_call(none, t, p, 0, 0, 0));
    picks[2] = 7;
    SHOW(g_call(o, t, p, 0, 0, 0));
    picks[2] = 0;
    SHOW(g_call(o, t, p, 0, 0, 0));
"""


@pytest.mark.parametrize("place", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_c_gets_results_and_a_status_for_each_broken_guard_or_check(tmp_path, place):
    arch = ["sm_80", *(f"sm_{c.capability}" for c in treadle.compute_capabilities())]
    options = {"arch": arch} if place == "cuda" else {"target": "cpu"}
    exported = treadle.jit(gather).export(*gather_arguments(), path=tmp_path / "libg.so", **options)
    assert exported == (tmp_path / "libg.so", tmp_path / "g.h")
    ok, values, last, short, turned, overlap, null, index, again, _ = run_c(exported, GATHER)

    out = np.zeros(4)
    ordered, total = gather(out, np.arange(1.0, 7).reshape(2, 3), np.array([1, 0, -1, 0]), 0.25)
    assert ok == again == "0 "
    assert (values, last) == (f"{out[1]:.2f} {ordered[0]:.2f} {total:.2f}", f"{ordered[3]:.2f} 4")
    assert re.match(r"(?s)1 .*takes\n  out: \[4\].*given\n  out: \[3\]", short)
    assert re.match(r"(?s)1 .*given.*table: \[2, 3\], strides \[1, 2\]", turned)
    assert re.match(r"(?s)1 .*no written array overlaps another", overlap)
    assert null == "1 out has no data"
    assert re.match(r"(?s)2 IndexError: index 7 is out of bounds.*table\[picks\]", index)

    dynamic = subprocess.check_output(["objdump", "-pT", exported.library], text=True)
    system = r"lib(c|m|mvec|dl|pthread|gcc_s|stdc\+\+)\.so.*|ld-linux.*"
    assert all(re.fullmatch(system, name) for name in re.findall(r"NEEDED +(\S+)", dynamic))
    assert set(re.findall(r"\.text.* (\S+)\n", dynamic)) - {"g_use_stream"} == {
        "g_call",
        "g_error",
        "g_free",
    }


def scale(double, new, π):  # */ #error "text stays text" \
    double *= π
    if new:
        raise ValueError('*/ "quoted" %s {}')


def test_any_size_takes_other_shapes_and_names_stay_clear_of_c(tmp_path):
    exported = treadle.jit(scale, target="cpu").export(
        np.ones((4, 4), np.complex64), False, np.float32(2), path=tmp_path / "s.so", any_size=True
    )
    body = """
        treadle_complex64 data[6] = {{1, 2}};
        treadle_complex64_2d a = {data, {2, 3}};
        SHOW(s_call(a, false, 4));
        printf("%g|", data[0].imag);
        SHOW(s_call(a, true, 4));
    """
    ok, value, raised, _ = run_c(exported, body, ("c++", "-Wno-deprecated"))
    assert (ok, value) == ("0 ", "8")
    assert raised.startswith('2 ValueError: */ "quoted" %s {}')


def test_a_library_for_other_gpus_holds_each_and_says_that_none_is_here(tmp_path):
    here = {capability // 10 for capability, _ in treadle.compute_capabilities()}
    others = [f"sm_{n}" for n in (75, 80, 90) if n // 10 not in here]
    exported = treadle.jit(gather).export(*gather_arguments(), path=tmp_path / "g.so", arch=others)
    assert f"It has code for {', '.join(others)}." in exported.header.read_text()
    assert exported.library.read_bytes().count(b"\x7fELF") == 1 + 6 * len(others)  # 5 copy kernels
    body = GATHER[: GATHER.index("SHOW")] + "SHOW(g_call(o, t, p, 0, &sorted, &total));"
    status = run_c(exported, body, ("cc", "-Wno-unused-variable"))[0]
    assert status.startswith("4 ")
    assert (_testing.gpu_absence() or f"code only for {' '.join(others)}") in status


class Model:
    def __init__(self):
        self.weights = np.arange(3.0)

    def predict(self, x, bias=1.0):
        return (x * self.weights).sum() + bias


def test_a_method_holds_its_objects_state_and_its_defaults(tmp_path):
    compiled = treadle.jit(Model().predict, target="cpu")
    body = """
        double x[3] = {1, 10, 100}, y;
        SHOW(m_call((treadle_const_float64_1d){x, {3}}, &y));
        printf("%g", y);
    """
    assert run_c(compiled.export(np.ones(3), path=tmp_path / "m.so"), body) == ["0 ", "211"]


def in_a_dict(a):
    return {"a": a + 1}


def either(a):
    if a[0] > 0:
        return a + 1
    return a.sum()


def into_a_global(a):
    WEIGHTS[0] = a[0]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (in_a_dict, r'(?s)C has no form for it.*return \{"a"'),
        (either, "returns differ in their types"),
        (into_a_global, "changes the outer array WEIGHTS"),
    ],
)
def test_what_c_cannot_express_is_refused_and_writes_nothing(tmp_path, function, message):
    with pytest.raises(treadle.CompileError, match=message):
        treadle.jit(function, target="cpu").export(np.ones(3), path=tmp_path / "libf.so")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("name", "prefix"), [("cuda-energy", "cuda_energy"), ("tr", "v_tr")])
def test_the_librarys_name_gives_the_prefix(tmp_path, name, prefix):
    path = tmp_path / f"lib{name}.so"
    exported = treadle.jit(scale, target="cpu").export(np.ones(4), False, 2.0, path=path)
    assert f"int {prefix}_call(" in exported.header.read_text()
    assert hasattr(ctypes.CDLL(path), f"{prefix}_call")


def test_a_path_that_is_no_librarys_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"must end in \.so"):
        treadle.jit(either).export(np.ones(3), path=tmp_path / "model.py")
    with pytest.raises(ValueError, match="-1 cores"):
        treadle.jit(either).export(np.ones(3), path=tmp_path / "f.so", cores=-1)


def test_a_header_that_the_user_wrote_is_not_replaced(tmp_path):
    (tmp_path / "f.h").write_text("int mine;")
    with pytest.raises(FileExistsError, match=r"f\.h, which no export wrote"):
        treadle.jit(shifted).export(np.ones(3), path=tmp_path / "libf.so")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["int mine;"]


def transformed(rows):
    return np.fft.fft(rows)


def test_the_header_says_once_what_any_size_leaves_fixed(tmp_path):
    compiled = treadle.jit(transformed, target="cpu")
    exported = compiled.export(np.ones((9, 4)), path=tmp_path / "t.so", any_size=True)
    guards = re.findall(r"/\*   (.*[<=]=.*) \*/", exported.header.read_text())
    assert guards == ["2 <= rows_n0", "2 <= rows_n1", "rows_n1 == 4"]


def copied_with_gaps(a):
    a += 1
    return a @ a.T


@pytest.mark.gpu
def test_a_gpu_copies_arrays_with_gaps_and_loads_no_compiler(tmp_path):
    compiled = treadle.jit(copied_with_gaps, target="cuda")
    exported = compiled.export(np.ones((300, 600))[:, ::2], path=tmp_path / "c.so")
    body = """
        static double a[300][600];
        char line[4096];
        treadle_float64_2d given = {a[0], {300, 300}, {600, 2}}, product;
        FILE* maps;
        SHOW(c_call(given, &product));
        printf("%g %g %g|", a[299][598], a[299][599], product.data[301]);
        for (maps = fopen("/proc/self/maps", "r"); fgets(line, sizeof line, maps);) puts(line);
    """
    ok, values, loaded = run_c(exported, body)
    assert (ok, values) == ("0 ", "1 0 300")
    assert "libcuda" in loaded
    assert "nvrtc" not in loaded


def shifted(a):
    return a - a.mean()


@pytest.mark.gpu
def test_arrays_on_the_gpu_stay_there_in_the_callers_stream(tmp_path):
    cupy = pytest.importorskip("cupy")

    class Array(ctypes.Structure):
        _fields_ = [(name, ctypes.c_int64) for name in ("data", "n", "stride", "device", "memory")]

    exported = treadle.jit(shifted).export(np.ones(99), path=tmp_path / "s.so", target="cuda")
    library, result = ctypes.CDLL(exported.library), Array()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        a = cupy.arange(99.0)
        library.s_use_stream(0, ctypes.c_void_p(stream.ptr))
        assert library.s_call(Array(a.data.ptr, 99, 1, 1), ctypes.byref(result)) == 0
        assert (result.n, result.device & 1) == (99, 1)
        memory = cupy.cuda.MemoryPointer(cupy.cuda.UnownedMemory(result.data, a.nbytes, None), 0)
        np.testing.assert_array_equal(cupy.ndarray(99, float, memory).get(), np.arange(-49, 50))
    library.s_free(ctypes.c_void_p(result.memory))
