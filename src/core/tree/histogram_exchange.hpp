#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/backend.hpp"
#include "core/data/device_table.hpp"
#include "core/memory/workspace.hpp"

namespace shardboost {

// The cells of the features that have lanes, in the fullest of `parts` parts of a histogram. Others need a
// single part.
std::size_t packed_part_cells(const BinLayout& layout, std::uint32_t parts);

// Empty on a lone rank.
Packing take_packing(Arena& arena, const Capacity& capacity);

// Some of a wave's trees, which take their steps together. With two lanes, one's histograms travel while the
// other's kernels run.
struct Lane {
  int number = 0;
  Wave wave{};
  Packing packing{};
  std::size_t first_build = 0;  // among those that the whole wave has room for
  bool is_one_of_two = false;
  Load load{};  // of the step that is under way
  std::size_t steps = 0;
};

// Sums each step's histograms over the ranks; see packing.hpp. Whatever it decides follows from values that
// all ranks have. On a lone rank it does nothing.
class HistogramExchange {
 public:
  HistogramExchange(Backend& backend, const Workspace& workspace, const DeviceTable& table, int rank);

  // The samples' places must be in host memory.
  void start_wave(std::span<const FeatureSample> samples);
  [[nodiscard]] std::vector<Lane> divide_into_lanes(const Wave& wave);

  // A step with builds calls these in order: before it adds up histograms, after that, before it searches
  // them, and after that.
  void plan_sums(Lane& lane);
  void start_sums(Lane& lane);
  void finish_sums(const Lane& lane);
  void share_splits(const Lane& lane);

  void end_wave();

 private:
  struct Cell {
    std::uint32_t place;
    std::uint32_t feature;
  };

  [[nodiscard]] bool is_alone() const { return packing_.ranks == 1; }
  [[nodiscard]] bool lists_serve(std::span<const FeatureSample> samples);
  // Returns the words of a part, which are `words` if the step sends every cell.
  std::size_t skip_empty_cells(Lane& lane, std::size_t words);

  Backend* backend_;
  Packing packing_;
  std::size_t part_cells_;
  std::size_t features_;
  std::vector<std::vector<Cell>> cells_;  // by part
  std::vector<std::uint8_t>
      sampled_;  // [tree][feature with a lane, and all others], as the device's lists have it
  std::vector<bool> skipping_pays_;  // by step, when it was last tried
  std::size_t waves_ = 0;
  std::size_t sent_words_ = 0;  // in this wave
  std::size_t sent_steps_ = 0;
};

}  // namespace shardboost
