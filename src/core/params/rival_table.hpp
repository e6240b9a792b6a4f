#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "core/params/setting.hpp"
#include "core/params/wording.hpp"
#include "shardboost/params.hpp"

namespace shardboost {

enum class Treatment : std::uint8_t {
  mapped,      // read by switches_from()
  harmless,    // no value can change a model here
  restricted,  // only the values listed leave the model as it is here
};

// A parameter of XGBoost or LightGBM that is no member of Params.
struct RivalParam {
  std::string_view names;  // separated by spaces; all mean the same
  Treatment treatment = Treatment::restricted;
  std::string_view accepted{};  // separated by spaces; empty if any value is (mapped, harmless) or none is
  Advice note{};                // what it does (mapped), or what to do instead (restricted)
  bool (*matters)(const Params&) = nullptr;  // if set, any value is harmless where this is false

  [[nodiscard]] std::string_view name() const { return names.substr(0, names.find(' ')); }
  // Throws InputError for a value that asks for something that is not done here.
  void check(const Setting& setting) const;
};

std::span<const RivalParam> rival_table();

// By any of its names, in which a dash may stand for an underscore. Null if there is none.
const RivalParam* find_rival_param(std::string_view name);

}  // namespace shardboost
