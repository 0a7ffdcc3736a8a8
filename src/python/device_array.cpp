#include "python/device_array.h"

#include <fmt/core.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>
#include <treadle/runtime/devices.h>
#include <treadle/runtime/transfer.h>

#include <algorithm>
#include <bit>
#include <stdexcept>

#include "ir/type.h"
#include "python/interruptibly.h"

namespace treadle::extension {
namespace {

constexpr const char* block_capsule_name = "treadle.block";

PyTypeObject* device_array_type = nullptr;

runtime::Stream stream_at(int gpu, uintptr_t handle) { return {gpu, std::bit_cast<void*>(handle)}; }

tr_block* block_held_by(PyObject* owner) {
  return static_cast<tr_block*>(PyCapsule_GetPointer(owner, block_capsule_name));
}

nb::tuple tuple_of(const int64_t* items, int count, int64_t factor = 1) {
  nb::list list;
  for (int d = 0; d < count; ++d) list.append(items[d] * factor);
  return nb::tuple(list);
}

nb::tuple shape_of(const DeviceArray& array) {
  return tuple_of(array.value.shape, array.value.rank);
}

nb::tuple byte_strides_of(const DeviceArray& array) {
  return tuple_of(array.value.strides, array.value.rank, runtime::element_size(array.value.dtype));
}

int64_t element_count(const DeviceArray& array) {
  int64_t count = 1;
  for (int d = 0; d < array.value.rank; ++d) count *= array.value.shape[d];
  return count;
}

nb::object copied(tr_side side, const tr_value& source, runtime::Stream stream) {
  tr_value copy;
  runtime::Block memory;
  interruptibly([&] {
    copy = runtime::copy_to(side, source, stream);
    memory.reset(copy.block);
  });
  return make_array(copy, stream, make_owner(std::move(memory)));
}

nb::object upload(nb::handle array, int gpu) {
  if (!PyArray_Check(array.ptr())) throw nb::type_error("expected an ndarray");
  tr_value source;
  read_ndarray(array, "array", source);
  runtime::gpu(gpu);
  return copied(TR_DEVICE, source, {gpu});
}

/// Stands for another library's array. A `gpu` below 0 is found from the address.
DeviceArray borrow_memory(uintptr_t address, nb::handle dtype, const std::vector<int64_t>& shape,
                          const std::vector<int64_t>& byte_strides, int gpu, uintptr_t stream,
                          bool read_only, nb::object owner) {
  const auto* descriptor = reinterpret_cast<PyArray_Descr*>(dtype.ptr());
  const auto type = PyArray_DescrCheck(dtype.ptr()) ? dtype_of(descriptor) : std::nullopt;
  if (!type || !PyArray_ISNBO(descriptor->byteorder)) {
    throw nb::type_error(
        fmt::format("its dtype {} is not supported", nb::str(dtype).c_str()).c_str());
  }
  if (shape.size() > TR_MAX_RANK || shape.size() != byte_strides.size()) {
    throw std::invalid_argument(
        fmt::format("it has {} dimensions: the limit is {}", shape.size(), int{TR_MAX_RANK}));
  }
  tr_value value{.dtype = *type,
                 .rank = static_cast<int32_t>(shape.size()),
                 .side = TR_DEVICE,
                 .read_only = read_only ? 1 : 0,
                 .data = std::bit_cast<void*>(address)};
  const int64_t size = runtime::element_size(*type);
  bool aligned = address % size == 0;
  for (int d = 0; d < value.rank; ++d) {
    value.shape[d] = shape[d];
    value.strides[d] = byte_strides[d] / size;
    aligned = aligned && (shape[d] <= 1 || byte_strides[d] % size == 0);
  }
  if (!aligned) throw std::invalid_argument("it is not aligned to its elements: pass a copy");
  if (gpu < 0) gpu = address == 0 ? 0 : runtime::gpu_holding(value.data);
  return {value, stream_at(gpu, stream), std::move(owner)};
}

nb::dlpack::dtype dlpack_dtype(int32_t dtype) {
  using Code = nb::dlpack::dtype_code;
  const auto type = static_cast<ir::Type>(dtype);
  Code code = Code::Bool;
  if (ir::is_signed(type)) code = Code::Int;
  if (ir::is_unsigned(type)) code = Code::UInt;
  if (ir::is_float(type)) code = Code::Float;
  if (ir::is_complex(type)) code = Code::Complex;
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * ir::size_of(type)), 1};
}

