#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/data/folds.hpp"
#include "core/means/cells.hpp"

namespace shardboost {

// The rows that a job trains on are dealt into this many inner folds. A row's target means come from the
// others, so they never hold its own label.
inline constexpr std::uint8_t kInnerFolds = 5;

// By training row: its inner fold, or kInnerFolds if `fold` does not train on it. A null one trains on all.
std::vector<std::uint8_t> deal_inner_folds(const Dataset& data, const Fold* fold);

// How many target means a category has: one, or one for each class or group of classes.
std::size_t count_targets(const Dataset& data);

// Sums one target of a job's rows by cell, in integers, so that neither ranks nor threads change the result.
// Every call is collective. The arguments must outlive it.
class LabelSums {
 public:
  LabelSums(const Dataset& data, const std::vector<std::uint8_t>& inner_folds, std::size_t target);

  // [inner fold][cell]: how far the cell's smoothed mean is from the mean of all rows, both without that
  // inner fold. The last are from all of the job's rows.
  [[nodiscard]] std::vector<std::vector<double>> means(const Cells& cells) const;
  [[nodiscard]] std::vector<double> counts(const Cells& cells) const;
  // The share of the target's variance that the cells explain, beyond what chance would.
  [[nodiscard]] double explained(const Cells& cells) const;

 private:
  struct Sum {
    std::int64_t rows = 0;
    std::int64_t weight = 0;
    std::int64_t target = 0;  // weighted, and less the mean

    void add(const Sum& other, std::int64_t sign = 1) {
      *this = {rows + sign * other.rows, weight + sign * other.weight, target + sign * other.target};
    }
  };
  struct Variances;

  // [inner fold][cell] and then the totals, or only those.
  [[nodiscard]] std::vector<Sum> sum(const Cells& cells, bool by_inner_fold) const;
  [[nodiscard]] Variances analyze(std::span<const Sum> cells, double squares) const;

  const Dataset& data_;
  const std::vector<std::uint8_t>& inner_folds_;
  std::vector<std::int64_t> targets_;  // by row
  double target_scale_ = 1;
  std::array<double, kInnerFolds + 1> squares_{};  // of the targets, without each inner fold and then of all
};

}  // namespace shardboost
