#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <vector>

#include "core/util/portable.hpp"

namespace shardboost {

// Those in the calling thread's affinity mask.
int allowed_cores();

// The calling thread's setting, which starts as allowed_cores().
int default_threads();
void set_default_threads(int threads);

// Calls work(item, worker) for each item, with worker < threads. Rethrows the lowest item's exception.
void parallel_for(std::size_t items, int threads, const std::function<void(std::size_t, int)>& work);

inline constexpr std::size_t kRowsPerChunk = 8192;

// Calls work(begin, end, worker) on consecutive ranges that cover [0, count).
template <class Work>
void parallel_ranges(std::size_t count, std::size_t chunk, int threads, Work work) {
  parallel_for(divide_up(count, chunk), threads, [&](std::size_t item, int worker) {
    work(item * chunk, std::min(count, (item + 1) * chunk), worker);
  });
}

// Calls add(tally, row) for each row, on copies of `empty`, and returns those copies.
template <class Tally, class Add>
std::vector<Tally> tally_rows(std::size_t rows, const Tally& empty, Add add) {
  const int threads = default_threads();
  std::vector<Tally> tallies(threads, empty);
  parallel_ranges(rows, kRowsPerChunk / 2, threads, [&](std::size_t begin, std::size_t end, int worker) {
    Tally tally = std::move(tallies[worker]);  // neighbours in the vector share cache lines
    for (std::size_t row = begin; row < end; ++row) add(tally, row);
    tallies[worker] = std::move(tally);
  });
  return tallies;
}

}  // namespace shardboost
