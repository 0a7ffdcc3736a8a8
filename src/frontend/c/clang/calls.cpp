#include <clang/AST/Attr.h>
#include <clang/Basic/Builtins.h>
#include <llvm/Support/SaveAndRestore.h>

#include <cmath>

#include "frontend/c/clang/lifter.h"

namespace treadle::c {
namespace {

using ir::Op;

constexpr size_t deepest_call = 8;

/// The operation that a function of <math.h> or <stdlib.h> is, by its name for double or int.
std::optional<Op> operation_named(std::string_view name) {
  if (name == "fabs" || name == "abs" || name == "labs" || name == "llabs") return Op::Abs;
  if (name == "nearbyint") return Op::Rint;
  // lgamma sets the global `signgam`.
  if (name == "lgamma") return std::nullopt;
  for (int k = 0; k <= static_cast<int>(Op::SignBit); ++k) {
    const auto op = static_cast<Op>(k);
    const bool in_math_h = op >= Op::Sqrt || op == Op::Rem || op == Op::Pow || op == Op::Fma ||
                           op == Op::FMin || op == Op::FMax;
    if (in_math_h && info(op).name == name) return op;
  }
  return std::nullopt;
}

/// Half away from zero.
ir::Expr rounded(const ir::Expr& x) {
  const double nearly_half =
      x.type() == ir::Type::Float32 ? std::nextafter(0.5F, 0.0F) : std::nextafter(0.5, 0.0);
  return apply(Op::Trunc, {x + apply(Op::CopySign, {constant(x.type(), nearly_half), x})});
}

}  // namespace

ir::Expr Lifter::call(const clang::CallExpr& call) {
  const clang::FunctionDecl* callee = call.getDirectCallee();
  const unsigned builtin = callee != nullptr ? callee->getBuiltinID() : 0;
  const clang::FunctionDecl* definition = callee != nullptr ? callee->getDefinition() : nullptr;
  // The C library's headers have definitions, for inlining only, of some of its functions.
  if (builtin == 0 || (definition != nullptr && !definition->isInlined())) {
    const std::optional<Place> result = inlined(call);
    return result && !result->type->isRecordType() ? element(*result) : ir::Expr();
  }
  std::string_view name = callee->getName();
  if (name.starts_with("__builtin_")) name.remove_prefix(std::string_view("__builtin_").size());
  if (name == "expect") return value(call.getArg(0));
  if (name == "memset" || name == "memcpy") {
    fill_or_copy(call, name == "memset");
    return {};
  }
  const bool may_set_errno = context_.BuiltinInfo.isConstWithoutErrnoAndExceptions(builtin) &&
                             context_.getLangOpts().MathErrno;
  if (may_set_errno && file_.errno_watched.has(uses_.function())) {
    refuse("'" + std::string(name) + "' may set errno, which the program reads");
  }
  require_plain_floats(call);
  return mathematical(call, name);
}

ir::Expr Lifter::mathematical(const clang::CallExpr& call, std::string_view name) {
  const std::string whole_name(name);
  if (call.getType()->isSpecificBuiltinType(clang::BuiltinType::Float)) name.remove_suffix(1);
  const std::optional<Op> op = operation_named(name);
  const bool composite = name == "round" || name == "isfinite" || name == "isinf_sign";
  // What signbit gives for true is the compiler's choice.
  if ((!op && !composite) || op == Op::SignBit) refuse("it calls '" + whole_name + "'");
  ir::Exprs x;
  for (const clang::Expr* argument : call.arguments()) x.push_back(value(argument));
  if (op) return apply(*op, x);
  if (name == "round") return rounded(x[0]);
  const ir::Expr infinity = constant(x[0].type(), INFINITY);
  if (name == "isfinite") return lt(apply(Op::Abs, {x[0]}), infinity);
  return cast(ir::Type::Int32, eq(x[0], infinity)) - cast(ir::Type::Int32, eq(x[0], -infinity));
}

void Lifter::fill_or_copy(const clang::CallExpr& call, bool fills) {
  const auto first_scalar = [&](const clang::Expr* argument) {
    // Without the conversion to void*.
    const auto* cast = llvm::dyn_cast<clang::CastExpr>(argument->IgnoreParens());
    const bool converts = cast != nullptr && cast->getCastKind() == clang::CK_BitCast;
    Place first = held(pointee(converts ? cast->getSubExpr() : argument));
    if (first.type->isArrayType() || first.type->isRecordType() || !first.is_element) {
      refuse("it sets or copies memory that is not a row of numbers");
    }
    first.spelling.clear();
    return first;
  };
  const Place target = first_scalar(call.getArg(0));
  const ir::Type type = scalar_type(target.type);
  const std::optional source = fills ? std::nullopt : std::optional(first_scalar(call.getArg(1)));
  if (fills ? value(call.getArg(1)).integer() != 0 : scalar_type(source->type) != type) {
    refuse("it sets or copies the bytes of numbers");
  }
  const ir::Expr bytes = out_.let("bytes", cast(ir::Type::Int64, value(call.getArg(2))));
  out_.check(le(apply(Op::Rem, {bytes, size_of(type)}), 0), "Assumption", "");
  const ir::Buffer counter = out_.cell("k", 0);
  const ir::Expr k = load(counter);
  const ir::Label end("break");
  const ir::Stmt trip = out_.nested([&] {
    out_.when(le(apply(Op::TruncDiv, {bytes, size_of(type)}), k),
              [&] { out_.add(ir::Leave{end}); });
    store(moved(target, k), source ? element(moved(*source, k)) : constant(type, 0));
    out_.store(counter, {}, k + 1);
  });
  out_.add(ir::Block{end, ir::Stmt(ir::While{trip}, out_.location())});
}

std::optional<Place> Lifter::inlined(const clang::CallExpr& call) {
  const clang::FunctionDecl* callee = call.getDirectCallee();
  if (callee == nullptr) refuse("it calls a function through a pointer");
  const std::string name = "'" + callee->getName().str() + "'";
  callee = callee->getDefinition();
  if (callee == nullptr || callee->getBody() == nullptr) refuse("it calls " + name);
  if (callee->isWeak() || callee->isMultiVersion()) refuse(name + " may be replaced when linking");
  if (callee->isVariadic() || callee->getNumParams() != call.getNumArgs())
    refuse("it calls " + name);
  if (callee->getReturnType()->isPointerType()) refuse(name + " returns a pointer");
  const auto is_callee = [&](const Frame* frame) { return frame->function == callee; };
  if (std::ranges::any_of(frames_, is_callee) || callee == &uses_.function()) {
    refuse(name + " is recursive");
  }
  if (frames_.size() == deepest_call) refuse("its calls nest too deeply");

  draft_.calls = true;
  changed_.merge(changed_in(callee->getBody()));
  // An argument may call the same function, so none is bound until all are known.
  std::vector<Place> arguments;
  for (unsigned k = 0; k < call.getNumArgs(); ++k) {
    const clang::ParmVarDecl* parameter = callee->getParamDecl(k);
    if (parameter->getType()->isPointerType()) {
      const clang::QualType wanted = parameter->getType()->getPointeeType();
      arguments.push_back(held(recast(pointee(call.getArg(k)), wanted)));
    } else {
      arguments.push_back(declare(parameter->getName().str(), parameter->getType()));
      initialise(arguments.back(), call.getArg(k));
    }
  }
  for (unsigned k = 0; k < call.getNumArgs(); ++k) bind(callee->getParamDecl(k), arguments[k]);

  Frame frame{callee, std::nullopt, {ir::Label("return")}};
  if (!callee->getReturnType()->isVoidType()) {
    frame.result = declare(callee->getName().str(), callee->getReturnType());
  }
  const llvm::SaveAndRestore no_breaks(breaks_, {});
  const llvm::SaveAndRestore header(header_, 0);
  frames_.push_back(&frame);
  block(frame.end, [&] { statement(callee->getBody()); });
  frames_.pop_back();
  return frame.result;
}

}  // namespace treadle::c
