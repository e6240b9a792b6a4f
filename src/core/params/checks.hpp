#pragma once

#include <map>
#include <string_view>

#include "core/params/setting.hpp"
#include "shardboost/params.hpp"

namespace shardboost {

using GivenSettings = std::map<std::string_view, const Setting*>;  // by canonical name

// Throws InputError for values that are each allowed, but not together. `given` are those that made `params`.
void check_together(const Params& params, const GivenSettings& given);

// Whether any feature has to rise or fall.
bool is_monotone(const Params& params);

}  // namespace shardboost
