#include "io/text/cells.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "core/data/dataset.hpp"
#include "core/data/levels.hpp"
#include "core/objective/objective.hpp"
#include "core/params/wording.hpp"
#include "io/table/row_cursor.hpp"
#include "io/text/text.hpp"
#include "io/text/times.hpp"

namespace shardboost {
namespace {

[[noreturn]] void refuse_missing_label(std::string_view cell) {
  throw BadRow(fmt::format("the label is missing{}; remove the row, or give it weight 0",
                           cell.empty() ? "" : " (" + shown(cell) + ")"));
}

// As written, unless that would need the file's style to be understood.
std::string spelling_of(std::string_view cell, double value) {
  return parse_number(cell, {}) == value ? as_utf8(cell) : fmt::format("{}", value);
}

}  // namespace

MissingMarkers::MissingMarkers(std::vector<std::string> texts) : texts_(std::move(texts)) {
  for (std::string& text : texts_) text = as_utf8(trimmed(text));
  std::erase(texts_, "");
  std::ranges::sort(texts_);
  texts_.erase(std::unique(texts_.begin(), texts_.end()), texts_.end());
  for (const std::string& text : texts_) {
    const std::optional<double> value = parse_plain_number(text);
    if (!value || std::isnan(*value)) continue;
    numbers_.push_back(*value);
    // A column of floats holds -999.9 or 1e20 rounded. But 99999999 must not stand for a hundred million.
    const double size = std::abs(*value);
    if ((size != std::floor(size) || size > 0x1p53) && size <= std::numeric_limits<float>::max() &&
        size >= std::numeric_limits<float>::min()) {
      numbers_.push_back(static_cast<float>(*value));
    }
  }
}

bool MissingMarkers::has(double value) const { return std::ranges::find(numbers_, value) != numbers_.end(); }

bool MissingMarkers::has(std::string_view cell, NumberStyle style) const {
  cell = trimmed(cell);
  if (cell.empty() || texts_.empty()) return false;
  if (std::ranges::find(texts_, cell) != texts_.end()) return true;
  if (!is_ascii(cell) && std::ranges::find(texts_, as_utf8(cell)) != texts_.end()) return true;
  if (numbers_.empty() || !(is_digit(cell.back()) || cell.back() == style.decimal_mark)) return false;
  const std::optional<double> value = parse_number(cell, style);
  return value && has(*value);
}

bool is_none(std::string_view cell) { return cell == "." || (cell.size() == 4 && folded(cell) == "none"); }

std::optional<std::string> parse_level(std::string_view cell, NumberStyle style) {
  cell = trimmed(cell);
  const std::optional<double> value = parse_number(cell, style);
  if (!value || is_none(cell)) return canonical_level(as_utf8(cell));
  if (std::isnan(*value)) return std::nullopt;
  const bool has_marks = cell.find_first_of(",' \xa0\xe2") != std::string_view::npos;
  return canonical_level(has_marks ? fmt::format("{}", *value) : spelling_of(cell, *value));
}

std::optional<double> parse_in_notation(std::string_view cell, FeatureType::Kind kind,
                                        const Notation& notation) {
  const NumberStyle style = notation.decimal_marks.size() == 1
                                ? NumberStyle{notation.decimal_marks.begin()->second, true}
                                : NumberStyle();
  if (MissingMarkers(notation.missing).has(cell, style)) return NAN;
  const std::optional<double> value = parse_number(cell, style);
  if (value || kind != FeatureType::Kind::time) return value;
  TimeReading reading = read_time(cell);
  if (const DateOrders known = reading.orders & date_orders_called(notation.date_order); known.any())
    reading.orders = known;
  if (reading.orders.none() || reading.is_ambiguous()) return std::nullopt;
  return reading.value();
}

double parse_weight(std::string_view cell, NumberStyle style) {
  const std::optional<double> value = parse_number(cell, style);
  if (!value) refuse_as_number(cell, style, "every row needs a weight");
  if (std::isnan(*value)) throw BadRow("the weight is missing; give 0 to leave the row out");
  if (*value < 0)
    throw BadRow(fmt::format("the weight {} is negative; give 0 to leave the row out", shown(cell)));
  if (*value > kLargestWeight) {
    throw BadRow(
        fmt::format("the weight {} is too large; scale weights to at most {}", shown(cell), kLargestWeight));
  }
  return *value;
}

double parse_offset(std::string_view cell, NumberStyle style) {
  const std::optional<double> value = parse_number(cell, style);
  if (!value) refuse_as_number(cell, style, "an offset is added to the margin");
  if (std::isnan(*value)) throw BadRow("the offset is missing; give 0 for none");
  if (std::abs(*value) > kLargestLabel) {
    throw BadRow(fmt::format("the offset {} is too large; offsets must be finite and within ±{}", shown(cell),
                             kLargestLabel));
  }
  return *value;
}

double parse_amount(std::string_view cell, NumberStyle style) {
  const std::optional<double> value = parse_number(cell, style);
  if (!value)
    refuse_as_number(
        cell, style,
        "correct it, or for classes use " + option_set_to("objective", "binary") + " or multiclass");
  if (std::isnan(*value)) refuse_missing_label(cell);
  if (std::abs(*value) > kLargestLabel) {
    throw BadRow(fmt::format("the label {} is too large; labels must be finite and within ±{}", shown(cell),
                             kLargestLabel));
  }
  return *value;
}

void check_domain(double label, Objective objective) {
  const ObjectiveSpec& spec = spec_of(objective);
  const LabelRange& range = spec.labels;
  if (label >= range.low && label <= range.high && (!range.whole || label == std::floor(label))) return;
  throw BadRow(
      fmt::format("the label is {}, but {} needs {}; correct or remove the row, or use another objective",
                  label, spec.choice.name, range.text));
}

std::string parse_class(std::string_view cell, NumberStyle style) {
  cell = trimmed(cell);
  const std::optional<double> value = parse_number(cell, style);
  if (!value || is_none(cell)) return as_utf8(cell);
  if (std::isnan(*value)) refuse_missing_label(cell);
  if (std::isinf(*value)) throw BadRow(fmt::format("the label {} is infinite", shown(cell)));
  return spelling_of(cell, *value);
}

void refuse_as_number(std::string_view cell, NumberStyle style, std::string_view advice) {
  if (fits_other_mark(cell, style)) {
    throw BadRow(
        fmt::format("{} is ambiguous, or unlike the file's other numbers; give the decimal mark with {}",
                    shown(cell), option_name("decimal")));
  }
  if (is_grouped_by_underscores(cell)) {
    throw BadRow(
        fmt::format("{} has underscores between its digits; save it without them ({})", shown(cell), advice));
  }
  if (is_decorated_number(cell)) {
    throw BadRow(fmt::format(
        "{} is not a plain number; save it without units or brackets, and with any minus in front ({})",
        shown(cell), advice));
  }
  throw BadRow(fmt::format("{} is not a number ({})", shown(cell), advice));
}

}  // namespace shardboost
