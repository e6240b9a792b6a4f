#pragma once

#include <span>

#include "core/params/choices.hpp"
#include "core/params/setting.hpp"
#include "shardboost/params.hpp"

namespace shardboost {

// Every parameter that has a value, under its own name, in the order of the table. Only the metrics
// are a list; other lists are text. params_from() gives `params` back exactly.
Settings settings_of(const Params& params);

// A default that changes keeps its old value here under the older rules.
Params default_params(int rules_version);

// Takes any spelling, and defaults for what is not given. Throws InputError for an unknown name, a bad or
// unsupported value, or two spellings that disagree.
Params params_from(std::span<const Setting> settings);

// The one form of all the parameter sets that mean the same, so that they give the same model file.
Params normalized(Params params);

// Whether any feature has to rise or fall.
bool is_monotone(const Params& params);

// Throws InputError if no parameter has this name or may take this value, whatever the others are.
void check_setting(const Setting& setting);

// Throws InputError for what needs the caller's own code: the objective `custom`.
void check_for_command_line(std::span<const Setting> settings);

}  // namespace shardboost
