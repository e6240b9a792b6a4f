#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>
#include <vector>

#include "cpu/tree/sparse_lists.hpp"

namespace shardboost::cpu {

// The bytes of a histogram of all dense features, in the usual format.
std::size_t histogram_bytes(std::span<const std::uint32_t> feature_bins, std::size_t rows, bool hessians);

// The histograms of one tree at a time, laid out for the features that it sampled; see bin_list.hpp.
class NodeHistograms {
 public:
  void start(const GrowingTree& tree, const CellFormat& format);

  // How many can be kept at once.
  [[nodiscard]] std::uint32_t slots() const { return slots_; }

  // About how many nanoseconds search() takes for a build of `built` rows whose parent has `rows`.
  [[nodiscard]] double cost(std::int64_t built, std::int64_t rows) const;

  // Gives each node that can be split its best split, and keeps the histogram of each that has a slot.
  void search(const GrowingTree& tree, std::span<const NodeBuild> builds);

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
  struct Block {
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

  // Some rows of a build, for one block. If they are all its rows, the same thread searches them.
  struct Piece {
    std::uint32_t build = 0;
    std::uint32_t block = 0;
    RowRange rows;  // among the node's
    bool whole = true;
    // If it is not:
    std::uint32_t live = 0;  // live_columns(), before any of the parent's lists has become the sibling's
    std::size_t tile = 0;    // where its cells are left, in `shared_tiles_`
  };

  // Some columns of a block that several pieces added up.
  struct Merger {
    std::size_t first_piece = 0;
    std::size_t end_piece = 0;
    std::uint32_t first = 0;
    std::uint32_t end = 0;
  };

  struct Sharing {
    std::size_t shares = 1;
    double cost = 0;  // of each
    bool cuts_blocks = false;
  };

  template <class Format>
  class Searcher;

  void add_group(const BinnedTable& table, std::span<const std::uint32_t> features);
  [[nodiscard]] std::uint32_t* lengths_in(const GrowingTree& tree, std::uint32_t slot) const;
  // A bit for each column on which the parent could still be split.
  [[nodiscard]] std::uint32_t live_columns(const GrowingTree& tree, const NodeBuild& build,
                                           const Block& block) const;
  static double cost(const GrowingTree& tree, const NodeBuild& build, const Block& block);
  [[nodiscard]] Sharing choose_sharing(const GrowingTree& tree, std::span<const NodeBuild> builds) const;
  void plan_merger(std::size_t first, std::uint32_t live);
  void share_out(const GrowingTree& tree, std::span<const NodeBuild> builds);

  CellFormat format_ = WideFormat{};
  std::vector<Column> columns_;  // the numeric ones first
  std::vector<Block> blocks_;
  std::size_t list_entries_ = 0;
  std::uint32_t most_bins_ = 0;
  std::size_t cell_words_ = 0;
  std::size_t slot_bytes_ = 0;
  std::uint32_t slots_ = 0;
  SparseLists sparse_;

  std::vector<Piece> pieces_;
  std::vector<std::size_t> share_ends_;  // in `pieces_`
  std::vector<Merger> mergers_;
  std::vector<std::int64_t> shared_tiles_;
  std::size_t shared_words_ = 0;
  std::array<std::mutex, 16> mutexes_;  // for nodes' splits
};

}  // namespace shardboost::cpu
