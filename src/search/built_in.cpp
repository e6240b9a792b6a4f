#include "search/built_in.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/data/cuts.hpp"
#include "core/params/convert.hpp"
#include "core/params/names.hpp"
#include "core/params/table.hpp"
#include "core/params/wording.hpp"

namespace shardboost {
namespace {

// One of the first trials. Its leaves and its rate are relative to what suits the table's size.
struct FirstTrial {
  double rate;
  double leaves;
  double min_child_samples;
  double reg_lambda;
  double colsample_bytree;
  double colsample_bynode;
  double subsample;
  double path_smooth;
  bool extra_trees;
  std::string_view category_encoding;
  double cat_l2;
  double max_cat_threshold;
};

// Picked from random searches of 21 real tables, by their folds, so that each table has one that suits it.
// Any first few of them differ widely.
constexpr auto kFirstTrials = std::to_array<FirstTrial>({
    {1, 0.8, 10, 3, 0.7, 0.8, 0.85, 3, false, "sets", 100, 4},
    {1, 1, 2, 0.3, 0.9, 0.75, 0.85, 50, false, "both", 50, 4},
    {1.3, 0.25, 2, 0.1, 0.75, 0.3, 0.85, 5, true, "both", 50, 4},
    {1, 0.55, 16, 0.4, 0.5, 0.7, 0.75, 0.5, false, "sets", 300, 4},
    {1.2, 1.6, 1, 0.15, 0.75, 0.8, 0.85, 50, true, "both", 300, 4},
    {1.2, 0.15, 25, 0.1, 0.5, 0.8, 0.75, 0.5, false, "means", 60, 16},
    {1, 1.5, 2, 1, 0.9, 0.7, 0.85, 1, false, "sets", 20, 16},
    {1, 0.6, 5, 3, 0.6, 0.7, 0.85, 10, false, "means", 100, 4},
    {1.3, 0.3, 1, 0.05, 0.75, 0.65, 0.95, 5, false, "sets", 5, 24},
    {1, 1, 12, 50, 0.5, 0.9, 0.85, 5, false, "both", 60, 3},
    {1.5, 0.8, 3, 1, 0.8, 0.8, 0.9, 1, true, "means", 30, 8},
    {1, 3, 3, 3, 0.7, 0.6, 0.8, 20, false, "sets", 100, 3},
});

// Builds the space and the first trials, a parameter at a time.
class SearchBuilder {
 public:
  explicit SearchBuilder(const Settings& given) : given_(given) {}

  void fix(const std::string& name, ParamValue value) {
    if (suits(name, value)) search_.fixed.push_back({name, std::move(value)});
  }

  void search(const std::string& name, const Interval& range, double FirstTrial::*start, double scale = 1) {
    if (!suits(name, range.low) || !suits(name, range.high)) return;
    search_.dimensions.emplace_back(name, range);
    for (std::size_t i = 0; i < kFirstTrials.size(); ++i) {
      const double value = std::clamp(rounded(kFirstTrials[i].*start * scale), range.low, range.high);
      search_.starts[i].push_back(
          find_param(name)->is_integer() ? ParamValue(std::int64_t{std::llround(value)}) : value);
    }
  }

  template <class StartOf>
  void choose(const std::string& name, const std::vector<ParamValue>& values, StartOf start_of) {
    if (!std::ranges::all_of(values, [&](const ParamValue& value) { return suits(name, value); })) return;
    search_.dimensions.emplace_back(name, values);
    for (std::size_t i = 0; i < kFirstTrials.size(); ++i)
      search_.starts[i].emplace_back(start_of(kFirstTrials[i]));
  }

  BuiltInSearch finish() && {
    PointSet distinct;
    std::erase_if(search_.starts, [&](const Point& point) { return !distinct.insert(point); });
    return std::move(search_);
  }

  static double rounded(double value) { return as_real(fmt::format("{:.2g}", value)).value(); }