/// Stands for the array in a DLPack capsule that was exported to the default stream.
DeviceArray borrow_capsule(nb::handle capsule) {
  nb::ndarray<> writable;
  const bool read_only = !nb::try_cast(capsule, writable, false);
  const auto tensor =
      read_only ? nb::cast<nb::ndarray<nb::ro>>(capsule, false) : nb::ndarray<nb::ro>(writable);
  int32_t dtype = TR_BOOL;
  while (dtype <= TR_COMPLEX128 && dlpack_dtype(dtype) != tensor.dtype()) ++dtype;
  if (dtype > TR_COMPLEX128) throw nb::type_error("its dtype is not supported");
  std::vector<int64_t> strides(tensor.stride_ptr(), tensor.stride_ptr() + tensor.ndim());
  for (int64_t& stride : strides) stride *= runtime::element_size(dtype);
  const nb::capsule owner(new nb::ndarray<nb::ro>(tensor), [](void* held) noexcept {
    delete static_cast<nb::ndarray<nb::ro>*>(held);
  });
  return borrow_memory(reinterpret_cast<uintptr_t>(tensor.data()), numpy_dtype(dtype),
                       {tensor.shape_ptr(), tensor.shape_ptr() + tensor.ndim()}, strides,
                       tensor.device_id(), 0, read_only, owner);
}

/// Call it before another library gets the memory, which it may use on any stream.
void share_memory(const DeviceArray& array) {
  if (const DeviceArray* base = as_device_array(array.owner)) return share_memory(*base);
  if (PyCapsule_IsValid(array.owner.ptr(), block_capsule_name) != 0) {
    runtime::share(*block_held_by(array.owner.ptr()));
  }
}

template <class... Qualifiers>
nb::object dlpack_exporter(const DeviceArray& array) {
  const tr_value& value = array.value;
  std::array<size_t, TR_MAX_RANK> shape{};
  std::copy_n(value.shape, value.rank, shape.begin());
  return nb::ndarray<nb::array_api, Qualifiers...>(
             value.data, value.rank, shape.data(), array.owner, value.strides,
             dlpack_dtype(value.dtype), nb::device::cuda::value, array.stream.gpu)
      .cast(nb::rv_policy::reference);
}

nb::object export_dlpack(const DeviceArray& array, std::optional<intptr_t> stream,
                         const nb::kwargs& others) {
  // The consumer names its stream: None for the default one, or -1 to be left alone.
  const runtime::Stream consumer = stream_at(array.stream.gpu, stream.value_or(0));
  if (stream != -1 && !same_stream(array.stream, consumer)) runtime::order(array.stream, consumer);
  share_memory(array);
  const nb::object exporter =
      array.value.read_only != 0 ? dlpack_exporter<nb::ro>(array) : dlpack_exporter<>(array);
  return exporter.attr("__dlpack__")(**others);
}

nb::dict cuda_array_interface(const DeviceArray& array) {
  share_memory(array);
  const auto address = reinterpret_cast<uintptr_t>(array.value.data);
  nb::dict interface;
  interface["version"] = 3;
  interface["shape"] = shape_of(array);
  interface["strides"] = byte_strides_of(array);
  interface["typestr"] = numpy_dtype(array.value.dtype).attr("str");
  interface["data"] =
      nb::make_tuple(element_count(array) == 0 ? 0 : address, array.value.read_only != 0);
  interface["stream"] = std::max<uintptr_t>(reinterpret_cast<uintptr_t>(array.stream.handle), 1);
  return interface;
}

nb::object to_numpy(const DeviceArray& array) { return copied(TR_HOST, array.value, array.stream); }

