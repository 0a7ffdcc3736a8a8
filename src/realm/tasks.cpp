// Processors, their groups, and spawning.
#include "realm/tasks.h"

#include <fmt/format.h>

#include "realm/report.h"
#include "realm/state.h"
#include "runtime/services.h"
#include "runtime/tasks/worker.h"

namespace Realm {
namespace detail {

struct GroupRecord {
  std::vector<Processor> members;
  rt::Processor native;  ///< None if it has no members.
};

namespace {

using TaskId = Processor::TaskFuncID;

thread_local Report* report_of_task = nullptr;
thread_local int scheduler_locks = 0;

/// What a task's function is called with, but for its arguments. It fits in a std::function.
struct TaskCall {
  const TaskTable* table;  ///< Null for a group.
  TaskId id;

  void operator()() const { run({}, nullptr); }

  void run(rt::ByteView arguments, Report* report) const {
    const TaskTable& own =
        table != nullptr ? *table : State::get().tasks_of(Processor::get_executing_processor());
    if (report != nullptr)
      report->add(ProfilingMeasurements::OperationProcessorUsage{own.processor()});
    report_of_task = report;
    scheduler_locks = 0;
    try {
      if (id != Processor::TASK_ID_PROCESSOR_NOP) call(own, arguments);
    } catch (const ExecutionException&) {
      if (report == nullptr || !report->wants({PMID_OP_STATUS, PMID_OP_STATUS_ABNORMAL}))
        give_up(own);
      throw;
    } catch (...) {
      give_up(own);
      throw;
    }
  }

  void call(const TaskTable& own, rt::ByteView arguments) const {
    const TaskBody* body = own.find(id);
    if (body == nullptr) refuse("it is not registered there");
    const rt::ByteString& data = body->user_data;
    if (own.on_gpu()) {
      const Cuda::CudaModuleConfig& cuda = State::get().options.cuda;
      rt::this_task::synchronize_context(cuda.cfg_task_context_sync != 0 ||
                                         cuda.cfg_task_legacy_sync != 0);
    }
    if (body->stream_aware) {
      reinterpret_cast<Cuda::StreamAwareTaskFuncPtr>(body->function)(
          arguments.data(), arguments.size(), data.data(), data.size(), own.processor(),
          static_cast<CUstream_st*>(rt::this_task::stream().handle));
    } else {
      reinterpret_cast<Processor::TaskFuncPtr>(body->function)(
          arguments.data(), arguments.size(), data.data(), data.size(), own.processor());
    }
  }

