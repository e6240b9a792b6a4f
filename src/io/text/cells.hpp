#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "io/text/numbers.hpp"
#include "shardboost/params.hpp"

// What one cell means in each role. Those that can refuse it throw BadRow.

namespace shardboost {

// Among numbers "None" is a missing value, but it is a common name for a class or a level.
bool is_none(std::string_view cell);

// The canonical level; empty if the value is missing.
std::optional<std::string> parse_level(std::string_view cell, NumberStyle style);

double parse_weight(std::string_view cell, NumberStyle style);
double parse_offset(std::string_view cell, NumberStyle style);

// A label that is an amount.
double parse_amount(std::string_view cell, NumberStyle style);
void check_domain(double label, Objective objective);
// A label that is a class, as the model keeps it.
std::string parse_class(std::string_view cell, NumberStyle style);

// Says why a cell is no number, with `advice` unless the cause calls for other.
[[noreturn]] void refuse_as_number(std::string_view cell, NumberStyle style, std::string_view advice);

}  // namespace shardboost
