"""`treadle cc` where gcc or clang stood, and its programs where Treadle is not."""

import shutil
from pathlib import Path

import pytest

from c_programs import COMMAND, cc, needs_cc, run, with_gcc, with_treadle, written

pytestmark = needs_cc

CLANG = "clang-19"
KERNEL = """\
#include "kernel.h"
void scale(int n, double* a) {
  int unused;
  for (int i = 0; i < n; ++i) a[i] *= FACTOR;
  int unused_too;
}
"""
MAIN = """\
#include <stdio.h>
#include "kernel.h"
int main(void) { double a[] = {1, 2, 3}; scale(3, a); printf("%g\\n", a[2]); }
"""
FLAGS = ["-Iinclude", "-DFACTOR=2", "--treadle-target=cpu"]


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "include").mkdir()
    (tmp_path / "include" / "kernel.h").write_text("void scale(int n, double* a);\n")
    (tmp_path / "kernel.c").write_text(KERNEL)
    (tmp_path / "main.c").write_text(MAIN)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def assert_lifted(program, **environment):
    done = run(program, TREADLE_EXPLAIN="1", **environment)
    assert done.stdout == "6\n"
    assert "kernel.c:4:3: remark: the loops run on cpu" in done.stderr


def test_make_builds_with_it_and_runs_the_result(project):
    (project / "Makefile").write_text("check: main\n\t./main\nmain: main.o kernel.o\n")
    variables = f"CC={COMMAND} cc", f"CFLAGS={' '.join(FLAGS)}"
    done = run("make", "--no-print-directory", *variables, TREADLE_EXPLAIN="1")
    assert done.stdout.endswith("6\n")
    assert "the loops run on cpu" in done.stderr


def test_cmake_builds_with_it(project):
    (project / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.20)\nproject(p C)\nadd_executable(main main.c kernel.c)\n"
        "target_include_directories(main PRIVATE include)\n"
    )
    run("cmake", "-B", "out", "-G", "Ninja", CC=f"{COMMAND} cc", CFLAGS=" ".join(FLAGS[1:]))
    run("ninja", "-C", "out")
    assert_lifted("out/main")


def test_its_objects_link_with_any_compiler_and_into_libraries(project):
    (project / "flags").write_text("\n".join(FLAGS))
    cc("@flags", "-fPIC", "-c", "kernel.c", "main.c")
    run("gcc", "-shared", "kernel.o", "-o", "libkernel.so")
    run("gcc", "main.o", "./libkernel.so", "-o", "main")
    assert_lifted("./main")


@pytest.mark.parametrize("more", [[], ["-Werror"], ["-UFACTOR"], ["-fcolor-diagnostics"]])
def test_diagnostics_and_dependencies_are_clangs(project, more):
    def outcome(*command):
        flags = ["-Wall", "-MD", "-c", "kernel.c", "-Iinclude", "-DFACTOR=2", *more]
        fails = more in (["-Werror"], ["-UFACTOR"])
        said = run(*command, *flags, status=int(fails)).stderr
        return said, "" if fails else (project / "kernel.d").read_text()

    theirs = outcome(CLANG)
    assert "kernel.c:" in theirs[0]
    assert outcome(COMMAND, "cc", "--treadle-target=cpu") == theirs


def test_debug_information_keeps_lines_and_columns(project):
    def places(*command):
        text = run(*command, "-Iinclude", "-DFACTOR=2", "-g", "-S", "kernel.c", "-o", "-").stdout
        return {tuple(line.split()[2:4]) for line in text.splitlines() if "\t.loc\t" in line}

    ours, theirs = places(COMMAND, "cc"), places(CLANG)
    assert ours > theirs
    assert {line for line, _ in ours - theirs} <= {"0", "4"}


def test_what_has_no_region_is_clangs_own_object(project):
    cc("-O2", "-Iinclude", "-c", "main.c", "-o", "ours.o")
    run(CLANG, "-O2", "-Iinclude", "-c", "main.c", "-o", "theirs.o")
    assert (project / "ours.o").read_bytes() == (project / "theirs.o").read_bytes()


