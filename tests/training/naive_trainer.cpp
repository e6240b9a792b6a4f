#include "training/naive_trainer.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/data/cuts.hpp"

namespace shardboost::test {

NaiveTrainer::NaiveTrainer(const TestTable& table, Params params)
    : table_(&table),
      params_(std::move(params)),
      gradients_(table.rows()),
      hessians_(table.rows()),
      residuals_(table.rows()) {
  LoneCommunicator lone;
  const Cuts cuts = find_cuts(Dataset(lone, table.schema(), table.shard()), params_.max_bin);
  for (std::size_t feature = 0; feature < cuts.size(); ++feature) {
    thresholds_.emplace_back(cuts[feature].thresholds).push_back(std::numeric_limits<double>::infinity());
  }
}

void NaiveTrainer::set_gradients(const std::vector<double>& margins, std::size_t output) {
  const std::size_t outputs = margins.size() / table_->rows();
  for (std::size_t row = 0; row < table_->rows(); ++row) {
    const double label = table_->labels[row];
    const double margin = margins[row * outputs + output];
    double gradient = margin - label;
    double hessian = 1;
    if (params_.objective == Objective::l1) gradient = gradient == 0 ? 0 : std::copysign(1, gradient);
    if (params_.objective == Objective::binary) {
      const double p = 1 / (1 + std::exp(-margin));
      gradient = p - label;
      hessian = p * (1 - p);
    }
    if (params_.objective == Objective::multiclass) {
      double odds = 0;
      for (std::size_t k = 0; k < outputs; ++k) odds += std::exp(margins[row * outputs + k] - margin);
      gradient = 1 / odds - (label == static_cast<double>(output) ? 1 : 0);
      hessian = (1 - 1 / odds) / odds * outputs / (outputs - 1);
    }
    gradients_[row] = gradient * table_->weight(row);
    hessians_[row] = hessian * table_->weight(row);
    residuals_[row] = label - margin;
  }
}

Rows NaiveTrainer::all_rows() const {
  Rows rows(table_->rows());
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

std::pair<Rows, Rows> NaiveTrainer::divide(const Rows& rows, const NaiveSplit& split) const {
  std::pair<Rows, Rows> sides;
  for (const std::size_t row : rows) {
    const double value = table_->at(row, split.feature);
    ((std::isnan(value) ? split.missing_left : value <= split.threshold) ? sides.first : sides.second)
        .push_back(row);
  }
  return sides;
}

NaiveTrainer::Totals NaiveTrainer::plus(Totals totals, std::size_t row) const {
  return {totals.gradient + gradients_[row], totals.hessian + hessians_[row], totals.rows + 1};
}

NaiveTrainer::Totals NaiveTrainer::total(const Rows& rows) const {
  Totals totals;
  for (const std::size_t row : rows) totals = plus(totals, row);
  return totals;
}

double NaiveTrainer::shrunk(double gradient) const {
  return std::copysign(std::max(std::abs(gradient) - params_.reg_alpha, 0.0), gradient);
}

double NaiveTrainer::gain_of(const Totals& left, const Totals& all) const {
  const Totals right{all.gradient - left.gradient, all.hessian - left.hessian, all.rows - left.rows};
  if (std::min(left.rows, right.rows) < std::max(params_.min_child_samples, 1)) return 0;
  if (std::min(left.hessian, right.hessian) < params_.min_child_weight) return 0;
  const auto score = [&](const Totals& of) {
    return shrunk(of.gradient) * shrunk(of.gradient) / (of.hessian + params_.reg_lambda);
  };
  return score(left) + score(right) - score(all);
}

double NaiveTrainer::gain_of(const Rows& left, const Rows& right) const {
  Totals all = total(left);
  for (const std::size_t row : right) all = plus(all, row);
  return gain_of(total(left), all);
}

NaiveSplit NaiveTrainer::best_split(const Rows& rows) const {
  const Totals all = total(rows);
  NaiveSplit best;
  for (std::size_t feature = 0; feature < table_->columns; ++feature) {
    std::vector<std::pair<double, std::size_t>> present;
    Totals with_missing;
    for (const std::size_t row : rows) {
      const double value = table_->at(row, feature);
      if (std::isnan(value)) with_missing = plus(with_missing, row);
      if (!std::isnan(value)) present.emplace_back(value, row);
    }
    std::ranges::sort(present);
    Totals left;
    for (auto next = present.begin(); next != present.end();) {
      const double threshold = *std::ranges::lower_bound(thresholds_[feature], next->first);
      for (; next != present.end() && next->first <= threshold; ++next) {
        left = plus(left, next->second);
        with_missing = plus(with_missing, next->second);
      }
      for (const bool missing_left : {false, true}) {
        const double gain = gain_of(missing_left ? with_missing : left, all);
        if (gain > std::max(best.gain, params_.min_split_gain))
          best = {gain, feature, threshold, missing_left};
      }
    }
  }
  return best;
}

double NaiveTrainer::leaf_value(Rows rows) const {
  const Totals all = total(rows);
  if (params_.objective != Objective::l1)
    return -params_.learning_rate * shrunk(all.gradient) / (all.hessian + params_.reg_lambda);
  std::ranges::sort(rows, {}, [&](std::size_t row) { return residuals_[row]; });
  std::size_t middle = 0;
  double passed = hessians_[rows[0]];
  while (2 * passed < all.hessian) passed += hessians_[rows[++middle]];
  const std::size_t upper = 2 * passed == all.hessian ? middle + 1 : middle;
  return params_.learning_rate * (residuals_[rows[middle]] + residuals_[rows[upper]]) / 2;
}

std::vector<double> NaiveTrainer::fit() {
  std::vector<double> margins(table_->rows());
  set_gradients(margins, 0);
  const Totals at_zero = total(all_rows());
  std::ranges::fill(margins, -at_zero.gradient / at_zero.hessian);
  for (int round = 0; round < params_.rounds; ++round) {
    set_gradients(margins, 0);
    std::vector<std::pair<Rows, NaiveSplit>> leaves{{all_rows(), best_split(all_rows())}};
    while (std::ssize(leaves) < params_.max_leaves) {
      auto& best = *std::ranges::max_element(leaves, {}, [](const auto& leaf) { return leaf.second.gain; });
      if (best.second.gain <= 0) break;
      const auto [left, right] = divide(best.first, best.second);
      best = {left, best_split(left)};
      leaves.emplace_back(right, best_split(right));
    }
    for (const auto& leaf : leaves) {
      const double value = leaf_value(leaf.first);
      for (const std::size_t row : leaf.first) margins[row] += value;
    }
  }
  return margins;
}

}  // namespace shardboost::test
