#include "chiplet/formats/protocol.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "chiplet/basics.h"
#include "chiplet/formats/descriptions.h"
#include "chiplet/formats/text.h"

namespace treadle::chiplet {
namespace {

constexpr std::string_view command_mark = "[INTERCMD]";

struct CommandWord {
  std::string_view word;
  treadle_operation operation;
  std::string_view fields;
};

constexpr std::array<CommandWord, 10> command_words = {{
    {"WRITE", TREADLE_SEND, "cycle sx sy dx dy nbytes desc"},
    {"READ", TREADLE_RECEIVE, "cycle sx sy dx dy nbytes desc"},
    {"SEND", TREADLE_SEND, "sx sy dx dy"},
    {"RECEIVE", TREADLE_RECEIVE, "sx sy dx dy"},
    {"BARRIER", TREADLE_BARRIER, "sx sy uid count"},
    {"LOCK", TREADLE_LOCK, "sx sy uid"},
    {"UNLOCK", TREADLE_UNLOCK, "sx sy uid"},
    {"LAUNCH", TREADLE_LAUNCH, "sx sy dx dy"},
    {"WAITLAUNCH", TREADLE_WAIT_LAUNCH, "sx sy dx dy"},
    {"CYCLE", TREADLE_COMPUTE, "cycle"},
}};

/// WRITE and READ stand for whatever their `desc` names.
void apply_description(shared::Request& request, int64_t flags) {
  const bool writes = request.operation == TREADLE_SEND;
  if ((flags & description::launch) != 0) {
    request.operation = writes ? TREADLE_LAUNCH : TREADLE_WAIT_LAUNCH;
  } else if ((flags & description::to_controller) != 0) {
    if (!writes) throw Mistake("only WRITE may name a barrier, lock or unlock");
    request.operation = (flags & description::barrier) != 0 ? TREADLE_BARRIER
                        : (flags & description::lock) != 0  ? TREADLE_LOCK
                                                            : TREADLE_UNLOCK;
    request.id = request.destination_x;
    request.size = flags & description::count_mask;
  }
}

}  // namespace

bool is_command(std::string_view line) {
  return same_letters(without_byte_order_mark(line).substr(0, command_mark.size()), command_mark);
}

shared::Request parse_command(std::string_view line) {
  const std::vector<std::string_view> words =
      split(without_byte_order_mark(line).substr(command_mark.size()));
  const auto* command = std::ranges::find_if(command_words, [&](const CommandWord& known) {
    return !words.empty() && same_letters(words[0], known.word);
  });
  if (command == command_words.end()) throw Mistake("there is no such command");
  const std::vector<std::string_view> fields = split(command->fields);
  if (words.size() != fields.size() + 1) {
    throw Mistake(fmt::format("{} takes the fields {}", command->word, command->fields));
  }

  shared::Request request = {.operation = static_cast<uint8_t>(command->operation),
                             .half = TREADLE_UNTIMED,
                             .asks = command->operation != TREADLE_COMPUTE};
  for (size_t i = 0; i < fields.size(); ++i) {
    const std::string_view field = fields[i];
    const auto value = parse_number<int64_t>(words[i + 1]);
    const bool wide = field == "cycle" || field == "nbytes";
    if (!value || (wide ? *value < 0 : *value != static_cast<int32_t>(*value))) {
      throw Mistake(fmt::format("'{}' is no value for {}", words[i + 1], field));
    }
    if (field == "cycle") {
      request.half = TREADLE_STATED;
      request.cycles = *value;
    }
    if (field == "sx") request.source_x = *value;
    if (field == "sy") request.source_y = *value;
    if (field == "dx") request.destination_x = *value;
    if (field == "dy") request.destination_y = *value;
    if (field == "uid") request.id = *value;
    if (field == "nbytes" || field == "count") request.size = *value;
    if (field == "desc") apply_description(request, *value);
  }
  return request;
}

std::string reply_to(const shared::Request& request, const shared::Answer& answer) {
  if (request.half == TREADLE_STATED)
    return fmt::format("{} SYNC {}\n", command_mark, answer.cycle);
  if (request.operation != TREADLE_WAIT_LAUNCH) return fmt::format("{} RESULT 0\n", command_mark);
  return fmt::format("{} RESULT 2 {} {}\n", command_mark, answer.x, answer.y);
}

std::string reply_with_path(std::string_view path) {
  return fmt::format("{} RESULT 1 {}\n", command_mark, path);
}

}  // namespace treadle::chiplet
