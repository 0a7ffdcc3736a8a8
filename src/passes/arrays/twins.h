#pragma once

#include "analysis/sizes.h"

/// For passes that give an array a second copy.
namespace treadle::passes {

/// The dimensions by falling stride.
std::vector<size_t> outermost_first(const ir::Layout& layout, const analysis::Sizes& sizes);

/// A layout without gaps, of the same shape and with its dimensions in the same order.
ir::Layout packed(const ir::Layout& layout, const analysis::Sizes& sizes);

/// A Map that copies every element. `layout` is the target's.
ir::Stmt copy_array(const ir::Buffer& target, const ir::Buffer& source, const ir::Layout& layout,
                    const analysis::Sizes& sizes, const SourceLocation& where);

}  // namespace treadle::passes