/// A copy on the same GPU, which is ordered on the default stream wherever the source was.
nb::object copy_on_device(const DeviceArray& array) {
  const runtime::Stream home{array.stream.gpu};
  if (!is_default(array.stream)) runtime::order(array.stream, home);
  nb::object copy = copied(TR_DEVICE, array.value, home);
  if (!is_default(array.stream)) runtime::order(home, array.stream);
  return copy;
}

}  // namespace

const DeviceArray* as_device_array(nb::handle object) {
  return Py_IS_TYPE(object.ptr(), device_array_type) ? nb::inst_ptr<DeviceArray>(object) : nullptr;
}

nb::object make_owner(runtime::Block block) {
  nb::object owner = checked(PyCapsule_New(block.get(), block_capsule_name, [](PyObject* capsule) {
    runtime::ReleaseBlock()(block_held_by(capsule));
  }));
  std::ignore = block.release();
  return owner;
}

nb::object make_array(const tr_value& value, runtime::Stream stream, nb::handle owner) {
  if (value.side == TR_HOST) return make_ndarray(value, owner);
  // A view holds what its base holds, so that views of views form no chain.
  const DeviceArray* base = as_device_array(owner);
  DeviceArray array{value, stream, base != nullptr ? base->owner : nb::borrow(owner)};
  array.value.block = nullptr;
  return nb::cast(std::move(array));
}

void bind_device_array(nb::module_& module) {
  using nb::literals::operator""_a;
  using Self = const DeviceArray&;
  nb::class_<DeviceArray> type(module, "DeviceArray", nb::is_final(), nb::is_weak_referenceable(),
                               "An array in a GPU's memory, from to_device() or a compiled call.");
  type.attr("__module__") = "treadle";
  device_array_type = reinterpret_cast<PyTypeObject*>(type.ptr());
  type.def_prop_ro("shape", shape_of)
      .def_prop_ro("strides", byte_strides_of, "In bytes.")
      .def_prop_ro("dtype", [](Self self) { return numpy_dtype(self.value.dtype); })
      .def_prop_ro("ndim", [](Self self) { return self.value.rank; })
      .def_prop_ro("size", element_count)
      .def_prop_ro(
          "nbytes",
          [](Self self) { return element_count(self) * runtime::element_size(self.value.dtype); })
      .def_prop_ro(
          "device", [](Self self) { return self.stream.gpu; }, "Its GPU's number.")
      .def("numpy", to_numpy, "A copy in host memory. Waits for the work that writes the array.")
      .def("copy", copy_on_device, "A copy on the same GPU.")
      .def("__len__",
           [](Self self) {
             if (self.value.rank == 0) throw nb::type_error("len() of unsized object");
             return self.value.shape[0];
           })
      .def("__bool__", [](Self self) { return nb::bool_(nb::handle(to_numpy(self))); })
      .def("__repr__",
           [](Self self) {
             return nb::str("DeviceArray(shape={}, dtype={}, device={})")
                 .format(shape_of(self), numpy_dtype(self.value.dtype), self.stream.gpu);
           })
      .def(
          "__array__",
          [](Self self, nb::handle /*dtype*/, std::optional<bool> copy) {
            if (copy == false) throw std::invalid_argument("a DeviceArray can only be copied");
            return to_numpy(self);
          },
          "dtype"_a = nb::none(), "copy"_a = nb::none())
      .def("__dlpack__", export_dlpack, nb::kw_only(), "stream"_a = nb::none(), "kwargs"_a)
      .def("__dlpack_device__",
           [](Self self) { return nb::make_tuple(nb::device::cuda::value, self.stream.gpu); })
      .def_prop_ro("__cuda_array_interface__", cuda_array_interface);

  module.def("upload", upload);
  module.def("borrow_memory", borrow_memory);
  module.def("borrow_capsule", borrow_capsule);
  module.def("synchronize", [](int gpu) {
    interruptibly([&] { runtime::synchronize({runtime::gpu(gpu).index}); });
  });
}

}  // namespace treadle::extension
