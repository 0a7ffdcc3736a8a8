#include "targets/context.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "library/routines.h"
#include "passes/arrays/extract_transfers.h"
#include "passes/arrays/remove_transfers.h"
#include "support/words.h"

namespace treadle {
namespace {

auto find_named(const auto& entries, std::string_view name) {
  return std::ranges::find(entries, plain_word(name),
                           [](const auto& entry) { return plain_word(entry.name); });
}

template <class Entry>
void add_entry(std::vector<Entry>& entries, Entry entry, bool complete, std::string_view kind) {
  if (!complete || entry.name.empty()) {
    throw std::invalid_argument(fmt::format("a {} needs a name and a function", kind));
  }
  if (find_named(entries, entry.name) != entries.end()) {
    throw std::invalid_argument(
        fmt::format("there is a {} named \"{}\" already", kind, entry.name));
  }
  entries.push_back(std::move(entry));
}

template <class Entry>
const Entry& entry_named(const std::vector<Entry>& entries, std::string_view name,
                         std::string_view kind) {
  if (const auto found = find_named(entries, name); found != entries.end()) return *found;
  std::vector<std::string_view> known;
  known.reserve(entries.size());
  for (const Entry& entry : entries) known.emplace_back(entry.name);
  throw std::invalid_argument(fmt::format("unknown {} \"{}\": this context has {}{}", kind, name,
                                          fmt::join(known, ", "), known.empty() ? "none" : ""));
}

}  // namespace

Context Context::standard() {
  Context context;
  register_core(context);
  register_cpu(context);
  register_cuda(context);
  return context;
}

void Context::add(Target target) {
  const bool complete = target.pipeline != nullptr;
  add_entry(targets_, std::move(target), complete, "target");
}

void Context::add(LibraryNode node) {
  const bool complete = node.expand != nullptr;
  add_entry(library_nodes_, std::move(node), complete, "library node");
}

void Context::add(passes::Pass pass) {
  const bool complete = pass.run != nullptr;
  add_entry(passes_, std::move(pass), complete, "pass");
}

const Target& Context::target(std::string_view name) const {
  return entry_named(targets_, name, "target");
}

const LibraryNode& Context::library_node(std::string_view name) const {
  return entry_named(library_nodes_, name, "library node");
}

const passes::Pass& Context::pass(std::string_view name) const {
  return entry_named(passes_, name, "pass");
}

void register_core(Context& context) {
  for (passes::Pass& pass : passes::common_pipeline()) {
    const bool repeated = find_named(context.passes(), pass.name) != context.passes().end();
    if (!repeated) context.add(std::move(pass));
  }
  context.add(passes::Pass{"extract_transfers", passes::extract_transfers});
  context.add(passes::Pass{"remove_transfers", passes::remove_transfers});
  const auto expand = [](const ir::Library& call, ir::Builder& builder) {
    builder.add(library::expansion({call, builder.location()}));
  };
  for (const library::Routine& routine : library::routines()) {
    for (const std::string_view prefix : {std::string_view(), library::on_gpu_prefix})
      context.add(
          LibraryNode{fmt::format("{}{}", prefix, routine.name), expand, library::runtime_has});
  }
}

}  // namespace treadle
