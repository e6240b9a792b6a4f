#include "core/parallel.hpp"

#include <omp.h>

#include <exception>
#include <mutex>

namespace shardboost {

int default_threads() { return omp_get_max_threads(); }

void parallel_for(std::size_t items, int threads, const std::function<void(std::size_t, int)>& work) {
  if (items <= 1 || threads <= 1) {
    for (std::size_t item = 0; item < items; ++item) work(item, 0);
    return;
  }
  std::mutex mutex;
  std::exception_ptr failure;
  std::size_t failed_item = items;
#pragma omp parallel for schedule(dynamic) num_threads(threads)
  for (std::size_t item = 0; item < items; ++item) {
    try {
      work(item, omp_get_thread_num());
    } catch (...) {  // an exception must not leave an OpenMP region
      const std::lock_guard lock(mutex);
      if (item < failed_item) failure = std::current_exception();
      failed_item = std::min(failed_item, item);
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace shardboost
