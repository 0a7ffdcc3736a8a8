"""Sums and recurrences that must keep their order, on a GPU."""

from c_programs import cc, needs_cc, run, with_gcc, written

pytestmark = needs_cc

PROGRAM = """\
    #include <stdio.h>
    enum { n = 300, m = 130, terms = 2500 };
    double a[n][m], r[m], y[terms], z[terms];
    void project(void) {
      for (int j = 1; j < m; ++j) {
        double dot = 0;
        for (int i = 0; i < n; ++i) dot += a[i][0] * a[i][j];
        const double scale = r[j] = dot / n;
        for (int i = 0; i < n; ++i) a[i][j] -= a[i][0] * scale;
      }
    }
    void recur(void) {
      for (int k = 1; k < terms; ++k) {
        double sum = 0;
        for (int i = 0; i < k; ++i) sum += y[k - i - 1] * y[i];
        for (int i = 0; i < k; ++i) z[i] = y[i] / 2 + sum * 1e-6 * y[k - i - 1];
        for (int i = 0; i <= k; ++i) y[i] = z[i] + 0.1;
      }
    }
    int main(int argc, char** argv) {
      for (volatile int i = 0; i < n * m; ++i) a[i / m][i % m] = 1.0 / (i % 71 + 1);
      project();
      if (LONG) recur();
      for (int j = 0; j < m; ++j) printf("%a %a %a\\n", r[j], a[2 * j][j], y[j]);
    }
    """


def test_sums_down_columns_and_long_recurrences_keep_their_bits(tmp_path, target):
    source = written(tmp_path, PROGRAM)
    interpreted = target.startswith("interpreter")
    flag = f"-DLONG={int(not interpreted)}"
    cc(f"--treadle-target={target}", flag, source, "-o", tmp_path / "ours")
    done = run(tmp_path / "ours", TREADLE_EXPLAIN="2")
    assert done.stdout == with_gcc(source, tmp_path, flag)
    assert ("walks down its columns" in done.stderr) == target.endswith("cuda")
    assert ("runs on the CPU" in done.stderr) == (target == "cuda")
