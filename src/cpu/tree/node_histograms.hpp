#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "cpu/tree/growing_tree.hpp"

namespace shardboost::cpu {

// The part of one tree's histograms that belongs to a column block, or to blocks that are added up alike.
class BlockLists {
 public:
  virtual ~BlockLists() = default;

  // About its bytes in a slot, before it is known which features a tree samples.
  [[nodiscard]] virtual std::size_t planned_bytes(const Capacity& capacity) const = 0;

  // Lays its lists out for a tree, and returns their bytes in a slot.
  virtual std::size_t start(const GrowingTree& tree, const CellFormat& format) = 0;

  // Its part of slot i is at `offset` + i * `stride` in the tree's histograms.
  void place(std::size_t offset, std::size_t stride) {
    offset_ = offset;
    stride_ = stride;
  }

  // As in NodeHistograms. A node keeps the split that it has if that is better.
  [[nodiscard]] virtual double cost(std::int64_t built, std::int64_t rows) const = 0;
  virtual void search(const GrowingTree& tree, const CellFormat& format,
                      std::span<const NodeBuild> builds) = 0;

 protected:
  [[nodiscard]] std::byte* part_of(const GrowingTree& tree, std::uint32_t slot) const {
    return tree.memory.histograms + offset_ + slot * stride_;
  }

 private:
  std::size_t offset_ = 0;
  std::size_t stride_ = 0;
};

// The histograms of one tree at a time, laid out for the features that it sampled; see bin_list.hpp.
class NodeHistograms {
 public:
  NodeHistograms();

  // Of a slot for all features, in the usual format.
  [[nodiscard]] std::size_t planned_bytes(const Capacity& capacity) const;

  void start(const GrowingTree& tree, const CellFormat& format);

  // How many can be kept at once.
  [[nodiscard]] std::uint32_t slots() const { return slots_; }

  // About how many nanoseconds search() takes for a build of `built` rows whose parent has `rows`.
  [[nodiscard]] double cost(std::int64_t built, std::int64_t rows) const;

  // Gives each node that can be split its best split, and keeps the histogram of each that has a slot.
  void search(const GrowingTree& tree, std::span<const NodeBuild> builds);

 private:
  std::array<std::unique_ptr<BlockLists>, 2> parts_;
  CellFormat format_ = WideFormat{};
  std::uint32_t slots_ = 0;
};

}  // namespace shardboost::cpu
