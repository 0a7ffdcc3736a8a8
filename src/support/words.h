#pragma once

#include <string>
#include <string_view>

namespace treadle {

/// A name as users may type it, made comparable: in lower case, and without white space.
std::string plain_word(std::string_view text);

}  // namespace treadle
