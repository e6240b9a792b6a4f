#include "cpu/tree/sparse_lists.hpp"

#include <algorithm>
#include <utility>

#include "core/memory/workspace.hpp"
#include "core/tree/sparse_search.hpp"

namespace shardboost::cpu {
namespace {

constexpr std::size_t kStripeCells = 4096;

// A list names a cell by its number, under these flags.
constexpr std::uint32_t kEndsColumn = 1U << 31;
constexpr std::uint32_t kIsMissingCell = 1U << 30;
constexpr std::uint32_t kCellNumber = SparseTable::kMostCells - 1;

std::size_t sparse_slot_bytes(std::size_t cells, std::size_t cell_words) {
  constexpr std::size_t kAlignment = 64;
  const std::size_t words_and_ids = cells * (cell_words * sizeof(std::int64_t) + sizeof(std::uint32_t));
  return divide_up(words_and_ids + divide_up(cells, kStripeCells) * sizeof(std::uint32_t), kAlignment) *
         kAlignment;
}

// The first column that starts at `cell` or later.
std::uint32_t column_from(const SparseTable& table, std::size_t cell) {
  return count_leading(table.count, [&](std::uint32_t i) { return table.columns[i].first_cell < cell; });
}

// Calls work(row, its entries).
template <class Work>
void for_entries_of(const SparseTable table, std::span<const RowIndex> rows, Work work) {
  constexpr std::size_t kRowsAhead = 4;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    __builtin_prefetch(table.row_starts + rows[std::min(i + 2 * kRowsAhead, rows.size() - 1)]);
    const std::uint32_t* later =
        table.entries + table.row_starts[rows[std::min(i + kRowsAhead, rows.size() - 1)]];
    __builtin_prefetch(later);
    __builtin_prefetch(later + 16);
    const std::uint64_t* starts = table.row_starts + rows[i];
    work(rows[i], std::span(table.entries + starts[0], table.entries + starts[1]));
  }
}

}  // namespace

// One thread's work on one stripe of one build.
template <class Format>
class SparseLists::Stripe {
 public:
  using Cell = typename Format::Cell;

  Stripe(SparseLists& owner, const GrowingTree& tree, const Format& format, std::size_t stripe,
         WorkerScratch& scratch)
      : owner_(owner),
        tree_(tree),
        task_(tree.task),
        table_(tree.wave.table.sparse),
        format_(format),
        stripe_(stripe),
        first_cell_(table_.columns[owner.stripes_[stripe]].first_cell),
        cells_(table_.columns[owner.stripes_[stripe + 1]].first_cell - first_cell_),
        spare_ids_(at_least(scratch.keys, 3 * cells_)),
        spare_cells_(
            reinterpret_cast<Cell*>(at_least(scratch.cells, 2 * cells_ * sizeof(Cell) / kWordSize))) {}

  // The build's rows are in `tiles` tiles from `tile`.
  void search(const NodeBuild& build, Cell* tile, std::size_t tiles) const {
    for (std::size_t other = 1; other < tiles; ++other) {
      const Cell* part = tile + other * table_.cells;
      for (std::size_t cell = first_cell_; cell < first_cell_ + cells_; ++cell) tile[cell] += part[cell];
    }
    List own = list_of(build.node, 0);
    if (build.sibling == 0) {
      List none;
      divide<false>(tile, sampled_cells(), own, none);
    } else {
      List parent = list_in(build.parent_slot);
      parent.length = length_in(build.parent_slot);
      List sibling = list_of(build.sibling, 1);
      divide<true>(tile, parent, own, sibling);
      finish(build.sibling, sibling);
    }
    finish(build.node, own);
  }

 private:
  static constexpr std::size_t kWordSize = sizeof(std::int64_t);

  struct List {
    std::uint32_t* ids = nullptr;
    Cell* cells = nullptr;
    std::size_t length = 0;
  };

