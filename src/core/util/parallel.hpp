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

class TaskBoard;

// The threads that one task of parallel_tasks() may use: its own, and those that have no task left.
class TaskThreads {
 public:
  TaskThreads(TaskBoard* board, int threads, int worker)
      : board_(board), threads_(threads), worker_(worker) {}

  [[nodiscard]] int worker() const { return worker_; }
  // How many it can expect just now.
  [[nodiscard]] int share() const;

  // As parallel_for(). No two threads of any tasks are the same worker.
  template <class Work>
  void for_each(std::size_t items, const Work& work, bool worth_sharing = true) const {
    if (items > 1 && worth_sharing && share() > 1) return share_out(items, std::cref(work));
    for (std::size_t item = 0; item < items; ++item) work(item, worker_);
  }

 private:
  void share_out(std::size_t items, const std::function<void(std::size_t, int)>& work) const;

  TaskBoard* board_;  // null if there is no other task
  int threads_;
  int worker_;
};

// As parallel_for(), for items that are long enough to have loops of their own.
void parallel_tasks(std::size_t tasks, int threads,
                    const std::function<void(std::size_t, const TaskThreads&)>& work);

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
