// What a region takes from the function around it, and gives back.

#include <clang/Basic/SourceManager.h>
#include <fmt/core.h>

#include "frontend/c/clang/lifter.h"
#include "regions/description.h"

namespace treadle::c {
namespace {

using llvm::dyn_cast;

/// A path as the user would write it in a message: `p[0].x[0]` is `p.x`.
std::string short_name(std::string path) {
  for (size_t at = 0; (at = path.find("[0]")) != std::string::npos;) path.erase(at, 3);
  return path;
}

}  // namespace

void Lifter::require_nameable(const clang::NamedDecl* declaration) {
  const std::string name = declaration->getName().str();
  if (declaration->getIdentifier()->hadMacroDefinition()) refuse("'" + name + "' is a macro too");
  const auto* variable = dyn_cast<clang::VarDecl>(declaration);
  if (variable == nullptr || frames_.empty() || variable->hasLocalStorage()) return;
  const bool declared =
      context_.getSourceManager().isBeforeInTranslationUnit(variable->getLocation(), start_);
  if (!variable->isFileVarDecl() || !declared || uses_.may_hide(variable)) {
    refuse("it calls a function that uses '" + name + "', which cannot be named here");
  }
}

ir::Expr Lifter::integer_argument(const std::string& value,
                                  const std::vector<std::string>& pointers) {
  auto found = std::ranges::find_if(draft_.arguments, [&](const Argument& each) {
    return each.value == value && std::holds_alternative<ir::Var>(each.parameter);
  });
  if (found == draft_.arguments.end()) {
    const bool plain = value.find_first_of(" (") == std::string::npos;
    draft_.arguments.push_back({.parameter = ir::Var(plain ? short_name(value) : "size"),
                                .value = value,
                                .pointers = pointers});
    found = draft_.arguments.end() - 1;
  }
  return get<ir::Var>(found->parameter);
}

Argument& Lifter::argument_for(const Place& place, ir::Type type) {
  const auto found = std::ranges::find_if(draft_.arguments, [&](const Argument& each) {
    return each.value == place.spelling && std::holds_alternative<ir::Var>(each.parameter);
  });
  Argument& argument = found != draft_.arguments.end()
                           ? *found
                           : draft_.arguments.emplace_back(
                                 Argument{.parameter = ir::Var(short_name(place.path), type),
                                          .value = place.spelling,
                                          .pointers = place.pointers_to_read()});
  if (place.variable == nullptr || uses_.escapes(place.variable)) argument.home = place.spelling;
  return argument;
}

ir::Expr Lifter::outer_scalar(const Place& place) {
  ir::Buffer& cell = scalars_[place.spelling];
  if (cell) return load(cell);
  const ir::Type type = scalar_type(place.type);
  const auto var =
      get<ir::Var>(argument_for(place, is_float(type) ? type : ir::Type::Int64).parameter);
  ir::Expr initial = cast(type, var);
  // Only a maximum that is known to start from zero may be taken in any order.
  const clang::Expr* given = is_float(type) && place.variable != nullptr
                                 ? uses_.given_before(first_, place.variable)
                                 : nullptr;
  if (llvm::APFloat known(0.0);
      given != nullptr && given->EvaluateAsFloat(known, context_) && known.isPosZero()) {
    initial = constant(type, 0);
  }
  if (is_integer(type) && type != ir::Type::UInt64) draft_.fitting[initial] = var;
  cell = prologue_.cell(var.name(), initial);
  return load(cell);
}

ir::Buffer Lifter::outer_array(const Place& place) {
  ir::Buffer& buffer = buffers_[place.path];
  if (buffer) return buffer;
  if (place.indices.size() > most_dimensions) refuse("an array has too many dimensions");
  const ir::Type type = scalar_type(place.type);
  buffer = ir::Buffer(short_name(place.path), type, static_cast<int>(place.indices.size()));
  ir::Layout layout;
  for (const auto& [stride, extent] : place.dimensions) {
    if (stride.integer().value_or(0) % size_of(type) != 0) refuse("it uses a packed struct");
    layout.shape.push_back(extent);
    layout.strides.push_back(floor_div(stride, size_of(type)));
  }
  std::vector<Argument::Level> levels = place.levels;
  if (levels.size() > 1 && size_of(type) == 1) refuse("bytes that it uses might be its pointers");
  for (size_t d = 0; d < levels.size(); ++d) {
    layout.strides[d] = levels[d].measured = ir::Var(buffer.name() + "_stride");
    draft_.arguments.push_back({levels[d].measured, "0"});
  }
  draft_.arguments.push_back({.parameter = ir::ArrayParameter{buffer, layout},
                              .value = levels.empty() ? place.path : place.table,
                              .pointers = place.pointers,
                              .levels = levels,
                              .object = place.root});
  return buffer;
}

/// Empty unless it is plain arithmetic on variables that the region cannot change.
std::string Lifter::spelling(const clang::Expr* expr) {
  expr = expr->IgnoreParenImpCasts();
  if (const auto* literal = dyn_cast<clang::IntegerLiteral>(expr)) {
    const bool plain = literal->getType() == context_.IntTy;
    return plain ? std::to_string(literal->getValue().getSExtValue()) : "";
  }
  if (const clang::VarDecl* variable = named_variable(expr)) {
    const bool steady =
        !locals_.contains(variable) && !changed_.contains(variable) && !uses_.escapes(variable);
    return steady ? variable->getName().str() : "";
  }
  const auto* binary = dyn_cast<clang::BinaryOperator>(expr);
  if (binary == nullptr || (!binary->isAdditiveOp() && binary->getOpcode() != clang::BO_Mul) ||
      !binary->getLHS()->getType()->isIntegerType()) {
    return {};
  }
  const std::string left = spelling(binary->getLHS());
  const std::string right = spelling(binary->getRHS());
  if (left.empty() || right.empty()) return {};
  return fmt::format("({} {} {})", left, binary->getOpcodeStr().str(), right);
}

bool Lifter::may_outlive(const Place& place) const {
  const clang::VarDecl* variable = place.variable;
  return variable == nullptr || uses_.escapes(variable) || uses_.is_read_after(last_, variable);
}

void Lifter::return_outputs() {
  std::map<std::string, ir::Expr> results;
  for (const auto& [cell, place] : outputs_) {
    if (!may_outlive(place)) continue;
    const ir::Type type = is_float(cell.type()) ? cell.type() : ir::Type::Int64;
    argument_for(place, type).output = place.spelling;
    results[place.spelling] = cast(type, load(cell));
  }
  ir::Return exit;
  for (const Argument& argument : draft_.arguments) {
    if (!argument.output.empty()) exit.values.emplace_back(results.at(argument.output));
  }
  if (!exit.values.empty()) out_.add(exit);
}

}  // namespace treadle::c
