#include "cpu/tree/tile_lists.hpp"

#include <algorithm>
#include <bit>
#include <boost/container/static_vector.hpp>
#include <cmath>
#include <numeric>
#include <tuple>
#include <utility>

#include "core/memory/workspace.hpp"
#include "core/tree/node_search.hpp"
#include "cpu/tree/list_search.hpp"
#include "cpu/tree/tile.hpp"

namespace shardboost::cpu {
namespace {

constexpr std::size_t kCacheLine = 64;

// Nanoseconds. They only decide how work is shared among threads.
constexpr double kCellCost = 0.5;       // of adding one row to one feature
constexpr double kEntryCost = 1.5;      // of splitting an entry of a list in two, and scanning both
constexpr double kColumnCost = 60;      // of starting and ending that
constexpr double kLeastShare = 12'000;  // less is not worth another thread

// Of a build of `built` rows whose parent has `rows`.
double cost_of(std::size_t columns, std::size_t bins, std::int64_t built, std::int64_t rows) {
  return static_cast<double>(built * columns) * kCellCost + static_cast<double>(columns) * kColumnCost +
         static_cast<double>(std::min(bins, rows * columns)) * kEntryCost;
}

std::size_t entry_bytes(std::size_t cell_words) {
  return cell_words * sizeof(std::int64_t) + sizeof(std::uint16_t);
}

// A slot holds all lists' cells, then their bins, and then their lengths.
std::size_t slot_bytes(std::size_t entries, std::size_t columns, std::size_t cell_words) {
  const std::size_t bytes = entries * entry_bytes(cell_words) + columns * sizeof(std::uint32_t);
  return (bytes / kCacheLine + 1) * kCacheLine;
}

// Ties go to a numeric feature, and then to the lower one.
bool is_better(const Split& a, const Split& b) {
  const auto merit = [](const Split& split) {
    return std::tuple(split.gain, split.condition.kind != SplitKind::levels, ~split.condition.feature);
  };
  return merit(a) > merit(b);
}

}  // namespace

// One thread's work on one slice of one build.
template <class Format>
class TileLists::Searcher {
 public:
  using Cell = typename Format::Cell;

  Searcher(TileLists& owner, const GrowingTree& tree, const Format& format, const NodeBuild& build,
           const Piece& piece, WorkerScratch& scratch)
      : owner_(owner),
        tree_(tree),
        task_(tree.task),
        format_(format),
        build_(build),
        piece_(piece),
        slice_(owner.slices_[piece.slice]),
        live_(piece.whole ? owner.live_columns(tree, build, slice_) : piece.live),
        scratch_(scratch),
        tile_(reinterpret_cast<Cell*>(at_least(scratch.tile, slice_.cells * owner.cell_words_))) {}

  void add_piece() {
    Cell* const tile = piece_.whole ? tile_ : shared_tile(piece_);
    for (std::uint32_t i = slice_.first; !piece_.whole && i < slice_.end; ++i) {
      if (is_live(i)) std::fill_n(tile + tile_start(i), owner_.columns_[i].bins, Cell{});
    }
    const auto rows =
        tree_.bag_of(build_.node).subspan(piece_.rows.begin, piece_.rows.end - piece_.rows.begin);
    slice_.two_byte ? add<std::uint16_t>(tile, rows) : add<std::uint8_t>(tile, rows);
    if (piece_.whole) search(slice_.first, slice_.end);
  }

  void merge(const Merger& merger) {
    for (std::uint32_t i = merger.first; i < merger.end; ++i) {
      for (std::size_t piece = merger.first_piece; is_live(i) && piece < merger.end_piece; ++piece) {
        auto* const total = reinterpret_cast<std::uint64_t*>(tile_ + tile_start(i));
        const auto* part =
            reinterpret_cast<const std::uint64_t*>(shared_tile(owner_.pieces_[piece]) + tile_start(i));
        const std::size_t words = owner_.columns_[i].bins * owner_.cell_words_;
        vectorized([=] { std::transform(part, part + words, total, total, std::plus()); });
      }
    }
    search(merger.first, merger.end);
  }

