#include "python/call.h"

#include <treadle/runtime/transfer.h>

#include <algorithm>
#include <memory_resource>
#include <vector>

#include "driver/views.h"
#include "mesh/run/on_ranks.h"
#include "python/device_array.h"
#include "python/distributed_array.h"
#include "python/interruptibly.h"
#include "python/numpy_fft.h"
#include "runtime/cuda/device.h"

namespace treadle::extension {
namespace {

/// Orders a call's stream after those of its other device arrays, and then them after it.
class JoinedStreams {
 public:
  explicit JoinedStreams(const Inputs& inputs) : own_(inputs.stream()) {
    if (!inputs.place()) return;
    for (const Origin& origin : inputs.origins()) {
      const DeviceArray* array = as_device_array(origin.native());
      if (array == nullptr) continue;
      if (origin.array != nullptr && origin.library == nullptr && is_default(array->stream)) {
        waits_ = true;
      }
      const auto same = [&](runtime::Stream stream) { return same_stream(stream, array->stream); };
      if (!same(own_) && std::ranges::none_of(others_, same)) others_.push_back(array->stream);
    }
    // A captured call runs when its graph is launched, so the order of today does not bear on it.
    if (!others_.empty() && runtime::cuda::Queue(own_).capturing()) {
      others_.clear();
      waits_ = false;
    }
    for (const runtime::Stream other : others_) runtime::order(other, own_);
  }

  runtime::Stream own() const { return own_; }

  void part() const {
    for (const runtime::Stream other : others_) runtime::order(own_, other);
    if (!waits_) return;
    const WithoutGil released;
    runtime::synchronize(own_);
  }

 private:
  runtime::Stream own_;
  std::vector<runtime::Stream> others_;
  /// An array's producer has not named its stream, on which it may next use or free the array.
  bool waits_ = false;
};

/// The results of one call, and the references to their blocks until Python objects take them.
class Results {
 public:
  Results(const Inputs& inputs, int capacity) : inputs_(inputs), values_(capacity) {}
  ~Results() {
    for (const tr_value& value : values_.span().first(returned_.count)) {
      if (value.rank != TR_SCALAR && value.block != nullptr) runtime::ReleaseBlock()(value.block);
    }
  }

  void fill(const driver::Executable& executable, runtime::Stream stream) {
    const FftWatch transforms;
    interruptibly([&] {
      returned_ = executable.run(inputs_.values().data(), values_.data(),
                                 {.stream = stream, .results_to_host = !inputs_.place()});
    });
    transforms.check();
  }

  nb::object assemble(const python::Linkage& linkage, PyObject* const* args) const {
    std::array<std::byte, 512> room;
    std::pmr::monotonic_buffer_resource memory(room.data(), room.size());
    std::pmr::vector<python::Linkage::Result> results(returned_.count, &memory);
    std::pmr::vector<nb::object> owners(returned_.count, &memory);
    for (int i = 0; i < returned_.count; ++i) {
      const tr_value& value = values_[i];
      if (value.rank == TR_SCALAR) {
        results[i].scalar = &value;
        continue;
      }
      for (int earlier = 0; earlier < i; ++earlier) {
        if (values_[earlier].rank == TR_SCALAR || values_[earlier].block != value.block) continue;
        owners[i] = owners[earlier];
        if (driver::same_view(values_[earlier], value)) results[i].array = results[earlier].array;
      }
      if (results[i].array) continue;
      results[i].array = value.block == nullptr ? view(value) : fresh(value, owners[i]);
    }
    return linkage.assemble(returned_.form, results, args);
  }

 private:
  /// An array in memory that the call allocated. `owner` is its block's, if that has one yet.
  nb::object fresh(const tr_value& value, nb::object& owner) const {
    if (!owner) {
      ++value.block->references;
      owner = make_owner(runtime::Block(value.block));
    }
    if (mesh::Shards::of(value) != nullptr) return nb::cast(DistributedArray{value, owner});
    nb::object array = make_array(value, inputs_.stream(), owner);
    return inputs_.library() ? inputs_.library().attr("adopt")(array) : array;
  }

  nb::object view(tr_value value) const {
    const std::optional<size_t> viewed = driver::viewed_argument(value, inputs_.values());
    if (!viewed) {  // It is empty, so it needs no memory.
      value.side = inputs_.place() ? TR_DEVICE : TR_HOST;
      value.data = nullptr;
      nb::object array = make_array(value, inputs_.stream(), nb::none());
      return inputs_.library() ? inputs_.library().attr("adopt")(array) : array;
    }
    const Origin& origin = inputs_.origins()[*viewed];
    const tr_value& whole = inputs_.values()[*viewed];
    if (driver::same_view(value, whole)) return nb::borrow(origin.object);

    value.side = whole.side;
    value.read_only |= whole.read_only;
    const runtime::Stream stream = origin.library != nullptr && whole.side == TR_DEVICE
                                       ? as_device_array(origin.native())->stream
                                       : runtime::Stream{inputs_.place().value_or(0)};
    nb::object array = make_array(value, stream, origin.native());
    if (origin.library == nullptr) return array;
    const auto offset = static_cast<std::byte*>(value.data) - static_cast<std::byte*>(whole.data);
    return nb::handle(origin.library).attr("view")(nb::handle(origin.object), offset, array);
  }

  const Inputs& inputs_;
  SmallArray<tr_value, 8> values_;
  runtime::Returned returned_;
};

}  // namespace

nb::object call(const driver::Executable& executable, const python::Linkage& linkage,
                const Inputs& inputs, PyObject* const* args) {
  if (inputs.distributed() && dynamic_cast<const mesh::OnRanks*>(&executable) == nullptr) {
    throw nb::type_error("only a function from jit(mesh=...) takes a distributed array");
  }
  for (size_t i = 0; const Origin& origin : inputs.origins()) {
    if (origin.library != nullptr && executable.may_write(i)) {
      nb::handle(origin.library).attr("will_write")(nb::handle(origin.object));
    }
    ++i;
  }
  const JoinedStreams streams(inputs);
  Results results(inputs, executable.result_capacity());
  try {
    results.fill(executable, streams.own());
  } catch (...) {
    streams.part();
    throw;
  }
  streams.part();
  return results.assemble(linkage, args);
}

}  // namespace treadle::extension
