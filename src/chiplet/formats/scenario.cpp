#include "chiplet/formats/scenario.h"

#include <fmt/core.h>
#include <yaml-cpp/yaml.h>

#include <map>

#include "support/words.h"

namespace treadle::chiplet {
namespace {

class ScenarioReader {
 public:
  ScenarioReader(std::string name, const std::string& benchmark_root,
                 const std::string& simulator_root)
      : name_(std::move(name)),
        roots_{{"$BENCHMARK_ROOT", benchmark_root}, {"$SIMULATOR_ROOT", simulator_root}} {}

  Scenario read(const std::string& text) {
    YAML::Node root;
    try {
      root = YAML::Load(text);
    } catch (const YAML::Exception& error) {
      throw Mistake(fmt::format("{}: this is not YAML: {}", place(error.mark), error.msg));
    }
    const Fields fields = fields_of(root, "the file must have the keys phase1 and phase2");
    Scenario scenario = {phase(fields, 1), phase(fields, 2), std::move(notes_)};
    if (scenario.chiplets.empty()) refuse(root, "phase1 must list the chiplets' processes");
    return scenario;
  }

 private:
  using Fields = std::map<std::string, YAML::Node>;

  std::string place(const YAML::Mark& mark) const {
    return fmt::format("{}:{}", name_, std::max(0, mark.line) + 1);
  }

  [[noreturn]] void refuse(const YAML::Node& node, std::string_view problem) const {
    throw Mistake(fmt::format("{}: {}", place(node.Mark()), problem));
  }

  /// Without the keys that have no value.
  Fields fields_of(const YAML::Node& node, std::string_view otherwise) const {
    if (!node.IsMap()) refuse(node, otherwise);
    Fields fields;
    for (const auto& item : node) {
      const std::string key = plain_word(item.first.Scalar());
      if (key == "<<") refuse(item.first, "merge keys (<<) are not read: write each key out");
      if (!item.second.IsNull() && !fields.emplace(key, item.second).second) {
        refuse(item.first, fmt::format("{} is given twice", key));
      }
    }
    return fields;
  }

  std::string text_of(const YAML::Node& node, std::string_view key) const {
    if (!node.IsScalar()) refuse(node, fmt::format("{} must be text", key));
    return node.Scalar();
  }

  std::string expanded(const YAML::Node& node, std::string_view key) const {
    std::string text = text_of(node, key);
    for (const auto& [variable, value] : roots_) {
      for (size_t at = text.find(variable); at != std::string::npos;
           at = text.find(variable, at + value.size())) {
        text.replace(at, variable.size(), value);
      }
    }
    return text;
  }

  void set(Command& command, const std::string& key, const YAML::Node& value) {
    if (key == "args") {
      if (!value.IsSequence()) refuse(value, "args must be a list, such as [\"0\", \"1\"]");
      for (const YAML::Node& word : value) command.words.push_back(expanded(word, "an argument"));
    } else if (key == "log") {
      command.log = expanded(value, key);
    } else if (key == "pre_copy") {
      command.pre_copy = text_of(value, key);
    } else if (key == "is_to_stdout") {
      if (!YAML::convert<bool>::decode(value, command.to_stdout)) {
        refuse(value, "is_to_stdout must be true or false");
      }
    } else if (key == "clock_rate") {
      if (!YAML::convert<double>::decode(value, command.clock_rate) ||
          !(command.clock_rate >= 1e-6 && command.clock_rate <= 1e6)) {
        refuse(value, "clock_rate must be a number from 0.000001 to 1000000");
      }
    } else if (key == "compute") {
      const auto found = parse_compute(plain_word(text_of(value, key)));
      if (!found) refuse(value, "compute must be auto, declared, measured or zero");
      command.compute = *found;
    } else if (key != "cmd") {
      notes_.push_back(fmt::format(
          "{}: '{}' is ignored; a process has cmd, args, log, is_to_stdout, clock_rate, pre_copy "
          "and compute.",
          place(value.Mark()), key));
    }
  }

  std::vector<Command> phase(const Fields& top, int number) {
    std::vector<Command> commands;
    const auto found = top.find(fmt::format("phase{}", number));
    if (found == top.end()) return commands;
    if (!found->second.IsSequence()) refuse(found->second, found->first + " must be a list");
    for (const YAML::Node& entry : found->second) {
      const Fields fields = fields_of(entry, "a process must have keys such as cmd and args");
      if (!fields.contains("cmd")) refuse(entry, "this process has no cmd");
      Command command = {.words = {expanded(fields.at("cmd"), "cmd")},
                         .origin = place(entry.Mark()),
                         .folder = fmt::format("proc_r1_p{}_t{}", number, commands.size()),
                         .log = "output.log"};
      for (const auto& [key, value] : fields) set(command, key, value);
      for (const auto& [variable, value] : roots_) {
        command.environment.push_back(variable.substr(1) + "=" + value);
      }
      commands.push_back(std::move(command));
    }
    return commands;
  }

  std::string name_;
  std::map<std::string, std::string> roots_;
  std::vector<std::string> notes_;
};

}  // namespace

std::optional<Compute> parse_compute(std::string_view name) {
  if (name == "auto") return Compute::automatic;
  if (name == "declared") return Compute::declared;
  if (name == "measured") return Compute::measured;
  if (name == "zero") return Compute::zero;
  return std::nullopt;
}

Command command_at(Node node, const Addresses& addresses, std::vector<std::string> words) {
  const std::string x = std::to_string(node % addresses.width);
  const std::string y = std::to_string(node / addresses.width);
  const uint32_t height = (addresses.nodes + addresses.width - 1) / addresses.width;
  words.insert(words.end(), {x, y});
  return {.words = std::move(words),
          .to_stdout = true,
          .environment = {"TREADLE_X=" + x, "TREADLE_Y=" + y,
                          fmt::format("TREADLE_WIDTH={}", addresses.width),
                          fmt::format("TREADLE_HEIGHT={}", height)},
          .node = node};
}

Scenario parse_scenario(const std::string& text, const std::string& name,
                        const std::string& benchmark_root, const std::string& simulator_root) {
  return ScenarioReader(name, benchmark_root, simulator_root).read(text);
}

}  // namespace treadle::chiplet
