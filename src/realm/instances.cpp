// Creating and destroying instances.
#include "realm/instances.h"

#include <fmt/format.h>

#include "realm/timers.h"
#include "runtime/data/instance.h"
#include "runtime/services.h"
#include "runtime/sizes.h"

namespace Realm {
namespace detail {
namespace {

using ProfilingMeasurements::InstanceStatus;

rt::View view_of(const Piece& piece, size_t offset, size_t size) {
  rt::View view{native(piece.bounds), {std::int64_t(size), 0}};
  if (piece.type != PieceLayoutTypes::AffineLayoutType) return view;
  offset += piece.origin;
  for (int d = 0; d < piece.bounds.rank; ++d) {
    view.field.strides[d] = std::int64_t(piece.strides[d]);
    offset += size_t(piece.bounds.lo[d]) * piece.strides[d];
  }
  view.field.offset = std::int64_t(offset);
  return view;
}

bool is_out_of_memory(const rt::Failure& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const rt::OutOfMemory&) {
    return true;
  } catch (...) {
    return false;
  }
}

void report_allocation(RegionInstance handle, InstanceRecord& record, const rt::Failure& failure) {
  const auto report = failure ? std::exchange(record.report, nullptr) : record.report;
  // What it waited for may have failed for want of room too, which is not this one's fault.
  const bool no_room = failure && is_out_of_memory(failure) &&
                       !(record.after.has_triggered() && record.after.outcome());
  if (no_room && !(report && report->wants({PMID_INST_STATUS, PMID_INST_STATUS_ABNORMAL,
                                            PMID_INST_ALLOCRESULT}))) {
    fatal(
        fmt::format("cannot create an instance in memory {:x}: {}. -ll:csize, -ll:fsize and "
                    "-ll:zsize set the sizes of memories",
                    handle.get_location().id, rt::describe(failure)));
  }
  if (!report) return;
  report->add(ProfilingMeasurements::InstanceAllocResult{!failure});
  if (failure) {
    const ProfilingMeasurements::InstanceAbnormalStatus status{
        {no_room ? InstanceStatus::FAILED_ALLOCATION : InstanceStatus::CANCELLED_ALLOCATION,
         0,
         {}}};
    report->add(status);
    report->add<InstanceStatus>(status);
    return;
  }
  record.timeline.ready_time = Clock::current_time_in_nanoseconds();
  report->add(ProfilingMeasurements::InstanceMemoryUsage{handle, handle.get_location(),
                                                         record.shape.bytes});
  report->answer_complete();
}

rt::Event destroy_at_home(const rt::Failure&, RegionInstance handle, rt::Event after) {
  const auto record = record_of(handle);
  const rt::Event freed = record->native.destroy_unless_failed(after);
  // Its number is free before its bytes are, as on Realm.
  const rt::Event forgotten = once_succeeded(rt::Event::merge({after, record->settled}), [handle] {
    return once_succeeded(Instances::forget(handle.id), [handle] {
      State::get().instance_numbers.give(ID(handle).instance_inst_idx());
      return rt::Event{};
    });
  });
  return once_succeeded(
             rt::Event::merge({freed, forgotten}),
             [record] {
               if (const auto report = std::exchange(record->report, nullptr)) {
                 record->timeline.delete_time = Clock::current_time_in_nanoseconds();
                 report->add(record->timeline);
                 report->add(InstanceStatus{InstanceStatus::DESTROYED_SUCCESSFULLY, 0, {}});
               }
               return rt::Event{};
             })
      .ignoring_failure();
}

/// The power of two in an alignment, which may be any multiple of the fields' sizes.
size_t binary_alignment(const Shape& shape) { return shape.alignment & -shape.alignment; }

}  // namespace

const FieldPlace* InstanceRecord::field(FieldID id) const {
  const auto found = std::ranges::lower_bound(shape.fields, id, {}, &FieldPlace::id);
  return found != shape.fields.end() && found->id == id ? &*found : nullptr;
}

std::byte* InstanceRecord::first_byte() {
  if (start == nullptr) {
    settled.wait();  // A lack of room that nobody asked to hear of ends the program first.
    native.ready.wait();
    start = static_cast<std::byte*>(native.start());
  }
  return start;
}

rt::PiecedField InstanceRecord::pieces(RegionInstance self, FieldID id, size_t offset,
                                       size_t size) const {
  const FieldPlace* place = field(id);
  if (place == nullptr) refuse(fmt::format("instance {:x} has no field {}", self.id, id));
  if (offset + size > size_t(place->size) || (is_array && size != size_t(place->size))) {
    refuse(fmt::format("field {} of instance {:x} has {} bytes, and a copy names {} from {} on", id,
                       self.id, place->size, size, offset));
  }
  // Once it is ready, the runtime need not look at that event again.
  const rt::Instance instance{native.id, rt::Event::merge({native.ready})};
  rt::PiecedField views;
  for (const Piece& piece : shape.lists[place->list])
    views.push_back({instance, 0, view_of(piece, place->offset + offset, size)});
  return views;
}

std::shared_ptr<InstanceRecord> record_of(RegionInstance instance) {
  if (!ID(instance).is_instance()) refuse(fmt::format("{:x} is no instance", instance.id));
  return Instances::get(instance.id);
}

rt::Layout plain_bytes(size_t bytes, size_t alignment) {
  return {rt::Rect::sized({std::int64_t(bytes)}), {{1, 0, {1}}}, alignment};
}

size_t bytes_reached(const Shape& shape) {
  size_t bytes = 0;
  for (const FieldPlace& field : shape.fields) {
    for (const Piece& piece : shape.lists[field.list]) {
      if (field.size > 0) bytes = std::max(bytes, view_of(piece, field.offset, field.size).bytes());
    }
  }
  return bytes;
}

std::shared_ptr<InstanceRecord> new_record(const InstanceLayoutGeneric& layout, Event wait_on) {
  auto record = std::make_shared<InstanceRecord>();
  record->shape = layout.erased();
  record->size = record->shape.bytes;
  record->after = native(wait_on);
  record->timeline.create_time = Clock::current_time_in_nanoseconds();
  for (const FieldPlace& field : record->shape.fields) {
    if (size_t(field.list) >= record->shape.lists.size())
      refuse(fmt::format("field {} names list {}, which the layout lacks", field.id, field.list));
  }
  return record;
}

Event publish(RegionInstance& handle, Memory memory, const std::shared_ptr<InstanceRecord>& record,
              const ProfilingRequestSet& requests, rt::Event promised) {
  handle = ID::make_instance(memory.address_space(), rt::own_rank, ID(memory).index(),
                             State::get().instance_numbers.take())
               .convert<RegionInstance>();
  record->timeline.instance = handle;
  record->report = Report::of(requests);
  // A program may wait for the result before it lets the destruction go that makes the room.
  if (promised != rt::Event{}) {
    once_succeeded(promised, [watched = std::weak_ptr(record->report)] {
      if (const auto report = watched.lock()) {
        report->add(ProfilingMeasurements::InstanceAllocResult{true});
        report->answer_complete();
      }
      return rt::Event{};
    });
  }
  record->settled =
      rt::events::when(record->native.ready, [handle, record](const rt::Failure& failure) {
        report_allocation(handle, *record, failure);
        return rt::Event{};
      });
  InstanceRecord::all().add(handle.id, record);
  // After `settled`, so that an instance that is seen to be ready can be forgotten at once.
  return wrapped(rt::Event::merge({record->native.ready, record->settled}));
}

}  // namespace detail

