#include "chiplet/formats/network_settings.h"
#include "chiplet/formats/protocol.h"
#include "chiplet/formats/scenario.h"
#include "chiplet/processes/translator.h"
#include "chiplet/report/report.h"
#include "fuzz/fuzz.h"

namespace treadle::fuzz {
namespace {

using namespace chiplet;

/// A process that speaks the protocol.
struct Speaker {
  Translator translator;
  Queue<shared::Request> script;
  shared::Request request;

  Call next_call() {
    if (script.empty()) script.push({.operation = TREADLE_THREAD_END});
    request = {};
    if (const std::optional<Call> untimed = translator.left_untimed(script[0])) return *untimed;
    request = script.pop();
    return translator.translate(request);
  }
};

/// An empty line begins the next process. Their clocks differ.
std::vector<Speaker> speakers_of(std::string_view text, const Addresses& addresses) {
  constexpr std::array rates = {1.0, 3.0, 0.5, 1e12};
  std::vector<Speaker> speakers;
  for (const std::string& line : lines_of("\n" + std::string(text))) {
    if (line.empty()) {
      speakers.push_back({Translator(addresses, {rates[speakers.size() % rates.size()]})});
    } else if (is_command(line)) {
      speakers.back().script.push(parse_command(line));
    }
  }
  return speakers;
}

Report simulate(std::string_view text) {
  static const std::unique_ptr<const Network> unused =
      NetworkSettings{.mesh = "2x2", .model = Model::packet}.build();
  Fabric fabric(unused->clone(), 2);
  std::vector<Speaker> speakers = speakers_of(text, fabric.addresses());
  for (size_t rank = 0; rank < speakers.size(); ++rank) fabric.add_agent({.rank = rank});
  for (auto step = fabric.step(); step.state != Fabric::finished; step = fabric.step()) {
    if (step.state == Fabric::stuck) throw Mistake(fabric.diagnosis());
    if (step.state == Fabric::working) continue;
    Speaker& speaker = speakers[step.agent];
    if (step.state == Fabric::completed) {
      const shared::Answer answer = speaker.translator.answer(speaker.request, step);
      expect(step.begin <= step.end && answer.cycle >= 0);
      expect(is_command(reply_to(speaker.request, answer)));
    }
    fabric.submit(step.agent, speaker.next_call());
  }
  fabric.check_rendezvous();
  return {fabric, std::vector<std::string>(speakers.size()), {}};
}

}  // namespace

/// Whatever processes say, their times add up.
void protocol(std::string_view text) {
  const auto report = unless_refused<Mistake>([&] { return simulate(text); });
  if (!report) return;
  for (const Report::Row& row : report->rows) {
    const Account& time = row.account;
    expect(time.clock == time.start + time.compute + time.communication + time.waiting);
  }
  Cycle path = 0;
  for (const Report::Cause& cause : report->critical_totals) path += cause.cycles;
  expect(path == report->cycles);
  expect(!as_text(*report).empty() && !as_json(*report).empty());
}

/// A refusal has a line, and what is accepted can be started.
void scenario(std::string_view text) {
  const auto read = unless_refused<Mistake>(
      [&] { return parse_scenario(std::string(text), "file", "/$BENCHMARK_ROOT", "/root"); },
      "file:");
  if (!read) return;
  expect(!read->chiplets.empty());
  for (const Command& command : read->chiplets) {
    expect(!command.words.empty() && command.clock_rate > 0 && command.origin.starts_with("file:"));
  }
}

}  // namespace treadle::fuzz
