#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "core/tree/histogram_columns.hpp"
#include "core/tree/level_splits.hpp"
#include "core/tree/node_search.hpp"

// A tree with vector leaves grows as Wave::vector_size neighbouring trees, its components, one for each
// output. Each has its own histograms, but all are given the same splits, so they keep one shape. A step's
// search has three passes: histograms become running sums, each candidate is scored, and the best is
// proposed.
namespace shardboost {

// The first pass, for one column of one of the step's builds. Running sums subtract as the cells do, so the
// histograms that are kept stay in this form.
SHARDBOOST_HD void accumulate_column(const Wave& wave, std::uint32_t index, const HistogramColumn& column) {
  constexpr std::uint32_t kInFlight = 4;
  const WorkItem work = wave.locate_build(index);
  const TreeTask& task = wave.tasks[work.tree];
  if (!task.features.tree_has(column.feature)) return;
  const Build build = task.scratch.builds[work.index];
  std::int64_t* built = wave.part(wave.built, index, 0);
  std::int64_t* kept = kept_part(wave, task, task.scratch.nodes[build.node], 0);
  std::int64_t* parent =
      build.sibling != 0 ? wave.part(task.scratch.slots, task.scratch.nodes[build.sibling].slot, 0) : nullptr;
  Sums running;
  for (std::uint32_t first = 0; first < column.cells; first += kInFlight) {
    std::array<Sums, kInFlight> own;
    std::array<Sums, kInFlight> whole;
    for (std::uint32_t k = 0; k < kInFlight; ++k) {
      own[k] = column.read(built, lesser(first + k, column.cells - 1));
      whole[k] = column.read(parent != nullptr ? parent : built, lesser(first + k, column.cells - 1));
    }
    for (std::uint32_t k = 0; k < kInFlight; ++k) {
      if (first + k >= column.cells) continue;
      column.write(built, first + k, running += own[k]);
      if (kept != nullptr) column.write(kept, first + k, running);
      if (parent != nullptr) column.write(parent, first + k, whole[k] - running);
    }
  }
}

// A node has two candidates at each place, with the missing rows on the right and on the left, and a last one
// that stands for no split.
SHARDBOOST_HD constexpr std::size_t vector_candidates(std::size_t places) { return 2 * places + 1; }

// What a team shares while it proposes a split. It needs no initial values.
struct VectorScratch {
  static constexpr std::uint32_t kShares = 256;

  struct Bid {
    double score;
    std::uint32_t candidate;
  };
  std::array<Bid, kShares> bids;  // the winner ends in the first
};

// The other two passes, for one node of all the components. A split's score is the sum of theirs, in the
// order of the outputs. A category is split by one level against the rest, since vectors give its levels no
// order.
class VectorSearch {
 public:
  // Of them, a step has one for each build of a vector tree, and one for its sibling.
  static SHARDBOOST_HD std::uint32_t nodes(const Wave& wave, const Load& load) {
    return 2 * load.builds / wave.vector_size;
  }

  SHARDBOOST_HD VectorSearch(const Wave& wave, std::uint32_t node)
      : wave_(wave),
        columns_(wave),
        size_(wave.vector_size),
        first_tree_(wave.locate_build(node / 2 * size_).tree / size_ * size_),
        build_(node / 2 - wave.loads_before[first_tree_].builds / size_),
        is_sibling_(node % 2 == 1),
        scores_(wave.vector_scores + node * vector_candidates(columns_.places())) {
    const Build build = task(0).scratch.builds[build_];
    if (!is_sibling_ || build.sibling != 0)
      node_ = SearchedNode(wave, task(0), is_sibling_ ? build.sibling : build.node, 0);
  }

  SHARDBOOST_HD void score(std::uint32_t candidate) const {
    if (!node_.splittable) return;
    scores_[candidate] = candidate == no_split() ? own_score() : children_score(candidate_at(candidate));
  }

