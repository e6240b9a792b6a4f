#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/data/dataset.hpp"
#include "core/data/role.hpp"

namespace shardboost {

// The role of each of this rank's rows of Dataset::training().
using Fold = std::vector<Role>;

enum class FoldKind : std::uint8_t {
  kfold,
  stratified,
  group,   // rows with equal keys stay together
  time,    // each fold trains on the rows before those that it holds out
  column,  // fold K holds out the rows whose key leaves the remainder K
};

struct FoldSpec {
  int count = 5;
  FoldKind kind = FoldKind::kfold;
  bool shuffle = true;
  std::int64_t seed = 0;
  std::int64_t gap = 0;  // for time: the rows left unused just before the held-out ones
  // For time: whether FoldKeys::times order the rows, and then the time left unused in place of `gap`.
  bool by_times = false;
  double gap_seconds = 0;
};

// For the kinds that need them, a value for each of this rank's rows of Dataset::given_training().
struct FoldKeys {
  std::vector<std::int64_t> keys{};  // for group and column
  std::vector<double> times{};

  [[nodiscard]] FoldKeys slice(std::size_t first, std::size_t count) const;
};

// Collective. The folds do not depend on how rows are divided among ranks.
std::vector<Fold> make_folds(const Dataset& data, const FoldSpec& spec, const FoldKeys& keys = {});

// By fold, among this rank's rows.
std::vector<std::int64_t> count_held_out(std::span<const Fold> folds);

// Collective. How many queries have rows of different roles in some fold.
std::int64_t count_divided_queries(const Dataset& data, std::span<const Fold> folds);

}  // namespace shardboost
