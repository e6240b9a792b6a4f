#include "core/communicator.hpp"

#include <stdexcept>
#include <string>

#include "shardboost/error.hpp"

namespace shardboost {

std::int64_t reduce_over_ranks(Communicator& ranks, std::int64_t mine, Reduction reduction) {
  ranks.allreduce({&mine, 1}, reduction);
  return mine;
}

std::vector<std::int64_t> sum_over_earlier_ranks(Communicator& ranks, std::span<const std::int64_t> counts) {
  const std::vector<std::int64_t> all = concatenate_over_ranks(ranks, counts);
  std::vector<std::int64_t> sums(counts.size());
  for (std::size_t i = 0; i < ranks.rank() * counts.size(); ++i) sums[i % counts.size()] += all[i];
  return sums;
}

void fail_together(Communicator& ranks, const std::function<void()>& work) {
  if (ranks.size() == 1) return work();

  constexpr char kInputMark = 'i';
  constexpr char kOtherMark = 'o';
  std::string report;
  try {
    work();
  } catch (const InputError& error) {
    report = kInputMark + std::string(error.what());
  } catch (const std::exception& error) {
    report = kOtherMark + ("rank " + std::to_string(ranks.rank()) + ": " + error.what());
  }
  for (const Bytes& part : ranks.allgather(std::as_bytes(std::span(report)))) {
    if (part.empty()) continue;
    const std::string message(reinterpret_cast<const char*>(part.data()) + 1, part.size() - 1);
    if (static_cast<char>(part.front()) == kInputMark) throw InputError(message);
    throw std::runtime_error(message);
  }
}

}  // namespace shardboost
