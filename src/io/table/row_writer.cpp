#include "io/table/row_writer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/data/levels.hpp"
#include "core/params/wording.hpp"
#include "io/limits.hpp"
#include "io/text/cells.hpp"
#include "io/text/text.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

[[noreturn]] void refuse_many_classes(const TableShare& share) {
  throw InputError(fmt::format("{}: the label has more than {} classes; if it is an amount, use {}",
                               share.name(), kMostClasses, option_set_to("objective", "l2")));
}

double offset_or_zero(std::string_view cell, NumberStyle style) {
  const double value = parse_number(cell, style).value_or(0);
  return std::abs(value) <= kLargestLabel ? value : 0;
}

// A missing or infinite one says that the event had not come by the lower.
double parse_upper_bound(std::string_view cell, NumberStyle style, double lower) {
  const double given = parse_number(cell, style).value_or(0);
  const double upper = std::isnan(given) || given == HUGE_VAL ? HUGE_VAL : parse_amount(cell, style);
  if (lower >= 0 && upper >= lower && upper > 0) return upper;
  throw BadRow(
      fmt::format("the time is from {} to {}, but aft needs a lower bound of 0 or more, and an upper bound "
                  "that is above 0 and no less",
                  lower, upper));
}

}  // namespace

RowWriter::RowWriter(Table& table, const TableShare& share, const LabelRules& rules, std::size_t index,
                     std::size_t count)
    : table_(&table),
      share_(&share),
      rules_(&rules),
      index_(index),
      count_(count),
      classes_(table.labels.size()) {}

bool RowWriter::write(std::size_t local_row, const Row& row, std::size_t file) {
  const ColumnMap& map = share_->maps[file];
  const NumberStyle style = share_->files[file]->style();
  Table& table = *table_;
  std::size_t position = 0;
  const auto cell = [&](std::size_t at) { return row.cell(position = at); };
  try {
    if (map.weight) table.weights[local_row] = parse_weight(cell(*map.weight), style);
    const bool has_weight = table.weights.empty() || table.weights[local_row] > 0;
    for (std::size_t i = 0; has_weight && i < map.labels.size(); ++i) {
      table.labels[i].values[local_row] =
          i == 1 && has_bounds()
              ? parse_upper_bound(cell(map.labels[i]), style, table.labels[0].values[local_row])
              : label_value(i, cell(map.labels[i]), style);
    }
    if (map.offset)
      table.offsets[local_row] = (has_weight ? parse_offset : offset_or_zero)(cell(*map.offset), style);
    if (map.group) table.groups[local_row] = group_value(cell(*map.group), style);
    for (std::size_t i = 0; i < map.integers.size(); ++i) {
      const std::optional<std::int64_t> value = parse_integer(cell(map.integers[i]), style);
      if (!value) throw BadRow(shown(row.cell(position)) + " is not a 64-bit integer");
      table.integer_columns[i][local_row] = *value;
    }
    return has_weight;
  } catch (const BadRow& error) {
    throw BadRow(fmt::format("{}: {}", share_->files[file]->columns().describe(position), error.what()));
  }
}

bool RowWriter::has_bounds() const {
  return table_->schema.targets.size() == 2 && std::ranges::count(rules_->objectives, Objective::aft) != 0;
}

double RowWriter::label_value(std::size_t label, std::string_view cell, NumberStyle style) {
  if (!rules_->classes) {
    const double amount = parse_amount(cell, style);
    for (const Objective objective : rules_->objectives) check_domain(amount, objective);
    return amount;
  }

  SeenClasses& seen = classes_[label];
  auto found = seen.numbers.find(cell);
  if (found == seen.numbers.end()) {
    constexpr std::size_t kMostSpellingsOfAClass = 16;
    if (seen.spellings.size() > kMostSpellingsOfAClass * kMostClasses) refuse_many_classes(*share_);
    std::string spelling = parse_class(cell, style);
    if (!rules_->known.empty() && !rules_->known[label].find(spelling)) {
      throw BadRow(
          fmt::format("no training row has the class {}; correct or remove this row", shown(spelling)));
    }
    found = seen.numbers.emplace(cell, seen.spellings.size()).first;
    seen.spellings.push_back(std::move(spelling));
  }
  return static_cast<double>(found->second * count_ + index_);
}

double RowWriter::group_value(std::string_view cell, NumberStyle style) {
  if (cell.empty() || cell != last_group_) {
    const std::optional<std::string> level = parse_level(cell, style);
    if (!level && table_->has_queries) throw BadRow("the query is missing; every row of a ranking needs one");
    last_group_ = cell;
    last_group_key_ = static_cast<double>(group_key(level.value_or("")));
  }
  return last_group_key_;
}

void number_classes(Communicator& ranks, std::span<const RowWriter> writers) {
  Table& table = *writers[0].table_;
  const std::vector<ClassMap>& known = writers[0].rules_->known;
  const auto agree_on_classes = [&](std::size_t label) {
    LevelCounts mine;
    for (const RowWriter& writer : writers) {
      for (std::size_t each = 0; each < table.labels.size(); ++each) {
        if (each != label && table.schema.targets.empty()) continue;  // targets share their classes
        for (const std::string& spelling : writer.classes_[each].spellings) mine[spelling] = 1;
      }
    }
    std::vector<std::string> spellings;
    for (const auto& entry : sum_over_ranks(ranks, std::move(mine))) spellings.push_back(entry.first);
    return ClassMap(spellings);
  };

  for (std::size_t label = 0; label < table.labels.size(); ++label) {
    const ClassMap classes = known.empty() ? agree_on_classes(label) : known[label];
    if (classes.names().size() > kMostClasses) refuse_many_classes(*writers[0].share_);
    std::vector<double> indexes;  // by provisional number
    for (const RowWriter& writer : writers) {
      const std::vector<std::string>& spellings = writer.classes_[label].spellings;
      indexes.resize(std::max(indexes.size(), spellings.size() * writer.count_));
      for (std::size_t i = 0; i < spellings.size(); ++i) {
        indexes[i * writer.count_ + writer.index_] = static_cast<double>(classes.find(spellings[i]).value());
      }
    }
    std::vector<double>& values = table.labels[label].values;
    for (std::size_t row = 0; row < values.size(); ++row) {
      if (table.weights.empty() || table.weights[row] > 0)
        values[row] = indexes[static_cast<std::size_t>(values[row])];
    }
    table.labels[label].classes = classes.names();
  }
  table.schema.classes = table.labels[0].classes;
}

}  // namespace shardboost
