#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>

#include "shardboost/params.hpp"

namespace shardboost {

// How sharded histograms are summed: whole on every rank, or each rank those of its own features.
enum class Exchange : std::uint8_t { automatic, allreduce, scatter };

// What a number is taken for when it is binned; see use_missing and zero_as_missing.
enum class Recoding : std::uint8_t { none, missing_as_zero, zero_as_missing };

Recoding recoding_of(const Params& params);

// The most that any trial of a run will ask of a device.
struct Demand {
  std::int64_t trials = 1;  // how many could usefully run at once
  // For Trainer::use_labels(): the most classes, and held-out rows on a rank, that any later label will have.
  std::size_t classes = 0;
  std::int64_t held_out_rows = 0;
  bool may_page = true;  // whether a table beyond the budget may stay outside the device
  Exchange exchange = Exchange::automatic;
  std::optional<double> sparse_share{};  // see ColumnStorage; unset, the plan chooses

  int rules_version = kNewestRules;    // of the last trial included; cuts follow it, so all must share it
  Recoding recoding = Recoding::none;  // likewise
  int lowest_max_bin = std::numeric_limits<int>::max();
  int highest_max_bin = 0;
  std::int64_t fewest_leaf_rows = std::numeric_limits<std::int64_t>::max();
  std::int64_t expansions = 0;       // in one tree, guesses included
  std::int64_t step_expansions = 0;  // at one depth
  std::int64_t step_histograms = 0;  // likewise
  std::int64_t best_first_splits = 0;
  std::size_t metrics = 0;
  std::size_t listed_levels = 1;
  std::size_t interaction_words = 0;
  std::size_t quantiles = 0;
  bool multiclass = false;
  bool dropout = false;
  bool forests = false;
  bool vector_leaves = false;
  bool feature_weights = false;
  bool ratios = false;  // among the metrics
  bool varying_hessian = false;
  bool medians = false;
  bool auc = false;
  bool aucpr = false;
  bool stored_derivatives = false;
  bool bounds = false;
  bool target_means = false;
  int category_pairs = 0;
  // Of colsample_bytree. They only buy speed, so a plan for other shares covers a trial too.
  double least_column_share = 1;
  double most_column_share = 0;

  // Call it for every trial, or for the corners of a search space.
  void include(const Params& params);
  [[nodiscard]] bool covers(const Params& params) const;
  bool operator==(const Demand&) const = default;
};

// The most splits in a tree of `max_depth` levels, where 0 is no limit.
std::int64_t splits_within_depth(int max_depth);

}  // namespace shardboost
