#include "standalone/export.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <treadle/runtime/devices.h>

#include <algorithm>
#include <bit>
#include <future>
#include <map>
#include <set>

#include "driver/files.h"
#include "ir/verify.h"
#include "ir/visit.h"
#include "library/hints.h"
#include "runtime/cuda/kernel_cache.h"
#include "runtime/cuda/launch_plan.h"
#include "runtime/program/mirror.h"
#include "standalone/interface.h"
#include "support/interruption.h"
#include "targets/context.h"
#include "targets/cpu/compiler.h"
#include "targets/cuda/nvrtc.h"
#include "targets/emit.h"
#include "targets/emit/text.h"

namespace treadle::standalone {
namespace {

/// The function for one kind of processor.
struct Build {
  int level;           ///< As tr_build's.
  std::string family;  ///< Of CPUs, for -march.
  std::optional<cuda::Architecture> gpu;
  ir::Function scheduled;
};

#ifdef __x86_64__
const std::map<int, std::string> cpu_families{{1, "x86-64"}, {3, "x86-64-v3"}, {4, "x86-64-v4"}};
#else
const std::map<int, std::string> cpu_families{{1, ""}};
#endif

ir::Function scheduled_for(std::string_view target, const ir::Function& function,
                           const Machines& machines) {
  passes::Remarks remarks;
  ir::Function scheduled = passes::run(
      Context::standard().target(target).pipeline(function, machines), function, remarks);
  ir::verify(scheduled);
  return scheduled;
}

/// NumPy's FFT and sort are not there to be borrowed, so the machine has neither.
std::vector<Build> cpu_builds(const ir::Function& function, const Request& request) {
  const cpu::Machine machine{request.cores > 0 ? request.cores : runtime::cpu().threads};
  const ir::Function scheduled =
      scheduled_for(request.options.schedule_on(false), function, {machine});
  std::vector<Build> builds;
  builds.reserve(cpu_families.size());
  for (const auto& [level, family] : cpu_families) builds.push_back({level, family, {}, scheduled});
  return builds;
}

std::vector<Build> gpu_builds(const ir::Function& function, const Request& request) {
  std::map<std::pair<int, char>, cuda::Architecture> sorted;
  for (const std::string& name : request.architectures) {
    const cuda::Architecture gpu = cuda::parse_architecture(name);
    sorted.emplace(std::pair(gpu.capability, gpu.variant), gpu);
  }
  std::vector<Build> builds;
  for (const auto& [key, gpu] : sorted) {
    cuda::Machine machine{.block = request.options.block,
                          .capability = gpu.capability,
                          .tensor_cores = cuda::chosen_tensor_cores()};
    for (const runtime::GpuInfo& here : runtime::gpus().devices) {
      if (10 * here.major + here.minor == gpu.capability)
        machine.multiprocessors = here.multiprocessors;
    }
    if (request.cores > 0) machine.multiprocessors = request.cores;
    builds.push_back(
        {gpu.capability, cpu_families.at(1), gpu,
         scheduled_for(request.options.schedule_on(true), function, {.gpu = machine})});
  }
  return builds;
}

std::vector<std::string> notes_on(const std::vector<Build>& builds) {
  std::vector<std::string> processors;
  std::set<std::string> routines;
  for (const Build& build : builds) {
    processors.push_back(build.gpu ? build.gpu->name() : build.family);
    ir::walk(build.scheduled.body, [&](const ir::Stmt& stmt) {
      const auto* call = stmt.as<ir::Library>();
      if (call != nullptr && !library::is_hint(*call)) routines.insert(call->name);
    });
  }
  std::vector<std::string> notes;
  if (!processors[0].empty())
    notes.push_back(fmt::format("It has code for {}.", fmt::join(processors, ", ")));
  if (!routines.empty()) {
    notes.push_back(fmt::format("It loads {} for: {}.",
                                builds[0].gpu ? "CUDA's libraries" : "OpenBLAS",
                                fmt::join(routines, ", ")));
  }
  return notes;
}

void write_file(const std::string& path, std::string_view bytes) {
  const driver::File file(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  if (!file || !file.write(bytes)) driver::throw_system_error("cannot write " + path);
}

/// Writes `bytes` to a file in `folder`, and returns C that makes them the array `name`.
std::string included_bytes(const std::string& name, std::string_view bytes,
                           const std::filesystem::path& folder) {
  const std::string path = folder / name;
  write_file(path, bytes);
  const std::string assembly =
      fmt::format(".pushsection .rodata\n.balign 64\n{}: .incbin {}\n.byte 0\n.popsection", name,
                  targets::string_literal(path));
  return fmt::format(
      "__asm__({});\nextern const char {}[] __attribute__((visibility(\"hidden\")));\n",
      targets::string_literal(assembly), name);
}

/// Leaves the object file `number`.o in `folder`. Returns the declarations that it needs, and the
/// initialiser of its tr_build.
std::pair<std::string, std::string> compile_build(const Build& build, size_t number,
                                                  const targets::BuildOptions& options,
                                                  const std::filesystem::path& folder) {
  const targets::Source source = targets::emit(build.scheduled);
  const std::string program = fmt::format("tr_program_{}", number);
  cpu::Compiler::find().build_object(
      fmt::format("#define treadle_program {}\n{}", program, source.host),
      folder / fmt::format("{}.o", number), options, build.family);
  const std::string image = build.gpu && !source.device.empty()
                                ? cuda::Nvrtc::get().build(source.device, *build.gpu, options)
                                : "";
  const std::string image_name = fmt::format("tr_image_{}", number);
  std::string declarations = fmt::format("extern const tr_program {};\n{}", program,
                                         included_bytes(image_name, image, folder));
  std::vector<std::string> copiers;
  for (const std::string& kernel : build.gpu ? runtime::cuda::plain_copy_kernels() : copiers) {
    poll_interruption();
    declarations += included_bytes(
        copiers.emplace_back(fmt::format("tr_copier_{}_{}", number, copiers.size())),
        runtime::cuda::build_kernel(kernel, "", build.level / 10, build.level % 10), folder);
  }
  return {declarations, fmt::format("{{{}, {:d}, &{}, {}, {}, (const char* const[]){{{}}}}}",
                                    build.level, build.gpu && build.gpu->variant == 'a', program,
                                    image_name, image.size(), fmt::join(copiers, ", "))};
}

}  // namespace

Exported export_function(const ir::Function& function, const Request& request) {
  const bool on_gpu = !request.architectures.empty();
  const std::vector<Build> builds = (on_gpu ? gpu_builds : cpu_builds)(function, request);
  const Interface interface(function, request.prefix, request.held);
  const std::string header = interface.header(notes_on(builds), on_gpu);

  const driver::ScratchFolder scratch;
  const std::filesystem::path& folder = scratch.path();
  std::vector<std::future<std::pair<std::string, std::string>>> compiling;
  compiling.reserve(builds.size());
  for (size_t k = 0; k < builds.size(); ++k) {
    compiling.push_back(start_interruptibly(
        [&, k] { return compile_build(builds[k], k, request.options.build, folder); }));
  }
  std::string source = header +
#include "embedded/abi.h.inc"
#include "embedded/entry.h.inc"
      ;
  for (size_t k = 0; k < request.held.size(); ++k) {
    const std::optional<tr_value>& held = request.held[k];
    if (!held || held->rank == TR_SCALAR) continue;
    const auto [begin, end] = runtime::range_of(*held);
    const std::string_view bytes(std::bit_cast<const char*>(begin), end - begin);
    source += included_bytes(fmt::format("tr_held_{}", k), bytes, folder);
  }
  std::vector<std::string> initialisers;
  for (auto& build : compiling) {
    auto [declarations, initialiser] = finish_interruptibly(build);
    source += declarations;
    initialisers.push_back(std::move(initialiser));
  }
  source += targets::listed("static const tr_build tr_builds[] = {", initialisers, "};\n");
  source += interface.definitions(on_gpu);

  // Only the header's names are seen from outside, so several such libraries can share a process.
  const std::string exports = folder / "exports.map";
  write_file(exports,
             fmt::format("{{ global: {0}_call; {0}_error; {0}_free; {1} local: *; }};",
                         interface.prefix(), on_gpu ? interface.prefix() + "_use_stream;" : ""));
  const std::string output = folder / "library.so";
  std::vector<std::string> arguments{"-std=gnu11", "-O1", "-w", "-fPIC", "-shared", "-s",  "-o",
                                     output,       "-x",  "c",  "-",     "-x",      "none"};
  for (size_t k = 0; k < builds.size(); ++k) arguments.push_back(folder / fmt::format("{}.o", k));
  // The runtime's threads outlive a dlclose, so the library must too.
  arguments.insert(arguments.end(),
                   {request.runtime, "-l:libstdc++.so.6", "-lm", "-ldl", "-pthread",
                    "-Wl,--gc-sections,--no-undefined,-z,nodelete", "-Xlinker",
                    "--version-script=" + exports, "-Xlinker", "-soname=" + request.file_name});
  cpu::Compiler::find().run(arguments, source);
  return {driver::read_file(output), header};
}

}  // namespace treadle::standalone
