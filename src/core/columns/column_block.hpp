#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "core/columns/histogram.hpp"

// A column block is one way to store columns. It owns their bytes, their cells in each histogram, and the
// routing of rows by their splits. Its header has three parts:
//
// - A view, which is a member of BinnedTable and which kernels read. It has:
//     empty(), searches()           whether it has columns, and how many splits it proposes for a node
//     routes(condition)             true in the one block that has the condition's feature
//     routing_bin(row, condition, set)  a bin that the condition sends the way that the row goes
//     histogram_columns(), histogram_column(), places(), locate()  its cells; see HistogramColumns
// - The kernels that it asks of a Backend.
// - A ColumnBlock, which fills the view and calls the kernels.
namespace shardboost {

class Arena;
class Backend;
class ColumnStorage;
class Communicator;
struct BinLayout;
struct BinnedTable;
struct Capacity;
struct Cuts;
struct Demand;
struct Load;
struct StoredRows;
struct Wave;

// What a block sizes its part of a Capacity by.
struct BlockSource {
  const ColumnStorage& storage;
  const Cuts& cuts;
  const BinLayout& layout;  // at the highest max_bin
  const Demand& demand;
  Communicator& ranks;
};

// Where a block takes its memory.
struct TableArenas {
  Arena& device;
  Arena& rows;  // for what grows with the rows, and so may be paged
};

// A block's side on the host. Its constructor takes its memory, and its calls come in the order below.
class ColumnBlock {
 public:
  using CellVisitor = std::function<void(std::size_t first_word, std::uint32_t feature)>;

  virtual ~ColumnBlock() = default;

  // Takes what is read only when max_bin changes. It lies last, so that it is the first to be paged.
  virtual void take_cold_memory(Arena& /*rows*/, const Capacity& /*capacity*/) {}

  // Sets its view in `table`, for rows that are binned by the `finest` cuts. The first three must outlive it.
  void open(Backend& backend, const ColumnStorage& storage, BinnedTable& table, const Cuts& finest) {
    backend_ = &backend;
    storage_ = &storage;
    table_ = &table;
    open_view(finest);
  }
  virtual void store(RowIndex first_row, const StoredRows& rows) = 0;
  virtual void finish_storing() {}

  // Bins its columns by `cuts`, with its cells after `cells_before` in each histogram, and returns how many
  // it has. Unless those are the finest cuts, `fine_ends` has the number of the fine bin that each threshold
  // ends.
  virtual std::size_t use_cuts(const Cuts& cuts, const Cuts* fine_ends, std::size_t cells_before) = 0;

  // In the order of their words. A cell is visited if a row of some rank may be in it.
  virtual void for_each_cell(std::uint32_t planes, const CellVisitor& visit) const = 0;

  // Adds the rows of a step's builds to its cells of Wave::built.
  virtual void build_histograms(const Wave& wave, const Load& load) = 0;
  // Once those are summed over the ranks: keeps and subtracts them, proposes splits, and leaves zeros.
  virtual void search_histograms(const Wave& wave, const Load& load) = 0;

 protected:
  Backend* backend_ = nullptr;
  const ColumnStorage* storage_ = nullptr;
  BinnedTable* table_ = nullptr;

 private:
  virtual void open_view(const Cuts& finest) = 0;
};

using ColumnBlocks = std::vector<std::unique_ptr<ColumnBlock>>;

// Collective. Needs Capacity::planes.
void size_column_blocks(Capacity& capacity, const BlockSource& source);

// Those that have columns, in the order of BinnedTable::for_each_block().
ColumnBlocks take_column_blocks(const TableArenas& arenas, const Capacity& capacity);

}  // namespace shardboost
