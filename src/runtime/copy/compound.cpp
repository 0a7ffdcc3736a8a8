#include "runtime/copy/compound.h"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "runtime/copy/listed.h"
#include "runtime/events/chain.h"
#include "runtime/remote/call.h"
#include "runtime/services.h"

namespace treadle::runtime {
namespace {

/// A field's pieces in order along the highest dimension, so that those of a part are soon found.
class SortedPieces {
 public:
  SortedPieces(const PiecedField& field, int rank, const char* role) : dim_(rank - 1), role_(role) {
    entries_.reserve(field.size());
    for (const FieldOf& piece : field)
      entries_.push_back({&piece, piece.view->bounds.lo[dim_], piece.view->bounds.hi[dim_]});
    std::ranges::sort(entries_, {}, &Entry::first);
    for (std::size_t i = 1; i < entries_.size(); ++i)
      entries_[i].reach = std::max(entries_[i].reach, entries_[i - 1].reach);
  }

  /// Calls `visit(points, piece)` for each piece that has points of `space`.
  void for_each(const IndexSpace& space,
                FunctionRef<void(const IndexSpace&, const FieldOf&)> visit) const {
    const Rect& bounds = space.bounds();
    std::int64_t found = 0;
    for (auto entry = std::ranges::lower_bound(entries_, bounds.lo[dim_], {}, &Entry::reach);
         entry != entries_.end() && entry->first <= bounds.hi[dim_]; ++entry) {
      const IndexSpace points = space.intersection(entry->piece->view->bounds);
      if (points.volume() > 0) visit(points, *entry->piece);
      found += points.volume();
    }
    if (found == space.volume()) return;
    throw InvalidArgument(fmt::format("the {} has {} of the {} points that a copy needs in {}",
                                      role_, found, space.volume(), bounds.text()));
  }

 private:
  struct Entry {
    const FieldOf* piece;
    std::int64_t first;
    std::int64_t reach;  ///< The last coordinate of this piece and all before it.
  };

  int dim_;
  const char* role_;
  std::vector<Entry> entries_;
};

bool same_points(const IndexSpace& a, const IndexSpace& b) {
  return a.rects().data() == b.rects().data() || std::ranges::equal(a.rects(), b.rects());
}

/// Whether one request can do the leg: it has neither ranges nor a step through scratch memory.
bool is_simple(const CopyLeg& leg) {
  const auto& to = leg.target.via;
  const auto& from = leg.source.via;
  if (leg.mover) return false;
  if (!leg.pattern.empty()) return !to && leg.reduction.reducer == nullptr;
  if (to) return !from && !to->ranges;
  return !from || (!from->ranges && leg.reduction.reducer == nullptr);
}

/// Adds the requests of a simple leg. Plain copies of the same points become one.
void plan_leg(const IndexSpace& space, const CopyLeg& leg, std::vector<CopyRequest>& requests) {
  const bool scatters = leg.target.via.has_value();
  const CopySide& direct = scatters ? leg.source : leg.target;
  const CopySide& other = scatters ? leg.target : leg.source;
  const auto add_indirect = [&](const IndexSpace& points, const FieldOf& at, const FieldOf& index) {
    const bool lenient = other.via->may_be_outside || other.elements.size() > 1;
    for (const FieldOf& indexed : other.elements) {
      requests.push_back({.space = points,
                          .movement = scatters ? Movement::scatter : Movement::gather,
                          .fields = {scatters ? FieldCopy{indexed, at} : FieldCopy{at, indexed}},
                          .indices = {index, lenient},
                          .reduction = leg.reduction});
    }
  };
  const auto add_direct = [&](const IndexSpace& points, const FieldOf& to, const FieldOf& from) {
    if (leg.reduction.reducer == nullptr && !requests.empty()) {
      CopyRequest& last = requests.back();
      if (last.movement == Movement::direct && last.reduction.reducer == nullptr &&
          same_points(last.space, points)) {
        last.fields.push_back({to, from});
        return;
      }
    }
    requests.push_back({.space = points, .fields = {{to, from}}, .reduction = leg.reduction});
  };
  const int rank = space.bounds().rank;
  const SortedPieces partners(other.via ? other.via->indices : other.elements, rank,
                              other.via ? "field of indices" : "source");
  const auto add = [&](const IndexSpace& points, const FieldOf& at) {
    if (!leg.pattern.empty()) {
      requests.push_back({points, Movement::fill, {{at, {}}}, leg.pattern});
      return;
    }
    partners.for_each(points, [&](const IndexSpace& part, const FieldOf& partner) {
      other.via ? add_indirect(part, at, partner) : add_direct(part, at, partner);
    });
  };
  SortedPieces(direct.elements, rank, scatters ? "source" : "target").for_each(space, add);
}

/// As scratch_side(), but on the GPU that has `field`, if one of this process does.
CopySide scratch_near(const PiecedField& field, const Rect& bounds, std::int64_t size,
                      Event after) {
  const bool local = !field.empty() && is_local(field[0].instance.id);
  const int gpu = local ? field[0].instance.memory().gpu() : on_host;
  const std::vector<MemoryInfo>& memories = Services::get().node().memories;
  const auto dynamic = std::ranges::find_if(memories, [&](const MemoryInfo& memory) {
    return memory.place.kind == Memory::Kind::dynamic && memory.place.gpu == gpu;
  });
  if (dynamic == memories.end()) return scratch_side(bounds, size);
  const Layout layout = Layout::arrays(bounds, {size});
  const Memory memory{make_id(own_rank, dynamic - memories.begin() + 1)};
  return {
      .elements = {{Instance::create(memory, layout, after), 0, View{bounds, layout.fields[0]}}},
      .size = size};
}

/// Brings the source's elements to scratch memory, and takes them on from there.
Event issue_in_two_steps(const IndexSpace& space, const CopyLeg& leg, Event after) {
  const CopySide middle = scratch_near(leg.target.elements, space.bounds(), leg.source.size, after);
  // Where the gather skips a point, the target must get back what it has.
  if (leg.source.via && leg.source.via->may_be_outside) {
    if (leg.reduction.reducer != nullptr)
      throw InvalidArgument("the indices of a reduction's source must not be outside");
    after = issue_leg(space, {middle, leg.target}, after);
  }
  after = issue_leg(space, {middle, leg.source, leg.pattern}, after);
  return freed_after(issue_leg(space, {leg.target, middle, {}, leg.reduction}, after), middle);
}

/// Joins the profiles of a copy's requests.
class ProfileSpan {
 public:
  void add(const Profile& part) {
    if (part.failure && part.started == part.finished) return;  // It was skipped.
    const std::scoped_lock lock(mutex_);
    if (!all_) all_ = part;
    all_->started = std::min(all_->started, part.started);
    if (!part.gpu_started) return;
    all_->gpu_started = std::min(all_->gpu_started.value_or(*part.gpu_started), *part.gpu_started);
    all_->gpu_finished = std::max(all_->gpu_finished, part.gpu_finished);
  }

