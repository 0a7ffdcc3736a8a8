#include "runtime/library/sort.h"

#include <bit>
#include <cstring>
#include <numeric>
#include <span>

#include "runtime/library/operands.h"
#include "treadle/runtime/transfer.h"

namespace treadle::runtime {
namespace {

/// A task sorts at least so many elements.
constexpr std::int64_t fewest_sorted_by_task = 1 << 13;
constexpr std::int64_t most_sorting_tasks = 256;

SortLoops& host_sorts() {
  static SortLoops loops{};
  return loops;
}

template <class Work>
void for_each_row(const tr_value& rows, const Work& work) {
  const std::int64_t tasks = std::clamp<std::int64_t>(
      rows.shape[0] * rows.shape[1] / fewest_sorted_by_task, 1, most_sorting_tasks);
  parallel_pieces(rows.shape[0], tasks, [&](std::int64_t first, std::int64_t end) {
    for (std::int64_t row = first; row < end; ++row) work(row);
  });
}

/// Makes the bits of an element into an unsigned key of the same order.
template <class Bits>
struct Keys {
  const std::byte* row;
  std::int32_t dtype;

  Bits operator[](std::uint64_t place) const {
    constexpr Bits sign = Bits{1} << (8 * sizeof(Bits) - 1);
    constexpr int fraction_bits = sizeof(Bits) == 8 ? 52 : sizeof(Bits) == 4 ? 23 : 10;
    constexpr Bits infinity = (sign - 1) >> fraction_bits << fraction_bits;
    Bits bits;
    std::memcpy(&bits, row + place * sizeof bits, sizeof bits);
    if (dtype == TR_BOOL) return bits != 0;
    if (dtype < TR_FLOAT16) return dtype <= TR_INT64 ? bits ^ sign : bits;
    const Bits size = bits & ~sign;
    if (size > infinity) return sign + infinity + 1;
    return bits == size ? sign + size : sign - size;
  }
};

/// Puts ascending `places` in the stable order of their keys. Each shares a word with the top of
/// its key, so that a sort of words does the work. Those whose tops tie are then sorted again.
template <class Bits>
void order_places(std::span<std::uint64_t> places, const Keys<Bits>& keys) {
  const int place_bits = static_cast<int>(std::bit_width(places.back()));
  Bits least = keys[places[0]];
  Bits most = least;
  for (const std::uint64_t place : places) {
    least = std::min(least, keys[place]);
    most = std::max(most, keys[place]);
  }
  if (least == most) return;
  const int key_bits = static_cast<int>(std::bit_width(static_cast<Bits>(most - least)));
  const int dropped = std::max(key_bits + place_bits - 64, 0);
  for (std::uint64_t& word : places)
    word |= static_cast<std::uint64_t>(keys[word] - least) >> dropped << place_bits;
  host_sorts()[TR_UINT64](places.data(), std::ssize(places), nullptr);

  for (std::size_t first = 0, end = 0; first < places.size(); first = end) {
    const std::uint64_t top = places[first] >> place_bits;
    do {
      places[end++] &= (std::uint64_t{1} << place_bits) - 1;
    } while (dropped > 0 && end < places.size() && places[end] >> place_bits == top);
    if (end - first > 1) order_places(places.subspan(first, end - first), keys);
  }
}

template <class Bits>
void argsort_packed(const tr_value& y, const tr_value& x) {
  for_each_row(y, [&](std::int64_t row) {
    const std::span places(reinterpret_cast<std::uint64_t*>(address_at(y, row)), y.shape[1]);
    std::iota(places.begin(), places.end(), std::uint64_t{0});
    order_places(places, Keys<Bits>{address_at(x, row), x.dtype});
  });
}

}  // namespace

void provide_host_sort(const SortLoops& loops) { host_sorts() = loops; }

bool has_host_sort() { return host_sorts()[0] != nullptr; }

void sort_rows(const tr_value& y, const tr_value& x) {
  require_shapes("sort", {{y, "mn"}, {x, "mn"}});
  require_that(has_host_sort() && y.side == TR_HOST && y.dtype == x.dtype, "sort",
               "arrays of one dtype on a host that has NumPy");
  if (has_no_elements(y)) return;
  const Packed sorted(y, Packed::Contents::unneeded, nullptr);
  const tr_value& rows = sorted.array();
  transfer(rows, x, nullptr);
  for_each_row(rows, [&](std::int64_t row) {
    host_sorts().at(y.dtype)(address_at(rows, row), rows.shape[1], nullptr);
  });
  sorted.write_back();
}

void argsort_rows(const tr_value& y, const tr_value& x) {
  require_shapes("argsort", {{y, "mn"}, {x, "mn"}});
  require_that(has_host_sort() && y.side == TR_HOST && y.dtype == TR_INT64 && x.dtype <= TR_FLOAT64,
               "argsort", "real keys and int64 places on a host that has NumPy");
  if (has_no_elements(y)) return;
  const Packed places(y, Packed::Contents::unneeded, nullptr);
  const Packed keys(x, Packed::Contents::needed, nullptr);
  constexpr std::array by_size{argsort_packed<std::uint8_t>, argsort_packed<std::uint16_t>,
                               argsort_packed<std::uint32_t>, argsort_packed<std::uint64_t>};
  by_size.at(std::countr_zero(static_cast<unsigned>(element_size(x.dtype))))(places.array(),
                                                                             keys.array());
  places.write_back();
}

}  // namespace treadle::runtime
