#include "regions/explain.h"

#include <fmt/core.h>

#include <cstdlib>

#include "driver/toolchain.h"
#include "ir/print.h"

namespace treadle::regions {
namespace {

int explaining_level() {
  static const int level = [] {
    const char* setting = std::getenv("TREADLE_EXPLAIN");
    const std::string_view text = setting != nullptr ? setting : "";
    if (text.size() == 1 && text[0] >= '0' && text[0] <= '3') return text[0] - '0';
    // The program is the user's, and goes on.
    if (!text.empty())
      fmt::print(stderr, "treadle: TREADLE_EXPLAIN is '{}'; it must be 0, 1, 2 or 3\n", text);
    return 0;
  }();
  return level;
}

}  // namespace

void Explainer::decision(const std::string& text) {
  if (explaining_level() < 1 || !said_.insert(text).second) return;
  fmt::print(stderr, "{}:{}:{}: remark: {}\n", where_.file->name, where_.line, where_.column + 1,
             text);
}

void Explainer::compilation(const ir::Function& function, const driver::Options& options,
                            driver::Place place) const {
  if (explaining_level() < 2) return;
  if (explaining_level() > 2) fmt::print(stderr, "{}\n", ir::print(function));
  passes::Remarks remarks;
  const ir::Function scheduled = driver::Toolchain(options, place).schedule(function, remarks);
  if (explaining_level() > 2) fmt::print(stderr, "{}\n", ir::print(scheduled));
  fmt::print(stderr, "{}", remarks.report());
}

}  // namespace treadle::regions
