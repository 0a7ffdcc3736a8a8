#include "library/routines.h"

#include <algorithm>

#include "ir/visit.h"
#include "library/elementwise.h"
#include "library/factorise.h"
#include "library/fft.h"
#include "library/gemm.h"
#include "library/hints.h"
#include "library/signature.h"
#include "library/sort.h"
#include "support/error.h"

namespace treadle::library {

std::span<const Routine> routines() {
  using enum Parameter::Role;
  using enum ir::Type;
  constexpr std::pair any{Bool, Complex128};
  constexpr std::pair inexact{Float16, Complex128};
  constexpr std::pair lapack{Float32, Complex128};
  constexpr std::pair complex{Complex64, Complex128};
  // clang-format off
  static const std::vector<Routine> table{
      {"dot", {{"r", Output, ""}, {"x", Input, "k"}, {"y", Input, "k"}},
       inexact, expand_gemm, Float16},
      {"gemv", {{"y", Output, "m"}, {"A", Input, "mk"}, {"x", Input, "k"}},
       inexact, expand_gemm, Float16},
      {"gemm", {{"C", Output, "*mn"}, {"A", Input, "*mk"}, {"B", Input, "*kn"}},
       inexact, expand_gemm, Float16},
      {"syrk", {{"C", Output, "nn"}, {"A", Input, "nk"}}, inexact, expand_triangle, Float16},
      {"gemmt", {{"C", Output, "nn"}, {"A", Input, "nk"}, {"B", Input, "kn"}},
       inexact, expand_triangle, Float16},
      {"trsm", {{"X", Updated, "bnr"}, {"T", Input, "bnn"}, {"lower", Scalar, "", Bool},
                {"unit", Scalar, "", Bool}}, lapack, expand_trsm, Float32},
      {"cholesky", {{"A", Updated, "bnn"}, {"failed", Output, "b", Int32}},
       lapack, expand_cholesky, Float32},
      {"lu", {{"A", Updated, "bnn"}, {"swaps", Output, "bn", Int32},
              {"failed", Output, "b", Int32}},
       lapack, expand_lu, Float32},
      {"lu_solve", {{"X", Updated, "bnr"}, {"LU", Input, "bnn"}, {"swaps", Input, "bn", Int32}},
       lapack, expand_lu_solve, Float32},
      {"fft", {{"Y", Output, "*bn"}, {"X", Input, "*bn"}}, complex, expand_fft, Complex64},
      {"ifft", {{"Y", Output, "*bn"}, {"X", Input, "*bn"}}, complex, expand_fft, Complex64},
      {"rfft", {{"Y", Output, "*bh"}, {"X", Input, "*bn", {}, true}},
       complex, expand_fft, Complex64},
      {"irfft", {{"Y", Output, "*bn", {}, true}, {"X", Updated, "*bh"}},
       complex, expand_fft, Complex64},
      {"softmax", {{"Y", Output, "*n"}, {"X", Input, "*n"}}, {Float16, Float64}, expand_softmax},
      {"memset", {{"Y", Output, "*"}, {"value", Scalar}}, any, expand_memset, Bool},
      {"memcpy", {{"Y", Output, "*"}, {"X", Input, "*"}}, any, expand_memcpy, Bool},
      {"sort", {{"Y", Output, "mn"}, {"X", Input, "mn"}}, any, expand_sort},
      {"argsort", {{"Y", Output, "mn", Int64}, {"X", Input, "mn"}}, any, expand_sort},
  };
  // clang-format on
  return table;
}

const Routine* routine_of(const ir::Library& call) {
  std::string_view name = call.name;
  if (name.starts_with(on_gpu_prefix)) name.remove_prefix(on_gpu_prefix.size());
  const auto routine = std::ranges::find(routines(), name, &Routine::name);
  return routine != routines().end() ? &*routine : nullptr;
}

bool runtime_has(const ir::Library& call) {
  const Routine* routine = routine_of(call);
  if (routine == nullptr) return false;
  const ir::Type type = signature_of(*routine, call).type;
  if (is_fft(call) && call.outputs[0].layout.shape.size() > most_fft_axes + 1) return false;
  return routine->in_runtime_from && type >= *routine->in_runtime_from;
}

bool is_sort(const ir::Library& call) { return call.name == "sort" || call.name == "argsort"; }

ir::Stmt expansion(const ir::Stmt& stmt) {
  const auto* call = stmt.as<ir::Library>();
  ensure(call != nullptr, "only a Library node has an expansion");
  const Routine* routine = routine_of(*call);
  ir::Builder builder(stmt.where());
  if (is_hint(*call)) return builder.nested([&] { expand_hint(*call, builder); });
  if (routine == nullptr) throw InternalError("there is no routine named " + call->name);
  builder.check(signature_of(*routine, *call).shapes_agree, "ValueError",
                call->name + " needs shapes that agree");
  routine->expand({std::string(routine->name), call->outputs, call->inputs}, builder);
  return builder.finish();
}

ir::Function expand(const ir::Function& function, FunctionRef<bool(const ir::Library&)> chosen) {
  return function.with_body(ir::rewrite(function.body, [&](const ir::Stmt& stmt) {
    const auto* call = stmt.as<ir::Library>();
    return call != nullptr && chosen(*call) ? expansion(stmt) : stmt;
  }));
}

}  // namespace treadle::library
