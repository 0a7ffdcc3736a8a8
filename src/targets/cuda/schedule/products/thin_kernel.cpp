#include "targets/cuda/schedule/products/thin_kernel.h"

#include "passes/contractions/thin_products.h"

namespace treadle::cuda {
namespace {

using namespace ir;
using passes::ThinProduct;

constexpr int thin_threads = 128;
constexpr int thin_terms_at_once = 8;

class ThinKernel {
 public:
  ThinKernel(const ThinProduct& product, Builder& builder)
      : p_(product),
        builder_(builder),
        type_(product.partial.type()),
        slots_(size_of(type_) == 4 ? 2 : 1) {}

  void add() {
    const Expr strips = builder_.let("strips", ceil_div(p_.columns, thin_threads * slots_));
    const Var block("block");
    const Stmt body = builder_.nested([&] {
      strip_ = builder_.let("strip", mod(block, strips));
      add_piece(builder_.let("piece", floor_div(block, strips)));
    });
    builder_.add(Map{{{block, 0, strips * p_.pieces, Schedule::GridX},
                      {thread_, 0, thin_threads, Schedule::BlockX}},
                     body});
  }

 private:
  Expr column(int slot) const { return (strip_ * slots_ + slot) * thin_threads + thread_; }

  void add_piece(const Expr& piece) {
    const Expr begin = piece * ThinProduct::piece_terms;
    const Expr count = builder_.let("terms", min(p_.depth - begin, ThinProduct::piece_terms));
    left_ = builder_.allocate("left", type_, {p_.rows, ThinProduct::piece_terms}, Storage::Shared);
    for (int first = 0; first < ThinProduct::piece_terms; first += thin_threads) {
      const Expr k = thread_ + first;
      builder_.when(lt(k, count), [&] {
        for (int i = 0; i < p_.rows; ++i) builder_.store(left_, {i, k}, p_.left(i, begin + k));
      });
    }
    builder_.add(Barrier{Barrier::Scope::Block});
    totals_ = builder_.allocate("totals", type_, {slots_, p_.rows}, Storage::Register);
    for (int n = 0; n < slots_ * p_.rows; ++n)
      builder_.store(totals_, {n / p_.rows, n % p_.rows}, constant(type_, 0));
    const Expr steps = floor_div(count, thin_terms_at_once);
    builder_.loop("step", 0, steps, [&](const Expr& step) {
      add_terms(begin, step * thin_terms_at_once, thin_terms_at_once);
    });
    builder_.loop("term", steps * thin_terms_at_once, count,
                  [&](const Expr& k) { add_terms(begin, k, 1); });
    for (int slot = 0; slot < slots_; ++slot) {
      builder_.when(lt(column(slot), p_.columns), [&] {
        for (int i = 0; i < p_.rows; ++i)
          builder_.store(p_.partial, {piece, i, column(slot)}, load(totals_, {slot, i}));
      });
    }
  }

  void add_terms(const Expr& begin, const Expr& first, int count) {
    Exprs right;
    for (int n = 0; n < count * slots_; ++n) {
      const Expr j = min(column(n % slots_), p_.columns - 1);
      right.push_back(builder_.let("right", p_.right(begin + first + n / slots_, j)));
    }
    for (int i = 0; i < p_.rows; ++i) {
      for (int n = 0; n < count * slots_; ++n) {
        const Exprs at{n % slots_, i};
        builder_.store(
            totals_, at,
            apply(Op::Fma, {load(left_, {i, first + n / slots_}), right[n], load(totals_, at)}));
      }
    }
  }

  const ThinProduct& p_;
  Builder& builder_;
  Type type_;
  int slots_;  ///< How many columns a thread has.
  Var thread_{"thread"};
  Expr strip_;
  Buffer left_;
  Buffer totals_;
};

}  // namespace

Function stream_thin_products(const Function& function, passes::Remarks& remarks) {
  return passes::stream_thin_products(
      function, remarks,
      [](const ThinProduct& product, Builder& builder) { ThinKernel(product, builder).add(); });
}

}  // namespace treadle::cuda
