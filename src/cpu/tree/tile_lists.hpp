#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>
#include <vector>

#include "cpu/tree/node_histograms.hpp"

namespace shardboost::cpu {

// The dense and the categorical columns' part of one tree's histograms. Both are added up in tiles, so one
// share of a thread's work can span them.
class TileLists final : public BlockLists {
 public:
  [[nodiscard]] std::size_t planned_bytes(const Capacity& capacity) const override;
  std::size_t start(const GrowingTree& tree, const CellFormat& format) override;
  [[nodiscard]] double cost(std::int64_t built, std::int64_t rows) const override;
  void search(const GrowingTree& tree, const CellFormat& format, std::span<const NodeBuild> builds) override;

 private:
  struct Column {
    std::uint32_t feature = 0;
    std::uint32_t bins = 0;
    std::size_t offset = 0;        // of its bin in row 0, in the table or among the level codes
    std::uint32_t tile_start = 0;  // if its bins have two bytes
    std::uint32_t list_room = 0;
    std::size_t list_start = 0;
  };

  // Columns whose cells share a tile: those of one group, of several that are thinly sampled, or of
  // categories.
  struct Slice {
    std::uint32_t first = 0;
    std::uint32_t end = 0;
    std::uint32_t groups = 0;
    const void* table = nullptr;
    std::uint32_t stride = 0;
    std::uint32_t bins = 0;
    std::uint32_t cells = 0;  // of its tile
    bool two_byte = false;
    bool levels = false;
  };

  // Some rows of a build, for one slice. If they are all its rows, the same thread searches them.
  struct Piece {
    std::uint32_t build = 0;
    std::uint32_t slice = 0;
    RowRange rows;  // among the node's
    bool whole = true;
    // If it is not:
    std::uint32_t live = 0;  // live_columns(), before any of the parent's lists has become the sibling's
    std::size_t tile = 0;    // where its cells are left, in `shared_tiles_`
  };

  // Some columns of a slice that several pieces added up.
  struct Merger {
    std::size_t first_piece = 0;
    std::size_t end_piece = 0;
    std::uint32_t first = 0;
    std::uint32_t end = 0;
  };

  struct Sharing {
    std::size_t shares = 1;
    double cost = 0;  // of each
    bool cuts_slices = false;
  };

  template <class Format>
  class Searcher;

  void add_group(const BinnedTable& table, std::span<const std::uint32_t> features);
  [[nodiscard]] std::uint32_t* lengths_in(const GrowingTree& tree, std::uint32_t slot) const;
  // A bit for each column on which the parent could still be split.
  [[nodiscard]] std::uint32_t live_columns(const GrowingTree& tree, const NodeBuild& build,
                                           const Slice& slice) const;
  static double cost(const GrowingTree& tree, const NodeBuild& build, const Slice& slice);
  [[nodiscard]] Sharing choose_sharing(const GrowingTree& tree, std::span<const NodeBuild> builds) const;
  void plan_merger(std::size_t first, std::uint32_t live);
  void share_out(const GrowingTree& tree, std::span<const NodeBuild> builds);

  std::vector<Column> columns_;  // the numeric ones first
  std::vector<Slice> slices_;
  std::size_t list_entries_ = 0;
  std::uint32_t most_bins_ = 0;
  std::size_t cell_words_ = 0;

  std::vector<Piece> pieces_;
  std::vector<std::size_t> share_ends_;  // in `pieces_`
  std::vector<Merger> mergers_;
  std::vector<std::int64_t> shared_tiles_;
  std::size_t shared_words_ = 0;
  std::array<std::mutex, 16> mutexes_;  // for nodes' splits
};

}  // namespace shardboost::cpu
