#include "frontend/c/clang/lifter.h"
#include "frontend/c/graph/integers.h"

namespace treadle::c {
namespace {

using ir::Op;
using ir::Type;
using llvm::dyn_cast;
using llvm::isa;

/// It may jump, which Clang does not count as a side effect.
bool is_block(const clang::Stmt* stmt) { return isa<clang::StmtExpr>(stmt); }

ir::Expr nonzero(const ir::Expr& value) {
  if (value.type() == Type::Bool) return value;
  if (value.is(Op::Cast) && value[0].type() == Type::Bool) return value[0];
  return ne(value, constant(value.type(), 0));
}

ir::Expr convert(Type type, const ir::Expr& value) {
  return type == Type::Bool ? nonzero(value) : cast(type, value);
}

ir::Expr compare_by(clang::BinaryOperatorKind kind, const ir::Expr& a, const ir::Expr& b) {
  switch (kind) {
    case clang::BO_LT: return lt(a, b);
    case clang::BO_GT: return lt(b, a);
    case clang::BO_LE: return le(a, b);
    case clang::BO_GE: return le(b, a);
    case clang::BO_EQ: return eq(a, b);
    default: return ne(a, b);
  }
}

/// The value of a literal, a `sizeof`, or the name of a constant.
ir::Expr folded(const clang::Expr* expr, Type type, const clang::ASTContext& context) {
  const auto* read = dyn_cast<clang::ImplicitCastExpr>(expr);
  const bool is_name = read != nullptr && named_variable(read->getSubExpr()) != nullptr;
  if (!is_name && !isa<clang::IntegerLiteral, clang::FloatingLiteral, clang::CharacterLiteral,
                       clang::DeclRefExpr, clang::UnaryExprOrTypeTraitExpr, clang::OffsetOfExpr,
                       clang::ConstantExpr, clang::CallExpr>(expr)) {
    return {};
  }
  clang::Expr::EvalResult result;
  if (!expr->EvaluateAsRValue(result, context) || result.HasSideEffects) return {};
  if (result.Val.isFloat()) return constant(type, result.Val.getFloat().convertToDouble());
  if (!result.Val.isInt()) return {};
  return ir::Scalar::index(result.Val.getInt().extOrTrunc(64).getSExtValue()).to(type);
}

}  // namespace

Type Lifter::scalar_type(clang::QualType type) const {
  if (type.isVolatileQualified()) refuse("it uses something volatile");
  if (type->isBooleanType()) return Type::Bool;
  if (type->isSpecificBuiltinType(clang::BuiltinType::Float)) return Type::Float32;
  if (type->isSpecificBuiltinType(clang::BuiltinType::Double)) return Type::Float64;
  if (type->isIntegerType() && !type->isBitIntType()) {
    const bool is_signed = type->isSignedIntegerOrEnumerationType();
    switch (context_.getTypeSize(type)) {
      case 8: return is_signed ? Type::Int8 : Type::UInt8;
      case 16: return is_signed ? Type::Int16 : Type::UInt16;
      case 32: return is_signed ? Type::Int32 : Type::UInt32;
      case 64: return is_signed ? Type::Int64 : Type::UInt64;
      default: break;
    }
  }
  refuse("it computes with the type '" + type.getAsString() + "'");
}

void Lifter::require_plain_floats(const clang::Expr& operation) const {
  if (operation.getFPFeaturesInEffect(context_.getLangOpts()).isFPConstrained() ||
      file_.flags_watched.has(uses_.function())) {
    refuse("it heeds the floating-point environment");
  }
}

void Lifter::effect(const clang::Expr* expr) {
  expr = expr->IgnoreParens();
  const auto* binary = dyn_cast<clang::BinaryOperator>(expr);
  const auto* cast = dyn_cast<clang::CastExpr>(expr);
  if (binary != nullptr && binary->isCommaOp()) {
    effect(binary->getLHS());
    effect(binary->getRHS());
  } else if (cast != nullptr && cast->getCastKind() == clang::CK_ToVoid) {
    effect(cast->getSubExpr());
  } else if (const auto* called = dyn_cast<clang::CallExpr>(expr)) {
    call(*called);
  } else if (!expr->HasSideEffects(context_) && !any_part(expr, is_block)) {
    return;
  } else if (const auto* choice = dyn_cast<clang::ConditionalOperator>(expr)) {
    branch(
        condition(choice->getCond()), [&] { effect(choice->getTrueExpr()); },
        [&] { effect(choice->getFalseExpr()); });
  } else if (expr->getType()->isPointerType()) {
    pointee(expr);
  } else if (expr->getType()->isRecordType()) {
    place(expr);
  } else if (binary != nullptr && binary->isAssignmentOp()) {
    assignment(*binary, false);
  } else {
    value(expr);
  }
}

ir::Expr Lifter::condition(const clang::Expr* expr) {
  return expr->getType()->isPointerType() ? negation(is_null(expr)) : nonzero(value(expr));
}

ir::Expr Lifter::value(const clang::Expr* expr) {
  expr = expr->IgnoreParens();
  if (++expressions_ > most_expressions) refuse("it is too long");
  const Type type = scalar_type(expr->getType());
  if (ir::Expr known = folded(expr, type, context_)) return known;
  if (const auto* cast = dyn_cast<clang::CastExpr>(expr)) return converted(*cast);
  if (const auto* one = dyn_cast<clang::UnaryOperator>(expr)) return convert(type, unary(*one));
  if (const auto* two = dyn_cast<clang::BinaryOperator>(expr)) return convert(type, binary(*two));
  if (const auto* called = dyn_cast<clang::CallExpr>(expr)) return convert(type, call(*called));
  if (isa<clang::MemberExpr>(expr)) return element(place(expr));
  if (const auto* choice = dyn_cast<clang::ConditionalOperator>(expr)) {
    return lazily(
        condition(choice->getCond()), [&] { return value(choice->getTrueExpr()); },
        [&] { return value(choice->getFalseExpr()); });
  }
  if (const auto* block = dyn_cast<clang::StmtExpr>(expr)) {
    const clang::CompoundStmt& body = *block->getSubStmt();
    if (const auto* last = dyn_cast<clang::Expr>(body.body_back())) {
      for (const clang::Stmt* part : llvm::drop_end(body.body())) statement(part);
      return out_.let("value", value(last));
    }
  }
  refuse("it has an expression of this kind");
}

ir::Expr Lifter::lazily(const ir::Expr& test, FunctionRef<ir::Expr()> then,
                        FunctionRef<ir::Expr()> otherwise) {
  if (test.constant() != nullptr) return test.is_true() ? then() : otherwise();
  ir::Expr a;
  ir::Expr b;
  const ir::Stmt effects =
      out_.nested([&] { branch(test, [&] { a = then(); }, [&] { b = otherwise(); }); });
  const auto* arms = effects.as<ir::If>();
  if (arms != nullptr && arms->then.empty() && arms->otherwise.empty()) {
    return choose(test, a, b, context_.getLangOpts().FastMath);
  }
  if (arms == nullptr) refuse("it has an expression of this kind");
  const ir::Buffer cell = out_.allocate("chosen", a.type(), {}, ir::Storage::Register);
  const auto then_storing = [&](const ir::Stmt& arm, const ir::Expr& chosen) {
    return ir::seq({arm, ir::Stmt(ir::Store{cell, {}, chosen}, out_.location())});
  };
  out_.add(ir::If{test, then_storing(arms->then, a), then_storing(arms->otherwise, b)});
  return load(cell);
}

ir::Expr Lifter::converted(const clang::CastExpr& cast) {
  const clang::Expr* operand = cast.getSubExpr();
  switch (cast.getCastKind()) {
    case clang::CK_LValueToRValue: return element(place(operand));
    case clang::CK_PointerToBoolean: return condition(operand);
    case clang::CK_NoOp:
    case clang::CK_IntegralCast:
    case clang::CK_IntegralToBoolean:
    case clang::CK_IntegralToFloating:
    case clang::CK_FloatingCast:
    case clang::CK_FloatingToBoolean:
    case clang::CK_FloatingToIntegral: return convert(scalar_type(cast.getType()), value(operand));
    default:
      refuse("it converts '" + operand->getType().getAsString() + "' to '" +
             cast.getType().getAsString() + "'");
  }
}

ir::Expr Lifter::unary(const clang::UnaryOperator& unary) {
  const clang::Expr* operand = unary.getSubExpr();
  if (unary.isIncrementDecrementOp()) {
    const Place target = held(place(operand));
    const ir::Expr before = out_.let("before", element(target));
    const bool promotes = !is_float(before.type()) && size_of(before.type()) < 4;
    const ir::Expr promoted = promotes ? cast(Type::Int32, before) : before;
    const ir::Expr after =
        convert(before.type(), arithmetic(unary.isIncrementOp() ? clang::BO_Add : clang::BO_Sub,
                                          promoted, constant(promoted.type(), 1), unary));
    store(target, after);
    return unary.isPrefix() ? after : before;
  }
  switch (unary.getOpcode()) {
    case clang::UO_Plus: return value(operand);
    case clang::UO_LNot: return negation(condition(operand));
    case clang::UO_Not: return apply(Op::Not, {value(operand)});
    case clang::UO_Minus: {
      const ir::Expr x = value(operand);
      if (is_float(x.type())) return -x;
      return arithmetic(clang::BO_Sub, constant(x.type(), 0), x, unary);
    }
    default: refuse("it has an expression of this kind");
  }
}

ir::Expr Lifter::binary(const clang::BinaryOperator& binary) {
  const clang::Expr* left = binary.getLHS();
  const clang::Expr* right = binary.getRHS();
  if (binary.isAssignmentOp()) return assignment(binary, true);
  if (binary.isCommaOp()) {
    effect(left);
    return value(right);
  }
  if (binary.isLogicalOp()) {
    const bool needs_both = binary.getOpcode() == clang::BO_LAnd;
    const auto second = [&] { return condition(right); };
    const auto decided = [&] { return ir::boolean(!needs_both); };
    return needs_both ? lazily(condition(left), second, decided)
                      : lazily(condition(left), decided, second);
  }
  if (left->getType()->isPointerType()) {
    for (const auto& [pointer, other] : {std::pair(left, right), std::pair(right, left)}) {
      if (other->isNullPointerConstant(context_, clang::Expr::NPC_NeverValueDependent) &&
          binary.isEqualityOp()) {
        return binary.getOpcode() == clang::BO_EQ ? is_null(pointer) : negation(is_null(pointer));
      }
    }
    const Place first = held(pointee(left));
    const ir::Expr steps = distance(first, pointee(right));
    return binary.isComparisonOp() ? compare_by(binary.getOpcode(), steps, 0) : steps;
  }
  // What the first loads may be read after the second's effects: C leaves that order open.
  const ir::Expr a = value(left);
  const ir::Expr b = value(right);
  if (binary.isComparisonOp()) return compare_by(binary.getOpcode(), a, b);
  return arithmetic(binary.getOpcode(), a, b, binary);
}

ir::Expr Lifter::assignment(const clang::BinaryOperator& binary, bool wanted) {
  ir::Expr stored = value(binary.getRHS());
  const Place target = place(binary.getLHS());
  if (const auto* compound = dyn_cast<clang::CompoundAssignOperator>(&binary)) {
    const ir::Expr before = element(target);
    const auto kind = clang::BinaryOperator::getOpForCompoundAssignment(binary.getOpcode());
    const ir::Expr widened = cast(scalar_type(compound->getComputationLHSType()), before);
    stored = convert(before.type(), arithmetic(kind, widened, stored, binary));
  }
  if (wanted) stored = out_.let("assigned", stored);
  store(target, stored);
  return stored;
}

ir::Expr Lifter::arithmetic(clang::BinaryOperatorKind kind, const ir::Expr& a, const ir::Expr& b,
                            const clang::Expr& whole) {
  const clang::LangOptions& language = context_.getLangOpts();
  ir::Rule rule = ir::Rule::Exact;
  if (is_float(a.type())) {
    const clang::FPOptions options = whole.getFPFeaturesInEffect(language);
    require_plain_floats(whole);
    const bool reduces = std::ranges::any_of(reduced_, [&](const clang::VarDecl* variable) {
      return any_part(&whole, [&](const clang::Stmt* x) { return named_variable(x) == variable; });
    });
    if (options.getAllowFPReassociate() || file_.associative || reduces)
      rule = ir::Rule::Accumulates;
  } else if (is_unsigned(a.type()) || language.isSignedOverflowDefined()) {
    rule = ir::Rule::Wraps;
  }
  const auto as = [&](Op op) { return apply(op, {a, cast(a.type(), b)}, rule); };
  switch (kind) {
    case clang::BO_Add: return as(Op::Add);
    case clang::BO_Sub: return as(Op::Sub);
    case clang::BO_Mul: return as(Op::Mul);
    case clang::BO_Div: return as(is_float(a.type()) ? Op::Div : Op::TruncDiv);
    case clang::BO_Rem: return as(Op::Rem);
    case clang::BO_Shl: return as(Op::Shl);
    case clang::BO_Shr: return as(Op::Shr);
    case clang::BO_And: return as(Op::And);
    case clang::BO_Or: return as(Op::Or);
    case clang::BO_Xor: return as(Op::Xor);
    default: refuse("it has an expression of this kind");
  }
}

}  // namespace treadle::c
