#include "io/row_writer.hpp"

#include <fmt/core.h>

#include <cmath>

#include "io/text.hpp"

namespace shardboost {
namespace {

std::string not_a_number(std::string_view cell, NumberStyle style, std::string_view advice) {
  const char other_mark = style.decimal_mark == '.' ? ',' : '.';
  if (parse_number(cell, {other_mark, true})) {
    return fmt::format(
        "{} is ambiguous, or unlike the file's other numbers; give the decimal mark with --decimal",
        shown(cell));
  }
  return fmt::format("{} is not a number ({})", shown(cell), advice);
}

[[noreturn]] void refuse_missing_label(std::string_view cell) {
  throw BadRow(fmt::format("the label is missing{}; remove the row, or give it weight 0",
                           cell.empty() ? "" : " (" + shown(cell) + ")"));
}

double parse_amount(std::string_view cell, NumberStyle style) {
  const std::optional<double> value = parse_number(cell, style);
  if (!value) throw BadRow(not_a_number(cell, style, "for classes, use --objective binary or multiclass"));
  if (std::isnan(*value)) refuse_missing_label(cell);
  if (std::abs(*value) > kLargestLabel) {
    throw BadRow(fmt::format("the label {} is too large; labels must be finite and within ±{}", shown(cell),
                             kLargestLabel));
  }
  return *value;
}

// The label as the model keeps it: as written, unless that would need the file's style to be understood.
std::string class_spelling(std::string_view cell, NumberStyle style) {
  cell = trimmed(cell);
  const std::optional<double> value = parse_number(cell, style);
  // Among features "None" is a missing value, but it is a common name for a class.
  if (!value || folded(cell) == "none") return as_utf8(cell);
  if (std::isnan(*value)) refuse_missing_label(cell);
  if (std::isinf(*value)) throw BadRow(fmt::format("the label {} is infinite", shown(cell)));
  return parse_number(cell, {}) == value ? as_utf8(cell) : fmt::format("{}", *value);
}

template <class Value>
void copy_features(std::span<const double> values, std::span<const std::size_t> positions, Table& table,
                   std::size_t row) {
  Value* features = static_cast<Value*>(table.feature_storage.get()) + row * positions.size();
  for (const std::size_t position : positions) *features++ = static_cast<Value>(values[position]);
}

}  // namespace

double parse_weight(std::string_view cell, NumberStyle style) {
  const std::optional<double> value = parse_number(cell, style);
  if (!value) throw BadRow(not_a_number(cell, style, "every row needs a weight"));
  if (std::isnan(*value)) throw BadRow("the weight is missing; give 0 to leave the row out");
  if (*value < 0)
    throw BadRow(fmt::format("the weight {} is negative; give 0 to leave the row out", shown(cell)));
  if (*value > kLargestWeight) {
    throw BadRow(
        fmt::format("the weight {} is too large; scale weights to at most {}", shown(cell), kLargestWeight));
  }
  return *value;
}

RowWriter::RowWriter(Table& table, const Piece& piece, const FileColumns& columns, const ColumnMap& map,
                     const LabelRules& rules)
    : table_(&table),
      columns_(&columns),
      map_(&map),
      rules_(&rules),
      first_row_(piece.first_row),
      row_(piece.first_row),
      classes_(map.labels.size()) {}

// Writes everything but the features.
template <class CellAt>
void RowWriter::finish_row(const CellAt& cell_at, NumberStyle style) {
  std::size_t position = 0;
  try {
    if (map_->weight) {
      position = *map_->weight;
      table_->weights[row_] = parse_weight(cell_at(position), style);
    }
    for (std::size_t i = 0; i < map_->labels.size() && row_counts(row_); ++i) {
      position = map_->labels[i];
      table_->labels[i].values[row_] = rules_->classes
                                           ? static_cast<double>(class_number(i, cell_at(position), style))
                                           : parse_amount(cell_at(position), style);
    }
    for (std::size_t i = 0; i < map_->integers.size(); ++i) {
      position = map_->integers[i];
      const std::optional<std::int64_t> value = parse_integer(cell_at(position), style);
      if (!value) throw BadRow(shown(cell_at(position)) + " is not a 64-bit integer");
      table_->integer_columns[i][row_] = *value;
    }
    for (std::size_t i = 0; i < map_->texts.size(); ++i) {
      table_->text_columns[i][row_] = as_utf8(trimmed(cell_at(map_->texts[i])));
    }
  } catch (const BadRow& error) {
    throw BadRow(fmt::format("{}: {}", columns_->describe(position), error.what()));
  }
  ++row_;
}

void RowWriter::write_row(std::span<const std::string_view> cells, NumberStyle style) {
  double* features = static_cast<double*>(table_->feature_storage.get()) + row_ * map_->features.size();
  for (const std::size_t position : map_->features) {
    const std::optional<double> value = parse_number(cells[position], style);
    if (!value) {
      const char* const advice = map_->labels.empty()
                                     ? "the model was trained on numbers there"
                                     : "correct it, or list the column under --ignore if it is text";
      throw BadRow(
          fmt::format("{}: {}", columns_->describe(position), not_a_number(cells[position], style, advice)));
    }
    *features++ = *value;
  }
  finish_row([&](std::size_t position) { return cells[position]; }, style);
}

void RowWriter::write_row(std::span<const double> values,
                          const std::function<std::string(std::size_t)>& spell) {
  if (table_->features.type == ValueType::float32) {
    copy_features<float>(values, map_->features, *table_, row_);
  } else {
    copy_features<double>(values, map_->features, *table_, row_);
  }
  finish_row(spell, {});
}

std::size_t RowWriter::class_number(std::size_t label, std::string_view cell, NumberStyle style) {
  SeenClasses& seen = classes_[label];
  if (const auto found = seen.numbers.find(cell); found != seen.numbers.end()) return found->second;

  std::string spelling = class_spelling(cell, style);
  if (!rules_->known.empty() && !rules_->known[label].find(spelling)) {
    throw BadRow(
        fmt::format("no training row has the class {}; correct or remove this row", shown(spelling)));
  }
  seen.spellings.push_back(std::move(spelling));
  return seen.numbers.emplace(cell, seen.spellings.size() - 1).first->second;
}

void RowWriter::renumber_classes(std::size_t label, const ClassMap& classes) {
  std::vector<double> indexes;
  for (const std::string& spelling : classes_[label].spellings) {
    indexes.push_back(static_cast<double>(classes.find(spelling).value()));
  }
  std::vector<double>& values = table_->labels[label].values;
  for (std::size_t row = first_row_; row < row_; ++row) {
    if (row_counts(row)) values[row] = indexes[static_cast<std::size_t>(values[row])];
  }
}

}  // namespace shardboost