 private:
  [[nodiscard]] bool suits(const std::string& name, const ParamValue& value) const {
    if (std::ranges::count(given_, name, canonical_name) != 0) return false;
    Settings together = given_;
    together.push_back({name, value});
    try {
      params_from(together);
    } catch (const InputError&) {
      return false;
    }
    return true;
  }

  const Settings& given_;
  BuiltInSearch search_{{}, {}, std::vector<Point>(kFirstTrials.size())};
};

}  // namespace

InferredObjective infer_objective(const LabelFacts& labels) {
  const auto because = [](const std::string& name, const std::string& reason) {
    return InferredObjective{name, fmt::format("the objective is {}, since {}", name, reason)};
  };
  if (labels.distinct == 2) return because("binary", "the label has two values");
  if (!labels.are_numbers) return because("multiclass", "the label is text");
  if (!labels.are_whole || labels.distinct >= LabelFacts::kManyValues)
    return because("l2", "the label is a number");
  return because("l2", fmt::format("the label is a number; if its {} values are classes, give {}",
                                   labels.distinct, option_set_to("objective", "multiclass")));
}

TableFacts TableFacts::of(const Schema& schema, std::int64_t rows) {
  TableFacts facts{rows, schema.features.size()};
  for (std::size_t feature = 0; feature < schema.features.size(); ++feature) {
    if (splits_by_sets(schema, feature, kNewestRules))
      facts.most_levels = std::max(facts.most_levels, schema.types[feature].codes());
  }
  return facts;
}

BuiltInSearch built_in_search(const Settings& given, const TableFacts& table) {
  params_from(given);  // so that what is wrong with them is said as such
  const auto rounded = SearchBuilder::rounded;
  const double size = std::sqrt(static_cast<double>(table.rows));
  const double leaves = std::clamp(size / 4, 12.0, 128.0);
  // Lower rates gain little, and a search takes as long as its trials' rounds.
  const double rate = std::clamp(size / 4000, 0.04, 0.15);

  SearchBuilder builder(given);
  builder.fix("rounds", std::int64_t{1500});
  builder.fix("early_stopping", std::int64_t{50});
  builder.search("learning_rate", {.low = rounded(0.75 * rate), .high = rounded(3 * rate), .log = true},
                 &FirstTrial::rate, rate);
  builder.search("max_leaves",
                 {.low = std::max(std::round(leaves / 8), 2.0), .high = std::round(4 * leaves), .log = true},
                 &FirstTrial::leaves, leaves);
  builder.search("min_child_samples", {.low = 1, .high = std::round(std::max(size, 10.0)), .log = true},
                 &FirstTrial::min_child_samples);
  builder.search("reg_lambda", {.low = 0.03, .high = 100, .log = true}, &FirstTrial::reg_lambda);
  if (table.features > 1) {
    builder.search("colsample_bytree", {.low = 0.35, .high = 1}, &FirstTrial::colsample_bytree);
    builder.search("colsample_bynode", {.low = 0.2, .high = 1}, &FirstTrial::colsample_bynode);
  }
  builder.search("subsample", {.low = 0.6, .high = 1}, &FirstTrial::subsample);
  builder.search("path_smooth", {.low = 0.3, .high = 300, .log = true}, &FirstTrial::path_smooth);
  builder.choose("extra_trees", {false, true}, [](const FirstTrial& trial) { return trial.extra_trees; });
  if (table.most_levels > 4) {
    builder.fix("min_data_per_level", std::int64_t{3});
    builder.fix("cat_smooth", 5.0);
    builder.choose("category_encoding", {std::string("sets"), std::string("means"), std::string("both")},
                   [](const FirstTrial& trial) { return std::string(trial.category_encoding); });
    builder.search("cat_l2", {.low = 2, .high = 1000, .log = true}, &FirstTrial::cat_l2);
    builder.search("max_cat_threshold", {.low = 2, .high = 32, .log = true}, &FirstTrial::max_cat_threshold);
  }
  return std::move(builder).finish();
}

}  // namespace shardboost