using namespace detail;

Event RegionInstance::create_instance(RegionInstance& inst, Memory memory,
                                      const InstanceLayoutGeneric& ilg,
                                      const ProfilingRequestSet& prs, Event wait_on) {
  const auto record = new_record(ilg, wait_on);
  const Shape& shape = record->shape;
  if (const size_t needed = bytes_reached(shape); needed > shape.bytes)
    refuse(fmt::format("the layout's pieces span {} bytes, and its bytes_used is {}", needed,
                       shape.bytes));
  const rt::Memory place = State::get().entry_of(memory).native;
  const rt::Event promised =
      prs.empty() ? rt::Event{} : rt::events::create(rt::events::Source::events);
  record->native =
      rt::create_admitted(place, plain_bytes(shape.bytes, binary_alignment(shape)), record->after,
                          {.counts_on_later = true, .promised = promised});
  return publish(inst, memory, record, prs, promised);
}

Event RegionInstance::create_instance(RegionInstance& inst, Memory memory,
                                      InstanceLayoutGeneric* ilg, const ProfilingRequestSet& prs,
                                      Event wait_on) {
  return create_instance(inst, memory, *std::unique_ptr<InstanceLayoutGeneric>(ilg), prs, wait_on);
}

Event RegionInstance::redistrict(RegionInstance* instances, const InstanceLayoutGeneric** layouts,
                                 size_t num_layouts, const ProfilingRequestSet* prs,
                                 Event wait_on) {
  const RegionInstance old = *this;  // It may be among the results.
  const auto whole = record_of(old);
  std::vector<Event> parts{wait_on};
  size_t offset = 0;
  for (size_t i = 0; i < num_layouts; ++i) {
    const auto record = new_record(*layouts[i], wait_on);
    const size_t alignment = std::max<size_t>(binary_alignment(record->shape), 1);
    offset = rt::round_up(offset, alignment);
    record->native = whole->native.part(offset, plain_bytes(record->shape.bytes), record->after);
    record->mapping = whole->mapping;
    offset += record->shape.bytes;
    parts.push_back(publish(instances[i], old.get_location(), record,
                            prs != nullptr ? prs[i] : ProfilingRequestSet()));
  }
  const Event ready = Event::merge_events(parts);
  old.destroy(Event::merge_events(wait_on, Event::ignorefaults(ready)));
  return ready;
}

void RegionInstance::destroy(Event wait_on) const {
  if (!exists()) return;
  const std::uint64_t home = InstanceRecord::home(id);
  // At once if it can be, so that a later create_instance() may count on the room.
  must_succeed(rt::is_local(home) ? destroy_at_home(nullptr, *this, native(wait_on))
                                  : rt::at_owner<destroy_at_home>(home, {}, *this, native(wait_on)),
               "RegionInstance::destroy");
}

Memory RegionInstance::get_location() const {
  return exists() ? Memory(ID::make_memory(address_space(), ID(*this).instance_mem_idx()).id)
                  : Memory::NO_MEMORY;
}

AddressSpace RegionInstance::address_space() const { return ID(*this).owner_node(); }

}  // namespace Realm
