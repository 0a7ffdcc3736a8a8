#include <algorithm>
#include <span>

#include "driver/cache.h"
#include "driver/executable.h"
#include "driver/toolchain.h"

namespace treadle::driver {
namespace {

class NativeExecutable final : public Executable {
 public:
  explicit NativeExecutable(Binary binary)
      : library_(binary.load()),
        program_(*library_.get<const tr_program>("treadle_program"),
                 std::move(binary.device_image)) {}

  bool accepts(const tr_value* arguments) const override { return program_.accepts(arguments); }
  runtime::Returned run(const tr_value* arguments, tr_value* results,
                        const runtime::CallOptions& options) const override {
    return program_.run(arguments, results, options);
  }
  int result_capacity() const override { return program_.entry().result_capacity; }
  bool may_write(size_t argument) const override {
    return (program_.entry().intents[argument] & TR_WRITES) != 0;
  }

  bool calls_routines() const override {
    // Such a site has the routine's name for its message.
    return std::ranges::any_of(
        std::span(program_.entry().sites, program_.entry().site_count),
        [](const tr_site& site) { return site.exception == nullptr && site.message != nullptr; });
  }

 private:
  SharedLibrary library_;
  runtime::Program program_;
};

}  // namespace

Compiled compile(const ir::Function& function, const Options& options, Place place) {
  const Toolchain toolchain(options, place);
  passes::Remarks remarks;
  if (options.engine != Engine::Native) return {interpreted(toolchain.schedule(function, remarks))};
  if (place) require_gpu(*place);

  const Cache cache = Cache::from_environment();
  // Nothing identifies a plugin's passes, so the key is of what they leave.
  std::optional<ir::Function> scheduled;
  if (options.plugin != nullptr) scheduled = toolchain.schedule(function, remarks);
  const Digest key = toolchain.key(scheduled ? *scheduled : function);
  std::optional<Binary> binary = cache.find(key);
  const bool from_disk = binary.has_value();
  if (!binary) {
    if (!scheduled) scheduled = toolchain.schedule(function, remarks);
    binary = toolchain.build(toolchain.emit(*scheduled));
    cache.store(key, *binary);
  }
  return {std::make_unique<NativeExecutable>(std::move(*binary)), from_disk,
          cache.unsafe() ? "Treadle's disk cache is off: " + cache.problem() : ""};
}

}  // namespace treadle::driver
