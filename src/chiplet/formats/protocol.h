#pragma once

#include <string>
#include <string_view>

#include "chiplet/shared/slot.h"

namespace treadle::chiplet {

/// Whether a line of a process's output is a command of LegoSim's protocol: "[INTERCMD] ...".
bool is_command(std::string_view line);

/// The request that such a line makes. Throws Mistake.
shared::Request parse_command(std::string_view line);

/// The reply, with its line end, to a command other than SEND, RECEIVE and CYCLE.
std::string reply_to(const shared::Request& request, const shared::Answer& answer);

/// The reply to SEND and RECEIVE.
std::string reply_with_path(std::string_view path);

}  // namespace treadle::chiplet
