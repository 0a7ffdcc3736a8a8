#include "support/words.h"

#include <cctype>

namespace treadle {

std::string plain_word(std::string_view text) {
  std::string word;
  for (const unsigned char letter : text) {
    if (std::isspace(letter) == 0) word += static_cast<char>(std::tolower(letter));
  }
  return word;
}

}  // namespace treadle