 private:
  // One of the two nodes.
  struct Side {
    SearchedNode searched;
    std::uint32_t slot;
    SplitSearch thresholds;
    BinList<Cell> unkept;
  };

  [[nodiscard]] Cell* shared_tile(const Piece& piece) const {
    return reinterpret_cast<Cell*>(&owner_.shared_tiles_[piece.tile]);
  }

  [[nodiscard]] Cell* cells_in(std::uint32_t slot) const {
    return reinterpret_cast<Cell*>(owner_.part_of(tree_, slot));
  }
  [[nodiscard]] std::uint16_t* bins_in(std::uint32_t slot) const {
    return reinterpret_cast<std::uint16_t*>(cells_in(slot) + owner_.list_entries_);
  }
  [[nodiscard]] BinList<Cell> list_in(std::uint32_t slot, const Column& column) const {
    return {bins_in(slot) + column.list_start, cells_in(slot) + column.list_start, column.list_room};
  }

  [[nodiscard]] bool is_live(std::uint32_t column) const {
    return (live_ >> (column - slice_.first) & 1) != 0;
  }

  [[nodiscard]] std::size_t tile_start(std::uint32_t column) const {
    if (slice_.two_byte) return owner_.columns_[column].tile_start;
    return std::popcount(live_ & ((1U << (column - slice_.first)) - 1)) * kByteLaneCells;
  }

  template <class Bin>
  void add(Cell* tile, std::span<const RowIndex> rows) const {
    if (live_ == 0) return;
    const BinnedTable& table = tree_.wave.table;
    const bool by_column = reads_columns(sizeof(Bin));
    Lanes<Bin, Cell> lanes;
    lanes.stride = by_column ? 1 : slice_.stride;
    std::size_t first = 0;
    for (std::uint32_t i = slice_.first; i < slice_.end; ++i) {
      if (!is_live(i)) continue;
      const Column& column = owner_.columns_[i];
      const std::size_t offset = by_column ? table.dense.column_cell(0, column.feature) : column.offset;
      if (lanes.count == 0) first = offset;
      if (!by_column &&
          (lanes.lines == 0 || offset - first >= lanes.line_offsets[lanes.lines - 1] + kGroupWidth))
        lanes.line_offsets[lanes.lines++] = offset - first;
      lanes.offsets[lanes.count] = offset - first;
      lanes.cells[lanes.count++] = tile + tile_start(i);
    }
    lanes.bins = static_cast<const Bin*>(by_column ? table.dense.columns : slice_.table) + first;
    add_rows<Format>(lanes, reinterpret_cast<const typename Format::Term*>(tree_.memory.terms), rows);
  }

  // True if the node's rows take far fewer cache lines in the copy by column, as they do in a large node of a
  // tree that has few features of each group.
  [[nodiscard]] bool reads_columns(std::size_t bin_bytes) const {
    const BinnedTable& table = tree_.wave.table;
    if (slice_.levels || slice_.groups == 1 || table.dense.columns == nullptr) return false;
    const auto lines = [&](std::size_t row_bytes) {
      return std::min(tree_.bag_of(build_.node).size(), table.training_rows * row_bytes / kCacheLine);
    };
    return 2 * std::popcount(live_) * lines(bin_bytes) < slice_.groups * lines(kGroupWidth * bin_bytes);
  }

  [[nodiscard]] std::uint32_t bin_at(const Column& column, std::size_t row) const {
    const std::size_t place = row * slice_.stride + column.offset;
    return slice_.two_byte ? static_cast<const std::uint16_t*>(slice_.table)[place]
                           : static_cast<const std::uint8_t*>(slice_.table)[place];
  }

