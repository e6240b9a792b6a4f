#include "io/table/feature_types.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>
#include <unordered_set>

#include "core/params/wording.hpp"
#include "io/limits.hpp"
#include "io/text/cells.hpp"
#include "io/text/simple_number.hpp"
#include "io/text/text.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

// With one space for each run of blanks, line ends and no-break spaces.
std::string evenly_spaced(std::string_view text) {
  std::string spaced;
  while (!text.empty()) {
    const std::size_t blank = text.starts_with("\u00a0")                  ? 2
                              : is_blank(text[0]) || is_line_end(text[0]) ? 1
                                                                          : 0;
    if (blank == 0 || !spaced.ends_with(' ')) spaced += blank == 0 ? text[0] : ' ';
    text.remove_prefix(std::max<std::size_t>(blank, 1));
  }
  return spaced;
}

void refuse_zone_name(std::string_view cell, std::string_view advice) {
  if (!ends_in_zone_name(cell)) return;
  throw BadRow(fmt::format(
      "{} gives its time zone by a name, which is ambiguous; write UTC or an offset such as -05:00 ({})",
      shown(cell), advice));
}

std::string subject(const TableShare& share, std::size_t feature) {
  return fmt::format("{}: {}", share.name(),
                     share.files[0]->columns().describe(share.maps[0].features[feature]));
}

bool is_stored_as(const TableShare& share, std::size_t feature, StorageType type) {
  for (std::size_t file = 0; file < share.files.size(); ++file) {
    if (share.files[file]->columns().type(share.maps[file].features[feature]) == type) return true;
  }
  return false;
}

// The levels of a column that the files call ordered, those without rows included. Empty unless they give one
// order for all that were `counted`.
std::vector<std::string> given_order(const TableShare& share, std::size_t feature, const LevelCounts& counted,
                                     std::vector<std::string>& warnings) {
  const auto order_in = [&](std::size_t file) {
    const auto& orders = share.files[file]->columns().ordered_levels;
    const auto found = orders.find(share.maps[file].features[feature]);
    return found != orders.end() ? found->second : std::vector<std::string>();
  };
  const std::vector<std::string> cells = order_in(0);
  if (cells.empty()) return {};
  std::vector<std::string> levels;
  std::unordered_set<std::string> listed;
  for (const std::string& cell : cells) {
    const std::optional<std::string> level =
        share.missing.has(cell, {}) ? std::nullopt : parse_level(cell, {});
    if (level && listed.insert(*level).second) levels.push_back(*level);
  }
  bool agree = std::ranges::all_of(counted, [&](const auto& level) { return listed.contains(level.first); });
  for (std::size_t file = 1; file < share.files.size(); ++file)
    agree = agree && (share.file_rows[file] == 0 || order_in(file) == cells);
  if (agree) return levels;
  warnings.push_back(subject(share, feature) +
                     " is ordered, but its parts list different levels, so the order is not used; give all "
                     "parts the same list");
  return {};
}

