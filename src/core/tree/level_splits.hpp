#pragma once

#include <cstdint>

#include "core/tree/tree_rules.hpp"

// The splits that are tried on a categorical feature, however its levels' sums are stored. With few levels,
// each is tried against the rest. Else they are put in order of their smoothed Newton steps, and each short
// run from either end is tried. A level's bin is its code plus one, and missing values count as a level.
namespace shardboost {

struct Level {
  std::uint32_t bin = 0;
  Sums sums;
};

// Which of a node's levels are in its order, and where.
class LevelOrder {
 public:
  SHARDBOOST_HD LevelOrder(const LevelRules& rules, const TreeState& state)
      : smoothing_(static_cast<float>(lesser(rules.smoothing * hessian_unit(state), 1e30))),
        least_rows_(rules.min_level_rows),
        least_hessian_(
            static_cast<std::int64_t>(lesser(rules.min_level_hessian * hessian_unit(state), 0x1p62))) {}

  static SHARDBOOST_HD double hessian_unit(const TreeState& state) {
    return power_of_two(state.hessian_scale.split_exponent);
  }

  // A level that a node's order lacks is also absent from those of its children.
  [[nodiscard]] SHARDBOOST_HD bool has(const Sums& sums) const {
    return (sums.rows >= least_rows_) & (sums.hessian >= least_hessian_);
  }

  // End 0 begins with the lowest key and end 1 with the highest. At both, a tie goes to the lower bin.
  [[nodiscard]] SHARDBOOST_HD std::uint32_t key(float gradient, float hessian) const {
    constexpr std::uint32_t kSign = 1U << 31;
    const auto bits = bits_as<std::uint32_t>(gradient / greater(hessian + smoothing_, 1.0F));
    return (bits & kSign) != 0 ? ~bits : bits | kSign;
  }

 private:
  float smoothing_;
  std::int32_t least_rows_;
  std::int64_t least_hessian_;
};

// A split, and the levels that go left: `length` of them from place `first` at one end of the order.
struct LevelRun {
  Split split;
  std::uint32_t end = 0;
  std::uint32_t first = 0;
  std::uint32_t length = 0;
};

// The splits of one node on one feature.
struct LevelSplits {
  const LevelRules& rules;
  const TreeState& state;
  std::uint32_t feature = 0;
  Sums total{};
  Guard guard{};
  bool any_missing = false;
  std::uint32_t draw = 0;  // see TreeTask::draw()

  // `bins` includes the missing one.
  static SHARDBOOST_HD bool one_hot(const LevelRules& rules, std::uint32_t bins) {
    return bins - 1 <= rules.most_for_one_hot;
  }

  // Of an order of `levels`. A longer run is what a shorter one from the other end leaves.
  [[nodiscard]] SHARDBOOST_HD std::uint32_t longest_run(std::uint32_t levels) const {
    return lesser(rules.most_listed, (levels + 1) / 2);
  }

  [[nodiscard]] SHARDBOOST_HD bool tries(std::uint32_t length, std::uint32_t longest) const {
    return draw == 0 || length == drawn_up_to(longest, draw);
  }

  // level_at(place) gives the levels by ascending bin, and may leave out the empty ones.
  template <class LevelAt>
  [[nodiscard]] SHARDBOOST_HD LevelRun best_lone_level(std::uint32_t levels, LevelAt level_at) const {
    SplitSearch search(state.limits, total, guard);
    LevelRun best;
    for (std::uint32_t place = 0; place < levels; ++place) {
      const Level level = level_at(place);
      if (search.offer(condition_of(level.sums, 1, level.bin == kMissingBin), level.sums))
        best = {{}, 0, place, 1};
    }
    best.split = search.best();
    return best;
  }

  // level_at(end, place) gives the first longest_run(levels) at each end of the order.
  template <class LevelAt>
  [[nodiscard]] SHARDBOOST_HD LevelRun best_run(std::uint32_t levels, LevelAt level_at) const {
    const Regularization limits = run_limits();
    SplitSearch search(limits, total, guard);
    LevelRun best;
    const std::uint32_t longest = longest_run(levels);
    for (std::uint32_t end = 0; end < 2; ++end) {
      Sums left;
      bool has_missing = false;
      std::int64_t next_try = limits.min_rows;
      for (std::uint32_t length = 1; length <= longest; ++length) {
        const Level level = level_at(end, length - 1);
        has_missing = has_missing || level.bin == kMissingBin;
        left += level.sums;
        if (left.rows < next_try) continue;
        next_try = left.rows + rules.min_group_rows;
        if (tries(length, longest) && search.offer(condition_of(left, length, has_missing), left))
          best = {{}, end, 0, length};
      }
    }
    best.split = search.best();
    return best;
  }

  [[nodiscard]] SHARDBOOST_HD Regularization run_limits() const {
    Regularization limits = state.limits;
    limits.lambda += rules.lambda(feature) * LevelOrder::hessian_unit(state);
    limits.min_rows = greater<std::int64_t>(limits.min_rows, rules.min_group_rows);
    return limits;
  }

  // `left` sums `length` levels.
  [[nodiscard]] SHARDBOOST_HD SplitCondition condition_of(const Sums& left, std::uint32_t length,
                                                          bool has_missing) const {
    const bool missing_left = has_missing || (2 * left.rows > total.rows && !any_missing);
    return {feature, static_cast<std::uint16_t>(length - (has_missing ? 1 : 0)), missing_left,
            SplitKind::levels};
  }
};

}  // namespace shardboost
