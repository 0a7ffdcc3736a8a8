"""Programs with threads, handlers and modes of their own, in which the library is a guest."""

import pytest

from c_programs import COMMAND, needs_cc, run, with_gcc, with_treadle, written

pytestmark = needs_cc

START = """\
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <xmmintrin.h>
enum { many = 1 << 20 };
double a[many];
void halve(int n) { for (int i = 0; i < n; ++i) a[i] = (a[i] + i * 1e-310) / 2; }
void show(void) { printf("%a\\n", a[many - 9]); }
"""
PROGRAMS = {
    "loops_in_exit_handlers": """
        void last(void) { halve(many); halve(many - 1); show(); }
        __attribute__((destructor)) void very_last(void) { halve(many - 2); show(); }
        int main(void) { atexit(last); halve(many); }
        """,
    "first_thread_ends_early": """
        void* work(void* _) { halve(many); show(); return 0; }
        pthread_t t;
        int main(void) { halve(many); pthread_create(&t, 0, work, 0); pthread_exit(0); }
        """,
    "smallest_stack": """
        void* work(void* _) { halve(many); return 0; }
        int main(void) {
          pthread_attr_t small;
          pthread_t t;
          pthread_attr_init(&small);
          pthread_attr_setstacksize(&small, 16384);
          pthread_create(&t, &small, work, 0);
          pthread_join(t, 0);
          show();
        }
        """,
    "cancelled_thread": """
        void* work(void* _) { pthread_cancel(pthread_self()); halve(many); return 0; }
        int main(void) { pthread_t t; pthread_create(&t, 0, work, 0); pthread_join(t, 0); show(); }
        """,
    "flushing_to_zero": """
        int main(void) {
          halve(many);
          _mm_setcsr(_mm_getcsr() | 0x8040);
          halve(many);
          long left = 0;
          for (volatile int i = 0; i < 100; ++i) left += ((long*)a)[i] != 0;
          printf("%ld\\n", left);
        }
        """,
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_ends_as_gccs_build_does(name, tmp_path):
    source = written(tmp_path, START + PROGRAMS[name])
    ours = with_treadle(source, tmp_path, "--treadle-target=cpu")
    assert ours.output == with_gcc(source, tmp_path)
    assert "the loops run on cpu" in ours.running[7][0]
    assert ("not the default" in ours.running[7][-1]) == (name == "flushing_to_zero")


def test_libraries_in_the_working_folder_are_not_loaded(tmp_path):
    source = written(tmp_path, START + "int main(void) { halve(many); }")
    with_treadle(source, tmp_path, "--treadle-target=cpu")
    (tmp_path / "libstdc++.so.6").write_text("not a library")
    settings = {"cwd": tmp_path, "TREADLE_EXPLAIN": "1", "LD_LIBRARY_PATH": ""}
    assert "the loops run on cpu" in run("./treadle_built", **settings).stderr
    run(COMMAND.with_name("treadle-cc"), "--version", **settings)


def test_threads_and_forked_children_share_a_region(tmp_path, target):
    source = written(
        tmp_path,
        """\
        #include <pthread.h>
        #include <stdio.h>
        #include <sys/wait.h>
        #include <unistd.h>
        double a[400];
        void add(int first) { for (int i = 0; i < 100; ++i) a[4 * i + first] += first; }
        void* work(void* first) {
          for (volatile int k = 0; k < 50; ++k) add((long)first);
          return 0;
        }
        int main(void) {
          pthread_t threads[4];
          add(0);
          for (long k = 0; k < 4; ++k) pthread_create(threads + k, 0, work, (void*)k);
          for (int k = 0; k < 4; ++k) pthread_join(threads[k], 0);
          if (fork() == 0) work((void*)1); else wait(0);
          for (int i = 0; i < 400; ++i) printf("%g ", a[i]);
        }
        """,
    )
    ours = with_treadle(source, tmp_path, f"--treadle-target={target}")
    assert ours.output == with_gcc(source, tmp_path)
    assert "the loops run on" in ours.running[6][0]
