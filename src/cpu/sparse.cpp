#include <algorithm>
#include <numeric>
#include <utility>

#include "core/tree/sparse_search.hpp"
#include "cpu/cpu_backend.hpp"

namespace shardboost::cpu {
namespace {

void add_sparse_rows(const Wave& wave, const BuildPiece& piece, std::int64_t* histogram) {
  const SparseTable table = wave.table.sparse;
  const std::uint32_t planes = wave.planes;
  for (RowIndex i = piece.first; i < piece.end; ++i) {
    if (!piece.pairs[i].in_bag()) continue;
    const Sums sums = sums_of(piece.pairs[i]);
    const RowIndex row = piece.rows != nullptr ? piece.rows[i] : i;
    for (std::uint64_t entry = table.row_starts[row], end = table.row_starts[row + 1]; entry < end; ++entry) {
      std::int64_t* cell = histogram + std::size_t{table.entries[entry]} * planes;
      write_cell(cell, planes, read_cell(cell, planes, 1) + sums, 1);
    }
  }
}

}  // namespace

void CpuBackend::list_rows_of_cells(const SparseTable& table, RowIndex rows) {
  // Each cell's start is moved on as its rows arrive, and so becomes the next one's.
  std::uint64_t* const starts = table.cell_starts + 1;
  std::fill_n(table.cell_starts, table.cells + 1, 0);
  for (const std::uint32_t cell : std::span(table.entries, table.own_entries)) ++starts[cell];
  std::exclusive_scan(starts, starts + table.cells, starts, std::uint64_t{0});
  for (RowIndex row = 0; row < rows; ++row) {
    for (std::uint64_t entry = table.row_starts[row], end = table.row_starts[row + 1]; entry < end; ++entry)
      table.cell_rows[starts[table.entries[entry]]++] = row;
  }
}

void CpuBackend::build_sparse(const Wave& wave, const Load& /*load*/) {
  const std::size_t words = std::size_t{wave.table.sparse.cells} * wave.planes;
  const std::size_t row_entries = wave.table.sparse.own_entries / std::max<std::size_t>(wave.table.rows, 1);
  parallel_for(threads_, threads_, [&](std::size_t share, int worker) {
    const auto add = [&](const BuildPiece& piece) {
      std::int64_t* const histogram = wave.part(piece.histogram, wave.table.sparse);
      if (piece.whole) return add_sparse_rows(wave, piece, histogram);
      // A histogram of its own only pays if its cells are hit more than once.
      std::vector<std::int64_t>& own = scratch_[worker].histogram;
      const bool is_private = (piece.end - piece.first) * row_entries > 2 * wave.table.sparse.cells;
      if (is_private) add_sparse_rows(wave, piece, at_least(own, words));
      const std::lock_guard lock(mutex_for(histogram));
      if (!is_private) return add_sparse_rows(wave, piece, histogram);
      for (std::size_t word = 0; word < words; ++word) histogram[word] += std::exchange(own[word], 0);
    };
    for_each_piece(wave, share, threads_, add, {.windows = 1});
  });
}

void CpuBackend::search_sparse(const Wave& wave, const Load& load) {
  const std::uint32_t columns = wave.table.sparse.count;
  const std::size_t shares =
      std::clamp(4 * threads_ / load.builds, 1U, divide_up(columns, kLeastShareColumns));
  parallel_for(load.builds * shares, threads_, [&](std::size_t item, int) {
    const SparseSearch search(wave, item / shares);
    Split own;
    Split sibling;
    std::unique_lock lock(mutexes_[item / shares % mutexes_.size()]);
    const SparseSearch::Gains proposed = search.proposed_gains();
    lock.unlock();
    search.search(columns * (item % shares) / shares, columns * (item % shares + 1) / shares, 1, proposed,
                  own, sibling);
    lock.lock();
    search.propose(false, own);
    search.propose(true, sibling);
  });
}

}  // namespace shardboost::cpu
