#include "runtime/library/routines.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "runtime/library/factorise.h"
#include "runtime/library/fft.h"
#include "runtime/library/gemm.h"
#include "runtime/library/operands.h"
#include "runtime/library/sort.h"
#include "treadle/runtime/errors.h"

namespace treadle::runtime {
namespace {

struct Routine {
  std::string_view name;
  std::size_t operands;
  void (*call)(std::span<const tr_value> operands, const cuda::Queue* queue);
};

void set_all(std::span<const tr_value> v, const cuda::Queue* queue) {
  require_that(v[0].rank >= 0 && v[1].rank == TR_SCALAR && v[0].dtype == v[1].dtype, "memset",
               "an array and a scalar of its dtype");
  fill_array(v[0], &v[1].scalar, queue);
}

template <FftKind Kind>
void transform_as(std::span<const tr_value> v, const cuda::Queue* queue) {
  fft(Kind, v[0], v[1], queue);
}

constexpr std::array routine_table{
    Routine{"gemm", 3, [](auto v, auto* queue) { gemm(v[0], v[1], v[2], queue); }},
    Routine{"gemv", 3, [](auto v, auto* queue) { gemv(v[0], v[1], v[2], queue); }},
    Routine{"dot", 3, [](auto v, auto* queue) { dot(v[0], v[1], v[2], queue); }},
    Routine{"syrk", 2, [](auto v, auto* queue) { syrk(v[0], v[1], queue); }},
    Routine{"gemmt", 3, [](auto v, auto* queue) { gemmt(v[0], v[1], v[2], queue); }},
    Routine{"trsm", 4, [](auto v, auto* queue) { trsm(v[0], v[1], v[2], v[3], queue); }},
    Routine{"cholesky", 2, [](auto v, auto* queue) { cholesky(v[0], v[1], queue); }},
    Routine{"lu", 3, [](auto v, auto* queue) { lu(v[0], v[1], v[2], queue); }},
    Routine{"lu_solve", 3, [](auto v, auto* queue) { lu_solve(v[0], v[1], v[2], queue); }},
    Routine{"fft", 2, transform_as<FftKind::forward>},
    Routine{"ifft", 2, transform_as<FftKind::backward>},
    Routine{"rfft", 2, transform_as<FftKind::from_real>},
    Routine{"irfft", 2, transform_as<FftKind::to_real>},
    Routine{"sort", 2, [](auto v, auto* /*queue*/) { sort_rows(v[0], v[1]); }},
    Routine{"argsort", 2, [](auto v, auto* /*queue*/) { argsort_rows(v[0], v[1]); }},
    Routine{"memset", 2, set_all},
    Routine{"memcpy", 2, [](auto v, auto* queue) { transfer(v[0], v[1], queue); }},
};

}  // namespace

void call_routine(std::string_view name, std::span<const tr_value> operands,
                  const cuda::Queue* queue) {
  const auto* routine = std::ranges::find(routine_table, name, &Routine::name);
  if (routine == routine_table.end() || routine->operands != operands.size()) {
    throw InvalidArgument(
        fmt::format("there is no library routine {} of {} operands", name, operands.size()));
  }
  const auto on_host = [](const tr_value& v) { return v.rank >= 0 && v.side == TR_HOST; };
  if (queue != nullptr && std::ranges::any_of(operands, on_host)) {
    throw InvalidArgument(fmt::format("the arrays of {} lie on different sides", name));
  }
  routine->call(operands, queue);
}

}  // namespace treadle::runtime
