#include "io/table/cell_stats.hpp"

#include <fmt/core.h>

#include <cmath>

#include "io/limits.hpp"
#include "io/text/cells.hpp"
#include "io/text/simple_number.hpp"
#include "io/text/text.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

void refuse_zone_name(std::string_view cell, std::string_view advice) {
  if (!ends_in_zone_name(cell)) return;
  throw BadRow(fmt::format(
      "{} gives its time zone by a name, which is ambiguous; write UTC or an offset such as -05:00 ({})",
      shown(cell), advice));
}

}  // namespace

CellStats::CellStats(const TableShare& share, const FeatureRules& rules)
    : share_(&share), rules_(&rules), counts_(rules.kinds.size()), levels_(rules.kinds.size()) {}

std::vector<std::size_t> CellStats::features_to_examine(std::size_t file) const {
  const FileColumns& columns = share_->files[file]->columns();
  const std::vector<std::size_t>& positions = share_->maps[file].features;
  std::vector<std::size_t> features;
  for (std::size_t feature = 0; feature < positions.size(); ++feature) {
    if (!rules_->takes_number(feature, columns.type(positions[feature]))) features.push_back(feature);
  }
  return features;
}

void CellStats::count(Row row, std::size_t file, std::span<const std::size_t> features) {
  const std::span<const std::size_t> positions = share_->maps[file].features;
  const NumberStyle style = share_->files[file]->style();
  const std::optional<FeatureKind>* const kinds = rules_->kinds.data();
  CellCounts* const counts = counts_.data();
  bool any_value = features.size() < positions.size();
  for (const std::size_t feature : features) {
    const std::string_view cell = row.cells[positions[feature]];
    if (row.has_slack && kinds[feature].value_or(FeatureKind::number) == FeatureKind::number &&
        SimpleNumber(cell, style).is_valid()) {
      ++counts[feature].of[CellCounts::numbers];
      any_value = true;
    } else {
      any_value |= count_cell(file, feature, cell);
    }
  }
  if (!any_value) ++empty_rows_;
}

bool CellStats::count_cell(std::size_t file, std::size_t feature, std::string_view cell) {
  const NumberStyle style = share_->files[file]->style();
  const std::optional<FeatureKind> kind = rules_->kinds[feature];
  try {
    if (!kind) return count_open(feature, cell, style);
    if (kind == FeatureKind::category) return count_level(feature, cell, style);
    return kind == FeatureKind::time ? count_time(feature, cell, style) : check_number(cell, style);
  } catch (const BadRow& error) {
    const std::size_t position = share_->maps[file].features[feature];
    throw BadRow(fmt::format("{}: {}", share_->files[file]->columns().describe(position), error.what()));
  }
}

bool CellStats::count_open(std::size_t feature, std::string_view cell, NumberStyle style) {
  auto& counts = counts_[feature].of;
  LevelCounts& levels = levels_[feature];
  if (const auto known = levels.find(cell); known != levels.end()) {
    ++known->second;
    if (!is_none(cell)) ++counts[CellCounts::words];
    return true;
  }
  if (const std::optional<double> value = parse_number(cell, style)) {
    if (!std::isnan(*value)) ++counts[CellCounts::numbers];
    if (is_none(trimmed(cell))) count_level(feature, cell, style);
    return !std::isnan(*value);
  }
  if (TimeReading reading = read_time(cell); reading.orders.any() && !is_whole_days(cell)) {
    reading.orders &= rules_->date_orders;
    count_reading(feature, reading);
  } else if (fits_other_mark(cell, style) || is_decorated_number(cell) || ends_in_zone_name(cell)) {
    ++counts[CellCounts::odd_numbers];
  } else {
    count_level(feature, cell, style);
    ++counts[CellCounts::words];
  }
  return true;
}