  // A slot holds all stripes' cells, then their ids, and then their lengths.
  [[nodiscard]] Cell* cells_in(std::uint32_t slot) const {
    return reinterpret_cast<Cell*>(owner_.part_of(tree_, slot));
  }
  [[nodiscard]] std::uint32_t* ids_in(std::uint32_t slot) const {
    return reinterpret_cast<std::uint32_t*>(cells_in(slot) + table_.cells);
  }
  [[nodiscard]] std::uint32_t& length_in(std::uint32_t slot) const {
    return ids_in(slot)[table_.cells + stripe_];
  }
  [[nodiscard]] List list_in(std::uint32_t slot) const {
    return {ids_in(slot) + first_cell_, cells_in(slot) + first_cell_};
  }
  [[nodiscard]] List list_of(NodeIndex node, std::size_t side) const {
    const std::uint32_t slot = task_.scratch.nodes[node].slot;
    return slot != kNoSlot ? list_in(slot) : List{spare_ids_ + side * cells_, spare_cells_ + side * cells_};
  }

  // In place of a parent's list.
  [[nodiscard]] List sampled_cells() const {
    List all{spare_ids_ + 2 * cells_};
    for (std::uint32_t column = owner_.stripes_[stripe_]; column < owner_.stripes_[stripe_ + 1]; ++column) {
      if (!task_.features.tree_has(table_.first_feature + column)) continue;
      for (std::uint32_t cell = table_.columns[column].first_cell;
           cell < table_.columns[column + 1].first_cell; ++cell)
        all.ids[all.length++] = cell | (table_.cell_bins[cell] == kMissingBin ? kIsMissingCell : 0);
      all.ids[all.length - 1] |= kEndsColumn;
    }
    return all;
  }

  // The sibling's list may lie where the parent's does. Nothing branches, since no processor could predict
  // where a column ends or whether it is kept.
  template <bool kSibling>
  [[gnu::noinline]] void divide(const Cell* tile, const List parent, List& own, List& sibling) const {
    struct Writer {
      List list;
      std::size_t column_start = 0;
      std::int64_t rows = 0;
    };
    const Format format = format_;
    const std::int64_t min_rows = task_.limits.min_rows;
    const auto write = [&](Writer& to, std::uint32_t id, const Cell& cell) {
      List& list = to.list;
      const std::int64_t rows = format.sums_at(&cell, 0).rows;
      const auto ends = static_cast<std::size_t>(static_cast<std::int32_t>(id) >> 31);  // all ones, or none
      list.ids[list.length] = id;
      list.cells[list.length] = cell;
      to.rows += rows;
      // A column's last cell stays even if it is empty, for its flag.
      list.length += (static_cast<std::size_t>(rows) | ends) != 0;
      list.length -= (list.length - to.column_start) & ends & -std::size_t{to.rows < min_rows};
      to.column_start += (list.length - to.column_start) & ends;
      to.rows &= static_cast<std::int64_t>(~ends);
    };
    Writer near{own};
    Writer far{sibling};
    for (std::size_t i = 0; i < parent.length; ++i) {
      const std::uint32_t id = parent.ids[i];
      const Cell cell = tile[id & kCellNumber];
      if constexpr (kSibling) write(far, id, parent.cells[i] - cell);
      write(near, id, cell);
    }
    own = near.list;
    sibling = far.list;
  }

  void finish(NodeIndex index, const List& list) const {
    SearchedNode searched;
    searched.index = index;
    searched.node = task_.scratch.nodes + index;
    searched.splittable = can_split(task_, searched.node->sums.rows, searched.node->depth);
    if (searched.node->slot != kNoSlot) length_in(searched.node->slot) = list.length;
    if (list.length == 0 || !searched.splittable) return;

    Split& best = task_.scratch.nodes[index].split;
    std::unique_lock lock(owner_.mutexes_[index % owner_.mutexes_.size()]);
    const double gain_so_far = best.gain;
    lock.unlock();
    SplitSearch search = searched.start_search(task_);
    for (std::size_t first = 0;;) {
      const double bar = std::max(search.bar(), search.bar_for(gain_so_far));
      first = skip_hopeless_columns(list, first, searched.node->sums, bar);
      if (first == list.length) break;
      first = search_column(search, searched, list, first);
    }
    lock.lock();
    if (sparse_split_wins(tree_.wave.table, search.best(), best)) best = search.best();
  }