  // For a node without its parent's list: ascending bins, among which are all that its rows are in.
  std::span<const std::uint16_t> possible_bins(const Column& column, std::uint16_t* bins) const {
    constexpr std::size_t kEntriesPerSortedRow = 24;  // visiting this many takes as long as sorting one row
    const std::span<const RowIndex> rows = tree_.bag_of(build_.node);
    if (rows.size() * kEntriesPerSortedRow >= column.bins) {
      std::iota(bins, bins + column.bins, 0);
      return {bins, column.bins};
    }
    bins[0] = kMissingBin;
    std::uint16_t* const end =
        std::transform(rows.begin(), rows.end(), bins + 1, [&](RowIndex row) { return bin_at(column, row); });
    std::sort(bins, end);
    return {bins, std::unique(bins, end)};
  }

  // Of the levels that the parent's list lacks.
  void clear_unlisted(const Column& column, Cell* tile) const {
    constexpr std::size_t kBytesPerRow = 48;  // clearing this many takes as long as finding one row's cell
    const std::span<const RowIndex> rows = tree_.bag_of(build_.node);
    if (rows.size() * kBytesPerRow >= column.bins * sizeof(Cell))
      return void(std::fill_n(tile, column.bins, Cell{}));
    const auto* const levels = static_cast<const std::uint16_t*>(slice_.table) + column.offset;
    for (const std::size_t stride = slice_.stride; const RowIndex row : rows)
      tile[levels[row * stride]] = Cell{};
  }

  template <bool kSibling>
  void make_lists(const Column& column, Cell* tile, std::span<const std::uint16_t> bins, const Cell* parent,
                  BinList<Cell>& own, BinList<Cell>& sibling) const {
    if (!slice_.levels) return list_values<Format, kSibling>(tile, bins, parent, own, sibling);
    const LevelOrder order(LevelSplits::one_hot(task_.levels, column.bins) ? LevelRules{} : task_.levels,
                           *task_.scratch.state);
    list_levels<Format, kSibling>(
        format_, tile, bins, parent, [order](const Sums& sums) { return order.has(sums); }, own, sibling);
    if (bins.size() < column.bins && kSibling) clear_unlisted(column, tile);
  }

  [[nodiscard]] Side side_of(NodeIndex node, BinList<Cell> unkept) const {
    SearchedNode searched;
    searched.index = node;
    searched.node = task_.scratch.nodes + node;
    searched.splittable = can_split(task_, searched.node->sums.rows, searched.node->depth);
    return {searched, searched.node->slot, searched.start_search(task_), unkept};
  }

  void search(std::uint32_t first, std::uint32_t end) {
    const std::size_t room = list_room(owner_.most_bins_, owner_.most_bins_);
    auto* const cells = reinterpret_cast<Cell*>(at_least(scratch_.cells, 2 * room * owner_.cell_words_));
    std::uint16_t* const bins = at_least(scratch_.bins, 3 * room);
    at_least(scratch_.scores, room);
    at_least(scratch_.keys, 2 * room);

    std::array sides{side_of(build_.node, {bins, cells}),
                     side_of(build_.sibling, {bins + room, cells + room})};
    const std::size_t count = build_.sibling != 0 ? 2 : 1;
    for (std::uint32_t i = first; i < end; ++i) {
      const Column& column = owner_.columns_[i];
      Cell* const tile = tile_ + tile_start(i);
      std::array<BinList<Cell>, 2> lists;
      for (std::size_t side = 0; side < count; ++side)
        lists[side] = sides[side].slot != kNoSlot ? list_in(sides[side].slot, column) : sides[side].unkept;
      lists[1].room = column.list_room;
      if (build_.sibling == 0) {
        make_lists<false>(column, tile, possible_bins(column, bins + 2 * room), nullptr, lists[0], lists[1]);
      } else if (is_live(i)) {
        const BinList<Cell> parent = list_in(build_.parent_slot, column);
        make_lists<true>(column, tile, {parent.bins, owner_.lengths_in(tree_, build_.parent_slot)[i]},
                         parent.cells, lists[0], lists[1]);
      }
      for (std::size_t side = 0; side < count; ++side) {
        if (sides[side].slot != kNoSlot) owner_.lengths_in(tree_, sides[side].slot)[i] = lists[side].length;
        if (lists[side].length != 0) search_list(sides[side], column, lists[side]);
      }
    }
    for (std::size_t side = 0; side < count; ++side)
      propose(sides[side], sides[side].thresholds.best(), nullptr);
  }

