#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <span>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

namespace shardboost {

enum class Reduction : std::uint8_t { sum, max };

using Bytes = std::vector<std::byte>;

// The ranks that share a table's rows. Every rank makes the same calls in the same order, on host memory.
class Communicator {
 public:
  virtual ~Communicator() = default;

  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;
  virtual void allreduce(std::span<std::int64_t> values, Reduction reduction) = 0;
  // `values` are size() equal parts. Afterwards part rank() holds its sum over the ranks, and the rest
  // anything.
  virtual void reduce_scatter(std::span<std::int64_t> values) { allreduce(values, Reduction::sum); }
  // Each rank's bytes, in rank order. Their lengths may differ.
  virtual std::vector<Bytes> allgather(std::span<const std::byte> mine) = 0;
};

class LoneCommunicator final : public Communicator {
 public:
  [[nodiscard]] int rank() const override { return 0; }
  [[nodiscard]] int size() const override { return 1; }
  void allreduce(std::span<std::int64_t> /*values*/, Reduction /*reduction*/) override {}
  std::vector<Bytes> allgather(std::span<const std::byte> mine) override {
    return {Bytes(mine.begin(), mine.end())};
  }
};

// Reduces buffers in a GPU's memory over the same ranks as a Communicator.
class DeviceCommunicator {
 public:
  virtual ~DeviceCommunicator() = default;

  // Queues the reduction on `stream`, a cudaStream_t.
  virtual void allreduce(std::int64_t* values, std::size_t count, Reduction reduction, void* stream) = 0;
  // Likewise, as Communicator::reduce_scatter().
  virtual void reduce_scatter(std::int64_t* values, std::size_t count, void* stream) {
    allreduce(values, count, Reduction::sum, stream);
  }
  // Throws if a peer has failed, or if `seconds_waited` for the stream is past the deadline.
  virtual void check(double seconds_waited) = 0;
  // Every reduction that it has queued has ended.
  virtual void note_idle() = 0;
  // This rank has failed. Tells the others, and ends the reductions that are under way, so that memory can
  // be freed without waiting for them.
  virtual void abandon(const std::string& why) = 0;
};

// A GPU's memory and a stream, on which a DeviceCommunicator can make its connections.
class WarmUpBuffer {
 public:
  virtual ~WarmUpBuffer() = default;

  [[nodiscard]] virtual std::span<std::int64_t> words() const = 0;
  [[nodiscard]] virtual void* stream() const = 0;
  [[nodiscard]] virtual bool is_idle() const = 0;
};

// Every rank of a communicator throws it, so none is left waiting.
class SharedFailure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Every rank's values, joined in rank order.
template <class T>
requires std::is_trivially_copyable_v<T> std::vector<T> concatenate_over_ranks(Communicator& ranks,
                                                                               std::span<const T> mine) {
  std::vector<T> all;
  for (const Bytes& part : ranks.allgather(std::as_bytes(mine))) {
    if (part.empty()) continue;
    const std::size_t start = all.size();
    all.resize(start + part.size() / sizeof(T));
    std::memcpy(all.data() + start, part.data(), part.size());
  }
  return all;
}

std::int64_t reduce_over_ranks(Communicator& ranks, std::int64_t mine, Reduction reduction);

// For each count, its sum over the ranks before this one.
std::vector<std::int64_t> sum_over_earlier_ranks(Communicator& ranks, std::span<const std::int64_t> counts);

// Runs `work`, which must not communicate. If it throws on any rank, every rank throws the lowest rank's
// error: an InputError or OutOfDeviceMemory as such, anything else as a SharedFailure.
void fail_together(Communicator& ranks, const std::function<void()>& work);
// Runs `work`, which may communicate within a group of the ranks. An InputError in any group is one in all.
void refuse_together(Communicator& ranks, const std::function<void()>& work);

}  // namespace shardboost