  template <class Team>
  SHARDBOOST_HD void propose(const Team& team, VectorScratch& scratch) const {
    if (!node_.splittable) return;
    team.for_each(VectorScratch::kShares, [&](std::uint32_t share) {
      Bid best{kRuledOut, 0};
      for (std::uint32_t i = share; i < no_split(); i += VectorScratch::kShares) raise(best, {scores_[i], i});
      scratch.bids[share] = best;
    });
    team.once([&] {
      for (std::uint32_t i = 1; i < VectorScratch::kShares; ++i) raise(scratch.bids[0], scratch.bids[i]);
    });
    const Bid best = scratch.bids[0];
    const double gain = best.score - scores_[no_split()];
    team.for_each(size_, [&](std::uint32_t component) {
      const TreeScratch& tree = task(component).scratch;
      for (std::uint32_t search = 0; search < wave_.table.searches(); ++search)
        wave_.proposal(tree, node_.index, search) = {};
      if (gain > task(0).limits.least_gain(scores_[no_split()]))
        propose_to(component, candidate_at(best.candidate), gain);
    });
  }

 private:
  using Bid = VectorScratch::Bid;
  static constexpr double kRuledOut = -std::numeric_limits<double>::infinity();

  struct Candidate {
    HistogramColumn column;
    std::uint32_t bin = 0;
    bool with_missing = false;
    bool exists = false;
    LeadingCells left{};  // less those that are left out
    LeadingCells left_out{};
  };

  [[nodiscard]] SHARDBOOST_HD std::uint32_t no_split() const { return 2 * columns_.places(); }

  [[nodiscard]] SHARDBOOST_HD const TreeTask& task(std::uint32_t component) const {
    return wave_.tasks[first_tree_ + component];
  }

  [[nodiscard]] SHARDBOOST_HD const Node& node(std::uint32_t component) const {
    return task(component).scratch.nodes[node_.index];
  }

  [[nodiscard]] SHARDBOOST_HD const std::int64_t* histogram(std::uint32_t component) const {
    if (is_sibling_) return wave_.part(task(component).scratch.slots, node(component).slot, 0);
    return wave_.part(wave_.built, wave_.loads_before[first_tree_ + component].builds + build_, 0);
  }

  // All components have the same rows.
  [[nodiscard]] SHARDBOOST_HD std::int64_t rows_up_to(const HistogramColumn& column,
                                                      std::uint32_t bin) const {
    return column.sum(histogram(0), column.up_to(bin), node(0).sums).rows;
  }

  [[nodiscard]] SHARDBOOST_HD Sums left_of(const Candidate& split, std::uint32_t component) const {
    const std::int64_t* running = histogram(component);
    const Sums& total = node(component).sums;
    return split.column.sum(running, split.left, total) - split.column.sum(running, split.left_out, total);
  }

  [[nodiscard]] SHARDBOOST_HD Candidate candidate_at(std::uint32_t index) const {
    const ColumnPlace at = columns_.locate(index % columns_.places());
    const HistogramColumn& column = at.column;
    Candidate split{column, column.bin_at(at.place), index >= columns_.places()};
    if (column.cell_bins == nullptr && at.place >= column.cells) return split;
    if (!node_.may_use(task(0), column.feature)) return split;
    if (column.is_level()) return {column, column.level, split.with_missing, !split.with_missing, {1}};

    const bool any_missing = rows_up_to(column, kMissingBin) != 0;
    if (split.with_missing && !any_missing) return split;
    if (task(0).extra_trees) {
      split.bin = task(0).drawn_bin(column.feature, node(0).path);
      split.exists = at.place == 0;
    } else {
      split.exists =
          split.bin != kMissingBin && rows_up_to(column, split.bin) != rows_up_to(column, split.bin - 1);
    }
    split.left = column.up_to(split.bin);
    if (any_missing && !split.with_missing) split.left_out = column.up_to(kMissingBin);
    return split;
  }

  [[nodiscard]] SHARDBOOST_HD double own_score() const {
    double sum = 0;
    for (std::uint32_t component = 0; component < size_; ++component) {
      const TreeState& state = *task(component).scratch.state;
      sum += node_.guard(task(component)).score(state.limits, node(component).sums) * state.unit_gain();
    }
    return sum;
  }