  void search_list(Side& side, const Column& column, const BinList<Cell>& list) {
    const SearchedNode& searched = side.searched;
    const bool may_use_all =
        task_.features.by_node == task_.features.by_tree && task_.interactions.words == 0;
    if (may_use_all ? !searched.splittable : !searched.may_use(task_, column.feature)) return;
    const TreeState& state = *task_.scratch.state;
    const Sums& total = searched.node->sums;
    const std::uint64_t path = searched.node->path;
    if (!slice_.levels && task_.extra_trees)
      return search_one_threshold(format_, list, column.feature, task_.drawn_bin(column.feature, path),
                                  side.thresholds);
    if (!slice_.levels)
      return search_thresholds(format_, list, column.feature, total, task_, side.thresholds,
                               scratch_.scores.data());
    const LevelSplits splits{task_.levels,
                             state,
                             column.feature,
                             total,
                             searched.guard(task_),
                             Format::stamp(list.cells[0]) != 0,
                             task_.draw(column.feature, path)};
    std::array<std::uint16_t, kMostListedLevels> listed;
    propose(side,
            search_levels(format_, list, splits, LevelSplits::one_hot(task_.levels, column.bins),
                          scratch_.keys.data(), listed.data()),
            listed.data());
  }

  void propose(const Side& side, const Split& split, const std::uint16_t* listed) {
    if (!split.exists()) return;
    const NodeIndex node = side.searched.index;
    const std::lock_guard lock(owner_.mutexes_[node % owner_.mutexes_.size()]);
    Split& best = task_.scratch.nodes[node].split;
    if (!is_better(split, best)) return;
    best = split;
    if (listed != nullptr)
      std::copy_n(listed, split.condition.bin, tree_.wave.level_set(task_.scratch, node));
  }

