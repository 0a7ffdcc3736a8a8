#include "passes/arrays/remove_transfers.h"

#include <algorithm>
#include <span>

#include "analysis/memory.h"
#include "ir/builder.h"
#include "passes/common.h"
#include "passes/scopes.h"

namespace treadle::passes {
namespace {

using namespace ir;

/// A Transfer, after which a Device buffer and a view on the host hold the same.
struct Mirror {
  Buffer device;
  View host;
  bool is_upload;
};

bool same_view(const View& a, const View& b) {
  return a.buffer == b.buffer && a.offset == b.offset && a.layout == b.layout;
}

bool any_names(std::span<const Stmt> stmts, const Buffer& buffer) {
  return std::ranges::any_of(
      stmts, [&](const Stmt& s) { return free_symbols(s).buffers.contains(buffer); });
}

/// The position of the buffer's Allocate, or else the number of statements.
size_t allocation_in(const Stmts& stmts, const Buffer& buffer) {
  const auto declares = [&](const Stmt& s) { return allocates(s, buffer); };
  return std::ranges::find_if(stmts, declares) - stmts.begin();
}

class TransferRemover {
 public:
  TransferRemover(const Function& function, Remarks& remarks)
      : memory_(function), remarks_(remarks) {}

  std::optional<Mirror> mirror_of(const Stmt& stmt) const {
    const auto* transfer = stmt.as<Transfer>();
    if (transfer == nullptr) return std::nullopt;
    const bool is_upload = memory_.storage(transfer->target.buffer) == Storage::Device;
    const View& device = is_upload ? transfer->target : transfer->source;
    const View& host = is_upload ? transfer->source : transfer->target;
    bool reads_memory = false;
    for_each_expr(stmt, [&](const Expr& expr) { reads_memory |= expr.reads_memory(); });
    if (reads_memory || memory_.storage(device.buffer) != Storage::Device || !is_whole(device) ||
        !memory_.is_alone(device.buffer) || memory_.storage(host.buffer) != Storage::Host) {
      return std::nullopt;
    }
    return Mirror{device.buffer, host, is_upload};
  }

  Stmt improve(const Stmt& stmt) {
    if (!contains<Transfer>(stmt)) return stmt;
    if (stmt.is<Loop>()) return with_uploads_hoisted(stmt);
    if (!stmt.is<Seq>()) return stmt;
    Stmts stmts = statements(stmt);
    for (size_t k = 0; k < stmts.size(); ++k) reuse_earlier_copy(stmts, k);
    for (size_t k = 0; k < stmts.size(); ++k) {
      if (is_unread_download(stmts, k)) drop(stmts[k], "leaves a result on the GPU");
    }
    return seq(stmts);
  }

 private:
  bool is_whole(const View& view) const {
    const Layout* layout = memory_.layout(view.buffer);
    return layout != nullptr && view.offset.integer() == 0 && view.layout == *layout;
  }

  bool any_writes(std::span<const Stmt> stmts, const Buffer& buffer) const {
    return std::ranges::any_of(stmts, [&](const Stmt& stmt) {
      return memory_.may_overlap(analysis::effects_of(stmt).writes, analysis::Buffers{buffer});
    });
  }

  void drop(Stmt& stmt, std::string why) {
    remarks_.done(stmt.where(), std::move(why));
    stmt = {};
  }

  /// An upload, if it is the first use of a buffer of this scope.
  std::optional<Mirror> first_upload(const Stmts& stmts, size_t position) const {
    auto mirror = mirror_of(stmts[position]);
    if (!mirror || !mirror->is_upload || allocation_in(stmts, mirror->device) > position ||
        any_names(std::span(stmts).first(position), mirror->device)) {
      return std::nullopt;
    }
    return mirror;
  }

