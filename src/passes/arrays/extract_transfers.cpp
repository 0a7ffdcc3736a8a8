#include "passes/arrays/extract_transfers.h"

#include "analysis/memory.h"
#include "ir/visit.h"
#include "library/routines.h"

namespace treadle::passes {
namespace {

using namespace ir;

bool makes_own_transfers(const Stmt& stmt) {
  return stmt.is<Library>() && stmt.as<Library>()->name.starts_with(library::on_gpu_prefix);
}

/// Passes each node that makes its own transfers through `change`, under its plain name.
Function with_gpu_calls(const Function& function, FunctionRef<void(Library, Builder&)> change) {
  return function.with_body(rewrite(function.body, [&](const Stmt& stmt) {
    if (!makes_own_transfers(stmt)) return stmt;
    const auto* call = stmt.as<Library>();
    if (!library::runtime_has(*call)) return library::expansion(stmt);
    Builder builder(stmt.where());
    change({std::string(library::routine_of(*call)->name), call->outputs, call->inputs}, builder);
    return builder.finish();
  }));
}

}  // namespace

bool has_own_transfers(const Function& function) {
  return contains(function.body, makes_own_transfers);
}

Function extract_transfers(const Function& function, Remarks& remarks) {
  const analysis::Memory memory(function);
  return with_gpu_calls(function, [&](Library call, Builder& builder) {
    Stmts downloads;
    Stmts frees;
    const auto stage = [&](View& view, library::Parameter::Role role) {
      using enum library::Parameter::Role;
      if (memory.storage(view.buffer) == Storage::Device) return;
      const Exprs& shape = view.layout.shape;
      const View copy{
          builder.allocate(view.buffer.name(), view.buffer.type(), shape, Storage::Device), 0,
          Layout::dense(shape)};
      if (role != Output) builder.add(Transfer{copy, view});
      if (role != Input) downloads.emplace_back(Transfer{view, copy}, builder.location());
      frees.emplace_back(Free{copy.buffer}, builder.location());
      view = copy;
    };
    auto parameter = library::routine_of(call)->parameters.begin();
    for (View& output : call.outputs) stage(output, parameter++->role);
    for (Operand& input : call.inputs) {
      if (auto* view = std::get_if<View>(&input)) stage(*view, library::Parameter::Role::Input);
    }
    builder.add(call);
    builder.add(seq(downloads));
    builder.add(seq(frees));
    remarks.done(builder.location(), "runs " + call.name + " on the GPU");
  });
}

Function omit_transfers(const Function& function, Remarks& /*remarks*/) {
  return with_gpu_calls(function,
                        [](Library call, Builder& builder) { builder.add(std::move(call)); });
}

}  // namespace treadle::passes
