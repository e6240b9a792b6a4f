#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "core/boosting/binned_trees.hpp"
#include "core/memory/arena.hpp"
#include "core/metric/auc.hpp"
#include "core/tree/packing.hpp"

// Everything that lives in a device's arena.
namespace shardboost {

inline constexpr std::string_view kTablePurpose = "binned table";
inline constexpr std::string_view kByColumnPurpose = "its copy by column";

// The sizes that memory is carved for. They are the same on every rank.
struct Capacity {
  std::size_t rows = 0;      // of the largest shard
  std::size_t features = 0;  // that are dense
  std::size_t schema_features = 0;
  std::size_t numbered_features = 0;        // see ColumnStorage
  std::vector<std::uint32_t> feature_bins;  // at the highest max_bin, the missing one included
  std::size_t thresholds = 0;
  std::size_t bin_bytes = 1;
  std::size_t folds = 0;
  bool weights = false;
  bool queries = false;
  bool column_copy = false;
  bool paged = false;           // the bins lie outside the device,
  std::size_t kept_groups = 0;  // but for these first ones
  bool shares_passes = false;   // a wave fetches each other group whole, once for all its trees
  bool only_groups = true;      // no block lies apart from them
  std::vector<LevelColumn> categories;
  bool gathers_columns = false;  // whether some tree may want a copy of its own
  double column_share = 1;       // the most that a tree samples
  std::size_t fine_thresholds = 0;
  std::size_t fine_bin_bytes = 0;  // 0 unless max_bin is searched
  std::size_t sparse_columns = 0;
  std::size_t sparse_cells = 0;
  std::size_t sparse_entries = 0;

  std::size_t jobs = 0;
  std::size_t outputs = 1;
  std::size_t vector_size = 1;  // the outputs, if trees may have vector leaves
  std::size_t label_columns = 1;
  bool dropout = false;
  bool forests = false;
  bool feature_weights = false;
  std::size_t trees = 0;              // in a wave
  std::size_t nodes = 0;              // in a tree
  std::size_t best_first_splits = 0;  // the most that a limit on leaves allows, where one can bind
  std::size_t planes = 0;
  std::size_t histogram_words = 0;
  StepLimits step;
  bool medians = false;
  bool stored_derivatives = false;
  bool bounds = false;
  std::size_t set_room = 0;
  std::size_t classes = 0;
  std::size_t interaction_words = 0;
  bool backend_scratch = false;             // whether the backend may have its own
  std::size_t backend_bytes = 0;            // and how much it wants
  std::size_t backend_histogram_bytes = 0;  // of that, at most, beyond the least that it needs
  bool whole_trees = false;                 // see Backend::grows_whole_trees()
  std::size_t ranks = 1;
  std::size_t parts = 1;       // of packed histograms
  std::size_t part_cells = 0;  // in the fullest of them

  std::size_t metrics = 0;
  std::size_t score_parts = 1;  // the most sums that a metric takes
  std::size_t auc_rows = 0;
  std::size_t auc_chunk = 0;
  std::size_t aucs_at_once = 1;  // at most
  bool aucpr = false;
  std::size_t sort_scratch_bytes = 0;
  RowIndex longest_query = 0;
  std::size_t query_scratch_bytes = 0;

  // Whether trees are grown step by step, and not in the backend's own way.
  [[nodiscard]] bool steps() const { return backend_bytes == 0; }
  [[nodiscard]] std::size_t groups() const { return divide_up<std::size_t>(features, kGroupWidth); }
  [[nodiscard]] std::size_t group_bytes() const { return rows * kGroupWidth * bin_bytes; }
  [[nodiscard]] std::size_t label_bytes() const {
    return rows * ((label_columns + (weights ? 1 : 0)) * sizeof(double) + (queries ? sizeof(RowRange) : 0));
  }
  [[nodiscard]] std::size_t searches() const { return groups() + categories.size(); }
};

// Taken once.
struct TableMemory {
  ColumnBlocks blocks;
  std::uint32_t* feature_bins = nullptr;
  double* labels = nullptr;  // [column][row]
  double* weights = nullptr;
  RowRange* queries = nullptr;
  Role* roles = nullptr;  // [fold][row]
};

// What lasts from round to round.
struct JobMemory {
  double* margins = nullptr;  // [output][row]
  double* normalizers = nullptr;
  std::uint32_t* feature_places = nullptr;
  double* class_weights = nullptr;
  std::int8_t* directions = nullptr;
  std::uint64_t* interaction_masks = nullptr;
  double* dropped = nullptr;  // as the margins: the sum of the trees that DART has taken out of them
  double* fitted = nullptr;   // likewise: the margins that all the trees of a forest are fitted to
};

// Where finished trees go to be walked, and how much of each kind fits.
struct TreeRoom {
  BinnedTrees memory;
  std::size_t trees = 0;
  std::size_t nodes = 0;
  std::size_t levels = 0;
};

struct ScoringMemory {
  ScoreTask* tasks = nullptr;
  ExactSum* sums = nullptr;
  Positive* passing_positives = nullptr;
  std::int64_t* passing_weights = nullptr;
  std::vector<AucScratch> aucs{};  // one for each that is measured at a time
  QueryScratch queries{};          // which the ranking objective uses too
};

// Taken anew whenever trials start on an idle device.
struct Workspace {
  std::vector<JobMemory> jobs;
  std::vector<TreeScratch> trees;
  TreeState* states = nullptr;  // by tree
  Wave wave;
  Packing packing;
  ScoringMemory scoring;
  TreeRoom dropped_trees;
};

// A paged table's bins and labels come from `outside`, with what is read least at its end.
TableMemory take_table_memory(Arena& arena, Arena& outside, const Capacity& capacity);
ScoringMemory take_scoring_memory(Arena& arena, const Capacity& capacity);
Workspace take_workspace(Arena& arena, const Capacity& capacity);

}  // namespace shardboost
