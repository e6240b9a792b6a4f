#pragma once

#include <cstddef>
#include <cstdint>

#include "core/tree/node_search.hpp"

// The split search on sparse columns. A node's absent bin is its total less the column's cells, which is
// exact in integers, so it finds what the search of a dense column would.
namespace shardboost {

// Shows `search` every threshold of one column. It has `count` cells, of ascending bin_at(i), and sums_at(i)
// may be empty. `absent` sums the node's other rows.
template <class BinAt, class SumsAt>
SHARDBOOST_HD void search_cells(SplitSearch& search, const TreeTask& task, const Node& node,
                                std::uint32_t feature, std::uint32_t absent_bin, const Sums& absent,
                                std::uint32_t count, BinAt bin_at, SumsAt sums_at) {
  std::uint32_t i = 0;
  Sums missing = absent_bin == kMissingBin ? absent : Sums{};
  if (bin_at(0) == kMissingBin) missing = sums_at(i++);
  bool absent_waits = absent_bin != kMissingBin && absent.rows != 0;
  Sums below;
  if (task.extra_trees) {
    const std::uint32_t drawn = task.drawn_bin(feature, node.path);
    if (absent_waits && absent_bin <= drawn) below = absent;
    for (; i < count && bin_at(i) <= drawn; ++i) below += sums_at(i);
    return search.consider(feature, drawn, below, missing);
  }
  for (std::uint32_t bin = kNoBin;;) {
    Sums sums;
    while (i < count && (sums = sums_at(i)).rows == 0) ++i;
    std::uint32_t next = i < count ? bin_at(i) : kNoBin;
    if (absent_waits && absent_bin <= next) {
      absent_waits = false;
      next = absent_bin;
      sums = absent;
    } else {
      ++i;
    }
    if (bin != kNoBin && next != bin) search.consider(feature, task.threshold_bin(bin, next), below, missing);
    if (next == kNoBin) return;
    below += sums;
    bin = next;
  }
}

// Ties go to a numeric feature, and then to the one that is lower in the schema.
SHARDBOOST_HD bool sparse_split_wins(const BinnedTable& table, const Split& sparse, const Split& other) {
  if (sparse.gain != other.gain || !sparse.exists()) return sparse.gain > other.gain;
  return other.condition.kind == SplitKind::levels ||
         table.schema_order(sparse.condition.feature) < table.schema_order(other.condition.feature);
}

// A step's search of sparse columns is cut into about this many shares, or one for each build.
inline constexpr std::uint32_t kSparseShares = 2048;
inline constexpr std::uint32_t kLeastShareColumns = 256;

// The sparse part of a built histogram, and the one or two nodes that it serves.
class SparseSearch {
 public:
  SHARDBOOST_HD SparseSearch(const Wave& wave, std::uint32_t index) : wave_(wave) {
    const WorkItem work = wave.locate_build(index);
    task_ = wave.tasks + work.tree;
    built_ = wave.part(wave.part(wave.built, index, 0), wave.table.sparse);
    const Build build = task_->scratch.builds[work.index];
    own_ = SearchedNode(wave, *task_, build.node, 0);
    if (own_.kept != nullptr) kept_ = wave.part(own_.kept, wave.table.sparse);
    if (build.sibling == 0) return;
    sibling_ = SearchedNode(wave, *task_, build.sibling, 0);
    remainder_ = wave.part(wave.part(task_->scratch.slots, sibling_.node->slot, 0), wave.table.sparse);
  }

  struct Gains {
    double own;
    double sibling;
  };

  // A split that gains less would be proposed in vain.
  [[nodiscard]] SHARDBOOST_HD Gains proposed_gains() const {
    return {own_.splittable ? best_proposal(own_).gain : 0,
            sibling_.splittable ? best_proposal(sibling_).gain : 0};
  }