  /// Realm's programs do not look for poison, so an exception that only poisoned would go unseen.
  void give_up(const TaskTable& own) const {
    const rt::Failure failure = std::current_exception();
    if (is_from_shutdown(failure)) return;
    fatal(fmt::format("task {} on processor {:x} failed: {}", id, own.processor().id,
                      rt::describe(failure)));
  }
};

bool takes_stream(const TaskTable& table, TaskId id) {
  const TaskBody* body = table.find(id);
  return body != nullptr && body->stream_aware;
}

rt::Event spawn_here(Processor processor, TaskId id, rt::ByteView arguments,
                     const std::shared_ptr<Report>& report, rt::Options options) {
  State& state = State::get();
  rt::Processor target = native(processor);
  Processor first = processor;
  if (ID(processor).is_procgroup()) {
    const auto group = state.groups.get(ID(processor).index());
    if (group->members.empty()) refuse("a group with no processors cannot run a task");
    target = group->native;
    first = group->members[0];
  }
  const TaskTable& table = state.tasks_of(first);
  const TaskCall call{first == processor ? &table : nullptr, id};
  if (report) options.on_profile = report->callback();

  const auto issue = [&](auto task) {
    if (!table.on_gpu() || !state.options.run_ahead || !takes_stream(table, id))
      return target.spawn(std::function<void()>(std::move(task)), options);
    return target.spawn([task = std::move(task)](rt::Stream) { task(); }, options);
  };
  if (arguments.empty() && !report) return issue(call);
  return issue([call, report, copy = rt::ByteString(arguments.begin(), arguments.end())] {
    call.run(copy, report.get());
  });
}

/// Even after a failure it is spawned, to be skipped, so that the requests get their response.
rt::Event spawn_for_other(const rt::Failure& failure, Processor processor, TaskId id,
                          const rt::ByteString& arguments, const ProfilingRequestSet& requests,
                          int priority, Event wait_on, Event finish) {
  note_trigger(wait_on, failure);
  const auto report = Report::of(requests);
  if (report) report->add(ProfilingMeasurements::OperationFinishEvent{finish});
  return spawn_here(processor, id, arguments, report,
                    {.after = rt::events::settled(failure), .priority = priority});
}

ProcessorGroup make_group(const std::vector<Processor>& members) {
  State& state = State::get();
  const auto group = std::make_shared<GroupRecord>();
  for (const Processor member : members) member.get_group_members(group->members);
  if (!group->members.empty()) {
    std::vector<rt::Processor> natives;
    for (const Processor member : group->members) natives.push_back(native(member));
    group->native = rt::Processor::group(natives);
  }
  const ID id = ID::make_procgroup(rt::own_rank, 0, state.group_numbers.take());
  state.groups.add(id.index(), group);
  return id.convert<ProcessorGroup>();
}

std::vector<Processor> members_of_group(Processor group) {
  return State::get().groups.get(ID(group).index())->members;
}

rt::Event destroy_group(const rt::Failure& failure, Processor group) {
  if (failure) return {};
  State::get().groups.remove(ID(group).index());
  State::get().group_numbers.give(ID(group).index());
  return {};
}

}  // namespace

Report* running_report() { return rt::Worker::current() != nullptr ? report_of_task : nullptr; }

std::function<void(rt::Stream)> recordable_task(Processor processor, TaskId id,
                                                rt::ByteString arguments) {
  if (!ID(processor).is_processor() || !is_local(processor)) return nullptr;
  const TaskTable& table = State::get().tasks_of(processor);
  if (!takes_stream(table, id)) return nullptr;
  return [call = TaskCall{&table, id}, arguments = std::move(arguments)](rt::Stream) {
    call.run(arguments, nullptr);
  };
}

}  // namespace detail

using namespace detail;

Event Processor::spawn(TaskFuncID func_id, const void* args, size_t arglen, Event wait_on,
                       int priority) const {
  // The most common task is so cheap that the general way would add a fifth to it.
  if (arglen == 0 && ID(*this).is_processor() && is_local(*this)) {
    if (const TaskTable& table = State::get().tasks_of(*this); !table.on_gpu())
      return wrapped(native(*this).spawn(TaskCall{&table, func_id},
                                         {.after = native(wait_on), .priority = priority}));
  }
  return spawn(func_id, args, arglen, ProfilingRequestSet(), wait_on, priority);
}

Event Processor::spawn(TaskFuncID func_id, const void* args, size_t arglen,
                       const ProfilingRequestSet& requests, Event wait_on, int priority) const {
  if (!exists()) refuse(fmt::format("task {} was spawned on NO_PROC", func_id));
  if (is_local(*this)) {
    const auto report = Report::of(requests);
    return with_finish_event(report, spawn_here(*this, func_id, bytes_at(args, arglen), report,
                                                {.after = native(wait_on), .priority = priority}));
  }
  const rt::Event finish = rt::events::create(rt::events::Source::task);
  rt::events::claim(finish);  // Cancelling it would not stop the task.
  const rt::Event done = rt::at_owner<spawn_for_other>(owner_of(*this), native(wait_on), *this,
                                                       func_id, copy_of(args, arglen), requests,
                                                       priority, wait_on, wrapped(finish));
  rt::events::follow(finish, {&done, 1});
  return wrapped(finish);
}

Processor Processor::get_executing_processor() {
  const rt::Worker* worker = rt::Worker::current();
  return worker != nullptr && worker->processor() != rt::Processor{} ? wrapped(worker->processor())
                                                                     : NO_PROC;
}

Event Processor::get_current_finish_event() { return wrapped(rt::this_task::event()); }

void Processor::set_current_task_priority(int new_priority) {
  rt::this_task::set_priority(new_priority);
}

void Processor::enable_scheduler_lock() { rt::this_task::keep_processor(++scheduler_locks > 0); }

void Processor::disable_scheduler_lock() { rt::this_task::keep_processor(--scheduler_locks > 0); }

void Processor::report_execution_fault(int reason, const void* reason_data, size_t reason_size) {
  throw ApplicationException(reason, reason_data, reason_size);
}

Processor Processor::create_group(const span<const Processor>& members) {
  return ProcessorGroup::create_group(members);
}

void Processor::get_group_members(std::vector<Processor>& member_list) const {
  const std::vector<Processor> members =
      ID(*this).is_procgroup() ? rt::ask_owner<members_of_group>(owner_of(*this), *this)
                               : std::vector{*this};
  member_list.insert(member_list.end(), members.begin(), members.end());
}

void Processor::get_group_members(Processor* member_list, size_t& num_members) const {
  std::vector<Processor> members;
  get_group_members(members);
  if (member_list != nullptr)
    std::copy_n(members.begin(), std::min(num_members, members.size()), member_list);
  num_members = members.size();
}

ProcessorGroup ProcessorGroup::create_group(const Processor* members, size_t num_members) {
  const std::vector<Processor> all(members, members + num_members);
  return all.empty() ? make_group(all) : rt::ask_owner<make_group>(owner_of(all[0]), all);
}

void ProcessorGroup::destroy(Event wait_on) const {
  must_succeed(rt::at_owner<destroy_group>(owner_of(*this), native(wait_on), Processor(*this)),
               "ProcessorGroup::destroy");
}

}  // namespace Realm
