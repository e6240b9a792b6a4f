#pragma once

#include <string>

#include "core/params/table.hpp"

namespace shardboost {

// The parameter's default, as help shows it.
std::string default_text(const ParamSpec& spec);

// The text of docs/parameters.md.
std::string parameter_reference();

}  // namespace shardboost