// Returns whether the cells must be counted again.
bool settle_kind(const TableShare& share, std::size_t feature, const CellStats& stats, FeatureRules& rules,
                 std::vector<std::string>& warnings) {
  const CellCounts& cells = stats.counts(feature);
  const std::int64_t words = cells.of[CellCounts::words];
  const std::int64_t times = cells.of[CellCounts::times];
  const std::int64_t odd = cells.of[CellCounts::odd_numbers];
  const std::int64_t numbers = cells.of[CellCounts::numbers] + odd;
  const bool is_text = is_stored_as(share, feature, StorageType::text);

  std::optional<FeatureKind>& kind = rules.kinds[feature];
  const bool all_are_days =
      words > 0 && numbers == 0 && std::ranges::all_of(stats.levels(feature), [](const auto& level) {
        return is_whole_days(level.first) || is_none(level.first);
      });
  if (all_are_days || (times > numbers && times + numbers >= words)) {
    kind = FeatureKind::time;
    return words + numbers > 0;
  }
  if (words <= times + numbers && !(is_text && numbers > 0)) {
    kind = FeatureKind::number;
    return words + times + odd > 0;
  }
  kind = FeatureKind::category;
  constexpr int kWordsPerNumberOfPlainText = 20;
  const auto is_grouped = [](const auto& level) {
    return is_grouped_by_underscores(level.first) || is_none(level.first);
  };
  if (!is_text && std::ranges::all_of(stats.levels(feature), is_grouped)) {
    warnings.push_back(
        fmt::format("{} has underscores between its digits, so it is categorical; if it holds numbers, save "
                    "them without, and if "
                    "not, list it under {}",
                    subject(share, feature), option_name("categorical")));
  } else if (!is_text && kWordsPerNumberOfPlainText * (numbers + times) > words) {
    warnings.push_back(fmt::format(
        "{} has {} cells of words and {} of numbers or dates, so it is categorical; if the words stand for "
        "missing values, give them with {}, and if not, list it under {}",
        subject(share, feature), words, numbers + times, option_name("missing"), option_name("categorical")));
  }
  return numbers + times > 0;
}

// One order holds for the whole table. Returns whether a date goes against it or leaves it open.
bool settle_date_order(const TableShare& share, const CellStats& stats, FeatureRules& rules,
                       std::vector<std::string>& warnings) {
  std::array<std::int64_t, kDateOrders> against{};
  std::int64_t ambiguous = 0;
  for (std::size_t feature = 0; feature < rules.kinds.size(); ++feature) {
    if (rules.kinds[feature] != FeatureKind::time) continue;
    const auto& counts = stats.counts(feature).of;
    for (std::size_t order = 0; order < kDateOrders; ++order)
      against[order] += counts[CellCounts::dates_against + order];
    ambiguous += counts[CellCounts::ambiguous_dates];
    if (counts[CellCounts::short_years] > 0) {
      warnings.push_back(subject(share, feature) +
                         " has years of two digits, which are read as 1969 to 2068");
    }
  }
  const bool is_given = rules.date_orders.count() == 1;
  const std::int64_t fewest = std::ranges::min(against);
  for (std::size_t order = 0; order < kDateOrders; ++order) {
    if (against[order] > fewest) rules.date_orders.reset(order);
  }
  const DateOrders as_before = rules.date_orders & share.precedents.date_orders;
  if (ambiguous > 0 && as_before.any()) rules.date_orders = as_before;
  if (ambiguous > 0 && as_before.none() && !is_given) {
    warnings.push_back(fmt::format(
        "{}: its dates show another order of day and month than training had; if that is wrong, give {}",
        share.name(), option_name("date_order")));
  }
  // Where dates contradict each other, any one order finds a date to point at.
  for (std::size_t order = kDateOrders; fewest > 0 && rules.date_orders.count() > 1;)
    rules.date_orders.reset(--order);
  rules.dates_settled = true;
  return fewest > 0 || (ambiguous > 0 && rules.date_orders.count() > 1);
}

}  // namespace

CellStats::CellStats(const TableShare& share, const FeatureRules& rules)
    : share_(&share), rules_(&rules), places_(rules.kinds.size()) {
  if (share.is_sparse()) {
    features_ = {0};
    features_.insert(features_.end(), rules.non_numbers.begin(), rules.non_numbers.end());
  } else {
    features_.resize(places_.size());
    std::iota(features_.begin(), features_.end(), 0);
  }
  for (std::uint32_t place = 0; place < features_.size(); ++place) places_[features_[place]] = place;
  counts_.resize(features_.size());
  levels_.resize(features_.size());
}

