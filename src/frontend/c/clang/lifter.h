#pragma once

#include <clang/AST/ASTContext.h>
#include <clang/AST/Expr.h>

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "frontend/c/clang/status.h"
#include "frontend/c/clang/uses.h"
#include "frontend/c/graph/draft.h"
#include "ir/builder.h"

namespace clang {
class OMPLoopDirective;
}

namespace treadle::c {

/// What the lifters of one file share.
class File {
 public:
  File(clang::ASTContext& context, bool associative)
      : context(context),
        associative(associative),
        errno_watched(Watched::for_errno(*context.getTranslationUnitDecl())),
        flags_watched(Watched::for_exception_flags(*context.getTranslationUnitDecl())) {}

  /// In the user's text, outside any macro. It has no lines of source, which programs would carry.
  SourceLocation place(clang::SourceLocation location);
  /// The inverse.
  clang::SourceLocation location(const SourceLocation& place) const;

  clang::ASTContext& context;
  const bool associative;  ///< Whether -fassociative-math was given.
  const Watched errno_watched;
  const Watched flags_watched;

 private:
  std::map<std::string, std::shared_ptr<const SourceFile>> files_;
  std::map<std::tuple<std::string, int, int>, clang::SourceLocation> locations_;
};

/// Where an lvalue lies, and so also the value of a pointer to it.
struct Place {
  /// One subscript on the way from the root.
  struct Dimension {
    ir::Expr stride;  ///< In bytes.
    ir::Expr extent;
  };

  clang::QualType type;
  std::string root;  ///< The variable or the pointer that it lies in.
  /// The lvalue with all subscripts 0. Each is a buffer of its own, so members never alias.
  std::string path;
  std::vector<Dimension> dimensions;
  ir::Exprs indices;
  /// C that names it throughout the region, if there is any.
  std::string spelling;
  std::vector<std::string> pointers;  ///< Those that must not be null to find the root.
  bool in_pointee = false;            ///< Whether the root is a pointer.
  /// If it lies in a row that a table points to: that table's path, and the pointers followed.
  std::string table;
  std::vector<Argument::Level> levels;
  const clang::VarDecl* variable = nullptr;  ///< If it is a whole one.
  bool local = false;                        ///< Whether the region declares it.
  bool subscripted = false;                  ///< Whether its spelling has a subscript.
  bool is_element = false;  ///< Whether its last step was an index, which a pointer may move.

  /// Those that must not be null to read it.
  std::vector<std::string> pointers_to_read() const {
    std::vector<std::string> all = pointers;
    if (in_pointee) all.push_back(root);
    return all;
  }
};

/// Translates neighbouring statements word for word. Throws a Refusal at whatever it cannot.
class Lifter {
 public:
  /// Unless `by_rows`, a pointer in an array must be the same one throughout, or NeedsRows is
  /// thrown.
  Lifter(File& file, const Uses& uses, bool by_rows)
      : file_(file), context_(file.context), uses_(uses), by_rows_(by_rows) {}

  struct NeedsRows {};

  Draft lift(std::span<const clang::Stmt* const> statements);

 private:
  // These bound the time that lifting and compiling take.
  static constexpr int deepest_nest = 9;
  static constexpr int most_statements = 1500;
  static constexpr int most_expressions = 30000;
  static constexpr size_t most_dimensions = 8;

  /// What a pointer variable points into is known when lifting; only its indices are in cells.
  struct Pointer {
    std::optional<Place> target;  ///< Nothing if it depends on the path taken.
    int assigned_at = 0;
  };
  using Pointers = std::map<const clang::VarDecl*, Pointer>;

  /// The end of a Block, and the pointers with which it is reached.
  struct Target {
    ir::Label label;
    std::vector<Pointers> arrivals;
  };
  struct Frame {
    const clang::FunctionDecl* function;
    std::optional<Place> result;
    Target end;
  };

  // statements.cpp
  void statement(const clang::Stmt* stmt);
  void branch(const ir::Expr& condition, FunctionRef<void()> then, FunctionRef<void()> otherwise);
  void if_statement(const clang::IfStmt& stmt);
  void loop(const clang::Expr* test, const clang::Stmt* body, const clang::Expr* step,
            bool tests_first);
  void leave_unless(const clang::Expr* test, Target& target);
  void leave(Target& target);
  void block(Target& target, FunctionRef<void()> body);
  void directive(const clang::OMPLoopDirective& directive);
  void move_to(const clang::Stmt* stmt);
  [[noreturn]] void refuse(const std::string& reason) const;

