#include "targets/cuda/schedule/products/tile_products.h"

#include <fmt/core.h>

#include <array>

#include "ir/visit.h"
#include "library/signature.h"
#include "targets/cuda/schedule/products/product_kernel.h"

namespace treadle::cuda {
namespace {

using namespace ir;

/// Largest first. Each fits the 48 KiB of shared memory that a block has on every architecture.
std::span<const ProductTile> tiles_for(Type type) {
  static constexpr std::array halves{ProductTile{128, 128, 32, 2, 4}, ProductTile{64, 64, 64, 2, 2},
                                     ProductTile{32, 32, 64, 2, 2}};
  static constexpr std::array doubles{ProductTile{64, 64, 16, 2, 2}, ProductTile{32, 32, 32, 2, 2}};
  if (type == Type::Float16) return halves;
  return doubles;
}

/// The largest tile that is mostly filled, and of which there is one for each multiprocessor.
const ProductTile& tile_for(const Product& product, const Machine& machine) {
  const std::span<const ProductTile> tiles = tiles_for(product.type());
  const auto elements = ir::product(product.c.layout.shape).integer();
  // Sizes that are left to run time may be any, so they get neither extreme.
  if (!elements) return tiles.end()[-2];
  for (const ProductTile& tile : tiles) {
    if (both(lt(tile.rows / 2, product.rows()), lt(tile.columns / 2, product.columns()))
            .is_true() &&
        *elements / tile.rows / tile.columns >= machine.multiprocessors) {
      return tile;
    }
  }
  return tiles.back();
}

/// The one architecture on which the kernels have been timed.
constexpr int measured_capability = 90;

/// cuBLAS takes one stride between matrices, so other batches are a call for each outer index.
bool takes_many_calls(const Product& product) {
  const Exprs batch = product.batch();
  for (size_t d = 1; d < batch.size(); ++d) {
    for (const View* view : {&product.a, &product.b, &product.c}) {
      const Exprs& strides = view->layout.strides;
      if (batch[d - 1] != 1 && batch[d] != 1 && strides[d - 1] != strides[d] * batch[d])
        return true;
    }
  }
  return false;
}

/// When the kernel beats cuBLAS, whose long sums are faster. docs/tensor-cores.md has the figures.
Expr beats_library(const Product& product) {
  const bool halves = product.type() == Type::Float16;
  const Expr& depth = product.depth();
  // Then a call of cuBLAS takes longer than the work, even with tiles that are partly empty.
  const Expr padded =
      ir::product(product.batch()) * max(product.rows(), 32) * max(product.columns(), 32);
  Expr small = both(le(depth, halves ? 512 : 256), le(padded, floor_div(1 << 26, max(depth, 64))));
  if (!halves && takes_many_calls(product)) small = either(small, le(depth, 1024));
  if (!product.consumer) return small;
  // Then writing the product and reading it back costs more than cuBLAS gains.
  const Expr shallow = both(le(depth, halves ? 128 : 256),
                            le(halves ? 128 : 16, min(product.rows(), product.columns())));
  return either(small, shallow);
}

class ProductTiler {
 public:
  ProductTiler(const Function& function, const Machine& machine, passes::Remarks& remarks)
      : memory_(function), machine_(machine), remarks_(remarks) {}

  Stmt tile_in(const Stmt& scope) {
    Stmts stmts = statements(scope);
    for (Stmt& stmt : stmts) {
      if (is_parallel(stmt)) continue;
      stmt = map_children(stmt, [&](const Stmt& child) { return tile_in(child); });
    }
    // Backwards, so that of two products that meet in one Map, the nearer takes it.
    for (size_t at = stmts.size(); at-- > 0;) tile_at(stmts, at);
    return seq(stmts);
  }

 private:
  /// The first statement that the one at `at` cannot move past, or the end.
  size_t first_dependent(const Stmts& stmts, size_t at) const {
    const analysis::Effects effects = analysis::effects_of(stmts[at]);
    for (++at; at < stmts.size(); ++at) {
      if (stmts[at].is<Alias>() && !reads_memory(stmts[at])) continue;
      if (may_jump_out(stmts[at]) || memory_.conflict(effects, analysis::effects_of(stmts[at])))
        break;
    }
    return at;
  }

  static bool reads_memory(const Stmt& stmt) {
    bool reads = false;
    for_each_expr(stmt, [&](const Expr& expr) { reads |= expr.reads_memory(); });
    return reads;
  }

  void tile_at(Stmts& stmts, size_t at) {
    const Stmt call = stmts[at];
    std::optional<Product> product = Product::of(call);
    if (!product || reads_memory(call)) return;
    const MmaShape* shape = widest_mma(product->type(), machine_.capability);
    if (shape == nullptr) return;
    const size_t next = first_dependent(stmts, at);
    const bool fused = next < stmts.size() && product->take_consumer(stmts[next], memory_);
    // The library refuses shapes that do not agree.
    const Library& gemm = *call.as<Library>();
    const Expr chosen = both(
        library::signature_of(*library::routine_of(gemm), gemm).shapes_agree,
        machine_.tensor_cores == TensorCores::Always ? boolean(true) : beats_library(*product));
    if (chosen.is_false()) {
      return remarks_.done(call.where(), "multiplies matrices with cuBLAS, which is faster here");
    }
    const ProductTile& tile = tile_for(*product, machine_);
    Builder builder(call.where());
    builder.branch(
        chosen, [&] { add_product_kernel(*product, *shape, tile, memory_, builder); },
        [&] { builder.add(fused ? seq({call, stmts[next]}) : call); });
    remarks_.done(
        call.where(),
        fmt::format("multiplies matrices on tensor cores ({}, tiles of {} by {}){}", shape->name(),
                    tile.rows, tile.columns,
                    chosen.is_true() ? "" : ", or with cuBLAS at sizes where that is faster"));
    if (fused) remarks_.done(stmts[next].where(), "does element-wise work in the product's kernel");
    stmts[at] = {};
    stmts[fused ? next : at] = builder.finish();
  }

  analysis::Memory memory_;
  const Machine& machine_;
  passes::Remarks& remarks_;
};

}  // namespace

Function tile_products(const Function& function, const Machine& machine, passes::Remarks& remarks) {
  const bool wanted =
      machine.tensor_cores == TensorCores::Always ||
      (machine.tensor_cores == TensorCores::Auto && machine.capability == measured_capability);
  if (!wanted || !contains<Library>(function.body)) return function;
  return function.with_body(ProductTiler(function, machine, remarks).tile_in(function.body));
}

}  // namespace treadle::cuda
