#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "frontend/python/core/value.h"

/// The functions, methods and attributes of Python and NumPy that compile: one row each.
namespace treadle::python {

/// The arguments of a call, by the names in its row's signature. An omitted one has its default,
/// and `*rest` is a Tuple.
class Call {
 public:
  const Value& operator[](std::string_view name) const;
  const Value& operator[](int position) const { return values_[position].second; }
  /// Whether the signature has it, and it is not None.
  bool has(std::string_view name) const;

 private:
  friend struct Builtin;
  Keywords values_;
};

struct Builtin {
  enum Flags : uint8_t {
    /// It is also the method of arrays that has its last name.
    Method = 1,
    /// It is also, or only, read without being called.
    Attribute = 2,
    /// It is given a Choice as that, rather than called for each case.
    TakesChoices = 4,
  };

  /// Where Python has it: "numpy.sum", "len". A member is named after its type: "list.append".
  std::string name;
  /// As Python writes it, with defaults that are literals: `...` where None is a value like any
  /// other. Other keywords are refused.
  std::string signature;
  std::function<Value(const Call&)> run;
  int flags = 0;

  Value call(const Arguments& arguments) const;
};

using Builtins = std::vector<Builtin>;

/// One heading of docs/numpy.md.
struct Topic {
  std::string title;
  Builtins rows;
};

const std::vector<Topic>& topics();
/// These two are null if there is no such row.
const Builtin* find_builtin(std::string_view name);
const Builtin* find_builtin(nb::handle object);

/// Calls the row "numpy.<name>".
Value np(std::string_view name, Values positional, Keywords keywords = {});
/// Calls a pure Python function now. Its arguments must be constants.
Value fold_call(nb::handle function, const Arguments& arguments);
/// A row for such a function.
Builtin folded(const std::string& name, const std::string& signature);

// The rows, by the files that define them.
Builtins python_builtins();
Builtins iteration_builtins();
Builtins container_builtins();
Builtins math_builtins();
Builtins array_builtins();
Builtins creation_builtins();
Builtins grid_builtins();
Builtins shape_builtins();
Builtins joining_builtins();
Builtins rearranging_builtins();
Builtins ufunc_builtins();
Builtins ufunc_method_builtins();
Builtins elementwise_builtins();
Builtins reduction_builtins();
Builtins statistics_builtins();
Builtins calculus_builtins();
Builtins searching_builtins();
Builtins histogram_builtins();
Builtins product_builtins();
Builtins linalg_builtins();
Builtins fft_builtins();

}  // namespace treadle::python
