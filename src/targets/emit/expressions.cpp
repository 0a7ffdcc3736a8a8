#include "targets/emit/expressions.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <optional>
#include <utility>

#include "support/error.h"
#include "targets/emit/sharing.h"

namespace treadle::targets {
namespace {

Code as_narrow(Code code) {
  code.narrow = true;
  return code;
}

bool is_division(ir::Op op) {
  return op == ir::Op::FloorDiv || op == ir::Op::Mod || op == ir::Op::TruncDiv || op == ir::Op::Rem;
}

/// Whether the int32 form of an operation agrees with the int64 form when all the values fit.
bool may_be_narrowed(ir::Op op) {
  using enum ir::Op;
  return is_division(op) || op == Add || op == Sub || op == Mul || op == Neg || op == Abs ||
         op == Min || op == Max || op == Select || op == Eq || op == Ne || op == Lt || op == Le;
}

/// Whether `expr` is a Select, of whose arms this one is the other with some bits flipped.
bool flips_other_arm(const ir::Expr& expr, size_t arm) {
  return expr.is(ir::Op::Select) && expr[arm].is(ir::Op::Xor) &&
         std::ranges::count(expr[arm].operands(), expr[3 - arm]) > 0;
}

class ExpressionPrinter {
 public:
  explicit ExpressionPrinter(Frame& frame)
      : frame_(frame), operations_(frame.side, frame.prelude) {}

  Codes print(const ir::Exprs& roots) {
    const Sharing sharing =
        plan_sharing(roots, [this](const ir::Expr& expr) -> auto& { return parts(expr); });
    declare_temporaries(sharing, 0);
    Codes codes;
    for (const ir::Expr& root : roots) codes.push_back(code(root));
    return codes;
  }

 private:
  /// Forgets, when it ends, the temporaries that were declared in a branch.
  struct Branch {
    Branch(ExpressionPrinter& printer, const ir::Expr& condition)
        : scope(printer.frame_), temporaries(printer.temporaries_) {
      printer.frame_.facts.assume(condition);
    }
    Frame::Scope scope;
    Temporaries::Scope temporaries;
  };

  const Code* temporary(const ir::Expr& expr) const {
    const Code* own = temporaries_.find(expr);
    return own != nullptr ? own : frame_.lasting.find(expr);
  }

  const Place& place(const ir::Buffer& buffer) const {
    const auto found = frame_.places.find(buffer);
    ensure(found != frame_.places.end(), "a buffer is read outside its scope");
    return found->second;
  }

  /// What `expr` is printed from. For a load that is its one offset.
  const ir::Exprs& parts(const ir::Expr& expr) {
    if (temporary(expr) != nullptr) return no_parts_;
    const ir::Buffer* buffer = expr.loaded();
    if (buffer == nullptr) return expr.operands();
    if (place(*buffer).is_variable) return no_parts_;
    ir::Exprs& offset = offsets_[expr];
    if (offset.empty()) offset.push_back(place(*buffer).layout.offset(expr.operands()));
    return offset;
  }

  void declare_temporaries(const Sharing& sharing, size_t region) {
    for (const auto& [value, guarded] : sharing.regions[region].temporaries) {
      if (temporary(value) != nullptr) continue;
      Code name{};
      if (guarded || sharing.needs_statements(value)) {
        const std::string guard =
            guarded ? print({sharing.regions[*guarded].condition})[0].text : "";
        name.text = frame_.names.claim("t");
        frame_.out.line(fmt::format("{} {}{};", frame_.prelude.type(value.type()), name.text,
                                    guarded ? " = {0}" : ""));
        if (guarded) {
          frame_.out.open(fmt::format("if ({})", guard));
          assign_in(sharing, *guarded, name.text, value);
          frame_.out.close();
        } else {
          assign_choice(sharing, name.text, value);
        }
      } else {
        const Code computed = code(value);
        name = {frame_.names.claim("t"), Code::Binding::Atom, computed.narrow};
        const std::string type = frame_.prelude.type(name.narrow ? ir::Type::Int32 : value.type());
        frame_.out.line(fmt::format("const {} {} = {};", type, name.text, computed.text));
      }
      (guarded || value.reads_memory() ? temporaries_ : frame_.lasting).add(value, name);
    }
  }

  void assign_in(const Sharing& sharing, size_t region, const std::string& name,
                 const ir::Expr& value) {
    const Branch branch(*this, sharing.regions[region].condition);
    declare_temporaries(sharing, region);
    if (temporary(value) == nullptr && sharing.needs_statements(value)) {
      assign_choice(sharing, name, value);
    } else {
      frame_.out.line(fmt::format("{} = {};", name, code(value).text));
    }
  }

  void assign_choice(const Sharing& sharing, const std::string& name, const ir::Expr& choice) {
    const auto& arms = sharing.arms.at(choice);
    frame_.out.open(fmt::format("if ({})", code(choice[0]).text));
    assign_in(sharing, arms[0], name, choice[1]);
    frame_.out.otherwise();
    assign_in(sharing, arms[1], name, choice[2]);
    frame_.out.close();
  }

  Code code(const ir::Expr& expr) {
    if (const ir::Scalar* value = expr.constant()) return operations_.literal(*value);
    if (const ir::Var* var = expr.var()) {
      const auto found = frame_.vars.find(*var);
      ensure(found != frame_.vars.end(), "a variable is used outside its scope");
      return found->second;
    }
    if (const Code* name = temporary(expr)) return *name;
    if (expr.loaded() != nullptr) return load(expr);
    if (expr.is(ir::Op::IfElse)) return choice(expr);
    if (expr.is(ir::Op::Cast)) return conversion(expr.type(), expr[0]);
    return operation(expr);
  }

