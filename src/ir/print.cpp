#include "ir/print.h"

#include <fmt/format.h>
#include <treadle/abi.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "ir/expr_printer.h"

namespace treadle::ir {
namespace {

constexpr std::array<std::string_view, 4> storage_words{"host", "device", "shared", "register"};
constexpr std::array<std::string_view, 10> schedule_words{
    "",       "unrolled", "simd",    "threads", "grid.x",
    "grid.y", "grid.z",   "block.x", "block.y", "block.z"};

std::string quoted_text(std::string_view text) { return fmt::format("{:?}", text); }

/// The verifier prints layouts that break its rules too.
bool has_dense_strides(const Layout& layout) {
  const auto is_index = [](const Expr& extent) { return extent && extent.type() == Type::Int64; };
  return layout.shape.size() <= TR_MAX_RANK && std::ranges::all_of(layout.shape, is_index) &&
         layout == Layout::dense(layout.shape);
}

class Printer {
 public:
  explicit Printer(PrintOptions options = {}) : options_(options) {}

  template <class Printed>
  std::string text_of(const Printed& printed) {
    put(printed);
    return std::move(text_);
  }

 private:
  template <class... Parts>
    requires(sizeof...(Parts) > 1)
  void put(const Parts&... parts) {
    (put(parts), ...);
  }
  template <class Part>
  void put(const std::vector<Part>& parts) {
    for (size_t k = 0; k < parts.size(); ++k) put(k == 0 ? "" : ", ", parts[k]);
  }
  template <class... Kinds>
  void put(const std::variant<Kinds...>& any) {
    std::visit([this](const auto& kind) { this->put(kind); }, any);
  }
  void put(std::string_view text) { text_ += text; }
  void put(const Expr& expr) { exprs_.write(expr); }
  void put(const Symbol& symbol) { put(exprs_.name(symbol)); }
  void put(Storage storage) { put(storage_words[static_cast<size_t>(storage)]); }

  /// A declaration.
  void put(const Var& var) {
    put(exprs_.name(var));
    if (var.type() != Type::Int64) put(": ", name_of(var.type()));
    put_hint(var);
  }
  void put_hint(const Var& var) {
    if (const auto hint = var.hint(); hint && options_.hints) put(fmt::format("{{{}}}", *hint));
  }
  void put(const Layout& layout) {
    put("[", layout.shape, "]");
    if (!has_dense_strides(layout)) put(" strides [", layout.strides, "]");
  }
  void put(const View& view) {
    put("view(", view.buffer, ", ", view.layout);
    if (view.offset != Expr(0)) put(", at ", view.offset);
    put(")");
  }
  void put(const Axis& axis) {
    put(axis.var, " in ", axis.begin, ":", axis.end);
    if (axis.schedule != Schedule::Unset) {
      put(" @", schedule_words[static_cast<size_t>(axis.schedule)]);
    }
  }
  void put(const Reduction& reduction) {
    put(reduction.result, " = ", info(reduction.op).name, " of ", reduction.value);
  }
  void put(const ArrayParameter& array) {
    put(array.buffer, ": ", name_of(array.buffer.type()), array.layout);
    if (array.overlap_group != 0) put(" group ", std::to_string(array.overlap_group));
    if (!array.reads) put(" unread");
    if (!array.writes) put(" unwritten");
    for (const Exprs* entries : {&array.layout.shape, &array.layout.strides}) {
      for (const Expr& entry : *entries) {
        if (entry.var() == nullptr || !options_.hints) continue;
        put(" ", entry);
        put_hint(*entry.var());
      }
    }
  }

  template <class... Parts>
  void line(const Parts&... parts) {
    text_.append(2 * depth_, ' ');
    put("", parts...);
    if (options_.locations && where_) {
      put(fmt::format("  # {:?}:{}:{}-{} {:?}", where_.file->name, where_.line, where_.column,
                      where_.end_column, where_.text()));
    }
    where_ = {};
    put("\n");
  }
  void indented(const Stmt& body) {
    ++depth_;
    body.empty() ? line("pass") : put(body);
    --depth_;
  }

