#pragma once

#include <span>
#include <vector>

#include "core/data/folds.hpp"
#include "core/objective/descriptors.hpp"

namespace shardboost {

// The rows of one role on all ranks, in the order of their times. What depends on that order is worked out on
// the host, by every rank alike, so it has the same bits everywhere.
//
// Every call is collective. `margins` are for this rank's `rows`, whatever their roles.
class SurvivalRows {
 public:
  // A null `fold` takes all the rows.
  SurvivalRows(Communicator& ranks, const LabeledRows& rows, const Fold* fold, Role role);

  // Of Cox's partial likelihood, with Breslow's rule for ties. Rows of other roles get zeros.
  [[nodiscard]] std::vector<Derivatives> cox_derivatives(std::span<const double> margins) const;
  // Its negative logarithm, over the weight of the events. NaN if there are none.
  [[nodiscard]] double cox_loss(std::span<const double> margins) const;
  // Harrell's C: of the pairs in which one event is known to have come first, the share whose margins say so.
  [[nodiscard]] double concordance(std::span<const double> margins, bool higher_is_sooner) const;

 private:
  struct Row {
    SurvivalTime time;
    double weight;
  };

  // Rows with the same lower bound.
  struct Moment {
    std::span<const std::size_t> rows;
    double events = 0;   // their weight
    double at_risk = 0;  // the weighted hazards of these rows and all later ones
  };

  [[nodiscard]] std::vector<double> gather(std::span<const double> margins) const;
  [[nodiscard]] std::vector<Moment> moments(std::span<const double> log_hazards) const;

  Communicator* ranks_;
  std::vector<RowIndex> own_;  // this rank's rows
  std::size_t first_own_ = 0;  // their place among all
  std::vector<Row> all_;
  std::vector<std::size_t> by_lower_;
};

}  // namespace shardboost
