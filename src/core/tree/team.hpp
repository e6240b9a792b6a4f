#pragma once

#include <cstdint>

namespace shardboost {

template <class Weight>
struct Prefix {
  std::uint32_t length = 0;
  Weight weight{};
};

// A team is the threads that work on one tree's bookkeeping: a block or a cluster on the GPU, and this on the
// CPU. Every member makes the same calls, and each call is a barrier before and after its work.
struct SerialTeam {
  template <class Work>
  void once(Work work) const {
    work();
  }

  template <class Work>
  void for_each(std::uint32_t count, Work work) const {
    for (std::uint32_t i = 0; i < count; ++i) work(i);
  }

  // For use inside the work of the other calls. Returns the counter's old value.
  static std::uint32_t increment(std::uint32_t& counter) { return counter++; }

  // Finds the longest prefix of [0, count) whose total weight fits, and calls take(i, weight before i) on it.
  // Taking an item must not change the weight of another.
  template <class Weigh, class Fits, class Take>
  [[nodiscard]] auto take_prefix(std::uint32_t count, Weigh weigh, Fits fits, Take take) const {
    Prefix<decltype(weigh(0U))> prefix;
    for (; prefix.length < count; ++prefix.length) {
      const auto with_next = prefix.weight + weigh(prefix.length);
      if (!fits(with_next)) break;
      take(prefix.length, prefix.weight);
      prefix.weight = with_next;
    }
    return prefix;
  }
};

}  // namespace shardboost
