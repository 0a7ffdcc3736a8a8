#pragma once

#include <array>
#include <cstdint>

#include "treadle/abi.h"

namespace treadle::runtime {

/// Sorts adjacent elements in place, NaN last. It has the form of NumPy's quicksorts, which cannot
/// fail and need no context. Any thread may call it.
using SortLoop = int (*)(void* first, std::intptr_t count, void* context);
using SortLoops = std::array<SortLoop, TR_COMPLEX128 + 1>;

/// Gives the host a sort for each dtype, before any program is built.
void provide_host_sort(const SortLoops& loops);
/// If not, programs for the host must hold the routine's expansion.
bool has_host_sort();

/// Each row of Y becomes that of X in order, on the host. Zeros of either sign come in any order.
void sort_rows(const tr_value& y, const tr_value& x);
/// Each row of Y becomes the places of that of X in stable order, NaN last. X is not complex.
void argsort_rows(const tr_value& y, const tr_value& x);

}  // namespace treadle::runtime