  Code conversion(ir::Type to, const ir::Expr& value) {
    // Before AVX-512, vectors of 64-bit integers cannot be converted.
    if (frame_.side == Side::Host && is_float(to) && fits_32_bits(value, frame_.facts))
      return operations_.cast(to, ir::Type::Int32, converted("int32_t", code(value)));
    return operations_.cast(to, value.type(), code(value));
  }

  Code load(const ir::Expr& expr) {
    const Place& source = place(*expr.loaded());
    if (source.is_variable) return {source.name};
    const Code element{fmt::format("{}[{}]", source.name, code(parts(expr)[0]).text)};
    return expr.type() == ir::Type::Bool ? infix(element, "!=", {"0"}) : element;
  }

  Code choice(const ir::Expr& expr) {
    const auto arm = [&](const ir::Expr& condition, const ir::Expr& value) {
      const Branch branch(*this, condition);
      return code(value);
    };
    const Code test = code(expr[0]);
    const Code yes = arm(expr[0], expr[1]);
    const Code no = arm(ir::negation(expr[0]), expr[2]);
    if (expr[2].is_false()) return infix(test, "&&", yes);
    if (expr[1].is_true()) return infix(test, "||", no);
    constexpr auto part = Code::Binding::Comparison;
    return {fmt::format("{} ? {} : {}", test.bound(part), yes.bound(part), no.bound(part)),
            Code::Binding::Loose, yes.narrow && no.narrow};
  }

  /// A GPU does 64-bit arithmetic in several steps, and divides in scores of them.
  bool is_narrowable(const ir::Expr& expr, const Codes& operands) const {
    if (frame_.side != Side::Device || expr.operands().back().type() != ir::Type::Int64 ||
        !may_be_narrowed(*expr.op())) {
      return false;
    }
    const auto fits = [&](const ir::Expr& value) {
      return value.type() == ir::Type::Bool || fits_32_bits(value, frame_.facts);
    };
    for (size_t k = 0; k < operands.size(); ++k) {
      if (!operands[k].narrow && !fits(expr[k])) return false;
    }
    return expr.is(ir::Op::Select) || fits(expr);
  }

  /// A division of indices that needs none of the support code's care for signs and zero.
  std::optional<Code> plain_division(const ir::Expr& expr, ir::Type type, const Codes& x) const {
    if (!is_division(*expr.op()) || expr.type() != ir::Type::Int64) return std::nullopt;
    const bool quotient = expr.is(ir::Op::FloorDiv) || expr.is(ir::Op::TruncDiv);
    const bool floors = expr.is(ir::Op::FloorDiv) || expr.is(ir::Op::Mod);
    const int64_t divisor = expr[1].integer().value_or(0);
    const auto natural = [&] { return frame_.facts.range(expr[0]).low >= 0; };
    if (divisor > 0 && std::has_single_bit(static_cast<uint64_t>(divisor)) &&
        (floors || natural())) {
      const bool widen = x[0].narrow && type == ir::Type::Int64;
      const Code dividend = widen ? converted(value_type(type), x[0]) : x[0];
      const int64_t operand =
          quotient ? std::countr_zero(static_cast<uint64_t>(divisor)) : divisor - 1;
      return infix(dividend, quotient ? ">>" : "&", {std::to_string(operand)});
    }
    if (frame_.facts.range(expr[1]).low <= 0 || !natural()) return std::nullopt;
    const Code dividend = converted(type == ir::Type::Int32 ? "uint32_t" : "uint64_t", x[0]);
    return converted(value_type(type), infix(dividend, quotient ? "/" : "%", x[1]));
  }

  Code operation(const ir::Expr& expr) {
    Codes operands;
    for (const ir::Expr& operand : expr.operands()) operands.push_back(code(operand));
    for (const size_t arm : {1, 2}) {
      if (frame_.side == Side::Host && flips_other_arm(expr, arm))
        operands[arm] = {fmt::format("{}({})", frame_.prelude.use("TR_WHOLE"), operands[arm].text)};
    }
    const bool narrow = is_narrowable(expr, operands);
    const ir::Type type = narrow ? ir::Type::Int32 : expr.operands().back().type();
    for (size_t k = 0; narrow && k < operands.size(); ++k) {
      const bool wide = expr[k].type() == ir::Type::Int64 && !operands[k].narrow;
      if (wide) operands[k] = converted("int32_t", operands[k]);
      operands[k].narrow = false;
    }
    std::optional<Code> result = plain_division(expr, type, operands);
    if (!result) result = operations_.apply(*expr.op(), type, std::move(operands), expr.rule());
    return narrow && expr.type() == ir::Type::Int64 ? as_narrow(*result) : *result;
  }

  Frame& frame_;
  Operations operations_;
  Temporaries temporaries_;  ///< Those that hold only in this statement.
  std::unordered_map<ir::Expr, ir::Exprs> offsets_;
  ir::Exprs no_parts_;
};

}  // namespace

Codes print_expressions(const ir::Exprs& roots, Frame& frame) {
  return ExpressionPrinter(frame).print(roots);
}

Code print_expression(const ir::Expr& root, Frame& frame) {
  return print_expressions({root}, frame)[0];
}

bool fits_32_bits(const ir::Expr& expr, const analysis::Facts& facts) {
  if (expr.type() != ir::Type::Int64) return false;
  const analysis::Range range = facts.range(expr);
  return std::in_range<int32_t>(range.low) && std::in_range<int32_t>(range.high);
}

}  // namespace treadle::targets
