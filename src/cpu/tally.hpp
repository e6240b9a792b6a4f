#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace shardboost::cpu {

// Adds to integers that other threads add to as well. If `adds` are many for their number, they go to a copy
// until the tally ends.
class Tally {
 public:
  Tally(std::int64_t* shared, std::size_t words, std::size_t adds)
      : shared_(shared), own_(words <= adds ? words : 0) {}
  Tally(const Tally&) = delete;
  Tally& operator=(const Tally&) = delete;

  ~Tally() {
    for (std::size_t word = 0; word < own_.size(); ++word) {
      if (own_[word] != 0) add_to_shared(word, own_[word]);
    }
  }

  void add(std::size_t word, std::int64_t amount) {
    if (own_.empty()) return add_to_shared(word, amount);
    own_[word] += amount;
  }

 private:
  void add_to_shared(std::size_t word, std::int64_t amount) {
    std::atomic_ref(shared_[word]).fetch_add(amount, std::memory_order_relaxed);
  }

  std::int64_t* shared_;
  std::vector<std::int64_t> own_;
};

}  // namespace shardboost::cpu
