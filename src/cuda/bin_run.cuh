#pragma once

#include "core/tree/node_search.hpp"
#include "cuda/histogram_tile.cuh"

namespace shardboost::cuda {

inline constexpr std::uint32_t kBuildWarps = kBuildThreads / kWarpSize;

// A thread's run of one feature's bins. Each word is the sum of those in the tile and in the built histogram.
// That is only read if the run has spilled into it.
template <std::uint32_t kPlanes>
class BinRun {
 public:
  __device__ BinRun(const HistogramSearch& item, bool spilled)
      : first_(lesser(warp_index() * divide_up(item.bins, kBuildWarps), item.bins)),
        end_(lesser(first_ + divide_up(item.bins, kBuildWarps), item.bins)),
        rest_(item.built),
        spilled_(spilled) {}

  // Takes the run from `parent`'s and keeps it in `kept`, where those are given. Returns its sums.
  __device__ Sums subtract_and_keep(const std::int64_t* parent, std::int64_t* kept) {
    constexpr std::uint32_t kInFlight = 4;
    Sums sums;
    bool spills = false;
    std::uint32_t bin = first_;
#pragma unroll 1
    for (; bin + kInFlight <= end_; bin += kInFlight)
      spills |= subtract_and_keep<kInFlight>(bin, parent, kept, sums);
#pragma unroll 1
    for (; bin < end_; ++bin) spills |= subtract_and_keep<1>(bin, parent, kept, sums);
    spilled_ = spills;
    return sums;
  }

  // By the whole warp.
  __device__ void prefetch(const std::int64_t* histogram) const {
    constexpr std::uint32_t kLineWords = 16;
    for (std::uint32_t at = first_ * kBinWords + lane_index() * kLineWords; at < end_ * kBinWords;
         at += kWarpSize * kLineWords)
      asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(histogram + at)));
  }

  __device__ Sums operator[](std::uint32_t bin) const {
    std::int64_t words[kPlanes];
#pragma unroll
    for (std::uint32_t plane = 0; plane < kPlanes; ++plane) words[plane] = tile()[offset(bin, plane)];
    const Sums low = read_cell(words, kPlanes, 1);
    return spilled_ ? low + read_cell(in_device_memory(rest_) + offset(bin, 0), kPlanes) : low;
  }

  [[nodiscard]] __device__ std::uint32_t first() const { return first_; }
  [[nodiscard]] __device__ std::uint32_t end() const { return end_; }
  [[nodiscard]] __device__ bool spilled() const { return spilled_; }

  // Among all `bins` of the feature. Counts of rows never outgrow the tile.
  static __device__ std::uint32_t next_occupied(std::uint32_t bin, std::uint32_t bins) {
    while (++bin < bins && tile()[offset(bin, kRowsPlane)] == 0) continue;
    return bin < bins ? bin : kNoBin;
  }

  __device__ void clear() const {
#pragma unroll kPlanes
    for (std::uint32_t at = offset(first_, 0); at < offset(end_, 0); at += kGroupWidth) {
      tile()[at] = 0;
      if (spilled_) rest_[at] = 0;
    }
  }

 private:
  static constexpr std::uint32_t kBinWords = kPlanes * kGroupWidth;

  static __device__ std::uint32_t offset(std::uint32_t bin, std::uint32_t plane) {
    return bin * kBinWords + plane * kGroupWidth + lane_index();
  }

  // True if a word outgrows the tile. No branch comes between the loads, or each would wait for the last.
  template <std::uint32_t kBins>
  __device__ bool subtract_and_keep(std::uint32_t bin, const std::int64_t* parent, std::int64_t* kept,
                                    Sums& sums) const {
    std::int64_t words[kBins * kPlanes];
    const auto with = [&](auto* histogram, auto work) {
      auto* const first = histogram + offset(bin, 0);
#pragma unroll
      for (std::uint32_t i = 0; i < kBins * kPlanes; ++i) work(words[i], first[i * kGroupWidth]);
    };
    with(tile(), [](std::int64_t& word, int low) { word = low; });
    if (spilled_) {
      with(in_device_memory(rest_), [](std::int64_t& word, std::int64_t rest) { word += rest; });
      with(in_device_memory(rest_), [](std::int64_t, std::int64_t& rest) { rest = 0; });
    }
    if (parent != nullptr)
      with(in_device_memory(parent), [](std::int64_t& word, std::int64_t whole) { word = whole - word; });
    if (kept != nullptr)
      with(in_device_memory(kept), [](std::int64_t word, std::int64_t& place) { place = word; });
    bool spills = false;
    with(tile(), [&](std::int64_t word, int& low) { spills |= (low = static_cast<int>(word)) != word; });
    if (spills)
      with(in_device_memory(rest_),
           [](std::int64_t word, std::int64_t& rest) { rest = word - static_cast<int>(word); });
#pragma unroll
    for (std::uint32_t k = 0; k < kBins; ++k) sums += read_cell(words + k * kPlanes, kPlanes, 1);
    return spills;
  }

  std::uint32_t first_;
  std::uint32_t end_;
  std::int64_t* rest_;
  bool spilled_;
};

}  // namespace shardboost::cuda