@pytest.mark.parametrize(
    "flags", [["-std=c99", "-pedantic-errors"], ["-g", "-O3", "-fshort-enums", "-fpack-struct"]]
)
def test_a_file_with_a_byte_order_mark_and_crlf_is_lifted(project, flags):
    (project / "kernel.c").write_bytes(b"\xef\xbb\xbf" + KERNEL.replace("\n", "\r\n").encode())
    cc(*FLAGS, *flags, "kernel.c", "main.c")
    assert_lifted("./a.out")


def test_an_object_holds_no_source_text(project):
    cc(*FLAGS, "-c", "kernel.c")
    assert b"FACTOR" not in (project / "kernel.o").read_bytes()


def test_bad_flags_are_named(project):
    assert '"gpu"' in cc("--treadle-target=gpu", "main.c", status=1).stderr
    assert "--treadle-explain" in cc("--treadle-explian", "main.c", status=1).stderr
    assert "no such file or directory: 'absent.c'" in cc("absent.c", status=1).stderr


def test_without_clang_it_says_what_to_install(tmp_path):
    shutil.copy(COMMAND, tmp_path)
    assert "libclang-19-dev" in run(tmp_path / "treadle", "cc", "a.c", status=1).stderr


def test_instrumented_programs_keep_their_loops(project):
    said = cc(*FLAGS, "--treadle-explain", "-fsanitize=address", "-c", "kernel.c").stderr
    assert "no loop is lifted: the program is instrumented" in said


def test_a_program_runs_with_no_compiler(project, cache_folder):
    cc(*FLAGS, "kernel.c", "main.c")
    done = run("./a.out", TREADLE_EXPLAIN="1", PATH=str(project), CC="")
    assert done.stdout == "6\n"
    assert "the original loops run from now on: cannot find a C compiler" in done.stderr
    assert run("./a.out", PATH=str(project), CC="").stderr == ""


def test_a_level_of_explanation_that_does_not_exist_is_named(project):
    cc(*FLAGS, "kernel.c", "main.c")
    done = run("./a.out", TREADLE_EXPLAIN="yes")
    assert done.stdout == "6\n"
    assert done.stderr == "treadle: TREADLE_EXPLAIN is 'yes'; it must be 0, 1, 2 or 3\n"
    assert run("./a.out", TREADLE_EXPLAIN="0").stderr == ""


def test_a_program_for_cuda_runs_with_no_gpu(project):
    cc(*FLAGS, "--treadle-target=cuda", "kernel.c", "main.c")
    assert_lifted("./a.out", CUDA_VISIBLE_DEVICES="")


def test_a_program_runs_with_no_treadle(project):
    (project / "gone").mkdir()
    shutil.copy(COMMAND.with_name("treadle-cc"), project / "gone")
    run(project / "gone" / "treadle-cc", *FLAGS, "kernel.c", "main.c")
    done = run("./a.out", TREADLE_EXPLAIN="1", LD_LIBRARY_PATH="")
    assert (done.stdout, done.stderr) == ("6\n", "")
    assert_lifted("./a.out", LD_LIBRARY_PATH=str(COMMAND.parent))


def test_a_static_program_runs_its_own_loops(project):
    assert cc(*FLAGS, "-static", "kernel.c", "main.c").stderr == ""
    assert run("./a.out").stdout == "6\n"


def test_the_second_run_compiles_nothing(project, cache_folder):
    cc(*FLAGS, "kernel.c", "main.c")
    assert "newly compiled" in run("./a.out", TREADLE_EXPLAIN="1").stderr
    assert "from the cache" in run("./a.out", TREADLE_EXPLAIN="1").stderr


