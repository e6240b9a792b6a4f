#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/boosting/trial.hpp"
#include "core/data/cuts.hpp"
#include "core/means/label_sums.hpp"
#include "core/memory/demand.hpp"

namespace shardboost {

// Target means as further numeric columns of a table. Each fold has a set of its own, and so has a job on all
// rows, so a job differs from any other only in the features that it may split on. A job's columns and their
// order do not depend on what other trials ask for. The data must outlive it.
class TargetMeans {
 public:
  // Collective. Null if no trial of the demand has any on this table.
  static std::unique_ptr<TargetMeans> make(const Dataset& data, std::span<const Fold> folds,
                                           const Demand& demand);

  explicit TargetMeans(const Dataset& data);
  TargetMeans(const TargetMeans&) = delete;
  TargetMeans& operator=(const TargetMeans&) = delete;
  ~TargetMeans();

  // The data's own columns, and then these.
  [[nodiscard]] const Dataset& table() const { return *table_; }
  // Collective. Appends their cuts to those of the data's columns.
  void add_cuts(Cuts& cuts, int max_bin, int rules_version) const;
  // With its shares of columns as shares of the whole table's.
  [[nodiscard]] Demand demand_on_table(Demand demand) const;

  // The ascending features of table() that a job may split on. Without a fold it trains on all rows.
  [[nodiscard]] std::vector<std::uint32_t> features_for(const TrialRequest& request,
                                                        std::optional<std::size_t> fold) const;
  // Gives each column the sets of interacting features that all of its categories are in.
  void add_masks(std::vector<std::uint64_t>& masks) const;
  // Gives each column the weight of its first category, unless there are no weights.
  void add_weights(std::vector<double>& weights) const;
  // Turns a model's splits on these columns into splits of SplitKind::means, and drops unused tables.
  void translate(Model& model) const;
  // The reverse, for the trees of a job with these FeatureSample::places, so that DART can walk them again.
  void untranslate(std::deque<Tree>& trees, std::span<const MeanTable> tables,
                   std::span<const std::uint32_t> places) const;

 private:
  class Source;

  struct Column {
    const Cells* cells = nullptr;
    std::size_t fold = 0;                     // the last stands for all rows
    std::optional<int> pair{};                // its place among the fold's pairs
    std::vector<std::vector<double>> values;  // as LabelSums::means(), or just the counts
  };

  void add_columns(const Fold* fold, const Demand& demand);
  [[nodiscard]] std::vector<const Cells*> best_pairs(std::span<const LabelSums> targets, int count);
  [[nodiscard]] double value(const Column& column, std::size_t row) const;
  [[nodiscard]] static MeanTable table_of(const Column& column);

  const Dataset& data_;
  std::uint32_t own_features_;
  std::vector<Cells> categories_;
  std::map<std::pair<std::size_t, std::size_t>, Cells> pairs_;  // by their places among the categories
  std::vector<std::vector<std::uint8_t>> inner_folds_;          // by fold
  std::vector<Column> columns_;
  std::vector<std::unique_ptr<Source>> sources_;
  std::optional<Dataset> table_;
};

}  // namespace shardboost
