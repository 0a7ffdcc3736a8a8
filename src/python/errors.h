#pragma once

#include <nanobind/nanobind.h>

#include <string>

namespace treadle::extension {

/// File names and compilers' messages need not be UTF-8.
nanobind::object decoded(const std::string& text);

/// Adds CompileError, DeviceError and InternalError, and translates for nanobind's functions.
void bind_errors(nanobind::module_& module);

/// In a handler: sets the Python exception that stands for the one being handled.
void raise_in_python();

}  // namespace treadle::extension
