#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "ir/builder.h"
#include "ir/function.h"
#include "support/function_ref.h"

/// The routines that a Library node can name. docs/library.md says what each computes.
namespace treadle::library {

/// One operand of a routine.
struct Parameter {
  enum class Role : uint8_t {
    Input,
    Scalar,
    Output,   ///< What it held does not matter.
    Updated,  ///< An output that is read first.
  };

  std::string_view name;
  Role role;
  /// A letter for each axis, equal letters for equal extents. A leading * is any number of axes,
  /// alike in all operands. "h" is n // 2 + 1.
  std::string_view axes;
  /// Unset for the routine's own type, which is that of its first operand of this kind.
  std::optional<ir::Type> type;
  /// Whether it has the type of the parts of the routine's own, which is complex.
  bool is_real = false;
};

struct Routine {
  std::string_view name;
  /// Its outputs, then its inputs: the order of the operands of tr_api::library.
  std::vector<Parameter> parameters;
  /// Its own type lies between these.
  std::pair<ir::Type, ir::Type> types;
  /// The routine's meaning: adds unscheduled statements, free of Library nodes, that do its work.
  void (*expand)(const ir::Library& call, ir::Builder& builder);
  /// tr_api::library has it for this type and the later ones. If not, programs use the expansion.
  std::optional<ir::Type> in_runtime_from;
};

/// Put before a routine's name, it asks for the GPU's routine on operands that lie on the host.
inline constexpr std::string_view on_gpu_prefix = "cuda.";

std::span<const Routine> routines();
/// The routine that the node calls, with or without the prefix; null if there is none.
const Routine* routine_of(const ir::Library& call);

/// Both of these throw std::invalid_argument if the operands do not suit the routine.
bool runtime_has(const ir::Library& call);
/// Whether it is `sort` or `argsort`, which only some hosts' runtimes have.
bool is_sort(const ir::Library& call);
/// The meaning of `stmt`, which is a Library node. An unknown name is an InternalError.
ir::Stmt expansion(const ir::Stmt& stmt);

/// Replaces each Library node that `chosen` picks by its expansion.
ir::Function expand(const ir::Function& function, FunctionRef<bool(const ir::Library&)> chosen);

}  // namespace treadle::library
