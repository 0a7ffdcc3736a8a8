#include "python/distributed_array.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <stdexcept>

#include "mesh/run/job.h"
#include "mesh/run/on_ranks.h"
#include "python/device_array.h"
#include "python/without_gil.h"

namespace treadle::extension {
namespace {

PyTypeObject* distributed_array_type = nullptr;

const mesh::Shards& shards_of(const DistributedArray& array) {
  return *mesh::Shards::of(array.value);
}

nb::tuple whole_shape(const DistributedArray& array) {
  return nb::tuple(nb::cast(shards_of(array).distribution.shape));
}

nb::object as_ndarray(mesh::OwnedArray array) {
  return make_ndarray(array.value, make_owner(std::move(array.memory)));
}

mesh::Failure failure_in_flight() {
  try {
    throw;
  } catch (const nb::python_error& error) {
    return {nb::str(error.type().attr("__name__")).c_str(), nb::str(error.value()).c_str()};
  } catch (const nb::builtin_exception& error) {
    return {error.type() == nb::exception_type::type_error ? "TypeError" : "ValueError",
            error.what()};
  } catch (const std::exception&) {
    return mesh::Failure::current();
  }
}

nb::tuple own_slices(const mesh::Shards& shards) {
  const auto [first, part] = shards.owned_by(mesh::Job::get().rank());
  nb::list slices;
  for (int d = 0; d < part.rank; ++d) slices.append(nb::slice(first[d], first[d] + part.shape[d]));
  return nb::tuple(slices);
}

nb::object own_elements(const mesh::Shards& shards) {
  return as_ndarray(mesh::OwnedArray::share(shards.owned_by(mesh::Job::get().rank()).second));
}

/// For telling the user which elements the rank holds.
const mesh::Shards& pinned(const DistributedArray& array) {
  mesh::Shards& shards = *mesh::Shards::of(array.value);
  shards.pinned = true;
  return shards;
}

/// `contents` takes the slices that this rank holds, and returns their elements.
DistributedArray make_distributed(const std::string& mesh, const mesh::Extents& shape,
                                  nb::handle dtype, const nb::callable& contents) {
  mesh::OwnedArray array;
  prepare_on_ranks([&] {
    const mesh::Grid grid = mesh::Grid::parse(mesh);
    mesh::Job::get().require(grid);
    const auto type = PyArray_DescrCheck(dtype.ptr())
                          ? dtype_of(reinterpret_cast<PyArray_Descr*>(dtype.ptr()))
                          : std::nullopt;
    if (!type) throw nb::type_error("a distributed array holds bools or numbers, in native order");
    array = mesh::Shards::make(grid, *type, shape);
    const mesh::Shards& shards = *mesh::Shards::of(array.value);
    own_elements(shards)[nb::ellipsis()] = contents(own_slices(shards));
  });
  {
    const WithoutGil released;
    mesh::introduce(array.value);
  }
  return {array.value, make_owner(std::move(array.memory))};
}

nb::object gathered(const DistributedArray& array) {
  mesh::OwnedArray whole;
  {
    const WithoutGil released;
    whole = mesh::gather(array.value);
  }
  return as_ndarray(std::move(whole));
}

}  // namespace

void prepare_on_ranks(FunctionRef<void()> prepare) {
  mesh::Job& job = mesh::Job::get();
  try {
    prepare();
  } catch (const std::exception&) {
    const mesh::Failure failure = failure_in_flight();
    {
      const WithoutGil released;
      job.excuse(failure);
    }
    throw;
  }
}

const DistributedArray* as_distributed_array(nb::handle object) {
  return Py_TYPE(object.ptr()) == distributed_array_type && nb::inst_ready(object)
             ? nb::inst_ptr<DistributedArray>(object)
             : nullptr;
}

void bind_distributed_array(nb::module_& module) {
  using nb::literals::operator""_a;
  using Self = const DistributedArray&;
  nb::class_<DistributedArray> type(
      module, "DistributedArray", nb::is_final(), nb::is_weak_referenceable(),
      "An array of which each rank holds a block, from distributed() or a call on a mesh.");
  type.attr("__module__") = "treadle";
  distributed_array_type = reinterpret_cast<PyTypeObject*>(type.ptr());
  type.def_prop_ro("shape", whole_shape)
      .def_prop_ro("dtype", [](Self self) { return numpy_dtype(self.value.dtype); })
      .def_prop_ro("ndim", [](Self self) { return self.value.rank; })
      .def_prop_ro("mesh", [](Self self) { return shards_of(self).grid.name(); })
      .def_prop_ro(
          "index", [](Self self) { return own_slices(pinned(self)); },
          "The slices of the whole array that this rank holds.")
      .def_prop_ro(
          "local", [](Self self) { return own_elements(pinned(self)); },
          "Those elements, as a NumPy array that may be written.")
      .def("numpy", gathered, "A copy of the whole array. All ranks must call it.")
      .def("__len__", [](Self self) { return self.value.shape[0]; })
      .def(
          "__array__",
          [](Self /*self*/, const nb::args&, const nb::kwargs&) {
            throw nb::type_error("call .numpy() on all ranks, or take this rank's .local");
          },
          "args"_a, "kwargs"_a)
      .def("__repr__", [](Self self) {
        return nb::str("DistributedArray(shape={}, dtype={}, mesh={!r})")
            .format(whole_shape(self), numpy_dtype(self.value.dtype), shards_of(self).grid.name());
      });
  module.def("make_distributed", make_distributed);
  module.def("rank", [] { return mesh::Job::get().rank(); });
}

}  // namespace treadle::extension