def test_only_enough_work_leaves_the_program(tmp_path):
    source = written(
        tmp_path,
        """\
        #include <stdio.h>
        double a[200000];
        void tiny(int n) { for (int i = 0; i < n; ++i) a[i] += i; }
        void rare(int n) { for (int i = 0; i < n; ++i) a[i] += i; }
        void hot(int n) { for (int i = 0; i < n; ++i) a[i] += i; }
        void fixed(void) { for (int i = 0; i < 9; ++i) a[i] += i; }
        void chain(int n) { for (int i = 1; i < n; ++i) a[i] += a[i - 1]; }
        int main(void) {
          for (volatile int k = 0; k < 1000000; ++k) tiny(50);
          for (volatile int k = 0; k < 300; ++k) hot(200000);
          rare(200000);
          printf("%a\\n", a[7]);
        }
        """,
    )
    ours = with_treadle(source, tmp_path)
    assert ours.output == with_gcc(source, tmp_path)
    assert list(ours.running) == [5]
    assert "too little work" in ours.compiling[6][0]
    assert "nothing can be gained" in ours.compiling[7][0]


SUM = """\
    #include <stdio.h>
    float a[5000];
    float sum(int n) {
      float s = 0;
      PRAGMA
      for (int i = 0; i < n; ++i) s += a[i];
      return s;
    }
    int main(void) {
      for (volatile int i = 0; i < 5000; ++i) a[i] = 0.1f * (i % 9);
      printf("%.9g", sum(5000));
    }
    """


@pytest.mark.parametrize(
    ("flags", "reorders"),
    [
        ([], False),
        (["-ffast-math"], True),
        (["-fassociative-math"], True),
        (["-ffast-math", "-fno-associative-math"], False),
        (["-fopenmp"], True),
        (["-fopenmp-simd"], True),
    ],
)
def test_a_sum_is_reordered_only_if_allowed(tmp_path, flags, reorders):
    source = written(tmp_path, SUM.replace("PRAGMA", "#pragma omp parallel for reduction(+ : s)"))
    ours = with_treadle(source, tmp_path, "--treadle-target=interpreter-cpu", *flags)
    exact = with_gcc(source, tmp_path)
    assert ("is a reduction" in ours.compiling[6][0]) == reorders
    assert any("run on cpu" in remarks[0] for remarks in ours.running.values())
    assert ours.output == exact or reorders
    assert float(ours.output) == pytest.approx(float(exact), rel=1e-4)


def test_openmp_keeps_loops_that_only_it_can_share(tmp_path):
    source = written(
        tmp_path,
        """\
        #include <stdio.h>
        double a[8];
        int to[8] = {3, 1, 0, 2, 7, 6, 4, 5};
        int main(void) {
          #pragma omp parallel for
          for (int i = 0; i < 8; ++i) a[to[i]] = a[to[i]] * 2 + i;
          #pragma omp parallel
          #pragma omp for
          for (int i = 0; i < 8; ++i) a[i] += 1;
          printf("%g", a[0]);
        }
        """,
    )
    ours = with_treadle(source, tmp_path, "--treadle-target=cpu", "-fopenmp")
    assert ours.output == "3"
    assert list(ours.running) == [5]
    assert "only OpenMP knows" in ours.running[5][0]


def test_memory_beyond_an_early_exit_is_not_touched(tmp_path):
    source = written(
        tmp_path,
        """\
        #include <stdio.h>
        #include <sys/mman.h>
        int main(void) {
          int* a = mmap(0, 1 << 17, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
          mprotect(a + (1 << 14), 1 << 16, PROT_NONE);
          a[500] = 1;
          for (int i = 0; i < 1 << 15 && a[i] == 0; ++i) a[i] = i;
          printf("%d %d", a[499], a[501]);
        }
        """,
    )
    ours = with_treadle(source, tmp_path, "--treadle-target=cpu")
    assert ours.output == "499 0"
    assert "not all that they might use of 'a' exists" in ours.running[7][0]


def test_the_example_keeps_its_time_loop_in_one_region(tmp_path):
    example = Path(__file__).parents[3] / "examples" / "heat.c"
    cc("--treadle-target=cpu", example, "-o", tmp_path / "ours")
    run("gcc", example, "-o", tmp_path / "theirs")
    done = run(tmp_path / "ours", 40, 31, TREADLE_EXPLAIN="1")
    assert done.stdout == run(tmp_path / "theirs", 40, 31).stdout
    assert "heat.c:7:3: remark: the loops run on cpu" in done.stderr
