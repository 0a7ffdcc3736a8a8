#include "ir/result_type.h"

#include <fmt/core.h>

#include "ir/validate.h"

namespace treadle::ir {

Type result_type(Op op, const Exprs& operands) {
  const OpInfo& row = info(op);
  if (std::ssize(operands) != row.arity) {
    throw InvalidGraph(
        fmt::format("{} takes {} operands, not {}", row.name, row.arity, operands.size()));
  }
  const Type type = operands.back().type();
  const bool chooses = op == Op::Select || op == Op::IfElse;
  for (size_t k = 0; k < operands.size(); ++k) {
    const Type wanted = chooses && k == 0 ? Type::Bool : type;
    if (operands[k].type() != wanted || !row.takes(type)) {
      throw InvalidGraph(fmt::format("{} cannot take {} and {}", row.name,
                                     name_of(operands[k].type()), name_of(type)));
    }
  }
  switch (row.gives) {
    case OpInfo::Gives::Same: return type;
    case OpInfo::Gives::Bool: return Type::Bool;
    case OpInfo::Gives::Part: return part_type(type);
    case OpInfo::Gives::Complex:
      if (type == Type::Float16) throw InvalidGraph("there is no complex type of float16");
      return type == Type::Float32 ? Type::Complex64 : Type::Complex128;
    case OpInfo::Gives::Stated: break;
  }
  throw InvalidGraph("a cast is built by cast()");
}

}  // namespace treadle::ir