  // Returns the start of the next column that could reach the bar. Unless it has a missing cell, one side of
  // each of its splits is a run of its cells from either end.
  [[nodiscard, gnu::noinline]] std::size_t skip_hopeless_columns(const List list, std::size_t first,
                                                                 const Sums total, double bar) const {
    const Format format = format_;
    const Regularization limits = task_.scratch.state->limits;
    const auto could_win = [&](const Cell& cell) {
      const Sums side = format.sums_at(&cell, 0);
      const Sums rest = total - side;
      const auto side_hessian = static_cast<double>(side.hessian);
      const auto rest_hessian = static_cast<double>(rest.hessian);
      const ChildScore score = child_score(limits, static_cast<double>(side.gradient), side_hessian,
                                           static_cast<double>(rest.gradient), rest_hessian);
      return score.numerator >= bar * score.denominator &&
             std::min(side.rows, rest.rows) >= limits.min_rows &&
             std::min(side_hessian, rest_hessian) >= limits.min_hessian;
    };
    for (std::size_t last = first; first < list.length; first = ++last) {
      if ((list.ids[first] & kIsMissingCell) != 0) break;
      Cell run = list.cells[first];
      while ((list.ids[last] & kEndsColumn) == 0) {
        if (could_win(run)) return first;
        run += list.cells[++last];
      }
      for (std::size_t i = first; i <= last; run = run - list.cells[i++]) {
        if (could_win(run)) return first;
      }
    }
    return first;
  }

  // Returns the start of the next.
  std::size_t search_column(SplitSearch& search, const SearchedNode& searched, const List& list,
                            std::size_t first) const {
    const std::uint32_t* ids = list.ids + first;
    Sums absent = searched.node->sums;
    std::uint32_t count = 0;
    do {
      absent = absent - format_.sums_at(list.cells, first + count);
    } while ((ids[count++] & kEndsColumn) == 0);
    const std::uint32_t column = column_from(table_, (ids[0] & kCellNumber) + 1) - 1;
    if (const std::uint32_t feature = table_.first_feature + column; searched.may_use(task_, feature)) {
      search_cells(
          search, task_, *searched.node, feature, table_.columns[column].absent_bin, absent, count,
          [&](std::uint32_t i) -> std::uint32_t { return table_.cell_bins[ids[i] & kCellNumber]; },
          [&](std::uint32_t i) { return format_.sums_at(list.cells, first + i); });
    }
    return first + count;
  }

  SparseLists& owner_;
  const GrowingTree& tree_;
  const TreeTask& task_;
  const SparseTable& table_;
  Format format_;
  std::size_t stripe_;
  std::size_t first_cell_;
  std::size_t cells_;
  std::uint32_t* spare_ids_;  // for two lists that are not kept, and sampled_cells()
  Cell* spare_cells_;
};

std::size_t SparseLists::planned_bytes(const Capacity& capacity) const {
  return sparse_slot_bytes(capacity.sparse_cells, capacity.planes - 1);
}

std::size_t SparseLists::start(const GrowingTree& tree, const CellFormat& format) {
  const SparseTable& table = tree.wave.table.sparse;
  cells_ = table.cells;
  row_entries_ = table.own_entries / tree.wave.table.rows;
  clean_tiles_ = 0;
  stripes_.clear();
  for (std::size_t cell = 0; cell < cells_; cell += kStripeCells)
    stripes_.push_back(column_from(table, cell));
  stripes_.push_back(table.count);
  stripes_.erase(std::unique(stripes_.begin(), stripes_.end()), stripes_.end());
  return sparse_slot_bytes(cells_, cell_words_of(format));
}

