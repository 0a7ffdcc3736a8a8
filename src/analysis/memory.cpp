#include "analysis/memory.h"

#include <algorithm>
#include <map>

#include "ir/visit.h"

namespace treadle::analysis {
namespace {

using ir::Buffer;
using ir::Stmt;

/// For each Alias and Slot, the buffers that it is directly made from.
using Sources = std::multimap<Buffer, Buffer>;

Sources sources_in(const Stmt& stmt) {
  Sources sources;
  ir::walk(stmt, [&](const Stmt& inner) {
    if (const auto* alias = inner.as<ir::Alias>()) {
      sources.emplace(alias->buffer, alias->source.buffer);
    }
    if (const auto* bind = inner.as<ir::Bind>()) sources.emplace(bind->slot, bind->source);
  });
  return sources;
}

Buffers with_sources(Buffers buffers, const Sources& sources) {
  if (sources.empty()) return buffers;
  std::vector<Buffer> pending(buffers.begin(), buffers.end());
  while (!pending.empty()) {
    const auto [first, last] = sources.equal_range(pending.back());
    pending.pop_back();
    for (auto source = first; source != last; ++source) {
      if (buffers.insert(source->second).second) pending.push_back(source->second);
    }
  }
  return buffers;
}

}  // namespace

void Effects::add(const Effects& other) {
  reads.insert(other.reads.begin(), other.reads.end());
  writes.insert(other.writes.begin(), other.writes.end());
}

Buffers loaded_buffers(const ir::Expr& expr) {
  Buffers buffers;
  if (!expr.reads_memory()) return buffers;
  ir::walk(expr, [&](const ir::Expr& part) {
    if (const Buffer* buffer = part.loaded()) buffers.insert(*buffer);
  });
  return buffers;
}

Effects effects_of(const Stmt& stmt) {
  Effects effects;
  Buffers declared;
  Buffers rebound;  // Slots and holds that change, which writes no element of their sources.
  const auto read_views = [&](const std::vector<ir::Operand>& operands) {
    for (const ir::Operand& operand : operands) {
      if (const auto* view = std::get_if<ir::View>(&operand)) effects.reads.insert(view->buffer);
    }
  };
  ir::walk_exprs(stmt, [&](const ir::Expr& expr) {
    if (const Buffer* buffer = expr.loaded()) effects.reads.insert(*buffer);
  });
  ir::walk(stmt, [&](const Stmt& inner) {
    if (const Buffer* buffer = ir::declared_buffer(inner)) declared.insert(*buffer);
    if (const auto* store = inner.as<ir::Store>()) {
      effects.writes.insert(store->buffer);
      if (store->atomic) effects.reads.insert(store->buffer);
    } else if (const auto* library = inner.as<ir::Library>()) {
      read_views(library->inputs);
      for (const ir::View& output : library->outputs) {
        effects.reads.insert(output.buffer);
        effects.writes.insert(output.buffer);
      }
    } else if (const auto* transfer = inner.as<ir::Transfer>()) {
      effects.reads.insert(transfer->source.buffer);
      effects.writes.insert(transfer->target.buffer);
    } else if (const auto* done = inner.as<ir::Return>()) {
      read_views(done->values);
    } else if (const auto* alias = inner.as<ir::Alias>()) {
      effects.reads.insert(alias->source.buffer);
    } else if (const auto* bind = inner.as<ir::Bind>()) {
      effects.reads.insert(bind->source);
      rebound.insert(bind->slot);
    } else if (const auto* free = inner.as<ir::Free>()) {
      rebound.insert(free->buffer);
    }
  });
  effects.writes = with_sources(std::move(effects.writes), sources_in(stmt));
  effects.writes.merge(rebound);
  for (const Buffer& buffer : declared) {
    effects.reads.erase(buffer);
    effects.writes.erase(buffer);
  }
  return effects;
}

Memory::Memory(const ir::Function& function) {
  for (const ir::Parameter& parameter : function.parameters) {
    if (const auto* array = std::get_if<ir::ArrayParameter>(&parameter)) {
      entries_[array->buffer] = {array->layout,
                                 function.storage,
                                 {array->buffer},
                                 array->overlap_group,
                                 array->overlap_group == 0};
    }
  }
  std::vector<Buffer> derived;
  ir::walk(function.body, [&](const Stmt& stmt) {
    if (const auto* allocate = stmt.as<ir::Allocate>()) {
      entries_[allocate->buffer] = {allocate->layout, allocate->storage, {allocate->buffer}};
    } else if (const Buffer* buffer = ir::declared_buffer(stmt)) {
      Entry& entry = entries_[*buffer];
      if (const auto* alias = stmt.as<ir::Alias>()) entry.layout = alias->source.layout;
      entry.alone = false;
      derived.push_back(*buffer);
    }
    if (const Buffer* buffer = ir::declared_buffer(stmt)) {
      entries_[*buffer].position = entries_.size();
    }
  });
  // The search stops at a buffer whose origins are known, so a long chain is not walked again.
  Sources unknown = sources_in(function.body);
  for (const Buffer& buffer : derived) {
    Buffers origins;
    for (const Buffer& source : with_sources({buffer}, unknown)) {
      const auto known = entries_.find(source);
      if (known == entries_.end()) continue;
      known->second.alone = false;
      Buffers more = known->second.origins;
      if (more.size() > origins.size()) more.swap(origins);
      origins.merge(more);
    }
    unknown.erase(buffer);
    Entry& entry = entries_[buffer];
    if (!origins.empty()) entry.storage = entries_[*origins.rbegin()].storage;
    entry.origins = std::move(origins);
  }
}

const Memory::Entry* Memory::find(const Buffer& buffer) const {
  const auto found = entries_.find(buffer);
  return found == entries_.end() ? nullptr : &found->second;
}

const ir::Layout* Memory::layout(const Buffer& buffer) const {
  const Entry* entry = find(buffer);
  return entry != nullptr && entry->layout ? &*entry->layout : nullptr;
}

ir::Storage Memory::storage(const Buffer& buffer) const {
  const Entry* entry = find(buffer);
  return entry != nullptr ? entry->storage : ir::Storage::Host;
}

Buffers Memory::origins(const Buffer& buffer) const {
  const Entry* entry = find(buffer);
  return entry != nullptr ? entry->origins : Buffers{buffer};
}

bool Memory::is_alone(const Buffer& buffer) const {
  const Entry* entry = find(buffer);
  return entry == nullptr || entry->alone;
}

/// What a slot held before an allocation was made is at most an earlier run of that allocation.
bool Memory::predates(const Buffer& alias, const Buffer& allocation) const {
  return layout(alias) != nullptr && find(allocation)->origins.contains(allocation) &&
         find(alias)->position < find(allocation)->position;
}

bool Memory::may_overlap(const Buffer& a, const Buffer& b) const {
  if (a == b) return true;
  if (is_alone(a) || is_alone(b) || predates(a, b) || predates(b, a)) return false;
  for (const Buffer& mine : find(a)->origins) {
    const int group = find(mine)->overlap_group;
    for (const Buffer& theirs : find(b)->origins) {
      if (mine == theirs || (group != 0 && group == find(theirs)->overlap_group)) return true;
    }
  }
  return false;
}

bool Memory::may_overlap(const Buffers& a, const Buffers& b) const {
  return std::ranges::any_of(a, [&](const Buffer& mine) {
    if (is_alone(mine)) return b.contains(mine);
    return std::ranges::any_of(b, [&](const Buffer& theirs) { return may_overlap(mine, theirs); });
  });
}

bool Memory::conflict(const Effects& a, const Effects& b) const {
  return may_overlap(a.writes, b.writes) || may_overlap(a.writes, b.reads) ||
         may_overlap(b.writes, a.reads);
}

}  // namespace treadle::analysis
