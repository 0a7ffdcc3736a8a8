#include "targets/cpu/schedule/predicate.h"

#include "ir/visit.h"

namespace treadle::cpu {

using namespace ir;

void add_predicated(Builder& builder, const Stmt& body, const Expr& live,
                    const std::set<Buffer>& cells, Loads loads) {
  const auto guarded = [&](const Expr& value) {
    bool is_safe = true;
    walk(value, [&](const Expr& part) {
      is_safe &= part.loaded() == nullptr || cells.contains(*part.loaded());
    });
    return is_safe || loads == Loads::Safe ? value
                                           : if_else(live, value, constant(value.type(), 0));
  };
  for (const Stmt& stmt : statements(body)) {
    builder.set_location(stmt.where());
    const auto* store = stmt.as<Store>();
    if (const auto* let = stmt.as<Let>()) {
      builder.add(Let{let->var, guarded(let->value)});
    } else if (const auto* branch = stmt.as<If>()) {
      const Expr taken = builder.let("taken", guarded(branch->condition));
      add_predicated(builder, branch->then, both(live, taken), cells, loads);
      add_predicated(builder, branch->otherwise, both(live, negation(taken)), cells, loads);
    } else if (store == nullptr) {
      builder.add(stmt);
    } else if (cells.contains(store->buffer)) {
      const Expr value = guarded(store->value);
      const Expr old = load(store->buffer);
      // gcc cannot vectorise a select of truth values.
      builder.store(store->buffer, {},
                    old.type() == Type::Bool ? either(both(live, value), both(negation(live), old))
                                             : select(live, value, old));
    } else {
      builder.when(live, [&] { builder.add(stmt); });
    }
  }
}

}  // namespace treadle::cpu