  // min_child_weight holds for the mean of the components' hessians.
  [[nodiscard]] SHARDBOOST_HD double children_score(const Candidate& split) const {
    if (!split.exists) return kRuledOut;
    const Regularization& limits = task(0).limits;
    const std::int64_t left_rows = left_of(split, 0).rows;
    if (lesser(left_rows, node(0).sums.rows - left_rows) < limits.min_rows) return kRuledOut;
    double sum = 0;
    double left_hessian = 0;
    double right_hessian = 0;
    for (std::uint32_t component = 0; component < size_; ++component) {
      const TreeState& state = *task(component).scratch.state;
      const Guard guard = node_.guard(task(component));
      const Sums left = left_of(split, component);
      const Sums right = node(component).sums - left;
      if (!guard.keeps_order(split.column.feature, state.limits, left, right)) return kRuledOut;
      sum += (guard.score(state.limits, left) + guard.score(state.limits, right)) * state.unit_gain();
      const double unit = power_of_two(-state.hessian_scale.split_exponent);
      left_hessian += static_cast<double>(left.hessian) * unit;
      right_hessian += static_cast<double>(right.hessian) * unit;
    }
    return lesser(left_hessian, right_hessian) < limits.min_hessian * size_ ? kRuledOut : sum;
  }

  // Ties are broken as between scalar splits, however the columns are stored.
  [[nodiscard]] SHARDBOOST_HD std::uint64_t rank_among_equals(std::uint32_t index) const {
    const Candidate split = candidate_at(index);
    const std::uint64_t feature = wave_.table.schema_order(split.column.feature);
    return std::uint64_t{split.column.is_level()} << 63 | feature << 17 | split.bin << 1 |
           std::uint64_t{split.with_missing};
  }

  SHARDBOOST_HD void raise(Bid& best, const Bid& bid) const {
    if (bid.score == kRuledOut || bid.score < best.score) return;
    if (bid.score > best.score || rank_among_equals(bid.candidate) < rank_among_equals(best.candidate))
      best = bid;
  }

  [[nodiscard]] SHARDBOOST_HD SplitCondition threshold_of(const Candidate& split) const {
    const HistogramColumn& column = split.column;
    const std::int64_t missing = rows_up_to(column, kMissingBin);
    const std::int64_t through = rows_up_to(column, split.bin);
    const std::uint32_t next =
        through == node(0).sums.rows
            ? kNoBin
            : count_leading(kLastBin, [&](std::uint32_t bin) { return rows_up_to(column, bin) <= through; });
    return SplitSearch(task(0).limits, node(0).sums)
        .condition_at(column.feature, task(0).threshold_bin(split.bin, next), through - missing, missing,
                      split.with_missing);
  }

  SHARDBOOST_HD void propose_to(std::uint32_t component, const Candidate& split, double gain) const {
    const TreeScratch& tree = task(component).scratch;
    const Sums left = left_of(split, component);
    if (!split.column.is_level()) {
      wave_.proposal(tree, node_.index, 0) = {gain, threshold_of(split), left};
      return;
    }
    const std::uint32_t feature = split.column.feature;
    const LevelTable& levels = wave_.table.levels;
    const std::uint32_t column = levels.column_of[feature];
    const HistogramColumn missing = levels.histogram_column(levels.columns[column].first_bin, wave_.planes);
    const LevelSplits splits{task(0).levels, *tree.state, feature,
                             node(0).sums,   {},          rows_up_to(missing, 0) != 0};
    wave_.proposal(tree, node_.index, wave_.level_search(column)) = {
        gain, splits.condition_of(left, 1, split.bin == kMissingBin), left};
    *wave_.proposed_levels(tree, node_.index, wave_.level_search(column)) =
        static_cast<std::uint16_t>(split.bin);
  }

  const Wave& wave_;
  HistogramColumns columns_;
  std::uint32_t size_;
  std::uint32_t first_tree_;
  std::uint32_t build_;  // among those of one component
  bool is_sibling_;
  double* scores_;  // by candidate
  SearchedNode node_;
};

}  // namespace shardboost
