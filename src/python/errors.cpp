#include "python/errors.h"

#include <treadle/runtime/errors.h>

#include <cstring>
#include <system_error>

#include "python/numpy_api.h"
#include "support/error.h"
#include "support/shared_library.h"

namespace treadle::extension {
namespace {

// They live as long as the process.
PyObject* compile_error_type = nullptr;
PyObject* device_error_type = nullptr;
PyObject* internal_error_type = nullptr;

PyObject* add_exception(nb::module_& module, const std::string& name, PyObject* base,
                        const char* doc) {
  const nb::object type =
      checked(PyErr_NewExceptionWithDoc(("treadle." + name).c_str(), doc, base, nullptr));
  module.attr(name.c_str()) = type;
  return type.inc_ref().ptr();
}

void set_error(PyObject* type, const std::exception& error) {
  PyErr_SetObject(type, decoded(error.what()).ptr());
}

/// The type that a Check names.
nb::object exception_named(const std::string& name) {
  if (name == "CompileError") return nb::borrow(compile_error_type);
  // NumPy keeps this type private; programs catch its base.
  if (name == "UFuncTypeError") return nb::borrow(PyExc_TypeError);
  if (name.find(':') != std::string::npos)
    return nb::module_::import_("pkgutil").attr("resolve_name")(name.c_str());
  for (const char* home : {"builtins", "numpy.exceptions", "numpy.linalg"}) {
    nb::object type = nb::getattr(nb::module_::import_(home), name.c_str(), nb::none());
    if (PyExceptionClass_Check(type.ptr())) return type;
  }
  return nb::borrow(PyExc_RuntimeError);
}

void set_compile_error(const CompileError& error) {
  const nb::object instance = nb::handle(compile_error_type)(decoded(error.what()));
  if (const SourceLocation& where = error.where()) {
    instance.attr("filename") = decoded(where.file->name);
    instance.attr("lineno") = where.line;
  }
  PyErr_SetObject(compile_error_type, instance.ptr());
}

/// Lets through what is not Treadle's own, which nanobind knows how to translate.
void translate_own(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const CompileError& error) {
    set_compile_error(error);
  } catch (const runtime::CheckFailed& error) {
    set_error(exception_named(error.exception()).ptr(), error);
  } catch (const runtime::OutOfMemory& error) {
    set_error(PyExc_MemoryError, error);
  } catch (const runtime::InvalidArgument& error) {
    set_error(PyExc_ValueError, error);
  } catch (const runtime::Error& error) {
    set_error(device_error_type, error);
  } catch (const std::system_error& error) {
    PyErr_SetObject(PyExc_OSError,
                    nb::make_tuple(error.code().value(), decoded(error.what())).ptr());
  } catch (const LoadError& error) {
    set_error(PyExc_OSError, error);
  } catch (const std::invalid_argument& error) {
    set_error(PyExc_ValueError, error);
  } catch (const std::logic_error& error) {
    set_error(internal_error_type, error);
  }
}

}  // namespace

nb::object decoded(const std::string& text) {
  return checked(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

void bind_errors(nb::module_& module) {
  compile_error_type = add_exception(
      module, "CompileError", PyExc_Exception,
      "A function cannot be compiled. `filename` and `lineno` say where, or are None.");
  for (const char* name : {"filename", "lineno"}) nb::setattr(compile_error_type, name, nb::none());
  device_error_type = add_exception(module, "DeviceError", PyExc_RuntimeError,
                                    "A GPU or a library is missing, or a call of CUDA failed.");
  internal_error_type =
      add_exception(module, "InternalError", PyExc_RuntimeError, "A fault of Treadle's own.");
  nb::register_exception_translator(translate_own);
}

void raise_in_python() {
  // nanobind translates only what leaves one of its own functions.
  const std::exception_ptr thrown = std::current_exception();
  const nb::object rethrow = nb::cpp_function([thrown] { std::rethrow_exception(thrown); });
  Py_XDECREF(PyObject_CallNoArgs(rethrow.ptr()));
}

}  // namespace treadle::extension
