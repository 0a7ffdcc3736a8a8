// Written against Python's C API, since nanobind's classes cannot take a vectorcall as it is.
#include "python/function_type.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <structmember.h>

#include <array>
#include <utility>

#include "driver/reports.h"
#include "inspect/view.h"
#include "ir/json.h"
#include "python/dispatcher.h"
#include "python/errors.h"
#include "python/interruptibly.h"

namespace treadle::extension {
namespace {

struct FunctionObject {
  PyObject base;
  vectorcallfunc vectorcall;
  Dispatcher* dispatcher;  ///< Owned. Null only once the garbage collector has cleared it.
};

PyTypeObject* function_type = nullptr;

FunctionObject& as_function(PyObject* self) { return *reinterpret_cast<FunctionObject*>(self); }

Dispatcher& dispatcher_of(nb::handle self) {
  if (!PyObject_TypeCheck(self.ptr(), function_type) ||
      as_function(self.ptr()).dispatcher == nullptr) {
    throw nb::type_error("expected a function from treadle.jit");
  }
  return *as_function(self.ptr()).dispatcher;
}

PyObject* call_function(PyObject* self, PyObject* const* args, size_t count, PyObject* keywords) {
  try {
    const auto positional = static_cast<size_t>(PyVectorcall_NARGS(count));
    return dispatcher_of(self)({args, positional, keywords}).release().ptr();
  } catch (const std::exception&) {  // Not `...`: Python ends daemon threads by unwinding them.
    raise_in_python();
    return nullptr;
  }
}

/// Function(function, target, arch, fastmath, block).
PyObject* new_function(PyTypeObject* type, PyObject* args, PyObject* /*kwargs*/) {
  PyObject* function = nullptr;
  const char* target = nullptr;
  const char* arch = nullptr;
  int fastmath = 0;
  int block = 0;
  if (PyArg_ParseTuple(args, "Osspi:jit", &function, &target, &arch, &fastmath, &block) == 0) {
    return nullptr;
  }
  try {
    auto dispatcher = std::make_unique<Dispatcher>(nb::borrow(function),
                                                   jit_options(target, arch, fastmath != 0, block));
    nb::object self = checked(type->tp_alloc(type, 0));
    as_function(self.ptr()).vectorcall = call_function;
    as_function(self.ptr()).dispatcher = dispatcher.release();
    return self.release().ptr();
  } catch (const std::exception&) {
    raise_in_python();
    return nullptr;
  }
}

int traverse_function(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  const Dispatcher* dispatcher = as_function(self).dispatcher;
  return dispatcher == nullptr ? 0 : dispatcher->traverse(visit, arg);
}

int clear_function(PyObject* self) {
  delete std::exchange(as_function(self).dispatcher, nullptr);
  return 0;
}

void delete_function(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  PyObject_GC_UnTrack(self);
  clear_function(self);
  type->tp_free(self);
  Py_DECREF(type);
}

PyObject* bind_as_method(PyObject* self, PyObject* instance, PyObject* /*type*/) {
  return instance == nullptr || instance == Py_None ? Py_NewRef(self)
                                                    : PyMethod_New(self, instance);
}

nb::object make_function_type() {
  static std::array<PyMemberDef, 2> members = {
      {{"__vectorcalloffset__", T_PYSSIZET, offsetof(FunctionObject, vectorcall), READONLY}}};
  std::array<PyType_Slot, 8> slots = {{
      {Py_tp_new, reinterpret_cast<void*>(new_function)},
      {Py_tp_dealloc, reinterpret_cast<void*>(delete_function)},
      {Py_tp_traverse, reinterpret_cast<void*>(traverse_function)},
      {Py_tp_clear, reinterpret_cast<void*>(clear_function)},
      {Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)},
      {Py_tp_descr_get, reinterpret_cast<void*>(bind_as_method)},
      {Py_tp_members, members.data()},
  }};
  PyType_Spec spec = {"treadle._native.Function", sizeof(FunctionObject), 0,
                      Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC |
                          Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_IMMUTABLETYPE,
                      slots.data()};
  return checked(PyType_FromSpec(&spec));
}

/// A function of a compiled function, a call's arguments, and the options to assume.
template <class Report>
auto reporting(Report report) {
  return [report](nb::handle self, const nb::tuple& args, const nb::dict& kwargs,
                  const std::string& target, const std::string& arch) {
    const Dispatcher& dispatcher = dispatcher_of(self);
    const driver::Options& own = dispatcher.options();
    const auto options = jit_options(target, arch, own.build.fastmath, own.block);
    const Preview call = dispatcher.preview(PackedArguments(args, kwargs));
    const tr_value* arguments = call.arguments.data();
    decltype(report(call.function, options, arguments, call.data)) made;
    interruptibly([&] { made = report(call.function, options, arguments, call.data); });
    return made;
  };
}

}  // namespace

void bind_function(nb::module_& module) {
  const nb::object type = make_function_type();
  function_type = reinterpret_cast<PyTypeObject*>(type.inc_ref().ptr());
  module.attr("Function") = type;
  module.def("explain", reporting(driver::explain));
  module.def("view", reporting(inspect::view));
  module.def("source", reporting([](const auto&... call) {
               const targets::Source source = driver::source(call...);
               return std::pair(source.host, source.device);
             }));
  module.def("graph", reporting([](const ir::Function& function, const auto&... /*call*/) {
               return ir::to_json(function);
             }));
  module.def("place", reporting([](const ir::Function& function, const driver::Options& options,
                                   const tr_value* arguments, driver::Place data) {
               return driver::Placement(function, options).choose(arguments, data);
             }));
  module.def("statistics", [](nb::handle self) {
    const Dispatcher& dispatcher = dispatcher_of(self);
    const auto [compiled, from_disk] = dispatcher.statistics();
    return std::tuple(dispatcher.variant_count(), compiled, from_disk);
  });
}

}  // namespace treadle::extension
