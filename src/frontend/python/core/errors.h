#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "frontend/python/core/value.h"
#include "ir/stmt.h"
#include "support/error.h"

/// The two ways to go wrong: the program raises when it runs, or it cannot be compiled.
namespace treadle::python {

/// The text of an exception, which may quote integers that are known only at run time.
class Message {
 public:
  /// What stands for a "{}": text, an integer or a shape.
  struct Part {
    Part(std::string_view words) : text(words) {}
    Part(const std::string& words) : text(words) {}
    Part(const char* words) : text(words) {}
    Part(std::integral auto number) : text(std::to_string(number)) {}
    Part(const Expr& number) : numbers{number} {}
    Part(Exprs shape) : numbers(std::move(shape)), is_shape(true) {}
    Part(Type type) : text(name_of(type)) {}

    std::string text;
    Exprs numbers;
    bool is_shape = false;
  };

  Message(const char* text) { append(text); }
  Message(std::string_view format, std::initializer_list<Part> parts);

  void append(const Part& part);
  ir::Check check(Expr condition, std::string exception) const;

 private:
  std::string text_;
  Exprs details_;
};

/// Thrown where no run goes on: after a raise, a return, a break or a continue. path() catches it.
struct PathEnds {
  ir::Stmt last;  ///< The statement that ends the path.
};

/// The program needs at compile time what is known only at run time. Unrolling a loop may cure it.
class NotConstant : public CompileError {
 public:
  NotConstant(std::string_view problem, std::string_view remedy, uint64_t birth);

  /// Of the youngest variable that it depends on.
  uint64_t birth() const { return birth_; }

 private:
  uint64_t birth_;
};

/// The program raises `exception` here unless `condition` holds.
void check(const Expr& condition, std::string exception, const Message& message);
/// As check(), of what fails only in a faulty program: if it can be expected, it is a guard
/// instead.
void insist(const Expr& condition, std::string exception, const Message& message);
/// The program raises `exception` whenever it gets here.
[[noreturn]] void fail(std::string exception, const Message& message);
/// Runs Python code at compile time. What that raises, the program raises here.
nb::object attempt(FunctionRef<nb::object()> python);
/// The name by which a Check raises this class, or the nearest base class that has one:
/// "ValueError" or "module:Class".
std::string exception_name(nb::handle type);

/// Throws a CompileError that points at what is being translated.
[[noreturn]] void refuse(std::string_view problem, std::string_view remedy);
/// Refuses `what`, with the remedy of doing it outside.
[[noreturn]] void unsupported(std::string_view what);

}  // namespace treadle::python
