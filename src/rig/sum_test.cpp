#include "rig/sum_test.hpp"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <vector>

#include "core/util/random.hpp"
#include "dist/stopwatch.hpp"

namespace shardboost {
namespace {

// The best of a few, since the first may set up connections.
double seconds_to_sum(Backend& backend, std::int64_t* words, std::size_t count, int repeats) {
  double best = std::numeric_limits<double>::infinity();
  for (int repeat = 0; repeat < repeats; ++repeat) {
    const Stopwatch clock;
    sum_over_ranks(backend, words, count);
    backend.wait();
    best = std::min(best, clock.seconds());
  }
  return best;
}

}  // namespace

SumTest test_sums(Backend& backend, Communicator& ranks) {
  const auto word_at = [](std::size_t index, std::uint64_t times) {
    return static_cast<std::int64_t>(hash_of(0, index) * times);
  };
  std::vector<std::int64_t> host(SumTest::kBytes / kWordBytes);
  for (std::size_t i = 0; i < host.size(); ++i) host[i] = word_at(i, ranks.rank() + 1);
  DeviceMemory memory{nullptr, nullptr};
  fail_together(ranks, [&] { memory = backend.allocate(SumTest::kBytes); });
  auto* words = reinterpret_cast<std::int64_t*>(memory.get());
  upload<std::int64_t>(backend, words, host);
  sum_over_ranks(backend, words, host.size());
  backend.download(host.data(), words, SumTest::kBytes);

  const std::uint64_t size = ranks.size();
  std::int64_t wrong = 0;
  for (std::size_t i = 0; i < host.size(); ++i) wrong += host[i] != word_at(i, size * (size + 1) / 2) ? 1 : 0;
  return {.exact = reduce_over_ranks(ranks, wrong, Reduction::sum) == 0,
          .seconds_for_one_word = seconds_to_sum(backend, words, 1, 10),
          .bytes_per_second = SumTest::kBytes / seconds_to_sum(backend, words, host.size(), 2)};
}

}  // namespace shardboost