  // expressions.cpp
  ir::Type scalar_type(clang::QualType type) const;
  void require_plain_floats(const clang::Expr& operation) const;
  void effect(const clang::Expr* expr);
  ir::Expr value(const clang::Expr* expr);
  ir::Expr condition(const clang::Expr* expr);
  ir::Expr converted(const clang::CastExpr& cast);
  ir::Expr unary(const clang::UnaryOperator& unary);
  ir::Expr binary(const clang::BinaryOperator& binary);
  ir::Expr assignment(const clang::BinaryOperator& binary, bool wanted);
  ir::Expr arithmetic(clang::BinaryOperatorKind kind, const ir::Expr& a, const ir::Expr& b,
                      const clang::Expr& whole);
  ir::Expr lazily(const ir::Expr& test, FunctionRef<ir::Expr()> then,
                  FunctionRef<ir::Expr()> otherwise);

  // places.cpp
  Place place(const clang::Expr* expr);
  Place variable_place(const clang::VarDecl* variable);
  Place first_element(Place array);
  Place member(Place whole, const clang::FieldDecl* field);
  ir::Expr bytes_of(const Place& place);
  ir::Expr extent_of(const Place& array);
  Place declare(const std::string& name, clang::QualType type);
  void declare(const clang::VarDecl* variable, const clang::Expr* initial);
  void bind(const clang::VarDecl* variable, const std::optional<Place>& place);
  void initialise(const Place& target, const clang::Expr* initial);
  /// Calls `visit` on each scalar in `a`, and on the same part of `b`.
  void for_each_scalar(const Place& a, const Place& b,
                       FunctionRef<void(const Place&, const Place&)> visit);
  /// The load of a scalar's place.
  ir::Expr element(const Place& place);
  void store(const Place& place, const ir::Expr& value);

  // arguments.cpp
  /// That of a scalar or a pointer that has a spelling.
  Argument& argument_for(const Place& place, ir::Type type);
  ir::Expr outer_scalar(const Place& place);
  ir::Buffer outer_array(const Place& place);
  /// A new int64 parameter, or the one that has this value in C.
  ir::Expr integer_argument(const std::string& value, const std::vector<std::string>& pointers);
  std::string spelling(const clang::Expr* expr);
  void require_nameable(const clang::NamedDecl* declaration);
  /// Whether the value that the region leaves in a scalar or a pointer outside may be read.
  bool may_outlive(const Place& place) const;
  void return_outputs();

  // pointers.cpp
  Place pointee(const clang::Expr* pointer);
  Place pointee_in(const Place& pointer);
  Place outer_pointee(const Place& pointer);
  Place row_of(const Place& pointer);
  Place recast(Place place, clang::QualType type);
  Place moved(Place place, const ir::Expr& steps);
  Place held(Place place);
  void assign_pointer(const Place& pointer, const Place& given);
  ir::Expr distance(const Place& a, const Place& b);
  ir::Expr is_null(const clang::Expr* pointer);
  ir::Expr offset_of(const Place& place);
  void merge_pointers(const Pointers& other);
  ir::Buffer pointer_cell(const clang::VarDecl* variable, size_t number);

  // calls.cpp
  /// Nothing for a function that returns nothing.
  std::optional<Place> inlined(const clang::CallExpr& call);
  ir::Expr call(const clang::CallExpr& call);
  ir::Expr mathematical(const clang::CallExpr& call, std::string_view name);
  void fill_or_copy(const clang::CallExpr& call, bool fills);

  File& file_;
  clang::ASTContext& context_;
  const Uses& uses_;
  const bool by_rows_;
  Draft draft_;
  ir::Builder prologue_;
  ir::Builder out_;

  clang::SourceLocation start_;
  const clang::Stmt* first_ = nullptr;
  const clang::Stmt* last_ = nullptr;
  Variables changed_;
  Variables reduced_;
  std::map<const clang::VarDecl*, Place> locals_;
  std::map<std::string, ir::Buffer> buffers_;  ///< By path.
  std::map<std::string, ir::Buffer> scalars_;  ///< The cells of those outside, by spelling.
  std::map<ir::Buffer, Place> outputs_;        ///< Those of them that are assigned.
  Pointers pointers_;
  std::map<std::pair<const clang::VarDecl*, size_t>, ir::Buffer> pointer_cells_;
  /// Each use of a pointer variable, with the time of the assignment that it saw.
  std::vector<std::pair<const clang::VarDecl*, int>> pointer_uses_;
  int clock_ = 0;

  std::vector<Target*> breaks_;
  std::vector<Target*> continues_;
  std::vector<Frame*> frames_;
  int loop_depth_ = 0;
  int branch_depth_ = 0;
  int size_ = 0;
  int expressions_ = 0;
  /// The depth of the loop whose start or test is being lifted, from 1; otherwise 0.
  int header_ = 0;
};

/// Throws a Refusal.
Draft lift(File& file, const Uses& uses, std::span<const clang::Stmt* const> statements);

}  // namespace treadle::c
