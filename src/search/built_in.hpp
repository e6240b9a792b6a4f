#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "search/space.hpp"
#include "shardboost/model.hpp"

// The search that runs where no space is given.
namespace shardboost {

inline constexpr std::int64_t kBuiltInTrials = 30;
inline constexpr std::int64_t kBuiltInLookahead = 10;

struct LabelFacts {
  static constexpr std::size_t kManyValues = 21;

  bool are_numbers = true;
  bool are_whole = true;
  std::size_t distinct = 0;  // of numbers, counted up to kManyValues
};

struct InferredObjective {
  std::string name;
  std::string note;  // that tells the user
};

InferredObjective infer_objective(const LabelFacts& labels);

// What the built-in search adapts to.
struct TableFacts {
  std::int64_t rows = 0;
  std::size_t features = 0;
  std::size_t most_levels = 0;  // of an unordered category

  static TableFacts of(const Schema& schema, std::int64_t rows);
};

struct BuiltInSearch {
  Settings fixed;  // besides those that were given
  std::vector<Dimension> dimensions;
  std::vector<Point> starts;
};

// It leaves out the parameters that are `given`, and those that do not go with them.
BuiltInSearch built_in_search(const Settings& given, const TableFacts& table);

}  // namespace shardboost
