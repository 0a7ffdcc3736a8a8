#include "frontend/python/language/operators.h"

#include <algorithm>
#include <array>

#include "frontend/python/core/constants.h"
#include "frontend/python/core/limits.h"
#include "frontend/python/core/program.h"
#include "frontend/python/core/state.h"
#include "frontend/python/flow/loops.h"
#include "frontend/python/language/attributes.h"
#include "frontend/python/language/calls.h"
#include "frontend/python/language/containers.h"
#include "frontend/python/language/iteration.h"
#include "frontend/python/language/table.h"
#include "frontend/python/linkage/inputs.h"
#include "frontend/python/numpy/convert.h"
#include "frontend/python/numpy/ufuncs.h"

namespace treadle::python {
namespace {

struct Operator {
  std::string_view node;
  std::string_view symbol;
  std::string_view method;  // In the module `operator`, and between underscores in a class.
  std::string_view ufunc;
};

constexpr auto operator_table = std::to_array<Operator>({
    {"Add", "+", "add", "add"},
    {"Sub", "-", "sub", "subtract"},
    {"Mult", "*", "mul", "multiply"},
    {"Div", "/", "truediv", "divide"},
    {"FloorDiv", "//", "floordiv", "floor_divide"},
    {"Mod", "%", "mod", "remainder"},
    {"Pow", "**", "pow", "power"},
    {"MatMult", "@", "matmul", "matmul"},
    {"LShift", "<<", "lshift", "left_shift"},
    {"RShift", ">>", "rshift", "right_shift"},
    {"BitAnd", "&", "and", "bitwise_and"},
    {"BitOr", "|", "or", "bitwise_or"},
    {"BitXor", "^", "xor", "bitwise_xor"},
    {"USub", "-", "neg", "negative"},
    {"UAdd", "+", "pos", "positive"},
    {"Invert", "~", "invert", "invert"},
    {"Abs", "abs()", "abs", "absolute"},
    {"Eq", "==", "eq", "equal"},
    {"NotEq", "!=", "ne", "not_equal"},
    {"Lt", "<", "lt", "less"},
    {"LtE", "<=", "le", "less_equal"},
    {"Gt", ">", "gt", "greater"},
    {"GtE", ">=", "ge", "greater_equal"},
});

const Operator& operator_named(std::string_view node) {
  return *std::ranges::find(operator_table, node, &Operator::node);
}

std::string dunder(const Operator& op, const char* prefix = "") {
  return std::string("__") + prefix + std::string(op.method) + "__";
}

bool is_numpy_operand(const Value& value) {
  return value.is<Array>() || (value.is<Number>() && !value.as<Number>()->python);
}

bool is_sequence(const Value& value) { return value.is<Tuple>() || as_list(value) != nullptr; }

Expr is_same_object(const Value& a, const Value& b) {
  if (a.kind() != b.kind()) return ir::boolean(false);
  if (a.is_none()) return ir::boolean(true);
  if (const auto* object = a.as<Object>()) {
    state().inputs->fix(*object);
    state().inputs->fix(*b.as<Object>());
    return ir::boolean(object->object.is(b.as<Object>()->object));
  }
  if (a.is<Container>()) return ir::boolean(a.as<Container>()->box == b.as<Container>()->box);
  if (const auto* array = a.as<Array>()) {
    const Array& other = *b.as<Array>();
    if (array->same_as(other)) return ir::boolean(true);
    const auto is_elsewhere = [](const Array& own) {
      return own.has_unknown_aliases() || state().inputs->is_callers(own);
    };
    if (!is_elsewhere(*array) || !is_elsewhere(other)) return ir::boolean(false);
  }
  if (a.is<Number>() && (type_name(a) == "bool" || type_name(b) == "bool")) {
    if (type_name(a) != type_name(b)) return ir::boolean(false);
    return eq(a.as<Number>()->expr, b.as<Number>()->expr);
  }
  refuse("cannot compile `is` between these two values of type " + type_name(a),
         "Compare with ==, or pass a flag that says so.");
}

Value has_item(const Value& collection, const Value& item) {
  if (collection.is<Array>()) return truth(np("any", {operate("Eq", {collection, item})}));
  if (collection.is<Object>())
    return fold_call(object_at("operator.contains"), {{collection, item}});
  if (collection.is<Container>() && !as_list(collection))
    return find_entry(collection, item).has_value();
  const BoxPtr found = new_box("found", false);
  for_each_item(collection, [&](const Value& other) {
    set(found, either(truth(found->value()), truth(operate("Eq", {other, item}))));
  });
  return found->value();
}

/// Sequences compare by their first unequal items, or else by their lengths.
Value compare_items(const Operator& op, const Values& a, const Values& b, size_t first) {
  for (size_t k = first; k < std::min(a.size(), b.size()); ++k) {
    const Expr equal = truth(operate("Eq", {a[k], b[k]}));
    if (proves(equal)) continue;
    return branch(
        equal, [&] { return compare_items(op, a, b, k + 1); },
        [&] {
          if (op.node.ends_with("Eq")) return Value(op.node == "NotEq");
          return Value(truth(operate(op.node, {a[k], b[k]})));
        });
  }
  return operate(op.node, {Expr(a.size()), Expr(b.size())});
}

Value repeated(const Value& sequence, const Value& times) {
  const Values items = items_of(sequence);
  const Expr count = at_least_zero(settled(to_index(times)));
  if (as_list(sequence) && items.size() == 1 && items[0].is<Number>() &&
      count.integer().value_or(INT64_MAX) > few_items) {
    const Growing list{np("full", {count, items[0]}), count, items[0].as<Number>()->python};
    materialise(list.storage, state().target);
    return Container{Container::List, new_box(state().target, list)};
  }
  materialise(Tuple{items}, "tmp");
  Values result;
  for (int64_t k = constant_of(count, "a repetition"); k > 0 && !items.empty(); --k) {
    if (result.size() > limits::items) unsupported("so long a tuple or list");
    result.insert(result.end(), items.begin(), items.end());
  }
  return sequence.is<Tuple>() ? Tuple{result} : new_list(result);
}

std::optional<Value> on_sequences(const Operator& op, const Value& a, const Value& b) {
  if (op.node == "Mult" && is_sequence(a) && b.is<Number>()) return repeated(a, b);
  if (op.node == "Mult" && is_sequence(b) && a.is<Number>()) return repeated(b, a);
  if (!is_sequence(a) || !is_sequence(b) || a.kind() != b.kind()) return std::nullopt;
  if (&op >= &operator_named("Eq")) return compare_items(op, items_of(a), items_of(b), 0);
  if (op.node != "Add") return std::nullopt;
  const Value list = list_of(a);
  call(get_attribute(list, "extend"), {{b}});
  return a.is<Tuple>() ? Tuple{items_of(list)} : list;
}

std::optional<Value> on_instances(const Operator& op, const Values& x) {
  if (const auto method = special_method(x[0], dunder(op)))
    return call(*method, {{x.begin() + 1, x.end()}});
  if (const auto method = special_method(x.back(), dunder(op, "r"))) return call(*method, {{x[0]}});
  return std::nullopt;
}

/// Python takes as long as it likes over 10**10**10.
bool is_too_large(const Operator& op, const Values& x) {
  constexpr int64_t most_bits = 1 << 16;
  return (op.node == "Pow" || op.node == "LShift") && integer_of(x[1]).value_or(0) > most_bits &&
         type_name(x[0]) == "int" && std::abs(integer_of(x[0]).value_or(2)) > 1;
}

Value operate_on_cases(const Operator& op, const Values& x) {
  if (auto result = on_instances(op, x)) return *result;
  if (x.size() == 2) {
    if (auto result = on_sequences(op, x[0], x[1])) return *result;
  }
  const bool is_equality = op.node.ends_with("Eq");
  const bool with_text =
      std::ranges::any_of(x, [](const Value& v) { return v.is_none() || text_of(v).has_value(); });
  // NumPy's shortcut shows, in that the square of bools is an int8.
  if (op.node == "Pow" && x[0].is<Array>() && type_name(x[1]) == "int" && integer_of(x[1]) == 2)
    return np("square", {x[0]});
  if (std::ranges::any_of(x, is_numpy_operand) && !with_text) return np(op.ufunc, x);
  for (const Value& operand : x) {
    if (const auto* object = operand.as<Object>(); object && is_equality)
      state().inputs->fix(*object);
  }
  if (std::ranges::all_of(x, [](const Value& v) { return to_constant(v).has_value(); })) {
    if (x.size() == 2 && is_too_large(op, x)) fail("OverflowError", "Python integer too large");
    return fold_call(object_at("operator." + dunder(op)), {x});
  }
  std::vector<Number> numbers;
  for (const Value& operand : x) {
    if (operand.is<Number>()) {
      numbers.push_back(*operand.as<Number>());
    } else if (type_name(operand) == "int") {
      // An integer beyond 64 bits can only meet a float, or be compared.
      const bool meets_float =
          std::ranges::any_of(x, [](const Value& v) { return type_name(v) == "float"; });
      if (!meets_float && &op < &operator_named("Eq"))
        fail("OverflowError", "Python integer too large");
      numbers.push_back(*fold_call(object_at("float"), {{operand}}).as<Number>());
    }
  }
  if (numbers.size() == x.size() && op.node != "MatMult")
    return python_arithmetic(op.node, numbers);
  if (is_equality) {
    if (x[0].kind() == x[1].kind() || x[0].is<Array>() || x[1].is<Array>()) {
      unsupported("a comparison of a " + type_name(x[0]) + " with a " + type_name(x[1]));
    }
    return op.node == "NotEq";
  }
  if (x[0].is<Object>() || x.back().is<Object>()) {
    unsupported(std::string(op.symbol) + " on a " + type_name(x[x[0].is<Object>() ? 0 : 1]));
  }
  fail("TypeError", {"unsupported operand type(s) for {}: '{}' and '{}'",
                     {op.symbol, type_name(x[0]), type_name(x.back())}});
}

}  // namespace

Value operate(std::string_view op, const Values& operands) {
  if (op == "IsNot" || op == "NotIn") {
    return negation(truth(operate(op == "IsNot" ? "Is" : "In", operands)));
  }
  return dispatch_contents(with_plain_operands(operands), [&](const Values& x) -> Value {
    if (op == "Is") return is_same_object(x[0], x[1]);
    if (op == "In") return has_item(x[1], x[0]);
    return operate_on_cases(operator_named(op), x);
  });
}

Value in_place(std::string_view op, const Value& left, const Value& right) {
  const Operator& row = operator_named(op);
  const auto is_changed = [](const Value& value) { return !value.is<Number>(); };
  if (const auto* choice = left.as<Choice>();
      choice && std::ranges::any_of(choice->cases, is_changed, &Choice::Case::value)) {
    return dispatch(left, [&](const Value& chosen) { return in_place(op, chosen, right); });
  }
  if (const auto* array = left.as<Array>()) {
    if (array->is_stored() || op == "MatMult") {
      np(row.ufunc, {left, right}, {{"out", left}});
      return left;
    }
    // Nothing else can see a lazy array.
    return as_output(to_array(np(row.ufunc, {left, right})), *array, row.ufunc);
  }
  if (as_list(left) != nullptr && op == "Add") {
    call(get_attribute(left, "extend"), {{right}});
    return left;
  }
  if (as_list(left) != nullptr) unsupported("this operator on a list, in place");
  if (const auto method = special_method(left, dunder(row, "i"))) return call(*method, {{right}});
  return operate(op, {left, right});
}

Expr truth(const Value& value) {
  const Value result = dispatch_contents(value, [](const Value& chosen) -> Value {
    if (const auto* number = chosen.as<Number>()) return nonzero(number->expr);
    if (const auto* array = chosen.as<Array>()) {
      check(eq(array->size(), 1), "ValueError",
            "The truth value of an array with more than one element is ambiguous. Use a.any() or "
            "a.all()");
      return nonzero(only_element(*array).expr);
    }
    if (const auto method = special_method(chosen, "__bool__")) return truth(call(*method, {}));
    const auto* container = chosen.as<Container>();
    if (chosen.is<Tuple>() || chosen.is<Range>() || (container && !container->type) ||
        special_method(chosen, "__len__")) {
      return lt(0, length_of(chosen));
    }
    if (const auto constant = to_constant(chosen)) return PyObject_IsTrue(constant->ptr()) == 1;
    if (chosen.is<Object>() && nb::hasattr(class_of(chosen), "__len__")) {
      unsupported("the truth of a " + type_name(chosen));
    }
    return true;
  });
  return result.as<Number>()->expr;
}

}  // namespace treadle::python
