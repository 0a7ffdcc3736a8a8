#include "mesh/run/exchanger.h"

#include <treadle/runtime/transfer.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "support/error.h"

namespace treadle::mesh {
namespace {

/// An array in C order at `data`, with the type and shape of `like`.
tr_value packed_like(const tr_value& like, void* data, int32_t side) {
  tr_value packed = like;
  packed.data = data;
  packed.side = side;
  packed.read_only = 0;
  int64_t stride = 1;
  for (int d = like.rank; d-- > 0; stride *= like.shape[d]) packed.strides[d] = stride;
  return packed;
}

}  // namespace

Exchanger::~Exchanger() {
  if (single_.room) communicator_.retire(std::move(single_.room));
  for (const auto& passage : passages_) {
    if (passage && passage->room) communicator_.retire(std::move(passage->room));
  }
}

void Exchanger::call(std::string_view name, std::span<const tr_value> operands) {
  const auto number = static_cast<size_t>(integer_in(operands[1]));
  const Step& step = steps_[number];
  const tr_value* target = step.hollow ? nullptr : operands.data();
  const size_t element = size_of(step.type);
  if (name == routine::finish) return finish(*passages_[number], element, target);
  if (name == routine::combine)
    return combine(step, operands[0], integer_in(operands[2]) * element);
  const tr_value* source = step.hollow || step.movement.in_place ? target : &operands.back();
  start(passage_for(number, operands.subspan(2)), element, target, source);
}

void Exchanger::move(const Movement& movement, const tr_value& target, const tr_value& source) {
  single_.numbers.clear();
  for (const ir::Expr* number : movement.numbers()) single_.numbers.push_back(*number->integer());
  single_.messages =
      Messages::of(movement, single_.numbers, communicator_.grid(), communicator_.rank());
  const size_t element = runtime::element_size(target.dtype);
  start(single_, element, &target, &source);
  finish(single_, element, &target);
}

Exchanger::Passage& Exchanger::passage_for(size_t step, std::span<const tr_value> operands) {
  passages_.resize(steps_.size());
  const Movement& movement = steps_[step].movement;
  bool changed = !passages_[step];
  if (changed) passages_[step] = std::make_unique<Passage>();
  Passage& passage = *passages_[step];
  if (changed) {
    for (const ir::Expr* number : movement.numbers()) {
      if (!number->integer()) passage.varying.push_back(passage.numbers.size());
      passage.numbers.push_back(number->integer().value_or(0));
    }
  }
  for (size_t k = 0; k < passage.varying.size(); ++k) {
    const int64_t value = integer_in(operands[k]);
    changed |= std::exchange(passage.numbers[passage.varying[k]], value) != value;
  }
  if (changed) {
    passage.messages =
        Messages::of(movement, passage.numbers, communicator_.grid(), communicator_.rank());
  }
  return passage;
}

void Exchanger::start(Passage& passage, size_t element, const tr_value* target,
                      const tr_value* source) {
  ensure(!passage.room, "a movement starts again before it has finished");
  const Messages& messages = passage.messages;
  Bytes all{nullptr, messages.room * element};
  if (target != nullptr && all.size != 0) {
    const bool direct =
        communicator_.reaches_devices() && source->side == TR_DEVICE && !messages.is_gather;
    passage.side = direct ? TR_DEVICE : TR_HOST;
    passage.room =
        direct ? runtime::allocate_device(all.size, stream_) : runtime::allocate_host(all.size);
    all.data = static_cast<std::byte*>(passage.room->data);
  }
  for (const Message& message : messages.sends) {
    if (!message.is_repeat) copy(passage, message, element, source, true);
  }
  if (passage.room && passage.side == TR_DEVICE) runtime::synchronize(stream_);

  if (messages.is_gather && all.size != 0) {
    std::vector<size_t> bounds(communicator_.grid().ranks() + 1);
    for (const Message& each : messages.sends)
      bounds[communicator_.rank() + 1] = each.elements * element;
    for (const Message& each : messages.receives) bounds[each.peer + 1] = each.elements * element;
    std::partial_sum(bounds.begin(), bounds.end(), bounds.begin());
    communicator_.all_gather(all, bounds);
  } else {
    const auto bytes_of = [&](const Message& message) {
      return all.part(message.place * element, (message.place + message.elements) * element);
    };
    for (const Message& each : messages.receives) communicator_.receive(each.peer, bytes_of(each));
    for (const Message& each : messages.sends) communicator_.send(each.peer, bytes_of(each));
  }
  for (const auto& [to, from] : messages.copies) {
    communicator_.copied(to.elements * element);
    if (target != nullptr) runtime::transfer(to.of(*target), from.of(*source), stream_);
  }
}

void Exchanger::finish(Passage& passage, size_t element, const tr_value* target) {
  const Messages& messages = passage.messages;
  if (messages.sends.empty() && messages.receives.empty()) return;
  communicator_.wait();
  for (const Message& message : messages.receives) copy(passage, message, element, target, false);
  passage.room.reset();
}

void Exchanger::copy(const Passage& passage, const Message& message, size_t element,
                     const tr_value* array, bool packs) {
  communicator_.packed(message.elements * element);
  if (array == nullptr) return;
  std::byte* next = static_cast<std::byte*>(passage.room->data) + message.place * element;
  for (const Box& box : message.boxes) {
    const tr_value part = box.of(*array);
    const tr_value packed = packed_like(part, next, passage.side);
    runtime::transfer(packs ? packed : part, packs ? part : packed, stream_);
    next += box.elements * element;
  }
}

void Exchanger::combine(const Step& step, const tr_value& array, size_t bytes) {
  if (bytes == 0) return;
  communicator_.packed(2 * bytes);
  if (step.hollow) return communicator_.all_reduce({nullptr, bytes}, {}, step.among);
  single_.room = runtime::allocate_host(bytes);
  const tr_value packed = packed_like(array, single_.room->data, TR_HOST);
  runtime::transfer(packed, array, stream_);
  communicator_.all_reduce({static_cast<std::byte*>(packed.data), bytes}, {step.op, step.type},
                           step.among);
  runtime::transfer(array, packed, stream_);
  single_.room.reset();
}

}  // namespace treadle::mesh
