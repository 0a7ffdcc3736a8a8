#include "regions/description.h"

#include <nlohmann/json.hpp>
#include <stdexcept>

namespace treadle::regions {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Settings::Indices, array, least)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Settings::Rows::Level, stride, offset, parameter)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Settings::Rows, array, levels)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Settings, target, fastmath, may_flush, threaded,
                                                may_race, outputs, objects, indices, rows,
                                                library_path)

std::vector<ir::Var> scalars_of(const ir::Function& graph) {
  std::vector<ir::Var> scalars;
  for (const ir::Parameter& parameter : graph.parameters) {
    const auto* var = std::get_if<ir::Var>(&parameter);
    scalars.push_back(var != nullptr ? *var : ir::Var());
  }
  return scalars;
}

std::string Settings::json() const {
  return nlohmann::json(*this).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

Settings Settings::parse(std::string_view json) {
  return nlohmann::json::parse(json, [](int, auto, const nlohmann::json& value) {
    if (value.is_number_float()) throw std::invalid_argument("a region's settings are damaged");
    return true;
  });
}

}  // namespace treadle::regions
