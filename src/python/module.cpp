#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <treadle/runtime/devices.h>

#include "driver/capabilities.h"
#include "frontend/python/reference.h"
#include "python/device_array.h"
#include "python/distributed_array.h"
#include "python/errors.h"
#include "python/forks.h"
#include "python/function_type.h"
#include "python/inspection.h"
#include "python/mesh_function.h"
#include "python/numpy_fft.h"
#include "python/stages.h"
#include "support/shared_library.h"

namespace treadle::extension {

/// In numpy_import.cpp, the one file that holds NumPy's table of functions.
bool import_numpy();

}  // namespace treadle::extension

NB_MODULE(_native, module) {
  using namespace treadle;
  if (!extension::import_numpy()) throw nanobind::python_error();
  // Arrays in a user's globals may well outlive the module.
  nanobind::set_leak_warnings(false);
  module.attr("version") = TREADLE_VERSION;
  extension::guard_forks();
  extension::lend_numpy_fft();
  extension::lend_numpy_sort();
  extension::bind_errors(module);
  extension::bind_device_array(module);
  extension::bind_function(module);
  extension::bind_distributed_array(module);
  extension::bind_mesh_function(module);
  extension::bind_simulation(module);
  extension::bind_stages(module);
  extension::bind_profile(module);
  extension::bind_export(module);
  for (const auto folder :
       nanobind::module_::import_("treadle._libraries").attr("wheel_folders")()) {
    add_library_folder(nanobind::cast<std::string>(folder));
  }
  module.def("compute_capabilities", [] {
    nanobind::list all;
    for (const auto& [capability, devices] : compute_capabilities()) {
      all.append(nanobind::make_tuple(capability, devices));
    }
    return all;
  });
  module.def("gpu_absence", [] { return runtime::gpus().absence; });
  module.def("reference", python::reference);
}