  /// The requests have ended.
  Profile within(Profile whole) const {
    if (!all_) return whole;
    whole.started = std::max(whole.ready, all_->started);
    whole.gpu_started = all_->gpu_started;
    whole.gpu_finished = all_->gpu_finished;
    return whole;
  }

 private:
  std::mutex mutex_;
  std::optional<Profile> all_;
};

}  // namespace

PiecedField restricted(const PiecedField& field, const IndexSpace& space) {
  PiecedField parts;
  for (const FieldOf& piece : field) {
    const IndexSpace points = space.intersection(piece.view->bounds);
    for (const Rect& rect : points.rects())
      parts.push_back({piece.instance, piece.field, piece.view->clipped(rect)});
  }
  return parts;
}

std::optional<CopyRequest> as_plain_copy(const IndexSpace& space,
                                         const std::vector<CopyLeg>& legs) {
  std::vector<CopyRequest> requests;
  for (const CopyLeg& leg : legs) {
    if (!is_simple(leg)) return std::nullopt;
    plan_leg(space, leg, requests);
  }
  if (requests.size() != 1 || requests[0].movement != Movement::direct ||
      requests[0].reduction.reducer != nullptr) {
    return std::nullopt;
  }
  return std::move(requests[0]);
}

Event issue_compound_copy(const IndexSpace& space, const std::vector<CopyLeg>& legs,
                          const Options& options) {
  std::vector<CopyRequest> requests;
  std::vector<const CopyLeg*> others;
  for (const CopyLeg& leg : legs) {
    if (space.volume() == 0) break;
    is_simple(leg) ? plan_leg(space, leg, requests) : others.push_back(&leg);
  }
  if (requests.size() == 1 && others.empty()) return issue_copy(std::move(requests[0]), options);

  Options whole = options;
  Options each = options;
  if (options.on_profile) {
    const auto span = std::make_shared<ProfileSpan>();
    each.on_profile = [span](const Profile& part) { span->add(part); };
    whole.on_profile = [span, tell = options.on_profile](const Profile& seen) {
      tell(span->within(seen));
    };
  }
  return observed("copy", whole, [&](Event after) {
    each.after = after;
    std::vector<Event> parts{after};
    for (CopyRequest& request : requests) parts.push_back(issue_copy(std::move(request), each));
    for (const CopyLeg* leg : others) {
      const auto has_ranges = [](const CopySide& side) { return side.via && side.via->ranges; };
      parts.push_back(leg->mover || has_ranges(leg->target) || has_ranges(leg->source)
                          ? issue_through_lists(space, *leg, after)
                          : issue_in_two_steps(space, *leg, after));
    }
    return Event::merge(parts);
  });
}

}  // namespace treadle::runtime
