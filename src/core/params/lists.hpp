#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/params/setting.hpp"
#include "shardboost/params.hpp"

// Lists that name features or classes, as text. JSON is one way to write them, and a name needs its quotes
// only if it could be taken for punctuation.
namespace shardboost {

// Whether the value is one of the ways to give nothing: "", none, null, [], () or {}.
bool is_nothing(const ParamValue& value);

// 1,0,-1 or price:1,age:-1, with or without brackets around. Errors say that it must be `expected`.
std::vector<NamedNumber> parse_named_numbers(const Setting& setting, std::string_view expected);
// [[a,b],[c]] or [a,b],[c], or a,b for one set.
std::vector<FeatureSet> parse_feature_sets(const Setting& setting, std::string_view expected);

// What the functions above read back exactly.
std::string list_text(const std::vector<NamedNumber>& numbers);
std::string list_text(const std::vector<FeatureSet>& sets);
std::string name_in_list(std::string_view name);

}  // namespace shardboost
