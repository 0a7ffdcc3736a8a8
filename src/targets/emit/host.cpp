#include "targets/emit/host.h"

#include <fmt/core.h>

#include "ir/visit.h"
#include "library/hints.h"
#include "support/interruption.h"
#include "targets/emit/arguments.h"
#include "targets/emit/services.h"
#include "targets/emit/simd.h"

namespace treadle::targets {
namespace {

/// The time to compile a function grows faster than its size, so one with more loops than this has
/// its smaller nests moved to functions of their own.
constexpr int most_loops_in_function = 100;

bool is_own_loop(const ir::Stmt& stmt) {
  const auto* map = stmt.as<ir::Map>();
  if (map == nullptr) return stmt.is<ir::Loop>() || stmt.is<ir::While>();
  return !map->is_kernel() && map->axes.at(0).schedule != ir::Schedule::Threads;
}

/// Without those of its tasks and kernels.
int count_loops(const ir::Stmt& stmt) {
  if (stmt.is<ir::Map>() && !is_own_loop(stmt)) return 0;
  int count = is_own_loop(stmt) ? 1 : 0;
  ir::for_each_child(stmt, [&](const ir::Stmt& child) { count += count_loops(child); });
  return count;
}

/// Prints the main function, a task or a nest of loops. Each is a function with one parameter for
/// each array, since that is the only place where compilers heed `restrict`.
class HostPrinter final : ServicePrinter {
 public:
  HostPrinter(Unit& unit, const ir::Stmt& body)
      : ServicePrinter(unit, body), is_crowded_(count_loops(body) > most_loops_in_function) {
    frame_.names.claim("call");
  }

  std::string print_main() {
    const ir::Function& function = unit_.function;
    std::vector<ir::Buffer> arrays;
    for (const ir::Parameter& parameter : function.parameters) {
      if (const auto* array = std::get_if<ir::ArrayParameter>(&parameter)) {
        arrays.push_back(array->buffer);
      }
    }
    std::vector<Capture> captures;
    for (size_t k = 0; k < function.parameters.size(); ++k) {
      const auto* array = std::get_if<ir::ArrayParameter>(&function.parameters[k]);
      if (array == nullptr) continue;
      const std::string data = fmt::format("arguments[{}].data", k);
      captures.push_back(capture_pointer(array->buffer, array->layout, data, arrays));
      frame_.places.at(array->buffer).is_private = true;
    }
    for (const auto& [var, value] : argument_variables(function, operations_)) {
      captures.push_back({frame_.prelude.type(var.type()), frame_.names.claim(var.name()), value});
      frame_.vars[var] = {captures.back().name};
    }
    const std::string name = "tr_main_" + identifier(function.name);
    open_function("static int " + name, captures);
    print(function.body);
    if (!ends_in_return(function.body)) print_return({});
    frame_.out.close();

    frame_.out.open("\nstatic int tr_run(tr_call* call)");
    frame_.out.line("const tr_value* arguments = call->arguments;");
    frame_.out.line(fmt::format("return {};", call_text(name, captures)));
    frame_.out.close();
    return frame_.out.text();
  }

 private:
  struct Task {
    std::string name;
    std::vector<Capture> captures;
  };

  static bool ends_in_return(const ir::Stmt& body) {
    return !body.empty() && ir::statements(body).back().is<ir::Return>();
  }

  void open_function(const std::string& head, const std::vector<Capture>& parameters) {
    std::vector<std::string> declarations{"tr_call* call"};
    for (const Capture& parameter : parameters) declarations.push_back(declaration(parameter));
    frame_.out.open(listed(head + '(', declarations, ")"));
  }

  Task print_task(const ir::Stmt& stmt, const Frame& outer) {
    const ir::Map& map = *stmt.as<ir::Map>();
    const ir::Axis& axis = map.axes[0];
    const Frame::Scope scope(frame_);
    const std::vector<Capture> captures = capture(ir::Map{{{axis.var, 0, 0}}, map.body}, outer);
    std::vector<Capture> parameters = captures;
    parameters.push_back({"int64_t", frame_.names.claim(axis.var.name())});
    frame_.vars[axis.var] = {parameters.back().name};
    unit_.facts.assume(axis);
    open_function("", parameters);
    print(map.body);
    frame_.out.line("return 0;");
    frame_.out.close();

    std::string& name = unit_.outlined[frame_.out.text()];
    if (name.empty()) {
      name = unit_.outlined_name(stmt);
      unit_.task_code += fmt::format("static inline int tr_body_{}{}\n{}\n", name,
                                     frame_.out.text(), task_entry(name, captures));
    }
    return {name, captures};
  }

