#include "ir/scopes.h"

#include <fmt/core.h>
#include <treadle/abi.h>

#include <algorithm>

#include "ir/print.h"
#include "ir/result_type.h"
#include "ir/validate.h"

namespace treadle::ir {
namespace {

[[noreturn]] void refuse(const Symbol& symbol, std::string_view problem) {
  throw BrokenRule(fmt::format("'{}' {}", symbol.name(), problem));
}

bool is_well_typed(const Expr& operation) {
  if (operation.is(Op::Cast)) return operation.operands().size() == 1;
  try {
    return result_type(*operation.op(), operation.operands()) == operation.type();
  } catch (const InvalidGraph&) {
    return false;
  }
}

}  // namespace

void Scopes::declare(const Symbol& symbol, BufferKind kind, std::optional<Storage> storage) {
  if (!symbol) throw BrokenRule("a symbol is missing");
  if (!entries_.try_emplace(symbol.id(), Entry{kind, storage, in_kernel_}).second) {
    refuse(symbol, "is declared twice");
  }
  open_.push_back(symbol.id());
}

void Scopes::declare(const ArrayParameter& array, Storage storage) {
  for (const Exprs* entries : {&array.layout.shape, &array.layout.strides}) {
    for (const Expr& entry : *entries) {
      if (entry.var() != nullptr && !entries_.contains(entry.var()->id())) declare(*entry.var());
    }
  }
  check(array.layout, array.buffer.rank());
  declare(array.buffer, BufferKind::Plain, storage);
}

const Scopes::Entry& Scopes::find(const Symbol& symbol) const {
  if (!symbol) throw BrokenRule("a symbol is missing");
  const auto found = entries_.find(symbol.id());
  if (found == entries_.end() || !found->second.open) refuse(symbol, "is not in scope");
  return found->second;
}

void Scopes::close(size_t mark) {
  for (; open_.size() > mark; open_.pop_back()) entries_.at(open_.back()).open = false;
  for (; !good_since_.empty() && good_since_.back().first > mark; good_since_.pop_back()) {
    good_.erase(good_since_.back().second);
  }
}

void Scopes::set_in_kernel(bool inside) {
  in_kernel_ = inside;
  good_ = std::unordered_set<Expr>();
  good_since_.clear();
}

void Scopes::check(const Expr& expr) const {
  if (!expr) throw BrokenRule("an expression is missing");
  if (expr.operands().empty()) return check_node(expr);
  if (good_.contains(expr)) return;
  for (const Expr& operand : expr.operands()) check(operand);
  check_node(expr);
  good_.insert(expr);
  good_since_.emplace_back(mark(), expr);
}

void Scopes::check_node(const Expr& expr) const {
  if (const Var* var = expr.var()) find(*var);
  if (const Buffer* buffer = expr.loaded()) {
    check_element(*buffer, expr.operands());
    if (expr.type() != buffer->type()) refuse(*buffer, "is loaded as another type");
  }
  if (expr.op() != nullptr && !is_well_typed(expr)) {
    throw BrokenRule(fmt::format("{} has operands that it cannot take", info(*expr.op()).name));
  }
}

void Scopes::check(const Expr& expr, Type type) const {
  check(expr);
  if (expr.type() == type) return;
  throw BrokenRule(
      fmt::format("{} has type {}, not {}", print(expr), name_of(expr.type()), name_of(type)));
}

void Scopes::check(const Layout& layout, int rank) const {
  if (std::ssize(layout.shape) != rank || std::ssize(layout.strides) != rank) {
    throw BrokenRule("a layout needs one extent and one stride for each dimension");
  }
  if (rank > TR_MAX_RANK) throw BrokenRule("a layout has too many dimensions");
  for (const Expr& extent : layout.shape) check(extent, Type::Int64);
  for (const Expr& stride : layout.strides) check(stride, Type::Int64);
}

void Scopes::check_element(const Buffer& buffer, const Exprs& indices) const {
  const Entry& entry = find(buffer);
  if (entry.kind == BufferKind::Slot) refuse(buffer, "is a Slot, which has no elements");
  const auto is_index = [](const Expr& index) { return index && index.type() == Type::Int64; };
  if (std::ssize(indices) != buffer.rank() || !std::ranges::all_of(indices, is_index)) {
    refuse(buffer, "needs one int64 index for each dimension");
  }
  if (placed_ && !in_kernel_ && entry.storage == Storage::Device) {
    refuse(buffer, "lies on the device, where host code cannot touch it");
  }
  const bool hosts = (entry.storage == Storage::Host && offloaded_) ||
                     (entry.storage == Storage::Register && !entry.in_kernel);
  if (in_kernel_ && hosts) refuse(buffer, "lies on the host, where a kernel cannot touch it");
}

}  // namespace treadle::ir
