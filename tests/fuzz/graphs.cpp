#include "fuzz/fuzz.h"
#include "ir/json.h"
#include "ir/print.h"
#include "ir/validate.h"
#include "regions/description.h"

namespace treadle::fuzz {

/// What loads is valid, and is the same once it has been saved and loaded again.
void graph(std::string_view text) {
  const auto loaded =
      unless_refused<ir::InvalidGraph>([&] { return ir::from_json(text, "file"); }, "file: ");
  if (!loaded) return;
  const std::string saved = ir::to_json(*loaded);
  const ir::Function again = ir::from_json(saved);
  expect(ir::to_json(again) == saved);
  expect(ir::print(again, {true, true}) == ir::print(*loaded, {true, true}));
}

/// What a C program says of a region, besides its graph. After any exception the program runs
/// its original loops.
void region(std::string_view text) {
  using regions::Settings;
  const auto read = unless_refused<std::exception>([&] { return Settings::parse(text); });
  if (read) expect(Settings::parse(read->json()).json() == read->json());
}

}  // namespace treadle::fuzz