  /// Returns the text of a call of it.
  std::string print_nest(const ir::Stmt& stmt, const Frame& outer) {
    const Frame::Scope scope(frame_);
    const std::vector<Capture> captures = capture(stmt, outer);
    for (auto& [buffer, place] : frame_.places)
      place.is_private = outer.places.at(buffer).is_private;
    open_function("", captures);
    print(stmt);
    frame_.out.line("return 0;");
    frame_.out.close();
    const std::string name = "tr_nest_" + unit_.outlined_name(stmt);
    unit_.task_code +=
        fmt::format("static __attribute__((noinline)) int {}{}\n", name, frame_.out.text());
    return call_text(name, captures);
  }

  static std::string call_text(const std::string& name, const std::vector<Capture>& captures) {
    std::vector<std::string> values{"call"};
    for (const Capture& capture : captures) values.push_back(capture.value);
    return listed(name + '(', values, ")");
  }

  void print(const ir::Stmt& stmt) override {
    if (is_crowded_ && is_own_loop(stmt) && count_loops(stmt) <= most_loops_in_function &&
        !ir::may_jump_out(stmt) && !ir::contains<ir::Bind>(stmt)) {
      const std::string call = HostPrinter(unit_, stmt).print_nest(stmt, frame_);
      return frame_.out.line(fmt::format("if ({}) return 1;", call));
    }
    ServicePrinter::print(stmt);
  }

  /// The struct of a task's captures, and the tr_task that unpacks it.
  static std::string task_entry(const std::string& name, const std::vector<Capture>& captures) {
    Writer out;
    std::vector<std::string> values{"call"};
    out.line(fmt::format("struct tr_captures_{} {{", name));
    for (const Capture& capture : captures) {
      out.line(fmt::format("  {} {};", capture.type, capture.name));
      values.push_back("c->" + capture.name);
    }
    values.emplace_back("task");
    out.line("};\n");
    out.open(fmt::format("static int tr_task_{}(tr_call* call, const void* captures, int64_t task)",
                         name));
    out.line(fmt::format("const struct tr_captures_{}* c = captures;", name));
    out.line(listed(fmt::format("return tr_body_{}(", name), values, ");"));
    out.close();
    return out.text();
  }

  void print_threads(const ir::Stmt& stmt, const ir::Map& map) {
    const Code count = print_expression(map.axes[0].end, frame_);
    const Task task = HostPrinter(unit_, map.body).print_task(stmt, frame_);
    std::vector<std::string> values;
    values.reserve(task.captures.size());
    for (const Capture& capture : task.captures) values.push_back(capture.value);
    call_service("parallel_for",
                 {count.text, "tr_task_" + task.name,
                  listed(fmt::format("&(struct tr_captures_{}){{", task.name), values, "}")});
  }

  void print_hint(const ir::Library& hint) {
    const auto pointer = [&](const ir::View& view) {
      return address(view.buffer, print_expression(view.offset, frame_));
    };
    if (hint.name == library::fence_hint)
      return frame_.out.line(frame_.prelude.use("tr_fence") + "();");
    const auto& source = std::get<ir::View>(hint.inputs[0]);
    if (hint.name == library::prefetch_hint)
      return frame_.out.line(fmt::format("__builtin_prefetch({}, 0, 2);", pointer(source)));
    const ir::Expr bytes = source.layout.shape[0] * size_of(source.buffer.type());
    const std::vector arguments{pointer(hint.outputs[0]), pointer(source),
                                print_expression(bytes, frame_).text};
    frame_.out.line(listed(frame_.prelude.use("tr_stream") + '(', arguments, ");"));
  }

  void print_for_side(const ir::Stmt& stmt) override {
    if (const auto* map = stmt.as<ir::Map>()) {
      if (map->is_kernel()) return print_launch(stmt, *map);
      if (map->axes[0].schedule == ir::Schedule::Threads) return print_threads(stmt, *map);
      const bool in_lanes = suits_simd(*map, unit_.memory, unit_.facts);
      return print_loops(map->axes, map->body, in_lanes ? "#pragma omp simd" : "");
    }
    const auto* call = stmt.as<ir::Library>();
    if (call != nullptr && library::is_hint(*call)) return print_hint(*call);
    if (call != nullptr && call->name == poll_routine)
      return frame_.out.line(fmt::format("if ({}(call)) return 1;", frame_.prelude.use("tr_poll")));
    print_service(stmt);
  }

  bool is_crowded_;
};

}  // namespace

std::string print_run(Unit& unit) { return HostPrinter(unit, unit.function.body).print_main(); }

}  // namespace treadle::targets
