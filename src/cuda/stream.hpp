#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "core/communicator.hpp"
#include "cuda/runtime.hpp"
#include "cuda/small_copies.hpp"

namespace shardboost::cuda {

// A device's one queue of work, with its copies to and from the host and its collectives.
class Stream {
 public:
  // Pageable memory crosses the bus at a tenth of the speed, and pinning is slow, so every large copy goes
  // through a few buffers of this size that are pinned once.
  static constexpr std::size_t kStagingBytes = std::size_t{8} << 20;

  Stream(Communicator& ranks, std::unique_ptr<DeviceCommunicator> peers);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() = default;

  [[nodiscard]] cudaStream_t handle() const { return stream_.get(); }
  [[nodiscard]] bool launches_early() const { return launches_early_; }
  void allow_early_launches(bool allowed) { launches_early_ = allowed; }

  // Copies the `bytes`, at most kStagingBytes, that `fill` writes to the buffer that it is given.
  void upload_with(void* to, std::size_t bytes, const std::function<void(std::byte*)>& fill);
  // Likewise, into a buffer on the device that is the caller's for the work that use(buffer) queues. The copy
  // runs beside the work of the call before.
  void feed(std::size_t bytes, const std::function<void(std::byte*)>& fill,
            const std::function<void(std::byte*)>& use);
  void upload(void* to, const void* host, std::size_t bytes);
  void download(void* host, const void* from, std::size_t bytes);
  void start_download(void* host, const void* from, std::size_t bytes);
  void finish_downloads();
  [[nodiscard]] bool is_alone() const { return ranks_->size() == 1; }
  void reduce_scatter(std::int64_t* words, std::size_t count);
  void allreduce(std::int64_t* words, std::size_t count, Reduction reduction);
  // See Backend::sum_aside().
  void sum_aside(int lane, const std::function<void()>& sum);
  void join_sum(int lane);

  void wait();
  // Spins until `done`, which the queued work will make true. Throws if that work or a peer fails.
  void wait_until(const std::function<bool()>& done);

 private:
  struct Staging {
    PinnedBuffer<std::byte> memory;
    EventHandle free;
  };

  struct Inbox {
    DeviceBuffer<std::byte> memory;
    EventHandle free;
  };

  struct Download {
    void* host;
    std::span<const std::byte> staged;
  };

  Staging& next_staging();

  Communicator* ranks_;
  StreamHandle stream_;
  StreamHandle feeder_;
  StreamHandle side_;  // for collectives that run beside the stream's kernels
  cudaStream_t for_sums_ = nullptr;
  int sums_aside_ = 0;
  EventHandle packed_;
  std::array<EventHandle, 2> summed_;  // by lane
  std::array<Staging, 3> staging_;
  std::array<Inbox, 2> inboxes_;
  Staging incoming_;
  std::vector<Download> downloads_;  // under way, end to end in `incoming_`
  SmallCopies small_;
  std::size_t turn_ = 0;
  bool launches_early_ = false;
  std::unique_ptr<DeviceCommunicator> peers_;
};

}  // namespace shardboost::cuda
