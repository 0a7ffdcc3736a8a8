#include <errno.h>
#include <fenv.h>
#include <limits.h>
#include <math.h>

#include "check.h"

static void shifted(int n, double* a, const double* b) {
  for (int i = 0; i < n; ++i) a[i] = b[i] + 1;  // runs, declines: 'a' overlaps 'b'
}

static int bound = 10;
static void writes_its_bound(int* a) {
  for (int i = 0; i < bound; ++i) a[i] = 1;  // runs, declines: 'a' overlaps 'bound'
}

static void wraps_around(unsigned first, int n, double* a) {
  for (int i = 0; i < n; ++i) a[first + i + 5u] += i;  // runs, declines: wrap around
}

static void narrow_counter(int n, double* a) {
  unsigned char at = 250;
  for (int i = 0; i < n; ++i) a[at++] += i;  // runs, declines: wrap around
}

static float sum_in_order(int n, const double* a) {
  float sum = 0;
  for (int i = 0; i < n; ++i) sum += (float)a[i] * 1.1f;  // runs, in order
  return sum;
}

static long integers(int n, int* a) {
  long sum = 0;
  for (int i = -n; i < n; ++i) {  // runs
    a[i] = i / 3 + i % 4 * (i >> 1) + (signed char)(i * 50) + (int)(i * 0.7) + (i < 3u);
    sum += abs(a[i]);
  }
  return sum;
}

static void functions(int n, double* a) {
  for (int i = 0; i < n; ++i)  // runs
    a[i] = exp(a[i] / 9) + sinf(a[i]) * pow(fabs(a[i]), 0.3) + round(a[i] * 1.5) + fmod(a[i], 0.7);
}

static int stops_early(int n, const double* a) {
  int i;
  for (i = 0; i < n; ++i)  // runs
    if (a[i] > 2) break;
  return i;
}

static void counters_outlive(int n, int m, double* a) {
  int i = -1, j = -2;
  for (i = 0; i < n; i += 2)  // runs
    for (j = m; j > 0; j -= 3) a[i * 20 + j] = i;
  printf("%d %d\n", i, j);
}

static void read_after_a_jump(int n, double* a) {
  double last = 0;
  int rounds = 0;
again:
  printf("%a\n", last);
  for (int i = 0; i < n; ++i) last = a[i] += 1;  // runs
  if (++rounds < 3) goto again;
}

static void read_in_the_next_round(int n, double* a) {
  double last = 0;
  for (int round = 0; round < 3; ++round) {  // kept: it calls 'printf'
    printf("%a\n", last);
    for (int i = 0; i < n; ++i) last = a[i] += 1;  // runs
    if (round == 1) continue;
    last = 5;
  }
}

struct options {
  double scale;
};
static void optional(int n, double* a, const struct options* options, const double* offsets) {
  for (int i = 0; i < n; ++i) {  // runs
    if (options) a[i] *= options->scale;
    if (offsets != NULL) a[i] += offsets[i];
  }
}

static void total_in_constant_memory(int n, const double* a, struct options* result) {
  for (int i = 0; i < n; ++i)  // runs
    if (a[i] > 1e300) result->scale = a[i];
}

static int sets_errno(int n, double* a) {
  errno = 0;
  for (int i = 0; i < n; ++i) a[i] = log(a[i]) > 0;  // kept: 'log' may set errno
  return errno;
}

static void roots(int n, double* a) {
  for (int i = 0; i < n; ++i) a[i] = sqrt(a[i] - 2) > 0;  // kept: 'sqrt' may set errno
}

static void reciprocals(int n, double* a) {
  for (int i = 0; i < n; ++i) a[i] = 1 / a[i] > 0;  // kept: heeds the floating-point environment
}

static void reads_what_its_calls_leave(int n, double* a) {
  errno = 0;
  roots(n, a);
  printf("%d\n", errno == EDOM);
  feclearexcept(FE_ALL_EXCEPT);
  reciprocals(n, a);
  printf("%d\n", fetestexcept(FE_DIVBYZERO));
}

