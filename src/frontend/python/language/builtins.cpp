// Python's own functions, but for those that make iterators.

#include <algorithm>

#include "frontend/python/core/constants.h"
#include "frontend/python/core/program.h"
#include "frontend/python/flow/loops.h"
#include "frontend/python/language/attributes.h"
#include "frontend/python/language/calls.h"
#include "frontend/python/language/containers.h"
#include "frontend/python/language/iteration.h"
#include "frontend/python/language/operators.h"
#include "frontend/python/language/table.h"
#include "frontend/python/numpy/convert.h"
#include "frontend/python/numpy/ufuncs.h"
#include "library/pieces.h"

namespace treadle::python {
namespace {

/// A conversion such as int(): of a constant by Python, which also reads strings.
Builtin conversion(const char* name, Expr (*convert)(const Number&)) {
  const auto run = [name, convert](const Call& c) -> Value {
    if (c[0].is<Object>()) return fold_call(object_at(name), {{c[0]}});
    const Number number = to_number(c[0]);
    if (is_complex(number.type()) && number.python) {
      fail("TypeError", {"{}() argument must be a string or a real number, not 'complex'", {name}});
    }
    return convert(number);
  };
  return {name, "x=0", run};
}

Expr to_int(const Number& x) {
  if (is_inexact(x.type())) return whole_to_int(ir::apply(Op::Trunc, {x.cast(Type::Float64)}));
  return to_index(x.type() == Type::Bool ? Number{x.cast(Type::Int64)} : x);
}

Value make_complex(const Call& c) {
  if (c[0].is<Object>()) return fold_call(object_at("complex"), {{c[0]}});
  const Number a = to_number(c[0]);
  const Number b = to_number(c[1]);
  if (is_complex(a.type()) || is_complex(b.type())) {
    const Expr i = ir::Scalar{Type::Complex128, 0, {0, 1}};
    return integer_of(c[1]) == 0 ? a.cast(i.type()) : a.cast(i.type()) + b.cast(i.type()) * i;
  }
  return ir::apply(Op::MakeComplex, {a.cast(Type::Float64), b.cast(Type::Float64)});
}

/// Python rounds the exact value, so what the product by a power of ten lost decides a tie.
Expr round_to_digits(const Expr& x, int64_t digits) {
  constexpr int most_exact_digits = 22;
  if (digits < 0 || digits > most_exact_digits) unsupported("round() to that many digits");
  const auto real = [](double value) { return constant(Type::Float64, value); };
  const Expr scale = ir::apply(Op::Pow, {real(10), real(static_cast<double>(digits))});
  const Expr scaled = x * scale;
  const Expr lost = ir::apply(Op::Fma, {x, scale, -scaled});
  const Expr below = ir::apply(Op::Floor, {scaled});
  const Expr is_false_tie = both(eq(scaled - below, real(0.5)), ne(lost, real(0)));
  const Expr whole = select(is_false_tie, select(lt(lost, real(0)), below, below + real(1)),
                            ir::apply(Op::Rint, {scaled}));
  return select(lt(ir::apply(Op::Abs, {scaled}), real(0x1p53)),
                ir::apply(Op::CopySign, {ir::apply(Op::Div, {whole, scale}), x}), x);
}

Value round_number(const Call& c) {
  const auto* x = c[0].as<Number>();
  if (x == nullptr || is_complex(x->type())) {
    fail("TypeError", {"type {} doesn't define __round__ method", {type_name(c[0])}});
  }
  if (!c.has("ndigits")) {
    return is_inexact(x->type()) ? whole_to_int(ir::apply(Op::Rint, {x->expr})) : to_int(*x);
  }
  if (!x->python) return np("round", {c[0], c[1]});
  if (to_constant(c[0])) return fold_call(object_at("round"), {{c[0], c[1]}});
  const int64_t digits = constant_of(to_index(c[1]), "a number of digits");
  if (is_inexact(x->type()) || digits < 0) return round_to_digits(x->cast(Type::Float64), digits);
  return to_int(*x);
}

/// Whichever of `best` and `item` Python's max() or min() keeps.
Value better(bool is_max, const Value& best, const Value& item, const Value& key) {
  const auto* a = best.as<Number>();
  const auto* b = item.as<Number>();
  if (key.is_none() && a && b && is_integer(a->type()) && type_name(best) == type_name(item)) {
    return Number{simplified(ir::apply(is_max ? Op::Max : Op::Min, {a->expr, b->expr})), a->python};
  }
  const auto rank = [&](const Value& x) { return key.is_none() ? x : call(key, {{x}}); };
  return branch(
      truth(operate(is_max ? "Gt" : "Lt", {rank(item), rank(best)})), [&] { return item; },
      [&] { return best; });
}

Builtin extreme(const char* name, bool is_max) {
  const auto run = [name, is_max](const Call& c) {
    const Values given = items_of(c[0]);
    materialise(c[0], name);
    const Value iterable = given.size() == 1 ? given[0] : c[0];
    const BoxPtr best = new_box(name, {});
    const auto is_first = [&] { return truth(operate("Is", {best->value(), Value()})); };
    for_each_item(iterable, [&](const Value& item) {
      const auto with = [&](const Value& so_far) {
        return so_far.is_none() ? item : better(is_max, so_far, item, c["key"]);
      };
      const Value so_far = best->value();
      set(best, is_first().is_false() ? with(so_far) : dispatch(so_far, with));
    });
    if (is_first().is_false()) return Value(best->value());
    const bool needs_item = is_ellipsis(c["default"]);
    if (needs_item) {
      check(negation(is_first()), "ValueError", {"{}() iterable argument is empty", {name}});
      assume(negation(is_first()));
    }
    return dispatch(Value(best->value()), [&](const Value& found) {
      if (found.is_none() && needs_item) throw PathEnds{};
      return found.is_none() ? c["default"] : found;
    });
  };
  return {name, "*args, key=None, default=...", run};
}

Value fold_items(const Value& iterable, const Value& start, std::string_view op) {
  const BoxPtr total = new_box("total", start);
  for_each_item(iterable,
                [&](const Value& item) { set(total, operate(op, {total->value(), item})); });
  return total->value();
}

/// any(), or all(): whether an item's truth is `sought`, stopping at the first.
Value has_truth(const Value& iterable, bool sought) {
  const BoxPtr found = new_box("found", false);
  const auto body = [&](const Value& item, Exits exits) {
    const auto stop = [&]() -> Value {
      set(found, true);
      exits.leave->jump();
    };
    branch(sought ? truth(item) : negation(truth(item)), stop, [] { return Value(); });
  };
  for_each(iterable, body, {.unroll_up_to = few_items});
  return sought ? truth(found->value()) : negation(truth(found->value()));
}

Value is_instance_of(const Call& c) {
  const auto types = to_constant(c[1]);
  if (!types) unsupported("isinstance with a class that is not a constant");
  return from_constant(attempt([&] { return object_at("issubclass")(class_of(c[0]), *types); }));
}

Value has_attribute(const Call& c) {
  const std::string name = to_text(c[1]);
  if (c[0].is<Container>() && c[0].as<Container>()->type && find_entry(c[0], c[1])) return true;
  if (nb::hasattr(class_of(c[0]), name.c_str())) return true;
  if (c[0].is<Object>()) unsupported("hasattr of the caller's object");
  return false;
}

Value make_slice(const Call& c) {
  const Values parts = items_of(c[0]);
  if (parts.empty() || parts.size() > 3) fail("TypeError", "slice expected 1 to 3 arguments");
  if (parts.size() == 1) return Slice{{}, parts[0]};
  return Slice{parts[0], parts[1], parts.size() == 3 ? parts[2] : Value()};
}

Value modular_power(const Call& c) {
  if (!c.has("mod")) return operate("Pow", {c[0], c[1]});
  if (to_constant(Tuple{{c[0], c[1], c[2]}}))
    return fold_call(object_at("pow"), {{c[0], c[1], c[2]}});
  const Expr exponent = to_index(c[1]);
  const Value modulus = to_index(c[2]);
  check(ne(to_index(modulus), 0), "ValueError", "pow() 3rd argument cannot be 0");
  check(le(0, exponent), "ValueError", "compiled code has no modular inverse");
  const auto reduced = [&](const Value& x) { return operate("Mod", {x, modulus}); };
  const Value base = reduced(to_index(c[0]));
  const BoxPtr result = new_box("power", reduced(1));
  const Expr bits = let("bits", library::doublings(floor_div(exponent, 2) + 1) + 1);
  for_each(Range{bits - 1, -1, -1}, [&](const Value& bit, Exits) {
    const Expr is_set = ne(mod(ir::apply(Op::Shr, {exponent, to_index(bit)}), 2), 0);
    set(result,
        reduced(reduced(result->value() * result->value()) * select(is_set, to_index(base), 1)));
  });
  return result->value();
}

Value make_dict(const Call& c) {
  Value dict = c.has("iterable") ? dict_of(c[0]) : new_dict();
  for (const auto& [key, value] : entries_of(c["kwargs"])) set_entry(dict, key, value);
  return dict;
}

Value with_fields_replaced(const Call& c) {
  const nb::object type = class_of(c[0]);
  Arguments fields{{}, keywords_of(c["changes"])};
  for (const nb::handle field : attempt([&] { return object_at("dataclasses.fields")(type); })) {
    const std::string name = nb::str(field.attr("name")).c_str();
    if (nb::cast<bool>(field.attr("init")) && !find_entry(c["changes"], text_value(name)))
      fields.keywords.emplace_back(name, get_attribute(c[0], name));
  }
  return construct(Object{type}, fields);
}

Value make_partial(const Call& c) {
  return partial(c[0], {items_of(c["args"]), keywords_of(c["keywords"])});
}

Value reduce_items(const Call& c) {
  const BoxPtr total = new_box("total", c["initial"]);
  for_each_item(c[1], [&](const Value& item) {
    set(total, dispatch(Value(total->value()), [&](const Value& so_far) {
          return is_ellipsis(so_far) ? item : call(c[0], {{so_far, item}});
        }));
  });
  return dispatch(Value(total->value()), [](const Value& result) {
    if (is_ellipsis(result)) fail("TypeError", "reduce() of empty iterable with no initial value");
    return result;
  });
}

Value sorted_items(const Call& c) {
  const Value list = list_of(c[0]);
  const Value order = np("sort", {np("array", {list})});
  if (to_array(order).rank() != 1) unsupported("sorted() of anything but numbers");
  const Array sorted = to_array(to_flag(c["reverse"]) ? np("flip", {order}) : order).stored();
  const auto is_python = [](const Value& item) {
    return as_number(item) && as_number(item)->python;
  };
  const bool python = growing_items(list)
                          ? growing_items(list)->python
                          : fixed_items(list) && std::ranges::all_of(*fixed_items(list), is_python);
  return Container{Container::List, new_box("sorted", Growing{sorted, sorted.extent(0), python})};
}

}  // namespace

Builtins python_builtins() {
  using C = const Call&;
  Builtins rows{
      conversion("int", to_int),
      conversion("float", [](const Number& x) { return x.cast(Type::Float64); }),
      {"bool", "x=False", [](C c) { return truth(c[0]); }},
      {"complex", "real=0, imag=0", make_complex},
      {"abs", "x", [](C c) { return operate("Abs", {c[0]}); }},
      {"round", "number, ndigits=None", round_number},
      {"pow", "base, exp, mod=None", modular_power},
      {"divmod", "a, b",
       [](C c) {
         materialise(Tuple{{c[0], c[1]}}, "tmp");
         return Tuple{{operate("FloorDiv", {c[0], c[1]}), operate("Mod", {c[0], c[1]})}};
       }},
      extreme("max", true),
      extreme("min", false),
      {"sum", "iterable, start=0", [](C c) { return fold_items(c[0], c[1], "Add"); }},
      {"math.prod", "iterable, *, start=1", [](C c) { return fold_items(c[0], c[1], "Mult"); }},
      {"any", "iterable", [](C c) { return has_truth(c[0], true); }},
      {"all", "iterable", [](C c) { return has_truth(c[0], false); }},
      {"sorted", "iterable, *, reverse=False", sorted_items},
      {"len", "obj", [](C c) { return length_of(c[0]); }},
      {"tuple", "iterable=None",
       [](C c) { return Tuple{c.has("iterable") ? items_of(c[0]) : Values()}; }},
      {"list", "iterable=None",
       [](C c) { return c.has("iterable") ? list_of(c[0], known_length(c[0])) : new_list({}); }},
      {"dict", "iterable=None, **kwargs", make_dict},
      {"dataclasses.replace", "obj, **changes", with_fields_replaced},
      {"int.bit_length", "self",
       [](C c) { return library::doublings(to_index(operate("Abs", {c[0]}) + 1)); }},
      {"slice", "*bounds", make_slice},
      {"type", "object", [](C c) { return Object{class_of(c[0])}; }},
      {"isinstance", "object, classinfo", is_instance_of},
      {"callable", "object",
       [](C c) {
         const auto* object = c[0].as<Object>();
         if (object != nullptr) return PyCallable_Check(object->object.ptr()) == 1;
         return c[0].is<Callable>() || special_method(c[0], "__call__").has_value();
       }},
      {"getattr", "object, name", [](C c) { return get_attribute(c[0], to_text(c[1])); }},
      {"hasattr", "object, name", has_attribute},
      {"functools.reduce", "function, iterable, initial=...", reduce_items},
      {"functools.partial", "func, *args, **keywords", make_partial},
      folded("str", "object"),
  };
  for (const auto& [name, op] : {std::pair{"add", "Add"},
                                 {"sub", "Sub"},
                                 {"mul", "Mult"},
                                 {"truediv", "Div"},
                                 {"matmul", "MatMult"}}) {
    rows.push_back({std::string("operator.") + name, "a, b",
                    [op = op](C c) { return operate(op, {c[0], c[1]}); }});
  }
  return rows;
}

}  // namespace treadle::python
