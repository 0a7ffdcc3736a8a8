#pragma once

#include <nanobind/nanobind.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "ir/expr.h"
#include "support/function_ref.h"

/// What a Python expression evaluates to while its function is being translated.
namespace treadle::python {

namespace nb = nanobind;
using ir::Expr;
using ir::Exprs;
using ir::Op;
using ir::Type;

// clang-format off
enum class Kind : uint8_t {
  None, Number, Array, Tuple, Slice, Range, Container, Growing, Object, Callable, Iterator, Choice,
  Missing,
};
// clang-format on

/// One of the structs below, or an Array. It is immutable and cheap to copy.
class Value {
 public:
  /// None.
  Value() = default;
  template <class T>
    requires std::same_as<decltype(T::kind), const Kind>
  Value(T payload) : kind_(T::kind), payload_(std::make_shared<const T>(std::move(payload))) {}
  /// A Python bool, int, float or complex.
  Value(const Expr& number);
  Value(int number) : Value(Expr(number)) {}
  Value(int64_t number) : Value(Expr(number)) {}
  Value(double number) : Value(Expr(ir::Scalar::float64(number))) {}
  Value(std::same_as<bool> auto flag) : Value(ir::boolean(flag)) {}

  Kind kind() const { return kind_; }
  template <class T>
  const T* as() const {
    return is<T>() ? static_cast<const T*>(payload_.get()) : nullptr;
  }
  template <class T>
  bool is() const {
    return kind_ == T::kind;
  }
  bool is_none() const { return kind_ == Kind::None; }
  /// Whether both are copies of one Value.
  bool same_as(const Value& other) const { return payload_ == other.payload_; }

 private:
  Kind kind_ = Kind::None;
  std::shared_ptr<const void> payload_;
};

using Values = std::vector<Value>;
using Keywords = std::vector<std::pair<std::string, Value>>;

struct Arguments {
  Values positional;
  Keywords keywords;
};

/// A scalar. Its expression reads no memory, so it means the same wherever it is in scope.
struct Number {
  static constexpr Kind kind = Kind::Number;
  Expr expr;
  /// One of Python's own numbers, whose type is weak (NEP 50), rather than one of NumPy's.
  bool python = false;
  /// If set, another way to write the cast of `expr` to this one's type.
  Expr widened;

  Type type() const { return expr.type(); }
  Expr cast(Type to) const {
    return widened && widened.type() == to ? widened : ir::cast(to, expr);
  }
};

struct Tuple {
  static constexpr Kind kind = Kind::Tuple;
  Values items;
  nb::object type;  ///< Set for a named tuple.
};

struct Slice {
  static constexpr Kind kind = Kind::Slice;
  Value start, stop, step;
};

struct Range {
  static constexpr Kind kind = Kind::Range;
  Expr start, stop, step;
};

struct Box;
using BoxPtr = std::shared_ptr<Box>;

/// A list, a dict or an instance that the function made. The box holds a Tuple: of items, or of
/// (key, value) pairs. A list's box may hold a Growing instead.
struct Container {
  static constexpr Kind kind = Kind::Container;
  enum Sort : uint8_t { List, Dict, Instance };
  Sort sort;
  BoxPtr box;
  nb::object type;  ///< Of an instance.
};

/// The contents of a list whose length is known only at run time.
struct Growing {
  static constexpr Kind kind = Kind::Growing;
  Value storage;  ///< An Array with a row for each item, and room for more.
  Expr length;
  bool python = false;  ///< The items are Python's numbers.
};

/// Any other Python object: a string, a type, a module, a function, an instance, a huge integer.
struct Object {
  static constexpr Kind kind = Kind::Object;
  nb::object object;
  /// Where each call finds it, if calls may differ in which object that is; otherwise negative.
  int source = -1;
};

/// A closure, a bound method or a partial application.
struct Callable {
  static constexpr Kind kind = Kind::Callable;
  std::function<Value(const Arguments&)> call;
  uint64_t birth;  ///< Of the youngest thing that it holds.
  Values held;     ///< What it will pass on, and must be stored when it is given a name.
};

/// Items by position, from `begin` up to `end`. There are none if end <= begin.
struct Sequence {
  Expr begin;
  Expr end;
  std::function<Value(const Expr&)> at;
  bool constant_positions = false;  ///< `at` takes only constants.

  Expr length() const;
};

using Consumer = FunctionRef<void(const Value&)>;

/// A generator, or what enumerate, zip and their like return.
struct Iterator {
  static constexpr Kind kind = Kind::Iterator;
  std::optional<Sequence> sequence;
  std::function<void(Consumer)> produce;  ///< If there is no sequence.
  BoxPtr used;                            ///< Holds None until it has been iterated.
};

/// A value whose kind depends on the path taken at run time: the case whose code `tag` equals.
/// Cases that are Numbers of one type have one expression.
struct Choice {
  static constexpr Kind kind = Kind::Choice;
  struct Case {
    int code;
    Value value;
  };
  Expr tag;
  std::vector<Case> cases;

  Expr when(const Case& which) const { return eq(tag, which.code); }
  bool all_numbers() const;
};

/// What a variable holds when it is unbound or, with a reason, cannot be used.
struct Missing {
  static constexpr Kind kind = Kind::Missing;
  std::string reason;
};

/// The name of the value's Python type, for messages.
std::string type_name(const Value& value);
/// The value of a constant integer or bool.
std::optional<int64_t> integer_of(const Value& value);
std::optional<std::string> text_of(const Value& value);
Value text_value(std::string_view text);
bool is_ellipsis(const Value& value);

}  // namespace treadle::python
