#include "io/table/feature_types.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "io/text/text.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

std::string subject(const TableShare& share, std::size_t feature) {
  return fmt::format("{}: {}", share.name(),
                     share.files[0]->columns().describe(share.maps[0].features[feature]));
}

bool is_stored_as(const TableShare& share, std::size_t feature, Stored type) {
  for (std::size_t file = 0; file < share.files.size(); ++file) {
    if (share.files[file]->columns().type(share.maps[file].features[feature]) == type) return true;
  }
  return false;
}

// Returns whether the cells must be counted again.
bool settle_kind(const TableShare& share, std::size_t feature, const CellStats& stats, FeatureRules& rules,
                 std::vector<std::string>& warnings) {
  const CellCounts& cells = stats.counts(feature);
  const std::int64_t words = cells.of[CellCounts::words];
  const std::int64_t times = cells.of[CellCounts::times];
  const std::int64_t odd = cells.of[CellCounts::odd_numbers];
  const std::int64_t numbers = cells.of[CellCounts::numbers] + odd;
  const bool is_text = is_stored_as(share, feature, Stored::text);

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
  if (!is_text && kWordsPerNumberOfPlainText * (numbers + times) > words) {
    warnings.push_back(fmt::format(
        "{} has {} cells of words and {} of numbers or dates, so it is categorical; if the words stand for "
        "missing values, leave those cells empty, and if not, list it under --categorical",
        subject(share, feature), words, numbers + times));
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
  const std::int64_t fewest = std::ranges::min(against);
  for (std::size_t order = 0; order < kDateOrders; ++order) {
    if (against[order] > fewest) rules.date_orders.reset(order);
  }
  const DateOrders as_before = rules.date_orders & share.precedents.date_orders;
  if (ambiguous > 0 && as_before.any()) rules.date_orders = as_before;
  // Where dates contradict each other, any one order finds a date to point at.
  for (std::size_t order = kDateOrders; fewest > 0 && rules.date_orders.count() > 1;)
    rules.date_orders.reset(--order);
  rules.dates_settled = true;
  return fewest > 0 || (ambiguous > 0 && rules.date_orders.count() > 1);
}

void warn_of_levels_alike(const std::string& column, const std::vector<std::string>& levels,
                          std::vector<std::string>& warnings) {
  std::unordered_map<std::string, std::string_view> by_key;
  for (const std::string& level : levels) {
    const auto [earlier, is_new] = by_key.try_emplace(folded(level), level);
    if (is_new) continue;
    warnings.push_back(
        fmt::format("{} has levels that differ only in case, such as {} and {}; they are kept apart", column,
                    shown(earlier->second), shown(level)));
    return;
  }
}

}  // namespace

FeatureRules declared_rules(const TableShare& share, const std::vector<bool>& categorical) {
  FeatureRules rules;
  for (std::size_t feature = 0; feature < categorical.size(); ++feature) {
    std::optional<FeatureKind>& kind = rules.kinds.emplace_back();
    if (categorical[feature] || is_stored_as(share, feature, Stored::category)) {
      kind = FeatureKind::category;
    } else if (is_stored_as(share, feature, Stored::time)) {
      kind = FeatureKind::time;
    } else if (share.files[0]->columns().sparse || is_stored_as(share, feature, Stored::number)) {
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

void check_stored_types(const TableShare& share, const FeatureRules& rules,
                        std::vector<std::string>& warnings) {
  for (std::size_t feature = 0; feature < rules.kinds.size(); ++feature) {
    if (rules.kinds[feature] == FeatureKind::time && is_stored_as(share, feature, Stored::number)) {
      warnings.push_back(subject(share, feature) +
                         " holds numbers in place of times, so they are taken as seconds since 1970");
    }
    if (rules.kinds[feature] != FeatureKind::number || !is_stored_as(share, feature, Stored::time)) continue;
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
    type.levels = order_levels(stats.levels(feature), type.levels);
    if (looks_like_identifier(stats.levels(feature))) {
      warnings.push_back(fmt::format(
          "{} has {} levels in {} rows, so it looks like an identifier; if it is, list it under --ignore",
          subject(share, feature), stats.levels(feature).size(), share.total_rows));
    } else {
      warn_of_levels_alike(subject(share, feature), type.levels, warnings);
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

void warn_of_unseen_levels(const TableShare& share, const CellStats& stats,
                           std::vector<std::string>& warnings) {
  for (std::size_t feature = 0; feature < share.maps[0].features.size(); ++feature) {
    const std::int64_t rows = stats.counts(feature).of[CellCounts::unseen_levels];
    if (rows == 0) continue;
    warnings.push_back(
        fmt::format("{} has a level unseen in training in {} of {} rows, such as {}; it counts as missing",
                    subject(share, feature), rows, share.total_rows,
                    shown(std::ranges::min_element(stats.levels(feature))->first)));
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
