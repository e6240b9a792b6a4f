#include "cli/json.hpp"

#include <nlohmann/json.hpp>

namespace shardboost {

Json json_object(std::span<const Setting> settings) {
  Json object = Json::object();
  for (const Setting& setting : settings) {
    std::visit([&](const auto& value) { object[setting.name] = value; }, setting.value);
  }
  return object;
}

std::string json_text(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace shardboost