  // Searches columns first, first + stride, ... below `end` for both nodes. On the way it keeps the built
  // cells, turns the parent's into the sibling's, and leaves zeros behind.
  SHARDBOOST_HD void search(std::uint32_t first, std::uint32_t end, std::uint32_t stride, Gains proposed,
                            Split& own_best, Split& sibling_best) const {
    const std::uint32_t planes = wave_.planes;
    const std::int64_t min_rows = task_->limits.min_rows;
    SplitSearch own = own_.start_search(*task_);
    SplitSearch sibling = remainder_ != nullptr ? sibling_.start_search(*task_) : own;
    own.raise_bar(proposed.own);
    sibling.raise_bar(proposed.sibling);
    for (std::uint32_t column = first; column < end; column += stride) {
      const std::size_t begin = std::size_t{wave_.table.sparse.columns[column].first_cell} * planes;
      const std::size_t stop = std::size_t{wave_.table.sparse.columns[column + 1].first_cell} * planes;
      Entries own_entries;
      Entries sibling_entries;
      for (std::size_t word = begin; word < stop; word += planes) {
        const Sums cell = read_cell(built_ + word, planes, 1);
        const Sums rest = remainder_ != nullptr ? read_cell(remainder_ + word, planes, 1) - cell : Sums{};
        if (kept_ != nullptr) write_cell(kept_ + word, planes, cell, 1);
        if (remainder_ != nullptr && cell.rows != 0) write_cell(remainder_ + word, planes, rest, 1);
        own_entries.add(cell);
        sibling_entries.add(rest);
      }
      if (own_entries.may_win(own, min_rows)) search_column(own, own_, column, built_, own_entries.sums);
      if (sibling_entries.may_win(sibling, min_rows))
        search_column(sibling, sibling_, column, remainder_, sibling_entries.sums);
      for (std::size_t word = begin; own_entries.cells != 0 && word < stop; ++word) built_[word] = 0;
    }
    own_best = own.best();
    sibling_best = sibling.best();
  }

  // Puts a node's best sparse split in the place of its groups' best proposal, if it is better.
  SHARDBOOST_HD void propose(bool of_sibling, const Split& split) const {
    if (!split.exists()) return;
    Split& best = best_proposal(of_sibling ? sibling_ : own_);
    if (sparse_split_wins(wave_.table, split, best)) best = split;
  }

 private:
  // A node's, in one column.
  struct Entries {
    Sums sums;
    std::uint32_t cells = 0;  // that have any

    SHARDBOOST_HD void add(const Sums& cell) {
      sums += cell;
      cells += cell.rows != 0 ? 1 : 0;
    }
    // One side of any split has only rows with entries. Most columns have one cell, and so one split.
    [[nodiscard]] SHARDBOOST_HD bool may_win(const SplitSearch& search, std::int64_t min_rows) const {
      return sums.rows >= min_rows && (cells > 1 || search.reaches_bar(sums));
    }
  };

  [[nodiscard]] SHARDBOOST_HD Split& best_proposal(const SearchedNode& node) const {
    Split* proposals = &wave_.proposal(task_->scratch, node.index, 0);
    Split* best = proposals;
    for (std::uint32_t group = 1; group < wave_.table.dense.groups(); ++group) {
      if (proposals[group].gain > best->gain) best = proposals + group;
    }
    return *best;
  }

  SHARDBOOST_HD void search_column(SplitSearch& search, const SearchedNode& node, std::uint32_t column,
                                   const std::int64_t* histogram, const Sums& entries) const {
    const SparseTable& table = wave_.table.sparse;
    const std::uint32_t feature = table.first_feature + column;
    if (!node.may_use(*task_, feature)) return;
    const std::uint32_t planes = wave_.planes;
    const std::uint32_t first = table.columns[column].first_cell;
    const std::uint16_t* bins = table.cell_bins + first;
    const std::int64_t* cells = histogram + std::size_t{first} * planes;
    search_cells(
        search, *task_, *node.node, feature, table.columns[column].absent_bin, node.node->sums - entries,
        table.columns[column + 1].first_cell - first,
        [=](std::uint32_t i) -> std::uint32_t { return bins[i]; },
        [=](std::uint32_t i) { return read_cell(cells + i * planes, planes, 1); });
  }

  const Wave& wave_;
  const TreeTask* task_;
  std::int64_t* built_;
  std::int64_t* kept_ = nullptr;
  std::int64_t* remainder_ = nullptr;  // the parent's, which becomes the sibling's, if there is one
  SearchedNode own_;
  SearchedNode sibling_;
};

}  // namespace shardboost