bool CellStats::count_level(std::size_t feature, std::string_view cell, NumberStyle style) {
  const bool collects = rules_->codes.empty();
  if (!collects && rules_->code_of(feature, cell, style)) return true;
  LevelCounts& levels = levels_[feature];
  if (const auto known = collects ? levels.find(cell) : levels.end(); known != levels.end()) {
    ++known->second;
    return true;
  }
  std::optional<std::string> level = parse_level(cell, style);
  if (!level) return false;
  if (collects) {
    ++levels[std::move(*level)];
    check_level_count(feature);
  } else {
    ++counts_[feature].of[CellCounts::unseen_levels];
    if (levels.empty() || *level < levels.begin()->first) levels = {{std::move(*level), 1}};
  }
  return true;
}

bool CellStats::count_time(std::size_t feature, std::string_view cell, NumberStyle style) {
  TimeReading reading = read_time(cell);
  if (reading.orders.none()) {
    if (const std::optional<double> value = parse_number(cell, style); value && std::isnan(*value))
      return false;
    refuse_zone_name(cell, advice());
    throw BadRow(fmt::format("{} is not a date or a time ({})", shown(cell), advice()));
  }
  reading.orders &= rules_->date_orders;
  if (rules_->dates_settled && reading.orders.none()) {
    throw BadRow(
        shown(cell) +
        " has its day and month in another order than the other dates, or than --date-order; correct it");
  }
  if (rules_->dates_settled && reading.is_ambiguous()) {
    throw BadRow(shown(cell) +
                 " is an ambiguous date, and no other shows the order of day, month and year; give "
                 "--date-order dmy, mdy or ymd");
  }
  count_reading(feature, reading);
  return true;
}

bool CellStats::check_number(std::string_view cell, NumberStyle style) const {
  const std::optional<double> value = parse_number(cell, style);
  if (value) return !std::isnan(*value);
  refuse_zone_name(cell, advice());
  refuse_as_number(cell, style, advice());
}

void CellStats::count_reading(std::size_t feature, const TimeReading& reading) {
  auto& counts = counts_[feature].of;
  ++counts[CellCounts::times];
  if (reading.short_year) ++counts[CellCounts::short_years];
  if (reading.is_ambiguous()) ++counts[CellCounts::ambiguous_dates];
  for (std::size_t order = 0; order < kDateOrders; ++order) {
    if (!reading.orders[order]) ++counts[CellCounts::dates_against + order];
  }
}

void CellStats::check_level_count(std::size_t feature) const {
  if (levels_[feature].size() <= kMostLevels) return;
  throw InputError(fmt::format(
      "{}: {} has more than {} levels, so it is an identifier or free text; list it under --ignore",
      share_->name(), share_->files[0]->columns().describe(share_->maps[0].features[feature]), kMostLevels));
}

std::string_view CellStats::advice() const {
  return rules_->from_training
             ? "correct it, since training had only those in this column"
             : "correct it, or list the column under --categorical if it is text, or under --ignore";
}

void CellStats::add(CellStats other) {
  empty_rows_ += other.empty_rows_;
  for (std::size_t feature = 0; feature < counts_.size(); ++feature) {
    for (std::size_t sort = 0; sort < CellCounts::sorts; ++sort)
      counts_[feature].of[sort] += other.counts_[feature].of[sort];
    levels_[feature].merge(other.levels_[feature]);
    for (const auto& [level, rows] : other.levels_[feature]) levels_[feature][level] += rows;
    check_level_count(feature);
  }
}

void CellStats::sum_over_ranks(Communicator& ranks) {
  std::vector<std::int64_t> sums;
  for (std::size_t feature = 0; feature < counts_.size(); ++feature) {
    sums.insert(sums.end(), counts_[feature].of.begin(), counts_[feature].of.end());
    sums.push_back(std::ssize(levels_[feature]));
  }
  sums.push_back(empty_rows_);
  ranks.allreduce(sums, Reduction::sum);

  const std::int64_t* next = sums.data();
  for (std::size_t feature = 0; feature < counts_.size(); ++feature) {
    for (std::int64_t& count : counts_[feature].of) count = *next++;
    if (*next++ > 0) levels_[feature] = shardboost::sum_over_ranks(ranks, std::move(levels_[feature]));
    check_level_count(feature);
  }
  empty_rows_ = *next;
}

}  // namespace shardboost
