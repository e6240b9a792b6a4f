#pragma once

#include <cstddef>
#include <vector>

#include "support/tables.hpp"

// The oracle: sorted values and doubles. It shares nothing with the real trainer but the cuts.
namespace shardboost::test {

using Rows = std::vector<std::size_t>;

struct NaiveSplit {
  double gain = 0;
  std::size_t feature = 0;
  double threshold = 0;
  bool missing_left = false;
};

class NaiveTrainer {
 public:
  NaiveTrainer(const TestTable& table, Params params);

  // `margins` is rows x outputs.
  void set_gradients(const std::vector<double>& margins, std::size_t output);

  [[nodiscard]] Rows all_rows() const;
  [[nodiscard]] std::pair<Rows, Rows> divide(const Rows& rows, const NaiveSplit& split) const;
  [[nodiscard]] double gain_of(const Rows& left, const Rows& right) const;
  [[nodiscard]] NaiveSplit best_split(const Rows& rows) const;
  [[nodiscard]] double leaf_value(Rows rows) const;

  // Boosts an l2 model from the mean, and returns its predictions of the table.
  std::vector<double> fit();

 private:
  struct Totals {
    double gradient = 0;
    double hessian = 0;
    double rows = 0;
  };

  [[nodiscard]] Totals plus(Totals totals, std::size_t row) const;
  [[nodiscard]] Totals total(const Rows& rows) const;
  [[nodiscard]] double shrunk(double gradient) const;
  [[nodiscard]] double gain_of(const Totals& left, const Totals& all) const;

  const TestTable* table_;
  Params params_;
  std::vector<std::vector<double>> thresholds_;
  std::vector<double> gradients_;
  std::vector<double> hessians_;
  std::vector<double> residuals_;
};

}  // namespace shardboost::test
