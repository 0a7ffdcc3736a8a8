#include "standalone/interface.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <set>
#include <span>

#include "analysis/facts.h"
#include "ir/print.h"
#include "ir/visit.h"
#include "runtime/program/mirror.h"
#include "support/error.h"
#include "targets/emit/text.h"
#include "targets/emit/types.h"

namespace treadle::standalone {
namespace {

using targets::comment;
using targets::listed;

std::string element_type(ir::Type type) {
  if (type == ir::Type::Bool) return "bool";
  if (type == ir::Type::Float16) return "uint16_t";  // Its bits: C has no such type.
  if (type == ir::Type::Float32) return "float";
  if (type == ir::Type::Float64) return "double";
  return fmt::format("{}{}{}", is_complex(type) ? "treadle_" : "", name_of(type),
                     is_complex(type) ? "" : "_t");
}

std::string printed(const ir::Exprs& exprs) {
  std::vector<std::string> texts;
  for (const ir::Expr& expr : exprs) texts.push_back(ir::print(expr));
  return fmt::format("[{}]", fmt::join(texts, ", "));
}

/// The initialiser of the tr_value that the library holds for parameter `index`.
std::string held_value(const tr_value& value, size_t index) {
  if (value.rank == TR_SCALAR) {
    const int size = size_of(static_cast<ir::Type>(value.dtype));
    return fmt::format("{{.dtype = {}, .rank = TR_SCALAR, .scalar = {{{}u, {}u}}}}", value.dtype,
                       size < 8 ? value.scalar[0] % (uint64_t{1} << (8 * size)) : value.scalar[0],
                       size > 8 ? value.scalar[1] : 0);
  }
  return fmt::format(
      "{{.dtype = {}, .rank = {}, .data = (void*)(tr_held_{} + {}), .shape = {{{}}}, "
      ".strides = {{{}}}}}",
      value.dtype, value.rank, index,
      reinterpret_cast<uintptr_t>(value.data) - runtime::range_of(value).begin,
      fmt::join(std::span(value.shape, value.rank), ", "),
      fmt::join(std::span(value.strides, value.rank), ", "));
}

/// A word that C or CUDA reserves is none with `_call` after it, so it is not escaped.
std::string prefix_for(std::string_view name) {
  std::string safe = targets::identifier(name);
  if (!safe.starts_with("v_") || name.starts_with("v_")) return safe;
  const std::string stem = safe.substr(2) + '_';
  const bool is_ours = stem.starts_with("tr_") || stem.starts_with("treadle_");
  return is_ours || std::isdigit(stem[0]) != 0 ? safe : safe.substr(2);
}

}  // namespace

std::string Interface::Passed::c_type() const {
  if (rank == TR_SCALAR) return element_type(type);
  return fmt::format("treadle_{}{}_{}d", is_const ? "const_" : "", name_of(type), rank);
}

Interface::Interface(const ir::Function& function, std::string_view prefix,
                     std::vector<std::optional<tr_value>> held)
    : function_(function), prefix_(prefix_for(prefix)), held_(std::move(held)) {
  find_results();
  targets::Names names;
  for (const char* taken : {"true", "false", "errno", "complex", "I"}) names.claim(taken);
  for (size_t k = 0; k < function.parameters.size(); ++k) {
    const auto* array = std::get_if<ir::ArrayParameter>(&function.parameters[k]);
    if (array == nullptr) {
      const auto& var = std::get<ir::Var>(function.parameters[k]);
      if (!held_[k])
        arguments_.push_back({names.claim(var.name()), var.type(), TR_SCALAR, true, k});
      continue;
    }
    const ir::Buffer& buffer = array->buffer;
    if (!held_[k]) {
      arguments_.push_back(
          {names.claim(buffer.name()), buffer.type(), buffer.rank(), !array->writes, k});
    } else if (array->writes || held_[k]->side == TR_DEVICE) {
      throw CompileError(function.where,
                         fmt::format("cannot export a function that {} the outer array {}",
                                     array->writes ? "changes" : "finds on a GPU", buffer.name()),
                         "Pass it as an argument.");
    }
  }
  for (Passed& result : results_) result.name = names.claim("result");
}

void Interface::find_results() {
  bool is_first = true;
  const auto meet = [&](const ir::Return& exit, const SourceLocation& where) {
    std::vector<Passed> results;
    for (const ir::Operand& value : exit.values) {
      const auto* view = std::get_if<ir::View>(&value);
      results.push_back({"",
                         view != nullptr ? view->buffer.type() : std::get<ir::Expr>(value).type(),
                         view != nullptr ? static_cast<int>(view->layout.shape.size()) : TR_SCALAR,
                         false, results.size()});
    }
    if (!is_first && !std::ranges::equal(results, results_, {}, &Passed::c_type, &Passed::c_type)) {
      throw CompileError(where, "cannot export a function whose returns differ in their types",
                         "Return the same dtypes and numbers of dimensions on every path.");
    }
    results_ = std::move(results);
    is_first = false;
  };
  ir::walk(function_.body, [&](const ir::Stmt& stmt) {
    if (const auto* exit = stmt.as<ir::Return>()) meet(*exit, stmt.where());
  });
}

std::string Interface::prototype() const {
  std::vector<std::string> list;
  list.reserve(arguments_.size() + results_.size());
  for (const Passed& one : arguments_) list.push_back(fmt::format("{} {}", one.c_type(), one.name));
  for (const Passed& one : results_) list.push_back(fmt::format("{}* {}", one.c_type(), one.name));
  return listed(fmt::format("int {}_call(", prefix_), list.empty() ? decltype(list){"void"} : list,
                ")");
}

std::vector<std::string> Interface::contract() const {
  std::vector<std::string> lines;
  bool writes = false;
  for (const Passed& argument : arguments_) {
    const auto* array = std::get_if<ir::ArrayParameter>(&function_.parameters[argument.index]);
    if (array == nullptr) continue;
    const ir::Layout& layout = array->layout;
    lines.push_back(fmt::format("{}: {}, strides {}{}", argument.name, printed(layout.shape),
                                printed(layout.strides), array->writes ? ", written" : ""));
    writes = writes || (array->writes && array->overlap_group == 0);
  }
  if (writes && lines.size() > 1) lines.emplace_back("no written array overlaps another");
  analysis::Facts said;
  for (const ir::Expr& guard : function_.guards) {
    if (!said.proves(guard)) lines.push_back(ir::print(guard));
    said.assume(guard);
  }
  return lines;
}

std::string Interface::header(const std::vector<std::string>& notes, bool on_gpu) const {
  targets::Writer out;
  out.line(comment(fmt::format("{}, exported by Treadle.", function_.name)));
  for (const std::string& note : notes) out.line(comment(note));
  out.line(fmt::format(
      "#ifndef TREADLE_EXPORTED_FUNCTION_{0}\n#define TREADLE_EXPORTED_FUNCTION_{0}\n", prefix_));
  out.line("#include <stdbool.h>\n#include <stdint.h>\n");
  out.line(
#include "embedded/arrays.h.inc"
  );
  std::set<std::string> declared;
  for (const auto* list : {&arguments_, &results_}) {
    for (const Passed& one : *list) {
      if (one.rank == TR_SCALAR || !declared.insert(one.c_type()).second) continue;
      out.line(fmt::format(
          "#ifndef {0}\n#define {0} {0}\ntypedef TREADLE_ARRAY({1}{2}, {3}) {0};\n#endif",
          one.c_type(), one.is_const ? "const " : "", element_type(one.type),
          std::max(one.rank, 1)));
    }
  }
  out.line("\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n");
  out.line(comment("Returns a treadle_status. Any thread may call it. Its guards are:"));
  for (const std::string& line : contract()) out.line(comment("  " + line));
  out.line(prototype() + ";\n");
  out.line(comment("Why this thread's last call that failed did so."));
  out.line(fmt::format("const char* {}_error(void);\n", prefix_));
  out.line(comment("Frees a result's `memory`, which may be null."));
  out.line(fmt::format("void {}_free(void* memory);\n", prefix_));
  if (on_gpu) {
    out.line(comment("Sets where this thread's calls run: at first GPU 0, in its default stream."));
    out.line(fmt::format("void {}_use_stream(int gpu, void* cuda_stream);\n", prefix_));
  }
  out.line("#ifdef __cplusplus\n}\n#endif\n\n#endif");
  return out.text();
}

std::string Interface::definitions(bool on_gpu) const {
  std::vector<std::string> names(held_.size() + 1, "0");
  for (const Passed& one : arguments_) names[one.index] = targets::string_literal(one.name);
  std::string guards;
  for (const std::string& line : contract()) guards += fmt::format("  {}\n", line);

  targets::Writer out;
  out.line(listed("static const char* const tr_names[] = {", names, "};"));
  out.line(
      fmt::format("static const tr_exported tr_function = {{{}, tr_names, tr_builds,\n"
                  "  sizeof tr_builds / sizeof *tr_builds}};\n",
                  targets::string_literal(guards)));
  out.open(prototype());
  out.line(fmt::format("tr_value tr_in[{}], tr_out[{}];", held_.size() + 1, results_.size() + 1));
  const auto copy = [&](const std::string& target, const std::string& source,
                        const std::string& of) {
    out.line(fmt::format("__builtin_memcpy(&{}, &{}, sizeof {});", target, source, of));
  };
  for (size_t k = 0; k < held_.size(); ++k) {
    if (held_[k]) out.line(fmt::format("tr_in[{}] = (tr_value){};", k, held_value(*held_[k], k)));
  }
  for (const Passed& one : arguments_) {
    const std::string value = fmt::format("tr_in[{}]", one.index);
    out.line(fmt::format("{} = (tr_value){{{}, {}}};", value, targets::dtype_constant(one.type),
                         one.rank));
    if (one.rank == TR_SCALAR) {
      copy(value + ".scalar", one.name, one.name);
      continue;
    }
    out.line(fmt::format("{0}.data = (void*){1}.data;\n{0}.side = {1}.on_device != 0;", value,
                         one.name));
    for (const char* part : {".shape", ".strides"})
      copy(value + part, one.name + part, one.name + part);
  }
  out.line("const int tr_status = tr_exported_call(&tr_function, tr_in, tr_out);");
  out.line("if (tr_status != TREADLE_OK) return tr_status;");
  for (const Passed& one : results_) {
    const std::string value = fmt::format("tr_out[{}]", one.index);
    out.open(fmt::format("if ({})", one.name));
    if (one.rank == TR_SCALAR) {
      copy("*" + one.name, value + ".scalar", "*" + one.name);
    } else {
      out.line(fmt::format("*{0} = ({2}){{{1}.data, .on_device = {1}.side, .memory = {1}.block}};",
                           one.name, value, one.c_type()));
      for (int d = 0; d < one.rank; ++d) {
        out.line(
            fmt::format("{0}->shape[{2}] = {1}.shape[{2}];\n{0}->strides[{2}] = {1}.strides[{2}];",
                        one.name, value, d));
      }
      out.otherwise();
      out.line(fmt::format("tr_exported_free({}.block);", value));
    }
    out.close();
  }
  out.line("return TREADLE_OK;");
  out.close();
  out.line(fmt::format("const char* {}_error(void) {{ return tr_exported_error(); }}", prefix_));
  out.line(fmt::format("void {}_free(void* memory) {{ tr_exported_free(memory); }}", prefix_));
  if (on_gpu) {
    out.line(fmt::format(
        "void {}_use_stream(int gpu, void* stream) {{ tr_exported_use_stream(gpu, stream); }}",
        prefix_));
  }
  return out.text();
}

}  // namespace treadle::standalone
