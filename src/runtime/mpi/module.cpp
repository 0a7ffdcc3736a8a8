#include "runtime/mpi/module.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "treadle/runtime/errors.h"

namespace treadle::runtime {

bool launched_by_mpi() {
  return std::ranges::any_of(std::array{"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}, [](const char* name) {
    const char* size = std::getenv(name);
    return size != nullptr && std::string_view(size) != "1";
  });
}

const SharedLibrary& mpi_module() {
  try {
    // Never unloaded: MPI is finalised at exit.
    static const auto* const library =
        new SharedLibrary(SharedLibrary::find(std::array<std::string, 1>{"libtreadle_mpi.so"}));
    // MPI's own plug-ins look for its symbols in the global scope.
    dlopen(library->path().c_str(), RTLD_NOW | RTLD_GLOBAL | RTLD_NOLOAD);
    return *library;
  } catch (const LoadError& error) {
    throw Unavailable(
        fmt::format("a job of several processes needs the MPI that Treadle was built with, if any "
                    "(on Debian or Ubuntu: apt install openmpi-bin): {}",
                    error.what()));
  }
}

}  // namespace treadle::runtime