static void largest(int n, const double* a) {
  double most = 0;
  for (int i = 0; i < n; ++i)  // runs, reduction
    if (a[i] > most) most = a[i];
  double norm = 0;
  for (int i = 0; i < n; ++i) norm = fmax(norm, fabs(a[i]));  // runs, reduction
  // Which zero comes first decides its sign.
  double signed_most = -1;
  for (int i = 0; i < n; ++i)  // runs, reduction
    signed_most = a[i] > signed_most ? a[i] : signed_most;
  int place = -1;
  double least = 1e9;
  for (int i = 0; i < n; ++i) {  // runs
    if (a[i] < least) {
      least = a[i];
      place = i;
    }
  }
  printf("%a %a %a %d\n", most, norm, signed_most, place);
}

static void thirds(int n, double* a) {
  for (int i = 0; i < n; ++i) a[i] /= 3;  // runs
}

static int factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }

static int refused(int n, double* a, volatile int* flag, long double* wide) {
  for (int i = 0; i < n; ++i) a[i] += *flag;          // kept: volatile
  for (int i = 0; i < n; ++i) wide[i] = a[i];         // kept: 'long double'
  for (int i = 0; i < n; ++i) a[i] += factorial(i);   // kept: 'factorial' is recursive
  for (int i = 0; i < n; ++i) a[(int)a[i] / 99] = 1;  // kept: depends on the data
  while (a[n] > 1) --n;                               // kept: cannot be counted
  for (int i = 0; i < n; ++i)                         // kept: returns from the function
    if (a[i] < 0) return i;
  return -1;
}

#define EACH(i, n) for (int i = 0; i < (n); ++i)
#define TWICE(statement) statement statement
static void macros(int n, double* a) {
  if (n > 0)
    EACH(i, n) a[i] += __LINE__;  // runs
  else
    a[0] = 0;
  TWICE(for (int i = 0; i < n; ++i) a[i] *= 2;)  // kept: macro
#pragma unroll 2                                 // runs
  for (int i = 0; i < n; ++i) a[i] -= __LINE__;
  printf("%d\n", __LINE__);
}

int main(void) {
  double *a = numbers(1000), *b = numbers(1000);
  shifted(100, a, b);
  shifted(100, a + 1, a);
  int counts[40];
  writes_its_bound(counts);
  writes_its_bound(&bound);
  wraps_around(2, 10, a);
  wraps_around(UINT_MAX - 4, 10, a);
  narrow_counter(5, a);
  narrow_counter(9, a);
  printf("%a %ld\n", sum_in_order(1000, b), integers(20, counts + 20));
  show(counts, sizeof counts);
  double* c = numbers(100);
  functions(100, c);
#ifdef OWN_FUNCTIONS
  for (volatile int k = 0; k < 100; ++k) printf("%.3f ", c[k]);
#else
  show_numbers(c, 100);
#endif

  printf("%d\n", stops_early(1000, b));
  counters_outlive(5, 10, a);
  counters_outlive(5, 0, a);
  counters_outlive(0, 10, a);
  read_after_a_jump(5, a);
  read_in_the_next_round(5, a);
  optional(10, a, NULL, b);
  optional(10, a, &(struct options){3}, NULL);
  static const struct options constant = {1};
  total_in_constant_memory(10, a, (struct options*)&constant);
  printf("%d\n", sets_errno(10, b) == EDOM);
  reads_what_its_calls_leave(10, b);
  const double odd[] = {-0.0, NAN, 0.0, -3, 2, NAN};
  largest(4, odd);
  largest(6, odd);
  errno = 77;
  thirds(50, a);
  printf("%d\n", errno);
  fesetround(FE_UPWARD);
  thirds(50, a);
  fesetround(FE_TONEAREST);
  int flag = 1;
  long double wide[4];
  printf("%d\n", refused(4, b, &flag, wide));
  macros(10, a);
  show_numbers(a, 1000);
  show_numbers(b, 1000);
}
