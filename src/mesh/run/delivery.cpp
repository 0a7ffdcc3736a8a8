// Part::deliver(): from the ranks' blocks back to what the caller sees.

#include <treadle/runtime/transfer.h>

#include <algorithm>
#include <map>

#include "driver/views.h"
#include "mesh/run/part.h"

namespace treadle::mesh {

class Part::Delivery {
 public:
  explicit Delivery(std::span<Part* const> parts)
      : parts_(parts), lead_(*parts[0]), program_(lead_.compiled_.program) {}

  void write_back_arguments() const {
    for (size_t i = 0; i < lead_.arguments_.size(); ++i) {
      const ir::ArrayParameter* array = lead_.array_at(i);
      if (array == nullptr || !array->writes) continue;
      const tr_value& given = lead_.arguments_[i];
      const tr_value& local = lead_.locals_[i].value;
      const Distribution& lies = program_.parameters[i];
      if (const Shards* shards = Shards::of(given)) {
        const bool moves_in = std::ranges::count(lead_.recuts_, shards, &Recut::shards) != 0;
        if (moves_in || shards->local.value.data == local.data) continue;
        lead_.exchanger_.move(
            {shards->distribution.owned(lead_.position_), held_by(lies, given, lead_.position_)},
            shards->local.value, local);
      } else if (lies.is_split()) {
        assemble(given, lies, &Part::locals_, i);
      }
    }
  }

  runtime::Returned results(tr_value* results) {
    if (lead_.form_ == 0) return {};
    const Exit& exit = program_.exits[lead_.form_ - 1];
    std::vector<OwnedArray> made;
    size_t next = 0;
    for (size_t k = 0; k < exit.values.size(); ++k) {
      const bool is_split = exit.values[k].is_split();
      made.push_back(is_split ? split_result(next, exit.values[k], exit.ranks[k])
                              : replicated_result(lead_.results_[next].value));
      next += is_split ? 2 + 2 * exit.ranks[k] : 1;
    }
    for (OwnedArray& result : made) {
      *results = result.value;
      (results++)->block = result.memory.release();
    }
    return {static_cast<int>(made.size()), exit.form};
  }

 private:
  /// Fills `whole` from each rank's block, which is `(part.*list)[index]`.
  void assemble(const tr_value& whole, const Distribution& lies,
                std::vector<OwnedArray> Part::* list, size_t index) const {
    for (const Part* part : parts_) {
      const Spread owned = lies.owned(part->position_);
      Spread target = held_by({}, whole, part->position_);
      if (parts_.size() > 1) {
        target = owned;
        for (Span& span : target) span.origin = 0;
      }
      part->exchanger_.move({target, owned}, whole, (part->*list)[index].value);
    }
  }

  OwnedArray as_argument(tr_value view) const {
    view.block = nullptr;
    return {view};
  }

  OwnedArray replicated_result(tr_value result) const {
    if (result.rank == TR_SCALAR || result.block != nullptr) return OwnedArray::share(result);
    for (size_t i = 0; i < lead_.arguments_.size(); ++i) {
      const tr_value& local = lead_.locals_[i].value;
      if (Shards::of(lead_.arguments_[i]) == nullptr) continue;
      if (driver::same_view(result, local)) return as_argument(lead_.arguments_[i]);
      if (driver::viewed_argument(result, {&local, 1})) result.block = local.block;
    }
    return OwnedArray::share(result);
  }

  OwnedArray split_result(size_t at, const Distribution& lies, int rank) {
    const tr_value& block = lead_.results_[at].value;
    const auto number = [&](size_t k) { return integer_in(lead_.results_[at + 1 + k].value); };
    const auto view_in = [&](tr_value whole) {
      whole.data =
          static_cast<std::byte*>(whole.data) + number(0) * runtime::element_size(whole.dtype);
      whole.rank = rank;
      for (int d = 0; d < rank; ++d) {
        whole.shape[d] = number(1 + d);
        whole.strides[d] = number(1 + rank + d);
      }
      return whole;
    };
    bool stays_distributed = false;
    for (size_t i = 0; i < lead_.arguments_.size(); ++i) {
      const tr_value& given = lead_.arguments_[i];
      const bool is_sharded = Shards::of(given) != nullptr;
      stays_distributed |= is_sharded;
      if (given.rank == TR_SCALAR || lead_.locals_[i].value.data != block.data) continue;
      if (!is_sharded || driver::same_view(view_in(given), given)) {
        return as_argument(view_in(given));
      }
    }
    if (stays_distributed && block.block != nullptr) {
      OwnedArray& kept = sharded_[block.data];
      if (!kept.memory) kept = Shards::make(program_.grid, lies, OwnedArray::share(block));
      if (driver::same_view(view_in(kept.value), kept.value)) return OwnedArray::share(kept.value);
    }
    OwnedArray& whole = gathered_[block.data];
    if (!whole.memory) {
      whole =
          OwnedArray::allocate(block.dtype, lies.whole(), block.side, lead_.exchanger_.stream());
      assemble(whole.value, lies, &Part::results_, at);
    }
    return OwnedArray::share(view_in(whole.value));
  }

  std::span<Part* const> parts_;
  const Part& lead_;
  const Program& program_;
  /// By their blocks, so that results which view one array still do.
  std::map<const void*, OwnedArray> gathered_;
  std::map<const void*, OwnedArray> sharded_;
};

runtime::Returned Part::deliver(std::span<Part* const> parts, tr_value* results) {
  Delivery delivery(parts);
  delivery.write_back_arguments();
  return delivery.results(results);
}

}  // namespace treadle::mesh
