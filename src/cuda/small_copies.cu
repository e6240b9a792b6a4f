#include "cuda/small_copies.hpp"

#include <atomic>
#include <cstring>
#include <utility>

#include "cuda/launch.cuh"

namespace shardboost::cuda {
namespace {

constexpr std::size_t kMostWords = std::size_t{16} << 10;  // in a copy
constexpr std::size_t kBufferWords = 16 * kMostWords;
constexpr std::uint32_t kDownloadThreads = 1024;

// It reads across the bus while the kernel before it still runs.
__global__ void upload_words(std::uint32_t* to, const std::uint32_t* pinned, std::uint32_t count) {
  const std::uint32_t i = blockIdx.x * kThreads + threadIdx.x;
  const std::uint32_t word = i < count ? __ldcv(pinned + i) : 0;
  follow_earlier_kernels();
  if (i < count) to[i] = word;
}

__global__ void __launch_bounds__(kDownloadThreads)
    download_words(std::uint32_t* __restrict__ pinned, const std::uint32_t* from, std::uint32_t count,
                   volatile std::uint32_t* last_arrived, std::uint32_t number) {
  follow_earlier_kernels();
  grid_stride(count, [&](std::uint32_t i) { pinned[i] = __ldcg(from + i); });
  __syncthreads();
  if (threadIdx.x != 0) return;
  __threadfence_system();
  *last_arrived = number;
}

}  // namespace

SmallCopies::SmallCopies()
    : outgoing_(allocate_pinned<Word>(kBufferWords)),
      incoming_(allocate_pinned<Word>(kBufferWords)),
      last_arrived_(allocate_pinned<Word>(1)) {
  *last_arrived_ = 0;
}

bool SmallCopies::suits(const void* device, std::size_t bytes) {
  return bytes != 0 && bytes <= kMostWords * sizeof(Word) &&
         (reinterpret_cast<std::uintptr_t>(device) | bytes) % sizeof(Word) == 0;
}

void SmallCopies::upload(Stream& stream, void* to, const void* host, std::size_t bytes) {
  const auto count = static_cast<std::uint32_t>(bytes / sizeof(Word));
  if (outgoing_words_ + count > kBufferWords) {
    stream.wait();
    outgoing_words_ = 0;
  }
  Word* staged = outgoing_.get() + std::exchange(outgoing_words_, outgoing_words_ + count);
  std::memcpy(staged, host, bytes);
  launch_early<upload_words>(stream, {divide_up(count, kThreads)}, static_cast<Word*>(to), staged, count);
}

void SmallCopies::start_download(Stream& stream, void* host, const void* from, std::size_t bytes) {
  const auto count = static_cast<std::uint32_t>(bytes / sizeof(Word));
  if (incoming_words_ + count > kBufferWords) finish_downloads(stream);
  Word* staged = incoming_.get() + std::exchange(incoming_words_, incoming_words_ + count);
  launch_early<download_words>(stream, {1, kDownloadThreads}, staged, static_cast<const Word*>(from), count,
                               last_arrived_.get(), ++last_started_);
  downloads_.push_back({host, {staged, count}});
}

void SmallCopies::finish_downloads(Stream& stream) {
  const std::vector<Download> downloads = std::exchange(downloads_, {});
  if (downloads.empty()) return;
  stream.wait_until(
      [&] { return std::atomic_ref(*last_arrived_).load(std::memory_order_acquire) == last_started_; });
  for (const Download& each : downloads) std::memcpy(each.host, each.staged.data(), each.staged.size_bytes());
  incoming_words_ = 0;
}

}  // namespace shardboost::cuda
