#include "core/means/label_sums.hpp"

#include <algorithm>
#include <cmath>

#include "core/util/exact_sum.hpp"
#include "core/util/random.hpp"

namespace shardboost {
namespace {

constexpr std::size_t kMostTargets = 8;
// The rows that the mean of all counts for in a cell's mean.
constexpr double kLeastSmoothing = 1;
constexpr double kMostSmoothing = 100;

double target_of(const Dataset& data, std::size_t row, std::size_t target) {
  const double label = data.training().labels.at(row, data.schema().targets.empty() ? 0 : target);
  if (data.schema().classes.size() <= 2) return label;
  return static_cast<std::size_t>(label) % kMostTargets == target ? 1 : 0;
}

}  // namespace

std::vector<std::uint8_t> deal_inner_folds(const Dataset& data, const Fold* fold) {
  const std::uint64_t key = key_for(Purpose::inner_folds, 0);
  std::vector<std::uint8_t> inner(data.training().size(), kInnerFolds);
  for (std::size_t row = 0; row < inner.size(); ++row) {
    if (fold == nullptr || (*fold)[row] == Role::train)
      inner[row] = hash_of(key, data.first_row() + row) % kInnerFolds;
  }
  return inner;
}

std::size_t count_targets(const Dataset& data) {
  const std::size_t classes = data.schema().classes.size();
  if (data.labels().highest <= kLargestLabel && !data.schema().targets.empty())
    return std::min(data.schema().targets.size(), kMostTargets);
  return classes <= 2 ? 1 : std::min(classes, kMostTargets);
}

// A one-way analysis of variance, with weights scaled to a mean of 1.
struct LabelSums::Variances {
  double mean = 0;
  double row_weight = 1;  // the mean one, as an integer weight
  double rows = 0;
  double cells = 0;  // that have rows
  double total = 0;  // sums of squares
  double between = 0;
  double squared_sizes = 0;

