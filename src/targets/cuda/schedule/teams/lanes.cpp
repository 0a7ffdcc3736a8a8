#include "targets/cuda/schedule/teams/lanes.h"

#include <algorithm>
#include <bit>

#include "passes/common.h"

namespace treadle::cuda {
namespace {

using namespace ir;
using passes::combine;

Expr from_lane(Builder& builder, const Expr& value, const Expr& lane) {
  const Var other("other", value.type());
  builder.add(Shuffle{other, value, lane});
  return other;
}

}  // namespace

Expr across_warp(Builder& builder, const Expr& lane, Op op, Expr value, int width) {
  // Each pair of lanes combines the same two values.
  for (int distance = width / 2; distance > 0; distance /= 2) {
    value = builder.let("total", value);
    value = combine(op, value, from_lane(builder, value, apply(Op::Xor, {lane, distance})));
  }
  return builder.let("total", value);
}

Expr across_elements(Builder& builder, const Expr& lane, Op op, const Buffer& buffer,
                     const Expr& count) {
  const Expr neutral = identity(op, buffer.type());
  const auto known =
      static_cast<unsigned>(std::min<int64_t>(count.integer().value_or(warp_size), warp_size));
  const auto width = static_cast<int>(std::bit_ceil(known));
  const Buffer total = builder.cell("total", neutral);
  builder.loop(
      "step", 0, ceil_div(count, warp_size),
      [&](const Expr& step) {
        const Expr at = step * warp_size + mod(lane, width);
        const Expr value = if_else(lt(at, count), load(buffer, {at}), neutral);
        builder.store(total, {}, combine(op, load(total), value));
      },
      count.constant() != nullptr ? Schedule::Unrolled : Schedule::Unset);
  return across_warp(builder, lane, op, load(total), width);
}

void scan_in_warp(Builder& builder, const Expr& lane, const Scan& scan) {
  const Op op = scan.prefix.op;
  const Expr neutral = identity(op, scan.prefix.result.type());
  const Buffer carried = builder.cell("carried", passes::scan_start(op, neutral.type()));
  builder.loop("step", 0, ceil_div(scan.axis.extent(), warp_size), [&](const Expr& step) {
    builder.add(Let{scan.axis.var, scan.axis.begin + step * warp_size + lane});
    const Expr inside = lt(scan.axis.var, scan.axis.end);
    Expr value = builder.let("prefix", if_else(inside, scan.prefix.value, neutral));
    for (int distance = 1; distance < warp_size; distance *= 2) {
      const Expr earlier = from_lane(builder, value, lane + (warp_size - distance));
      value = builder.let("prefix", select(le(distance, lane), combine(op, earlier, value), value));
    }
    builder.add(Let{scan.prefix.result, combine(op, load(carried), value)});
    builder.store(carried, {}, from_lane(builder, scan.prefix.result, warp_size - 1));
    builder.when(inside, [&] { builder.add(scan.body); });
  });
}

}  // namespace treadle::cuda
