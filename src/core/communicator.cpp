#include "core/communicator.hpp"

#include <exception>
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

  // A report is the kind of error, its code, its option, a null character and its message.
  enum Kind : char { input = 'i', device_memory = 'm', other = 'o' };
  std::string report;
  const auto describe = [&](Kind kind, const InputError& error) {
    report = std::string{kind, static_cast<char>(error.code())} + error.option() + '\0' + error.what();
  };
  const auto from_this_rank = [&](const std::exception& error) {
    return InputError("rank " + std::to_string(ranks.rank()) + ": " + error.what());
  };
  try {
    work();
  } catch (const InputError& error) {
    describe(input, error);
  } catch (const OutOfDeviceMemory& error) {
    describe(device_memory, from_this_rank(error));
  } catch (const std::exception& error) {
    describe(other, from_this_rank(error));
  }
  for (const Bytes& part : ranks.allgather(std::as_bytes(std::span(report)))) {
    if (part.empty()) continue;
    const std::string text(reinterpret_cast<const char*>(part.data()), part.size());
    const std::size_t option_end = text.find('\0', 2);
    const std::string message = text.substr(option_end + 1);
    if (text[0] == input)
      throw InputError(message, static_cast<ErrorCode>(text[1]), text.substr(2, option_end - 2));
    if (text[0] == device_memory) throw OutOfDeviceMemory(message);
    throw SharedFailure(message);
  }
}

void refuse_together(Communicator& ranks, const std::function<void()>& work) {
  // Any other failure may be one rank's alone, whose group would never come to compare.
  std::exception_ptr refusal;
  try {
    work();
  } catch (const InputError&) {
    refusal = std::current_exception();
  }
  fail_together(ranks, [&] {
    if (refusal) std::rethrow_exception(refusal);
  });
}

}  // namespace shardboost