  TileLists& owner_;
  const GrowingTree& tree_;
  const TreeTask& task_;
  Format format_;
  const NodeBuild& build_;
  const Piece& piece_;
  const Slice& slice_;
  std::uint32_t live_;
  WorkerScratch& scratch_;
  Cell* tile_;
};

std::size_t TileLists::planned_bytes(const Capacity& capacity) const {
  std::size_t entries = 0;
  for (const std::uint32_t bins : capacity.feature_bins) entries += list_room(bins, capacity.rows);
  return slot_bytes(entries, capacity.feature_bins.size(), capacity.planes - 1);
}

std::size_t TileLists::start(const GrowingTree& tree, const CellFormat& format) {
  const BinnedTable& table = tree.wave.table;
  cell_words_ = cell_words_of(format);
  columns_.clear();
  slices_.clear();
  list_entries_ = most_bins_ = 0;
  boost::container::static_vector<std::uint32_t, kGroupWidth> group;
  for (const bool levels : {false, true}) {
    for (std::uint32_t feature = 0; feature < table.dense.features; ++feature) {
      if (table.dense.is_vacant(feature) == levels && tree.task.features.tree_has(feature))
        group.push_back(feature);
      const bool full = levels ? group.size() == kGroupWidth : (feature + 1) % kGroupWidth == 0;
      if (group.empty() || (!full && feature + 1 < table.dense.features)) continue;
      add_group(table, {group.data(), group.size()});
      group.clear();
    }
  }
  return slot_bytes(list_entries_, columns_.size(), cell_words_);
}

// `features` are the sampled ones of a group, or up to as many categorical ones.
void TileLists::add_group(const BinnedTable& table, std::span<const std::uint32_t> features) {
  constexpr std::uint32_t kMostTileCells = 16384;  // unless one feature has more
  const bool levels = table.dense.is_vacant(features.front());
  const bool two_byte = levels || table.dense.two_byte;
  bool joins = !slices_.empty() && slices_.back().levels == levels &&
               columns_.size() - slices_.back().first + features.size() <= kGroupWidth;
  if (joins) ++slices_.back().groups;
  for (const std::uint32_t feature : features) {
    const std::uint32_t bins = table.feature_bins[feature];
    const std::uint32_t cells = two_byte ? (divide_up(bins, kScanWidth) | 1) * kScanWidth : kByteLaneCells;
    if (!std::exchange(joins, true) || slices_.back().cells + cells > kMostTileCells) {
      const auto index = static_cast<std::uint32_t>(columns_.size());
      slices_.push_back({index, index, 1, levels ? table.levels.bins : table.dense.bins,
                         levels ? table.levels.count : kGroupWidth, 0, 0, two_byte, levels});
    }
    Slice& slice = slices_.back();
    columns_.push_back({feature, bins,
                        levels ? table.levels.column_of[feature] : table.dense.cell(0, feature), slice.cells,
                        list_room(bins, table.training_rows), list_entries_});
    ++slice.end;
    slice.bins += bins;
    slice.cells += cells;
    list_entries_ += columns_.back().list_room;
    most_bins_ = std::max(most_bins_, bins);
  }
}

std::uint32_t* TileLists::lengths_in(const GrowingTree& tree, std::uint32_t slot) const {
  return reinterpret_cast<std::uint32_t*>(part_of(tree, slot) + list_entries_ * entry_bytes(cell_words_));
}

std::uint32_t TileLists::live_columns(const GrowingTree& tree, const NodeBuild& build,
                                      const Slice& slice) const {
  const std::uint32_t* lengths = build.sibling != 0 ? lengths_in(tree, build.parent_slot) : nullptr;
  std::uint32_t live = 0;
  for (std::uint32_t i = slice.first; i < slice.end; ++i)
    live |= std::uint32_t{lengths == nullptr || lengths[i] != 0} << (i - slice.first);
  return live;
}

double TileLists::cost(std::int64_t built, std::int64_t rows) const {
  return cost_of(columns_.size(), list_entries_, built, rows);
}

double TileLists::cost(const GrowingTree& tree, const NodeBuild& build, const Slice& slice) {
  const Node* nodes = tree.task.scratch.nodes;
  const std::int64_t rows = nodes[build.node].sums.rows;
  const std::int64_t others = build.sibling != 0 ? nodes[build.sibling].sums.rows : 0;
  return cost_of(slice.end - slice.first, slice.bins, rows, rows + others);
}

TileLists::Sharing TileLists::choose_sharing(const GrowingTree& tree,
                                             std::span<const NodeBuild> builds) const {
  constexpr double kMostShare = 500'000;  // more shares make up for threads that are slow or late
  const double threads = tree.threads.share();
  if (threads == 1) return {};
  double total = 0;
  double largest = 0;
  for (const NodeBuild& build : builds) {
    for (const Slice& slice : slices_) {
      total += cost(tree, build, slice);
      largest = std::max(largest, cost(tree, build, slice));
    }
  }
  // Among many small slices none need be cut, and more shares cost nothing.
  const bool cuts_slices = 3 * largest > total / threads;
  const double each = cuts_slices ? std::clamp(std::floor(total / threads / kMostShare), 1.0, 4.0) : 8;
  const double shares = std::clamp(std::floor(total / kLeastShare), 1.0, threads * each);
  return {static_cast<std::size_t>(shares), total / shares, cuts_slices};
}

// Lays the builds end to end, each once per slice, and cuts that line into equal shares. So threads finish
// together whether there is one huge node or a hundred small ones, and few tiles have to be merged.
void TileLists::share_out(const GrowingTree& tree, std::span<const NodeBuild> builds) {
  constexpr std::size_t kLeastRowsPerBin = 2;  // in a piece with a tile of its own
  const Sharing sharing = choose_sharing(tree, builds);
  pieces_.clear();
  share_ends_.clear();
  mergers_.clear();
  shared_words_ = 0;
  const auto end_share = [&] {
    if (pieces_.size() > (share_ends_.empty() ? 0 : share_ends_.back()))
      share_ends_.push_back(pieces_.size());
  };
  std::size_t ended = 0;
  double left_in_share = sharing.cost;
  for (std::uint32_t build = 0; build < builds.size(); ++build) {
    const auto rows = static_cast<RowIndex>(tree.bag_of(builds[build].node).size());
    for (std::uint32_t index = 0; index < slices_.size(); ++index) {
      const Slice& slice = slices_[index];
      const double whole_cost = cost(tree, builds[build], slice);
      const std::size_t least_rows =
          sharing.cuts_slices ? kLeastRowsPerBin * slice.bins / (slice.end - slice.first) : rows;
      const std::size_t first_piece = pieces_.size();
      RowIndex done = 0;
      const auto add_piece = [&](RowIndex end) {
        if (end > done) pieces_.push_back({build, index, {std::exchange(done, end), end}});
      };
      for (; ended + 1 < sharing.shares && left_in_share < whole_cost;
           ++ended, left_in_share += sharing.cost) {
        const auto cut = static_cast<RowIndex>(left_in_share / whole_cost * rows);
        const RowIndex nearer_end = 2 * std::size_t{cut} < std::size_t{done} + rows ? done : rows;
        add_piece(cut >= done + least_rows && cut + least_rows <= rows ? cut : nearer_end);
        end_share();
      }
      add_piece(rows);
      left_in_share -= whole_cost;
      if (pieces_.size() > first_piece + 1)
        plan_merger(first_piece, live_columns(tree, builds[build], slice));
    }
  }
  end_share();
  at_least(shared_tiles_, shared_words_);
}

// For the pieces from `first` on, which make up one slice of one build.
void TileLists::plan_merger(std::size_t first, std::uint32_t live) {
  const Slice& slice = slices_[pieces_[first].slice];
  for (Piece& piece : std::span(pieces_).subspan(first)) {
    piece.whole = false;
    piece.live = live;
    piece.tile = std::exchange(shared_words_, shared_words_ + slice.cells * cell_words_);
  }
  const std::uint32_t columns = slice.end - slice.first;
  const std::uint32_t parts = std::min<std::size_t>(columns, 2 * (pieces_.size() - first));
  for (std::uint32_t part = 0; part < parts; ++part)
    mergers_.push_back({first, pieces_.size(), slice.first + columns * part / parts,
                        slice.first + columns * (part + 1) / parts});
}

void TileLists::search(const GrowingTree& tree, const CellFormat& format, std::span<const NodeBuild> builds) {
  share_out(tree, builds);
  const auto search_all = [&]<class Format>(const Format& own) {
    const auto searcher = [&](const Piece& piece, int worker) {
      return Searcher<Format>(*this, tree, own, builds[piece.build], piece, tree.workers[worker]);
    };
    tree.threads.for_each(share_ends_.size(), [&](std::size_t share, int worker) {
      for (std::size_t i = share == 0 ? 0 : share_ends_[share - 1]; i < share_ends_[share]; ++i)
        searcher(pieces_[i], worker).add_piece();
    });
    tree.threads.for_each(mergers_.size(), [&](std::size_t i, int worker) {
      searcher(pieces_[mergers_[i].first_piece], worker).merge(mergers_[i]);
    });
  };
  std::visit(search_all, format);
}

}  // namespace shardboost::cpu