  void put(const Function& function) {
    where_ = function.where;
    line("def ", exprs_.name(Label(function.name)), "(", function.parameters, ") on ",
         function.storage, function.architecture.empty() ? "" : " for ", function.architecture,
         ":");
    for (const Expr& guard : function.guards) line("  guard ", guard);
    indented(function.body);
  }
  void put(const Stmt& stmt) {
    where_ = stmt.where();
    std::visit([this](const auto& node) { this->show(node); }, stmt.node().kind);
  }

  void show(const Seq& node) {
    for (const Stmt& stmt : node.stmts) put(stmt);
  }
  void show(const Let& node) { line(node.var, " = ", node.value); }
  void show(const Store& node) {
    const std::string sign =
        node.atomic ? fmt::format("] atomic {}= ", info(*node.atomic).name) : "] = ";
    line(node.buffer, "[", node.indices, sign, node.value);
  }
  void show(const Loop& node) {
    line("for ", node.axis, ":");
    indented(node.body);
  }
  void show(const Map& node) {
    line("map ", node.axes, ":");
    indented(node.body);
  }
  void show(const Reduce& node) {
    line("reduce ", node.axes, ":");
    ++depth_;
    put(node.body);
    for (const Reduction& reduction : node.reductions) line("yield ", reduction);
    --depth_;
  }
  void show(const Scan& node) {
    line("scan ", node.axis, " with ", node.prefix, ":");
    indented(node.body);
  }
  void show(const While& node) {
    line("while True:");
    indented(node.body);
  }
  void show(const If& node) {
    line("if ", node.condition, ":");
    indented(node.then);
    if (node.otherwise.empty()) return;
    line("else:");
    indented(node.otherwise);
  }
  void show(const Block& node) {
    line("block ", node.label, ":");
    indented(node.body);
  }
  void show(const Leave& node) { line("leave ", node.label); }
  void show(const Return& node) {
    line(node.values.empty() ? "return" : "return ", node.values,
         node.form == 0 ? "" : fmt::format(" as form {}", node.form));
  }
  void show(const Check& node) {
    line("check ", node.condition, " else ", node.exception, "(", quoted_text(node.message),
         node.details.empty() ? "" : ", ", node.details, ")");
  }
  void show(const Allocate& node) {
    line(node.buffer, " = ", node.storage, " ", name_of(node.buffer.type()), node.layout);
  }
  void show(const Free& node) { line("free ", node.buffer); }
  void show(const Alias& node) { line(node.buffer, " = ", node.source); }
  void show(const Slot& node) { line(node.buffer, " = slot ", name_of(node.buffer.type())); }
  void show(const Bind& node) {
    line("bind ", node.slot, " to ", node.source, " at ", node.offset);
  }
  void show(const Transfer& node) { line("transfer ", node.target, " <- ", node.source); }
  void show(const Library& node) {
    line("library ", node.name, "(", node.inputs, ") -> ", node.outputs);
  }
  void show(const Barrier& node) {
    constexpr std::array scopes{"barrier warp", "barrier block", "barrier grid"};
    line(scopes.at(static_cast<size_t>(node.scope)));
  }
  void show(const Shuffle& node) {
    line(node.var, " = shuffle(", node.value, ", ", node.lane, ")");
  }
  void show(const Mma& node) {
    line(node.d, " = mma([", node.a, "], [", node.b, "], [", node.c, "])");
  }

  PrintOptions options_;
  std::string text_;
  ExprPrinter exprs_{text_};
  size_t depth_ = 0;
  SourceLocation where_;  ///< Of the next line.
};

}  // namespace

std::string print(const Expr& expr) { return Printer().text_of(expr); }

std::string print(const Stmt& stmt) { return Printer().text_of(stmt); }

std::string print(const Function& function, PrintOptions options) {
  return Printer(options).text_of(function);
}

}  // namespace treadle::ir