  // The ratio of the variance within cells to that among their true means, by the method of moments.
  [[nodiscard]] double smoothing() const {
    if (cells < 2 || rows <= cells) return kMostSmoothing;
    const double within = std::max(total - between, 0.0) / (rows - cells);
    const double among = (between - (cells - 1) * within) / (rows - squared_sizes / rows);
    return among * kMostSmoothing > within ? std::max(within / among, kLeastSmoothing) : kMostSmoothing;
  }
};

LabelSums::LabelSums(const Dataset& data, const std::vector<std::uint8_t>& inner_folds, std::size_t target)
    : data_(data), inner_folds_(inner_folds), targets_(inner_folds.size()) {
  const auto for_each_row = [&](auto work) {
    for (std::size_t row = 0; row < inner_folds.size(); ++row) {
      if (inner_folds[row] < kInnerFolds)
        work(row, data.training().weight(row), target_of(data, row, target));
    }
  };
  // Labels far from 0 would use up the integers' digits.
  std::array<ExactSum, 2> totals{};
  for_each_row([&](std::size_t, double weight, double value) {
    totals[0].add(weight * value);
    totals[1].add(weight);
  });
  sum_over_ranks(data.ranks(), totals.data(), totals.size());
  const double centre = totals[1].value() > 0 ? totals[0].value() / totals[1].value() : 0;

  std::array<ExactSum, kInnerFolds> squares{};
  std::int64_t exponent = -kExponentBias / 2;
  for_each_row([&](std::size_t row, double weight, double value) {
    squares[inner_folds[row]].add(weight * (value - centre) * (value - centre));
    exponent = std::max<std::int64_t>(exponent, exponent_of(weight * (value - centre)));
  });
  sum_over_ranks(data.ranks(), squares.data(), squares.size());
  for (std::size_t left_out = 0; left_out <= kInnerFolds; ++left_out) {
    for (std::size_t inner = 0; inner < kInnerFolds; ++inner)
      squares_[left_out] += inner != left_out ? squares[inner].value() : 0;
  }
  exponent = reduce_over_ranks(data.ranks(), exponent, Reduction::max);
  target_scale_ = power_of_two(60 - bits_in(data.total_training_rows()) - static_cast<int>(exponent));
  for_each_row([&](std::size_t row, double weight, double value) {
    targets_[row] = static_cast<std::int64_t>(weight * (value - centre) * target_scale_);
  });
}

std::vector<LabelSums::Sum> LabelSums::sum(const Cells& cells, bool by_inner_fold) const {
  const std::size_t parts = by_inner_fold ? kInnerFolds : 0;
  std::vector<Sum> sums((parts + 1) * cells.count);
  for (std::size_t row = 0; row < inner_folds_.size(); ++row) {
    if (inner_folds_[row] == kInnerFolds) continue;
    const Sum own{1, integer_weight(data_.training().weight(row), data_.training_weights().scale),
                  targets_[row]};
    sums[parts * cells.count + cells.of_row[row]].add(own);
    if (by_inner_fold) sums[inner_folds_[row] * cells.count + cells.of_row[row]].add(own);
  }
  constexpr std::size_t kWordsPerSum = 3;
  data_.ranks().allreduce({reinterpret_cast<std::int64_t*>(sums.data()), sums.size() * kWordsPerSum},
                          Reduction::sum);
  return sums;
}

LabelSums::Variances LabelSums::analyze(std::span<const Sum> cells, double squares) const {
  Sum all;
  for (const Sum& cell : cells) all.add(cell);
  if (all.rows == 0) return {};
  const double weight_scale = data_.training_weights().scale;
  const auto mean_of = [&](const Sum& sum) {
    return static_cast<double>(sum.target) / target_scale_ / (static_cast<double>(sum.weight) / weight_scale);
  };
  Variances found{.mean = mean_of(all), .rows = static_cast<double>(all.rows)};
  found.row_weight = static_cast<double>(all.weight) / found.rows;
  found.total = squares / (found.row_weight / weight_scale) - found.rows * found.mean * found.mean;
  for (const Sum& cell : cells) {
    if (cell.rows == 0) continue;
    const double size = static_cast<double>(cell.weight) / found.row_weight;
    ++found.cells;
    found.between += size * (mean_of(cell) - found.mean) * (mean_of(cell) - found.mean);
    found.squared_sizes += size * size;
  }
  return found;
}

std::vector<std::vector<double>> LabelSums::means(const Cells& cells) const {
  const std::vector<Sum> sums = sum(cells, true);
  std::vector<std::vector<double>> means(kInnerFolds + 1, std::vector<double>(cells.count));
  for (std::size_t left_out = 0; left_out <= kInnerFolds; ++left_out) {
    std::vector<Sum> rest(sums.end() - static_cast<std::ptrdiff_t>(cells.count), sums.end());
    for (std::size_t cell = 0; left_out < kInnerFolds && cell < cells.count; ++cell)
      rest[cell].add(sums[left_out * cells.count + cell], -1);
    const Variances found = analyze(rest, squares_[left_out]);
    const double weight_scale = data_.training_weights().scale;
    const double smoothing = found.smoothing() * found.row_weight / weight_scale;
    for (std::size_t cell = cells.features.size() - 1; cell < cells.count;
         ++cell) {  // a pair's cell 0 stays 0
      if (rest[cell].rows == 0) continue;
      const double weight = static_cast<double>(rest[cell].weight) / weight_scale;
      const double total = static_cast<double>(rest[cell].target) / target_scale_;
      means[left_out][cell] = (total - weight * found.mean) / (weight + smoothing) + 0.0;
    }
  }
  return means;
}

std::vector<double> LabelSums::counts(const Cells& cells) const {
  std::vector<double> counts;
  for (const Sum& cell : sum(cells, false)) counts.push_back(static_cast<double>(cell.rows));
  return counts;
}

double LabelSums::explained(const Cells& cells) const {
  const Variances found = analyze(sum(cells, false), squares_.back());
  if (!(found.total > 0) || found.rows < 2) return 0;
  const double by_chance = found.cells - 1 + std::sqrt(2 * (found.cells - 1));  // a deviation above its mean
  return std::max(found.between / found.total - by_chance / (found.rows - 1), 0.0);
}

}  // namespace shardboost
