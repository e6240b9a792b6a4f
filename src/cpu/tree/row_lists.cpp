#include <algorithm>
#include <atomic>
#include <boost/container/small_vector.hpp>
#include <utility>

#include "core/tree/team.hpp"
#include "cpu/derivatives.hpp"
#include "cpu/tree/growing_tree.hpp"
#include "cpu/vectorized.hpp"

namespace shardboost::cpu {
namespace {

constexpr RowIndex kLeastPieceRows = 8192;  // fewer are not worth another thread

// A part of the list that one thread divides. It lays the rows that go left from the start of the same part
// of the spare list, and those that go right backwards from its end. Once all counts are known, they are
// moved home.
struct ListPiece {
  RowRange range;
  NodeIndex node = 0;
  std::uint32_t list = 0;  // of NodeRows
  bool whole = false;
  RowIndex lefts = 0;
  RowIndex rights = 0;
  RowIndex left_home = 0;
  RowIndex right_home = 0;
};

using ListPieces = boost::container::small_vector<ListPiece, 128>;

void cut_into_pieces(ListPieces& pieces, const ListPiece& all, std::size_t piece_rows) {
  const std::size_t rows = all.range.end - all.range.begin;
  const std::size_t count = std::max<std::size_t>(rows / piece_rows, 1);
  for (std::size_t i = 0; i < count; ++i) {
    ListPiece& piece = pieces.emplace_back(all);
    piece.range = {static_cast<RowIndex>(all.range.begin + rows * i / count),
                   static_cast<RowIndex>(all.range.begin + rows * (i + 1) / count)};
    piece.whole = count == 1;
  }
}

// Returns the ranges of the left rows and the right ones.
std::array<RowRange, 2> find_homes(std::span<ListPiece> pieces) {
  const RowIndex begin = pieces.front().range.begin;
  RowIndex next = begin;
  for (ListPiece& piece : pieces) piece.left_home = std::exchange(next, next + piece.lefts);
  const RowIndex middle = next;
  for (ListPiece& piece : pieces) piece.right_home = std::exchange(next, next + piece.rights);
  return {{{begin, middle}, {middle, next}}};
}

void move_home(const TreeMemory& memory, const ListPiece& piece) {
  const RowIndex* const end = memory.spare_list + piece.range.end;
  std::copy_n(memory.spare_list + piece.range.begin, piece.lefts, memory.list + piece.left_home);
  vectorized([&] { std::reverse_copy(end - piece.rights, end, memory.list + piece.right_home); });
}

// It does not branch on a row, since no processor could predict which way it goes.
template <class GoesLeft>
[[gnu::noinline]] void divide(const TreeMemory& memory, ListPiece& piece, GoesLeft goes_left) {
  const RowIndex* const rows = memory.list + piece.range.begin;
  RowIndex* const spare = memory.spare_list + piece.range.begin;
  const std::size_t count = piece.range.end - piece.range.begin;
  std::size_t lefts = 0;
#pragma GCC unroll 4
  for (std::size_t i = 0; i < count; ++i) {
    const RowIndex row = rows[i];
    spare[lefts] = spare[count - 1 - i + lefts] = row;
    lefts += goes_left(row);
  }
  piece.lefts = lefts;
  piece.rights = count - lefts;
}

// It serves any column block. Those that know a quicker way follow.
template <class Block>
void divide_by(const Block& block, const GrowingTree& tree, ListPiece& piece, SplitCondition condition,
               WorkerScratch& /*scratch*/) {
  const std::uint16_t* const set = tree.wave.level_set(tree.task.scratch, piece.node);
  divide(tree.memory, piece,
         [&](RowIndex row) { return condition.goes_left(block.routing_bin(row, condition, set)); });
}

template <class Bin>
void divide_by_threshold(const DenseTable& dense, const GrowingTree& tree, ListPiece& piece,
                         SplitCondition condition) {
  // The bins that go left are a range, so one comparison finds them.
  const std::uint32_t first = condition.goes_left(kMissingBin) ? kMissingBin : kMissingBin + 1;
  const std::uint32_t count = condition.bin + 1 - first;
  if (dense.columns != nullptr) {
    const Bin* bins = static_cast<const Bin*>(dense.columns) + dense.column_cell(0, condition.feature);
    return divide(tree.memory, piece, [=](std::size_t row) { return bins[row] - first < count; });
  }
  const Bin* bins = static_cast<const Bin*>(dense.bins) + dense.cell(0, condition.feature);
  divide(tree.memory, piece, [=](std::size_t row) { return bins[row * kGroupWidth] - first < count; });
}

void divide_by(const DenseTable& dense, const GrowingTree& tree, ListPiece& piece, SplitCondition condition,
               WorkerScratch& /*scratch*/) {
  if (dense.two_byte) return divide_by_threshold<std::uint16_t>(dense, tree, piece, condition);
  divide_by_threshold<std::uint8_t>(dense, tree, piece, condition);
}

void divide_by(const LevelTable& block, const GrowingTree& tree, ListPiece& piece, SplitCondition condition,
               WorkerScratch& scratch) {
  std::uint8_t* const goes_left =
      at_least(scratch.goes_left, tree.wave.table.feature_bins[condition.feature]);
  const std::span listed(tree.wave.level_set(tree.task.scratch, piece.node), condition.bin);
  for (const std::uint16_t bin : listed) goes_left[bin] = 1;
  goes_left[kMissingBin] = condition.missing_left ? 1 : 0;
  const std::uint16_t* levels = &block.bin(0, block.column_of[condition.feature]);
  divide(tree.memory, piece,
         [=, stride = block.count](std::size_t row) { return goes_left[levels[row * stride]]; });
  for (const std::uint16_t bin : listed) goes_left[bin] = 0;
}

// Marks the rows whose entries send them the other way than an absent cell would, unless they are so many
// that looking up each of the piece's rows is quicker.
void divide_by(const SparseTable& table, const GrowingTree& tree, ListPiece& piece, SplitCondition condition,
               WorkerScratch& scratch) {
  constexpr std::size_t kMarksPerLookup = 24;
  const SparseColumn* column = table.columns + (condition.feature - table.first_feature);
  const std::span<const RowIndex> rows = tree.rows(piece.range);
  if (rows.size() * kMarksPerLookup <
      table.cell_starts[column[1].first_cell] - table.cell_starts[column->first_cell]) {
    return divide_by<SparseTable>(table, tree, piece, condition, scratch);
  }
  const bool absent_left = condition.goes_left(column->absent_bin);
  std::uint8_t* const marks = at_least(scratch.marks, tree.wave.table.rows);
  const auto set_marks = [&](std::uint8_t mark) {
    for (std::uint32_t cell = column->first_cell; cell < column[1].first_cell; ++cell) {
      if (condition.goes_left(table.cell_bins[cell]) == absent_left) continue;
      const RowIndex* first = table.cell_rows + table.cell_starts[cell];
      const RowIndex* const end = table.cell_rows + table.cell_starts[cell + 1];
      for (first = std::lower_bound(first, end, rows.front()); first != end && *first <= rows.back(); ++first)
        marks[*first] = mark;
    }
  };
  set_marks(1);
  divide(tree.memory, piece, [=, flip = absent_left ? 1 : 0](RowIndex row) { return marks[row] ^ flip; });
  set_marks(0);
}

void find_homes_in_children(const GrowingTree& tree, std::span<ListPiece> pieces) {
  const NodeIndex left = tree.task.scratch.routes[pieces.front().node].left;
  const std::array<RowRange, 2> homes = find_homes(pieces);
  for (const NodeIndex side : {0, 1}) tree.memory.node_rows[left + side][pieces.front().list] = homes[side];
}

void find_positions(const BinnedTable& table, const TreeTask& task, RowIndex first,
                    std::span<std::uint32_t> positions) {
  const auto find_all = [&](const BinnedTable own_table, const TreeTask own_task) {
    for (std::size_t i = 0; i < positions.size(); ++i)
      positions[i] = starting_position(own_table, own_task, first + i);
  };
  if (task.goss.is_on() || task.samples_by_class || first + positions.size() > table.training_rows)
    return find_all(table, task);
  // The compiler can vectorize once a row's position depends on nothing but its role and its hash.
  vectorized([&] {
    BinnedTable all_train;
    all_train.first_row = table.first_row;
    all_train.training_rows = ~RowIndex{0};
    TreeTask sampling;
    sampling.sample_rows = true;
    sampling.row_sample_key = task.row_sample_key;
    sampling.row_sample_bound = task.row_sample_bound;
    if (task.sample_rows) {
      find_all(all_train, sampling);
    } else {
      std::ranges::fill(positions, 0);
    }
    if (task.roles == nullptr) return;
    const Role* const roles = task.roles + first;
    const bool follow = task.follow_held_out;
    for (std::size_t i = 0; i < positions.size(); ++i) {
      const std::uint32_t elsewhere = untrained_position(roles[i], follow);
      positions[i] = roles[i] == Role::train ? positions[i] : elsewhere;
    }
  });
}

// Lists a piece of the table's rows, those in the bag on the left. Stores their derivatives, with zeros for
// the others, and counts their exponents.
void start_piece(const GrowingTree& tree, ListPiece& piece) {
  constexpr RowIndex kBlockRows = 512;
  constexpr std::size_t kCopies = 4;  // so that rows with the same exponent need not wait for each other
  const BinnedTable& table = tree.wave.table;
  std::array<std::array<std::uint16_t, kExponentWords>, kCopies> counts{};
  RowIndex* left = tree.memory.spare_list + piece.range.begin;
  RowIndex* right = tree.memory.spare_list + piece.range.end;
  for (RowIndex first = piece.range.begin, count = 0; first < piece.range.end; first += count) {
    const bool trains = first < table.training_rows;
    count = std::min(kBlockRows,
                     (trains ? std::min(table.training_rows, piece.range.end) : piece.range.end) - first);
    std::array<std::uint32_t, kBlockRows> positions;
    find_positions(table, tree.task, first, std::span(positions).first(count));
    for (RowIndex i = 0; i < count; ++i) {
      *left = right[-1] = first + i;
      left += positions[i] == 0 ? 1 : 0;
      right -= positions[i] == kOutOfBag ? 1 : 0;
    }
    if (!trains) continue;

    Derivatives* const exact = tree.memory.derivatives + first;
    find_derivatives(table, tree.task, first, {exact, count});
    std::array<std::uint32_t, kBlockRows> gradient_bins;
    std::array<std::uint32_t, kBlockRows> hessian_bins;
    vectorized([&, exact, count] {
      for (std::size_t i = 0; i < count; ++i) {
        const std::uint64_t kept = positions[i] == 0 ? ~std::uint64_t{0} : 0;
        exact[i].gradient = bits_as<double>(bits_as<std::uint64_t>(exact[i].gradient) & kept);
        exact[i].hessian = bits_as<double>(bits_as<std::uint64_t>(exact[i].hessian) & kept);
        gradient_bins[i] = exponent_bin(exact[i].gradient);
        hessian_bins[i] = kExponentBins + exponent_bin(exact[i].hessian);
      }
    });
    const auto count_all = [&](const std::array<std::uint32_t, kBlockRows>& bins) {
      std::size_t i = 0;
      for (; i + kCopies <= count; i += kCopies) {
        for (std::size_t copy = 0; copy < kCopies; ++copy) ++counts[copy][bins[i + copy]];
      }
      for (; i < count; ++i) ++counts[0][bins[i]];
    };
    count_all(gradient_bins);
    if (!tree.task.unit_hessian) count_all(hessian_bins);
  }
  piece.lefts = left - (tree.memory.spare_list + piece.range.begin);
  piece.rights = tree.memory.spare_list + piece.range.end - right;
  for (std::size_t copy = 1; copy < kCopies; ++copy) {
    for (std::size_t word = 0; word < kExponentWords; ++word) counts[0][word] += counts[copy][word];
  }
  for (std::size_t word = 0; word < kExponentWords; ++word) {
    if (counts[0][word] != 0) std::atomic_ref(tree.wave.exponent_histogram[word]) += counts[0][word];
  }
}

struct TermTotals {
  std::int64_t gradient = 0;
  std::int64_t gradient_size = 0;
  std::int64_t hessian = 0;
};

template <class Format>
void quantize_rows(const GrowingTree& tree, const Format& format, RowRange range, TermTotals& totals) {
  constexpr bool kHessians = !std::is_same_v<Format, PackedFormat<false>>;
  TermTotals sums;
  vectorized([&] {
    const Format own_format = format;
    const TreeState state = *tree.task.scratch.state;
    const Derivatives* const exact = tree.memory.derivatives;
    auto* const terms = reinterpret_cast<typename Format::Term*>(tree.memory.terms);
    const std::uint64_t key = tree.task.rounding_key;
    const std::int64_t first_row = tree.wave.table.first_row;
    const std::size_t end = std::min(range.end, tree.wave.table.training_rows);
    TermTotals own;
    for (std::size_t row = range.begin; row < end; ++row) {
      const Sums term = sums_of(quantize_pair(state, exact[row], hash_of(key, first_row + row)));
      own_format.set_term(terms, row, term.gradient, term.hessian);
      own.gradient += term.gradient;
      own.gradient_size += greater(term.gradient, -term.gradient);
      if constexpr (kHessians) own.hessian += term.hessian;
    }
    sums = own;
  });
  std::atomic_ref(totals.gradient) += sums.gradient;
  std::atomic_ref(totals.gradient_size) += sums.gradient_size;
  std::atomic_ref(totals.hessian) += sums.hessian;
}

template <class Packed>
CellFormat quantize_root(const GrowingTree& tree, std::span<const ListPiece> pieces) {
  const auto rows = static_cast<RowIndex>(tree.bag_of(0).size());
  const Packed packed(rows);
  TermTotals totals;
  tree.threads.for_each(pieces.size(), [&](std::size_t i, int) {
    move_home(tree.memory, pieces[i]);
    quantize_rows(tree, packed, pieces[i].range, totals);
  });
  *tree.wave.root_sums = {totals.gradient, tree.task.unit_hessian ? rows : totals.hessian, rows};
  // No set of rows adds up to more than all those of one sign.
  const std::int64_t largest = totals.gradient_size / 2 + std::abs(totals.gradient) / 2 + 1;
  if (packed.holds(largest, totals.hessian)) return packed;
  totals = {};
  tree.threads.for_each(
      pieces.size(), [&](std::size_t i, int) { quantize_rows(tree, WideFormat{}, pieces[i].range, totals); });
  return WideFormat{};
}

}  // namespace

CellFormat start_tree(const GrowingTree& tree) {
  constexpr std::size_t kMostPieceRows = 1 << 15;  // a piece has less than twice this, which 16 bits count
  const RowIndex rows = tree.wave.table.rows;
  const std::size_t share = tree.threads.share();
  ListPieces pieces;
  cut_into_pieces(pieces, {.range = {0, rows}},
                  std::clamp<std::size_t>(rows / (2 * share - 1), kLeastPieceRows / 2, kMostPieceRows));
  tree.threads.for_each(pieces.size(), [&](std::size_t i, int) { start_piece(tree, pieces[i]); });
  choose_scales(SerialTeam{}, tree.wave, 0, tree.wave.exponents_of(0));
  if (tree.task.scratch.state->step.diverged_trees != 0) {
    tree.memory.node_rows[0] = {};
    return WideFormat{};
  }
  const std::span all(pieces.data(), pieces.size());
  tree.memory.node_rows[0] = find_homes(all);
  return tree.task.unit_hessian ? quantize_root<PackedFormat<false>>(tree, all)
                                : quantize_root<PackedFormat<true>>(tree, all);
}

void partition_rows(const GrowingTree& tree, std::span<const NodeIndex> nodes) {
  std::size_t rows = 0;
  for (const NodeIndex node : nodes) {
    for (const RowRange range : tree.memory.node_rows[node]) rows += range.end - range.begin;
  }
  const std::size_t share = rows < 2 * std::size_t{kLeastPieceRows} ? 1 : tree.threads.share();
  const std::size_t piece_rows = std::max<std::size_t>(rows / (2 * share - 1), kLeastPieceRows);
  ListPieces pieces;
  for (const NodeIndex node : nodes) {
    for (const std::uint32_t list : {0, 1})
      cut_into_pieces(pieces, {tree.memory.node_rows[node][list], node, list}, piece_rows);
  }

  const auto divide_piece = [&](std::size_t i, int worker) {
    ListPiece& piece = pieces[i];
    const SplitCondition condition = tree.task.scratch.nodes[piece.node].split.condition;
    tree.wave.table.for_each_block([&](const auto& block) {
      if (piece.range.begin != piece.range.end && block.routes(condition))
        divide_by(block, tree, piece, condition, tree.workers[worker]);
    });
    if (!piece.whole) return;
    find_homes_in_children(tree, {&piece, 1});
    move_home(tree.memory, piece);
  };
  tree.threads.for_each(pieces.size(), divide_piece, share > 1);

  pieces.erase(std::remove_if(pieces.begin(), pieces.end(), std::mem_fn(&ListPiece::whole)), pieces.end());
  for (std::size_t first = 0, end = 0; first < pieces.size(); first = end) {
    while (end < pieces.size() && pieces[end].node == pieces[first].node &&
           pieces[end].list == pieces[first].list)
      ++end;
    find_homes_in_children(tree, {&pieces[first], end - first});
  }
  tree.threads.for_each(pieces.size(), [&](std::size_t i, int) { move_home(tree.memory, pieces[i]); });
}

}  // namespace shardboost::cpu