double SparseLists::cost(std::int64_t built, std::int64_t rows) const {
  constexpr double kPerEntry = 2;
  constexpr double kPerListedCell = 6;
  return static_cast<double>(built * row_entries_) * kPerEntry +
         static_cast<double>(std::min(cells_, rows * row_entries_)) * kPerListedCell;
}

void SparseLists::search(const GrowingTree& tree, const CellFormat& format,
                         std::span<const NodeBuild> builds) {
  constexpr std::size_t kLeastPieceEntries = 1 << 15;
  const std::size_t tiles = std::min<std::size_t>(tree.memory.sparse_tile_count, tree.threads.share());
  while (cells_ != 0 && !builds.empty()) {
    pieces_.clear();
    first_pieces_.assign(1, 0);
    std::size_t taken = 0;
    for (; taken < builds.size() && pieces_.size() < tiles; first_pieces_.push_back(pieces_.size())) {
      const std::span<const RowIndex> rows = tree.bag_of(builds[taken++].node);
      const std::size_t count = std::clamp<std::size_t>(
          rows.size() * row_entries_ / std::max(2 * cells_, kLeastPieceEntries), 1, tiles - pieces_.size());
      for (std::size_t i = 0; i < count; ++i) {
        pieces_.push_back(
            {{rows.data() + rows.size() * i / count, rows.data() + rows.size() * (i + 1) / count},
             count == 1});
      }
    }
    std::visit([&](const auto& own) { search_some(tree, own, builds.first(taken)); }, format);
    builds = builds.subspan(taken);
  }
}

template <class Format>
void SparseLists::search_some(const GrowingTree& tree, const Format& format,
                              std::span<const NodeBuild> builds) {
  using Cell = typename Format::Cell;
  constexpr std::size_t kCellsPerEntry = 3;  // clearing this many takes as long as finding one entry's
  const auto tile_of = [&](std::size_t piece) {
    return reinterpret_cast<Cell*>(tree.memory.sparse_tiles) + piece * cells_;
  };
  const auto* const terms = reinterpret_cast<const typename Format::Term*>(tree.memory.terms);
  tree.threads.for_each(pieces_.size(), [&](std::size_t piece, int) {
    Cell* const tile = tile_of(piece);
    if (piece >= clean_tiles_) std::fill_n(tile, cells_, Cell{});
    for_entries_of(tree.wave.table.sparse, pieces_[piece].rows, [=](RowIndex row, auto entries) {
      const Cell term = Format::cell_of(terms[row]);
#pragma GCC unroll 4
      for (const std::uint32_t cell : entries) tile[cell] += term;
    });
  });
  clean_tiles_ = std::max(clean_tiles_, pieces_.size());

  const std::size_t stripes = stripes_.size() - 1;
  tree.threads.for_each(builds.size() * stripes, [&](std::size_t item, int worker) {
    const std::size_t* pieces = &first_pieces_[item / stripes];
    Stripe<Format>(*this, tree, format, item % stripes, tree.workers[worker])
        .search(builds[item / stripes], tile_of(pieces[0]), pieces[1] - pieces[0]);
  });

  tree.threads.for_each(pieces_.size(), [&](std::size_t i, int) {
    Cell* const tile = tile_of(i);
    if (!pieces_[i].whole || pieces_[i].rows.size() * row_entries_ * kCellsPerEntry > cells_)
      return void(std::fill_n(tile, cells_, Cell{}));
    for_entries_of(tree.wave.table.sparse, pieces_[i].rows, [=](RowIndex, auto entries) {
      for (const std::uint32_t cell : entries) tile[cell] = Cell{};
    });
  });
}

}  // namespace shardboost::cpu
