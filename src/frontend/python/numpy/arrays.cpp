// What arrays say of themselves, and dtypes.

#include "frontend/python/core/constants.h"
#include "frontend/python/core/program.h"
#include "frontend/python/language/containers.h"
#include "frontend/python/language/iteration.h"
#include "frontend/python/language/table.h"
#include "frontend/python/numpy/broadcast.h"
#include "frontend/python/numpy/convert.h"
#include "frontend/python/numpy/indexing.h"
#include "frontend/python/numpy/shapes.h"
#include "frontend/python/numpy/ufuncs.h"

namespace treadle::python {
namespace {

Value as_python_number(const Number& number) {
  if (is_integer(number.type())) return to_index(number);
  if (number.type() == Type::Bool) return number.expr;
  return number.cast(is_complex(number.type()) ? Type::Complex128 : Type::Float64);
}

Value item(const Call& c) {
  const Array a = to_array(c[0]);
  const Values index = items_of(c[1]);
  if (index.empty()) {
    check(eq(a.size(), 1), "ValueError", "can only convert an array of size 1 to a Python scalar");
    return as_python_number(only_element(a));
  }
  return as_python_number(to_number(read_index(index.size() == 1 ? flatten(a) : a, c[1])));
}

Value to_lists(const Value& value) {
  const Array a = to_array(value);
  if (a.rank() == 0) return as_python_number(only_element(a));
  Value list = new_list({});
  for_each_item(a, [&](const Value& row) { append(*as_list(list), to_lists(row)); });
  return list;
}

Value part_of(const Value& value, Op which) {
  if (const auto* number = value.as<Number>()) {
    return Number{which == Op::Real ? real_part(number->expr) : imaginary_part(number->expr),
                  number->python};
  }
  const Array a = to_array(value);
  if (is_complex(a.type())) return a.complex_part(which);
  return which == Op::Real ? a : filled(a.shape(), constant(a.type(), 0)).read_only();
}

Value converted(const Call& c) {
  const Array a = to_array(c[0]);
  const Type type = to_type(c[1], Type::Float64);
  if (c[0].is<Number>()) return Number{c[0].as<Number>()->cast(type)};
  if (const char letter = order_letter(c["order"], &a); letter != 'K') {
    return np("array", {a, dtype_value(type)},
              {{"copy", c["copy"]}, {"order", text_value({&letter, 1})}});
  }
  return type == a.type() && to_flag(c["copy"]) ? a.copy(a.order()) : a.cast(type);
}

Builtin scalar_type(const std::string& name) {
  const auto run = [name](const Call& c) -> Value {
    const Type type = type_of_dtype(object_at(name));
    if (c[0].is<Object>()) return Number{to_element(c[0], type)};
    return from_array(to_array(c[0], type));
  };
  return {name, "value=0", run};
}

Value fill(const Call& c) {
  write_index(to_array(c[0]), Object{nb::ellipsis()}, c[1]);
  return {};
}

Value copy_to(const Call& c) {
  const Array target = to_array(c[0]);
  const bool is_weak = as_number(c[1]) ? as_number(c[1])->python : c[1].is<Object>();
  const Array source = is_weak ? to_array(c[1], promote({target, c[1]})) : to_array(c[1]);
  deliver(fitted(source, target.shape()), c[0], "copyto", c["where"]);
  return {};
}

}  // namespace

Builtins array_builtins() {
  using C = const Call&;
  constexpr int attribute = Builtin::Attribute;
  Builtins rows{
      {"numpy.shape", "a", [](C c) { return tuple_of(to_array(c[0]).shape()); }, attribute},
      {"numpy.ndim", "a", [](C c) { return to_array(c[0]).rank(); }, attribute},
      {"numpy.size", "a, axis=None",
       [](C c) {
         const Array a = to_array(c[0]);
         return product(picked(a.shape(), to_axes(c["axis"], a.rank())));
       },
       attribute},
      {"ndarray.dtype", "self", [](C c) { return dtype_value(to_array(c[0]).type()); }, attribute},
      {"ndarray.itemsize", "self", [](C c) { return size_of(to_array(c[0]).type()); }, attribute},
      {"ndarray.nbytes", "self",
       [](C c) { return to_array(c[0]).size() * size_of(to_array(c[0]).type()); }, attribute},
      {"numpy.real", "val", [](C c) { return part_of(c[0], Op::Real); }, attribute},
      {"numpy.imag", "val", [](C c) { return part_of(c[0], Op::Imag); }, attribute},
      {"numpy.astype", "x, dtype, order='K', *, copy=True", converted, Builtin::Method},
      {"ndarray.item", "self, *args", item},
      {"ndarray.tolist", "self", [](C c) { return to_lists(c[0]); }},
      {"ndarray.fill", "self, value", fill},
      {"numpy.copyto", "dst, src, *, where=True", copy_to},
      {"numpy.isscalar", "element",
       [](C c) { return c[0].is<Number>() || text_of(c[0]).has_value(); }},
      {"numpy.iscomplexobj", "x", [](C c) { return is_complex(to_array(c[0]).type()); }},
      {"numpy.isrealobj", "x", [](C c) { return !is_complex(to_array(c[0]).type()); }},
      {"numpy.result_type", "*arrays_and_dtypes",
       [](C c) { return dtype_value(promote(items_of(c[0]))); }},
      folded("numpy.dtype", "dtype"),
      folded("numpy.promote_types", "type1, type2"),
      folded("numpy.issubdtype", "arg1, arg2"),
      folded("numpy.finfo", "dtype"),
      folded("numpy.iinfo", "int_type"),
  };
  for (const char* name : {"conj", "conjugate"}) {
    rows.push_back({std::string("ndarray.") + name, "self", [](C c) -> Value {
                      if (const auto* x = c[0].as<Number>())
                        return Number{conjugate(x->expr), x->python};
                      return is_complex(to_array(c[0]).type()) ? np("conjugate", {c[0]}) : c[0];
                    }});
  }
  for (int k = 0; k <= static_cast<int>(Type::Complex128); ++k) {
    rows.push_back(scalar_type("numpy." + std::string(name_of(static_cast<Type>(k)))));
  }
  return rows;
}

}  // namespace treadle::python
