#pragma once

#include <cstddef>

#include "core/backend.hpp"
#include "core/communicator.hpp"

namespace shardboost {

struct SumTest {
  static constexpr std::size_t kBytes = std::size_t{16} << 20;

  bool exact = false;  // on every rank
  double seconds_for_one_word = 0;
  double bytes_per_second = 0;  // kBytes over the time that their sum takes
};

// Collective. Sums known words in the devices' memory, as training sums histograms.
SumTest test_sums(Backend& backend, Communicator& ranks);

}  // namespace shardboost
