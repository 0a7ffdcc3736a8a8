#include "inspect/view.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "driver/reports.h"
#include "driver/toolchain.h"
#include "inspect/dataflow.h"
#include "ir/visit.h"
#include "support/page.h"
#include "targets/emit/source_comment.h"

namespace treadle::inspect {
namespace {

using Json = nlohmann::json;

/// The lines of the user's files that the page shows. It refers to each by a number.
class ShownLines {
 public:
  /// -1 for an unknown place.
  int number(const SourceLocation& where) {
    if (!where) return -1;
    Shown& shown = files_[where.file->name];
    if (!shown.file) shown.file = where.file;
    const auto [entry, is_new] = shown.numbers.emplace(where.line, count_);
    count_ += is_new ? 1 : 0;
    return entry->second;
  }

  /// For each file, the lines that have a number, and the short stretches between them.
  Json files() const {
    constexpr int longest_gap = 30;
    Json all = Json::array();
    for (const auto& [name, shown] : files_) {
      Json lines = Json::array();
      const auto add = [&, &file = shown.file](int line, int number) {
        lines.push_back(
            {{"line", line}, {"id", number}, {"text", SourceLocation{file, line}.text()}});
      };
      int next = shown.numbers.begin()->first;
      for (const auto& [line, number] : shown.numbers) {
        for (; next < line && line - next <= longest_gap; ++next) add(next, -1);
        add(line, number);
        next = line + 1;
      }
      all.push_back({{"name", name}, {"lines", lines}});
    }
    return all;
  }

 private:
  struct Shown {
    std::shared_ptr<const SourceFile> file;
    std::map<int, int> numbers;
  };

  std::map<std::string, Shown> files_;
  int count_ = 0;
};

Json graph_json(const ir::Function& function, ShownLines& shown) {
  const Dataflow graph = dataflow_of(function);
  Json nodes = Json::array();
  for (const Dataflow::Node& node : graph.nodes) {
    Json lines = Json::array();
    for (const SourceLocation& where : node.lines) lines.push_back(shown.number(where));
    nodes.push_back({{"kind", node.kind},
                     {"title", node.title},
                     {"text", node.text},
                     {"lines", lines},
                     {"parent", node.parent}});
  }
  Json edges = Json::array();
  for (const auto& [from, to, name] : graph.edges) {
    edges.push_back({{"from", from}, {"to", to}, {"name", name}});
  }
  return {{"nodes", nodes}, {"edges", edges}};
}

/// Each line of generated code, with the user's line that the last comment in its function names.
Json code_json(std::string_view code, const std::map<std::string, int, std::less<>>& comments) {
  Json lines = Json::array();
  int source = -1;
  while (!code.empty()) {
    const std::string_view line = code.substr(0, code.find('\n'));
    code.remove_prefix(std::min(line.size() + 1, code.size()));
    const size_t indent = std::min(line.find_first_not_of(' '), line.size());
    if (indent == 0) source = -1;
    if (const auto named = comments.find(line.substr(indent)); named != comments.end()) {
      source = named->second;
    }
    lines.push_back(Json::array({line, source}));
  }
  return lines;
}

}  // namespace

std::string view(const ir::Function& function, const driver::Options& options,
                 const tr_value* arguments, driver::Place data) {
  const driver::Place place = driver::reported_place(function, options, arguments, data);
  passes::Remarks remarks;
  const driver::Toolchain toolchain(options, place);
  const ir::Function scheduled = toolchain.schedule(function, remarks);
  const targets::Source code = toolchain.emit(scheduled);

  ShownLines shown;
  shown.number(function.where);
  ir::walk(function.body, [&](const ir::Stmt& stmt) { shown.number(stmt.where()); });
  std::map<std::string, int, std::less<>> comments;
  ir::walk(scheduled.body, [&](const ir::Stmt& stmt) {
    if (stmt.where()) comments[targets::source_comment(stmt.where())] = shown.number(stmt.where());
  });
  Json page = {{"name", function.name},
               {"summary", driver::placement_report(place, function, options, arguments, data)},
               {"before", graph_json(function, shown)},
               {"after", graph_json(scheduled, shown)},
               {"host", code_json(code.host, comments)},
               {"device", code_json(code.device, comments)},
               {"remarks", Json::array()}};
  std::set<std::pair<int, std::string>> said;
  for (const auto& [where, done, text] : remarks.all()) {
    if (!said.emplace(shown.number(where), text).second) continue;
    page["remarks"].push_back({{"line", shown.number(where)}, {"done", done}, {"text", text}});
  }
  page["files"] = shown.files();
  return page_with(
#include "embedded/view.html.inc"
      , page.dump(-1, ' ', false, Json::error_handler_t::replace));
}

}  // namespace treadle::inspect
