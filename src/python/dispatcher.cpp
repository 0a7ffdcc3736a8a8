#include "python/dispatcher.h"

#include <algorithm>
#include <optional>

#include "python/call.h"
#include "python/interruptibly.h"

namespace treadle::extension {
namespace {

constexpr size_t most_variants = 64;
/// Later variants take tables at run time, lest one that keeps changing be compiled for each call.
constexpr size_t most_variants_with_tables = 4;

}  // namespace

struct Dispatcher::Entry {
  Binding binding;
  std::optional<driver::Variant> variant;
  uint64_t last_call = 0;

  bool serves(const Arguments& arguments, std::optional<Inputs>& inputs) const {
    return binding.gather(arguments, inputs) &&
           variant->serves(inputs->values().data(), inputs->place());
  }

  nb::object call(const Inputs& inputs, const Arguments& arguments) const {
    return extension::call(variant->executable(), *binding.linkage, inputs, arguments.items);
  }
};

nb::object Dispatcher::operator()(const Arguments& arguments) {
  std::optional<Inputs> inputs;
  do {
    // By index: gathering may run Python code, and so let another thread change the entries.
    for (size_t i = 0; i < entries_.size(); ++i) {  // NOLINT(modernize-loop-convert)
      const std::shared_ptr<Entry> entry = entries_[i];
      if (entry->serves(arguments, inputs)) {
        entry->last_call = ++calls_;
        return entry->call(*inputs, arguments);
      }
    }
  } while (wait_for_compilation());
  return compile(arguments, inputs)->call(*inputs, arguments);
}

bool Dispatcher::wait_for_compilation() const {
  // A signal's handler may call the function that its own thread is compiling.
  if (compiling_.process != getpid() || compiling_.thread == std::this_thread::get_id())
    return false;
  interruptibly([ended = compiling_.ended] {
    while (ended.wait_for(Interruption::period) != std::future_status::ready) poll_interruption();
  });
  return true;
}

std::shared_ptr<Dispatcher::Entry> Dispatcher::compile(const Arguments& arguments,
                                                       std::optional<Inputs>& inputs) {
  const bool is_in_handler = compiling_.process == getpid();
  struct Turn {
    Compilation& shown;
    std::promise<void> end;  // Its destruction ends the wait.
    ~Turn() { shown.process = 0; }
  } turn{compiling_};
  compiling_ = {getpid(), std::this_thread::get_id(), turn.end.get_future()};

  Specialisation special = specialise(
      function_, arguments, [&](const driver::Signature& call) { return history_.record(call); },
      entries_.size() < most_variants_with_tables);
  auto entry = std::make_shared<Entry>();
  entry->binding = std::move(special.binding);
  entry->binding.require(arguments, inputs);
  interruptibly([&] {
    // If a timer's handler could run again here, each tick would start a compilation within the
    // last, and none would end.
    std::optional<Interruption> put_off;
    if (is_in_handler) put_off.emplace();
    entry->variant.emplace(std::move(special.function), options_, inputs->values().data(),
                           inputs->place());
  });
  const driver::Compiled& compiled = entry->variant->compiled();
  ++(compiled.from_disk ? statistics_.from_disk : statistics_.compiled);
  if (!compiled.warning.empty() &&
      PyErr_WarnEx(PyExc_RuntimeWarning, compiled.warning.c_str(), 1) != 0) {
    throw nb::python_error();
  }
  keep(entry);
  return entry;
}

void Dispatcher::keep(const std::shared_ptr<Entry>& entry) {
  // Letting go of an entry may run Python code, so that waits until the list is whole again.
  std::shared_ptr<Entry> evicted;
  if (entries_.size() >= most_variants) {
    const auto idlest = std::ranges::min_element(entries_, {}, &Entry::last_call);
    evicted = std::move(*idlest);
    entries_.erase(idlest);
  }
  entry->last_call = ++calls_;
  entries_.push_back(entry);
}

Preview Dispatcher::preview(const Arguments& arguments) const {
  std::optional<Inputs> inputs;
  const auto with_inputs = [&](const ir::Function& function) {
    return Preview{function, {inputs->values().begin(), inputs->values().end()}, inputs->place()};
  };
  for (const auto& entry : std::vector(entries_)) {
    if (entry->serves(arguments, inputs)) return with_inputs(entry->variant->function());
  }
  Specialisation special = specialise(
      function_, arguments,
      [&](const driver::Signature& call) { return driver::SizeHistory(history_).record(call); },
      entries_.size() < most_variants_with_tables);
  special.binding.require(arguments, inputs);
  return with_inputs(special.function);
}

int Dispatcher::traverse(visitproc visit, void* arg) const {
  Py_VISIT(function_.ptr());
  for (const auto& entry : entries_) {
    if (const int result = entry->binding.linkage->traverse(visit, arg)) return result;
  }
  return 0;
}

}  // namespace treadle::extension