  /// Two buffers can be one if neither changes, or if the earlier is no longer needed.
  void reuse_earlier_copy(Stmts& stmts, size_t position) {
    const auto upload = first_upload(stmts, position);
    if (!upload) return;
    const std::span rest = std::span(stmts).subspan(position + 1);
    for (size_t k = position; k-- > 0;) {
      const auto earlier = mirror_of(stmts[k]);
      if (earlier && same_view(earlier->host, upload->host) &&
          *memory_.layout(earlier->device) == *memory_.layout(upload->device) &&
          !any_writes(std::span(stmts).subspan(k + 1, position - k - 1), earlier->device)) {
        const bool is_spent =
            allocation_in(stmts, earlier->device) < k && !any_names(rest, earlier->device);
        if (is_spent || (!any_writes(rest, earlier->device) && !any_writes(rest, upload->device))) {
          const std::unordered_map<Buffer, Buffer> renaming{{upload->device, earlier->device}};
          for (Stmt& later : rest) later = substitute(later, renaming);
          stmts[allocation_in(stmts, upload->device)] = {};
          return drop(stmts[position], "finds " + describe(upload->host.buffer) + " on the GPU");
        }
      }
      if (any_writes({&stmts[k], 1}, upload->host.buffer)) return;
    }
  }

  bool is_unread_download(const Stmts& stmts, size_t position) const {
    const auto download = mirror_of(stmts[position]);
    if (!download || download->is_upload) return false;
    const Buffer& host = download->host.buffer;
    const bool is_local = allocation_in(stmts, host) < position && memory_.is_alone(host);
    for (const Stmt& later : std::span(stmts).subspan(position + 1)) {
      if (memory_.may_overlap(analysis::effects_of(later).reads, analysis::Buffers{host}) ||
          (!is_local && may_jump_out(later))) {
        return false;
      }
      if (later.is<Transfer>() && same_view(later.as<Transfer>()->target, download->host))
        return true;
    }
    return is_local;
  }

  /// A part of an array may lie outside it, unless the first iteration would come to its upload.
  Stmt with_uploads_hoisted(const Stmt& stmt) {
    const Loop& loop = *stmt.as<Loop>();
    Stmts body = statements(loop.body);
    Stmts hoisted;
    Expr needed = boolean(true);
    bool is_reached = true;
    for (size_t k = 0; k < body.size(); ++k) {
      is_reached = is_reached && !may_jump_out(body[k]) && !contains<Check>(body[k]);
      const auto upload = first_upload(body, k);
      if (!upload || (!is_reached && !is_whole(upload->host))) continue;
      bool is_fixed = !contains(loop.body, [&](const Stmt& inner) {
        return declared_buffer(inner) != nullptr && *declared_buffer(inner) == upload->host.buffer;
      });
      for_each_expr(body[k], [&](const Expr& expr) { is_fixed &= is_invariant(expr, stmt); });
      if (!is_fixed || any_writes(body, upload->host.buffer) ||
          any_writes(std::span(body).subspan(k + 1), upload->device)) {
        continue;
      }
      if (!is_whole(upload->host)) needed = lt(loop.axis.begin, loop.axis.end);
      hoisted.push_back(std::exchange(body[allocation_in(body, upload->device)], {}));
      hoisted.push_back(body[k]);
      drop(body[k], "uploads " + describe(upload->host.buffer) + " once, ahead of the loop");
    }
    if (hoisted.empty()) return stmt;
    hoisted.emplace_back(Loop{loop.axis, seq(body)}, stmt.where());
    Builder builder(stmt.where());
    builder.when(needed, [&] { builder.add(seq(hoisted)); });
    return builder.finish();
  }

  analysis::Memory memory_;
  Remarks& remarks_;
};

}  // namespace

Function remove_transfers(const Function& function, Remarks& remarks) {
  if (!contains<Transfer>(function.body)) return function;
  TransferRemover remover(function, remarks);
  analysis::Buffers mirrored;
  walk(function.body, [&](const Stmt& stmt) {
    if (const auto mirror = remover.mirror_of(stmt)) mirrored.insert(mirror->device);
  });
  const Stmt body = rewrite(function.body, [&](const Stmt& stmt) {
    return stmt.is<Free>() && mirrored.contains(stmt.as<Free>()->buffer) ? Stmt()
                                                                         : remover.improve(stmt);
  });
  return function.with_body(body);
}

}  // namespace treadle::passes