std::vector<std::size_t> CellStats::features_to_examine(std::size_t file) const {
  const FileColumns& columns = share_->files[file]->columns();
  if (columns.sparse) return rules_->non_numbers;
  const std::vector<std::size_t>& positions = share_->maps[file].features;
  std::vector<std::size_t> features;
  for (std::size_t feature = 0; feature < positions.size(); ++feature) {
    if (!rules_->takes_number(feature, columns.type(positions[feature]))) features.push_back(feature);
  }
  return features;
}

void CellStats::count(Row row, std::size_t file, std::span<const std::size_t> features) {
  if (!row.positions.empty()) {
    if (!count_entries(row, file, features)) ++empty_rows_;
    return;
  }
  const std::span<const std::size_t> positions = share_->maps[file].features;
  const NumberStyle style = share_->files[file]->style();
  const std::optional<FeatureKind>* const kinds = rules_->kinds.data();
  CellCounts* const counts = counts_.data();  // each feature's place is its number here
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

bool CellStats::count_entries(const Row& row, std::size_t file, std::span<const std::size_t> features) {
  const ColumnMap& map = share_->maps[file];
  const NumberStyle style = share_->files[file]->style();
  bool any_value = false;
  std::size_t absent_numbers = map.features.size() - features.size();
  for (std::size_t i = 0; i < row.positions.size(); ++i) {
    const std::uint32_t feature = map.number_at[row.positions[i]];
    if (feature == ColumnMap::kNoNumber) continue;
    --absent_numbers;
    any_value |= (row.has_slack && SimpleNumber(row.cells[i], style).is_valid()) ||
                 count_cell(file, feature, row.cells[i]);
  }
  for (const std::size_t feature : features)
    any_value |= count_cell(file, feature, row.cell(map.features[feature]));
  return any_value || (absent_numbers > 0 && !row.absent.empty());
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
  auto& counts = counts_[places_[feature]].of;
  LevelCounts& levels = levels_[places_[feature]];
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
  LevelCounts& levels = levels_[places_[feature]];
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
    ++counts_[places_[feature]].of[CellCounts::unseen_levels];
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
    throw BadRow(shown(cell) + " has its day and month in another order than the other dates, or than " +
                 option_name("date_order") + "; correct it");
  }
  if (rules_->dates_settled && reading.is_ambiguous()) {
    throw BadRow(shown(cell) +
                 " is an ambiguous date, and no other shows the order of day, month and year; give " +
                 option_name("date_order") + " dmy, mdy or ymd");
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
  auto& counts = counts_[places_[feature]].of;
  ++counts[CellCounts::times];
  if (reading.short_year) ++counts[CellCounts::short_years];
  if (reading.is_ambiguous()) ++counts[CellCounts::ambiguous_dates];
  for (std::size_t order = 0; order < kDateOrders; ++order) {
    if (!reading.orders[order]) ++counts[CellCounts::dates_against + order];
  }
}

void CellStats::check_level_count(std::size_t feature) const {
  if (levels_[places_[feature]].size() <= kMostLevels) return;
  throw InputError(
      fmt::format("{}: {} has more than {} levels, so it is an identifier or free text; list it under {}",
                  share_->name(), share_->files[0]->columns().describe(share_->maps[0].features[feature]),
                  kMostLevels, option_name("ignore")));
}

std::string CellStats::advice() const {
  const std::string remedy =
      rules_->from_training
          ? "correct it, since training had only those in this column"
          : fmt::format("correct it, or list the column under {} if it is text, or under {}",
                        option_name("categorical"), option_name("ignore"));
  return fmt::format("{}; if it stands for a missing value, give it with {}", remedy, option_name("missing"));
}

void CellStats::add(CellStats other) {
  empty_rows_ += other.empty_rows_;
  for (std::size_t place = 0; place < counts_.size(); ++place) {
    for (std::size_t sort = 0; sort < CellCounts::sorts; ++sort)
      counts_[place].of[sort] += other.counts_[place].of[sort];
    levels_[place].merge(other.levels_[place]);
    for (const auto& [level, rows] : other.levels_[place]) levels_[place][level] += rows;
    check_level_count(features_[place]);
  }
}

void CellStats::sum_over_ranks(Communicator& ranks) {
  std::vector<std::int64_t> sums;
  for (std::size_t place = 0; place < counts_.size(); ++place) {
    sums.insert(sums.end(), counts_[place].of.begin(), counts_[place].of.end());
    sums.push_back(std::ssize(levels_[place]));
  }
  sums.push_back(empty_rows_);
  ranks.allreduce(sums, Reduction::sum);

  const std::int64_t* next = sums.data();
  for (std::size_t place = 0; place < counts_.size(); ++place) {
    for (std::int64_t& count : counts_[place].of) count = *next++;
    if (*next++ > 0) levels_[place] = shardboost::sum_over_ranks(ranks, std::move(levels_[place]));
    check_level_count(features_[place]);
  }
  empty_rows_ = *next;
}

FeatureRules declared_rules(const TableShare& share, const std::vector<bool>& categorical) {
  FeatureRules rules;
  for (std::size_t feature = 0; feature < categorical.size(); ++feature) {
    std::optional<FeatureKind>& kind = rules.kinds.emplace_back();
    if (categorical[feature] || is_stored_as(share, feature, StorageType::category)) {
      kind = FeatureKind::category;
    } else if (is_stored_as(share, feature, StorageType::time)) {
      kind = FeatureKind::time;
    } else if (share.files[0]->columns().sparse || is_stored_as(share, feature, StorageType::number)) {
      kind = FeatureKind::number;
    }
  }
  return rules;
}

FeatureRules inherited_rules(const Schema& schema) {
  FeatureRules rules;
  rules.kinds.assign(schema.features.size(), FeatureKind::number);
  for (std::size_t feature = 0; feature < schema.types.size(); ++feature)
    rules.kinds[feature] = schema.types[feature].kind;
  rules.from_training = true;
  return rules;
}

void index_sparse_files(TableShare& share, FeatureRules& rules) {
  for (std::size_t file = 0; file < share.files.size(); ++file) {
    if (!share.files[file]->columns().sparse) continue;
    ColumnMap& map = share.maps[file];
    map.number_at.assign(share.files[file]->columns().positions(), ColumnMap::kNoNumber);
    rules.non_numbers.clear();
    for (std::uint32_t feature = 0; feature < map.features.size(); ++feature) {
      if (rules.kinds[feature] == FeatureKind::number) {
        map.number_at[map.features[feature]] = feature;
      } else {
        rules.non_numbers.push_back(feature);
      }
    }
  }
}

void check_stored_types(const TableShare& share, const FeatureRules& rules,
                        std::vector<std::string>& warnings) {
  for (std::size_t feature = 0; feature < rules.kinds.size(); ++feature) {
    if (rules.kinds[feature] == FeatureKind::time && is_stored_as(share, feature, StorageType::number)) {
      warnings.push_back(subject(share, feature) +
                         " holds numbers in place of times, so they are taken as seconds since 1970");
    }
    if (rules.kinds[feature] != FeatureKind::number || !is_stored_as(share, feature, StorageType::time))
      continue;
    throw InputError(subject(share, feature) +
                     " holds times, but training had numbers there; store it as in training");
  }
}

bool settle_rules(const TableShare& share, const CellStats& stats, FeatureRules& rules,
                  std::vector<std::string>& warnings) {
  bool again = false;
  for (std::size_t feature = 0; feature < rules.kinds.size(); ++feature) {
    if (!rules.kinds[feature]) again |= settle_kind(share, feature, stats, rules, warnings);
  }
  return settle_date_order(share, stats, rules, warnings) || again;
}

void add_types(const TableShare& share, const CellStats& stats, const FeatureRules& rules, Schema& schema,
               std::vector<std::string>& warnings) {
  if (std::ranges::count(rules.kinds, FeatureKind::number) == std::ssize(rules.kinds)) return;
  schema.types.resize(rules.kinds.size());
  for (std::size_t feature = 0; feature < rules.kinds.size(); ++feature) {
    FeatureType& type = schema.types[feature];
    type.kind = rules.kinds[feature].value();
    if (type.kind != FeatureKind::category) continue;
    if (rules.follows_order && !rules.from_training) {
      type.levels = given_order(share, feature, stats.levels(feature), warnings);
      type.ordered = !type.levels.empty();
    }
    const std::size_t known = type.levels.size();
    type.levels = order_levels(stats.levels(feature), type.levels);
    type.ordered = type.ordered && type.levels.size() == known;  // a new level has no place in the order
    if (looks_like_identifier(stats.levels(feature))) {
      warnings.push_back(fmt::format(
          "{} has {} levels in {} rows, so it looks like an identifier; if it is, list it under {}",
          subject(share, feature), stats.levels(feature).size(), share.total_rows, option_name("ignore")));
    } else {
      warn_of_lookalikes(subject(share, feature), type.levels, warnings);
    }
    if (type.levels.size() > kMostLevelCodes) {
      warnings.push_back(fmt::format("{} has too many levels, so the rarest {} are pooled as one",
                                     subject(share, feature), type.levels.size() - kMostLevelCodes + 1));
    }
  }
}

std::vector<LevelCodes> codes_of(const Schema& schema) {
  std::vector<LevelCodes> codes;
  for (const FeatureType& type : schema.types) codes.emplace_back(type.levels);
  return codes;
}

void warn_of_lookalikes(const std::string& column, const std::vector<std::string>& levels,
                        std::vector<std::string>& warnings) {
  for (const auto& [key_of, difference] : {std::pair(&folded, "case"),
                                           {&composed, "the Unicode form of their accents"},
                                           {&evenly_spaced, "their blanks"}}) {
    std::unordered_map<std::string, std::string_view> by_key;
    for (const std::string& level : levels) {
      const auto [earlier, is_new] = by_key.try_emplace(key_of(level), level);
      if (is_new) continue;
      warnings.push_back(
          fmt::format("{} has levels that differ only in {}, such as {} and {}; they are kept apart", column,
                      difference, shown(earlier->second), shown(level)));
      break;
    }
  }
}

void warn_of_unseen_levels(const TableShare& share, const CellStats& stats, const Schema& schema,
                           std::vector<std::string>& warnings) {
  for (std::size_t feature = 0; feature < share.maps[0].features.size(); ++feature) {
    const std::int64_t rows = stats.counts(feature).of[CellCounts::unseen_levels];
    if (rows == 0) continue;
    const std::string& level = std::ranges::min_element(stats.levels(feature))->first;
    const bool has_twin = std::ranges::count(schema.types[feature].levels, composed(level), composed) > 0;
    warnings.push_back(
        fmt::format("{} has a level unseen in training in {} of {} rows, such as {}{}; it counts as missing",
                    subject(share, feature), rows, share.total_rows, shown(level),
                    has_twin ? ", which training had with its accents in another Unicode form" : ""));
  }
}

std::string describe_features(const FeatureRules& rules) {
  const auto count = [&](FeatureKind kind) { return std::ranges::count(rules.kinds, kind); };
  std::string text = fmt::format("{} features ({} numeric, {} categorical", rules.kinds.size(),
                                 count(FeatureKind::number), count(FeatureKind::category));
  if (count(FeatureKind::time) > 0) text += fmt::format(", {} of dates or times", count(FeatureKind::time));
  constexpr std::array kFirstParts = {"day", "month", "year"};
  for (std::size_t order = 0; order < kDateOrders && count(FeatureKind::time) > 0; ++order) {
    if (rules.date_orders == DateOrders().set(order)) text += fmt::format(", {} first", kFirstParts[order]);
  }
  return text + ")";
}

}  // namespace shardboost
