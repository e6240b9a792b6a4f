#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/text/numbers.hpp"
#include "shardboost/model.hpp"
#include "shardboost/params.hpp"

// What one cell means in each role. Those that can refuse it throw BadRow.

namespace shardboost {

// The user's own spellings of a missing value. One that is a number stands for its value, however written.
class MissingMarkers {
 public:
  MissingMarkers() = default;
  explicit MissingMarkers(std::vector<std::string> texts);

  // Trimmed, sorted and distinct.
  [[nodiscard]] const std::vector<std::string>& texts() const { return texts_; }
  [[nodiscard]] const std::vector<double>& numbers() const { return numbers_; }
  [[nodiscard]] bool has(double value) const;
  [[nodiscard]] bool has(std::string_view cell, NumberStyle style) const;

 private:
  std::vector<std::string> texts_;
  std::vector<double> numbers_;
};

// Among numbers "None" and "." are missing values, but among words they are classes or levels.
bool is_none(std::string_view cell);

// The canonical level; empty if the value is missing.
std::optional<std::string> parse_level(std::string_view cell, NumberStyle style);

// A number or a time that a data frame holds as text, read as training's files were. NaN if it is missing,
// and empty if it is something else, or ambiguous.
std::optional<double> parse_in_notation(std::string_view cell, FeatureType::Kind kind,
                                        const Notation& notation);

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
