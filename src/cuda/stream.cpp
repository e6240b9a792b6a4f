#include "cuda/stream.hpp"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>

#include "core/util/parallel.hpp"
#include "shardboost/error.hpp"

namespace shardboost::cuda {
namespace {

EventHandle make_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "creating an event");
  return EventHandle(event);
}

void copy_in_parallel(void* to, const void* from, std::size_t bytes) {
  constexpr std::size_t kBytesPerThread = std::size_t{256} << 10;
  parallel_ranges(bytes, kBytesPerThread, default_threads(), [&](std::size_t begin, std::size_t end, int) {
    std::memcpy(static_cast<std::byte*>(to) + begin, static_cast<const std::byte*>(from) + begin,
                end - begin);
  });
}

}  // namespace

void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // so that it is not blamed on a later call
  const std::string message = std::string("CUDA failed while ") + doing + ": " + cudaGetErrorString(status);
  if (status == cudaErrorMemoryAllocation) throw OutOfDeviceMemory(message);
  throw std::runtime_error(message);
}

StreamHandle make_stream(int priority) {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, priority), "creating a stream");
  return StreamHandle(stream);
}

bool is_done(cudaError_t query) {
  if (query == cudaErrorNotReady) return false;
  check(query, "running kernels");
  return true;
}

Stream::Stream(Communicator& ranks, std::unique_ptr<DeviceCommunicator> peers)
    : ranks_(&ranks),
      stream_(make_stream()),
      feeder_(make_stream()),
      for_sums_(handle()),
      peers_(std::move(peers)) {
  if (peers_) {
    constexpr int kAheadOfKernels = -1;
    side_ = make_stream(kAheadOfKernels);
    packed_ = make_event();
    std::ranges::generate(summed_, make_event);
  }
  const auto open = [](Staging& staging) {
    staging.free = make_event();
    staging.memory = allocate_pinned<std::byte>(kStagingBytes);
  };
  std::ranges::for_each(staging_, open);
  open(incoming_);
  for (Inbox& inbox : inboxes_) inbox = {allocate_on_device<std::byte>(kStagingBytes), make_event()};
}

Stream::Staging& Stream::next_staging() {
  Staging& staging = staging_[turn_++ % staging_.size()];
  wait_until([&] { return is_done(cudaEventQuery(staging.free.get())); });
  return staging;
}

void Stream::upload_with(void* to, std::size_t bytes, const std::function<void(std::byte*)>& fill) {
  const Staging& staging = next_staging();
  fill(staging.memory.get());
  check(cudaMemcpyAsync(to, staging.memory.get(), bytes, cudaMemcpyHostToDevice, handle()), "uploading");
  check(cudaEventRecord(staging.free.get(), handle()), "uploading");
}

void Stream::feed(std::size_t bytes, const std::function<void(std::byte*)>& fill,
                  const std::function<void(std::byte*)>& use) {
  const Staging& staging = next_staging();
  std::swap(inboxes_[0], inboxes_[1]);
  const Inbox& inbox = inboxes_[0];
  fill(staging.memory.get());
  check(cudaStreamWaitEvent(feeder_.get(), inbox.free.get()), "uploading");
  check(
      cudaMemcpyAsync(inbox.memory.get(), staging.memory.get(), bytes, cudaMemcpyHostToDevice, feeder_.get()),
      "uploading");
  check(cudaEventRecord(staging.free.get(), feeder_.get()), "uploading");
  check(cudaStreamWaitEvent(handle(), staging.free.get()), "uploading");
  use(inbox.memory.get());
  check(cudaEventRecord(inbox.free.get(), handle()), "uploading");
}

void Stream::upload(void* to, const void* host, std::size_t bytes) {
  if (SmallCopies::suits(to, bytes)) return small_.upload(*this, to, host, bytes);
  for (std::size_t done = 0; done < bytes; done += kStagingBytes) {
    const std::size_t part = std::min(kStagingBytes, bytes - done);
    upload_with(static_cast<std::byte*>(to) + done, part, [&](std::byte* staged) {
      copy_in_parallel(staged, static_cast<const std::byte*>(host) + done, part);
    });
  }
}

void Stream::download(void* host, const void* from, std::size_t bytes) {
  if (SmallCopies::suits(from, bytes)) {
    small_.start_download(*this, host, from, bytes);
    small_.finish_downloads(*this);
    if (peers_) wait();  // which ends their turn
    return;
  }
  // One part crosses the bus while the host copies the one before. The stream's order keeps their buffers
  // from any upload.
  const std::size_t parts = divide_up(bytes, kStagingBytes);
  const auto bytes_in = [=](std::size_t part) {
    return std::min(kStagingBytes, bytes - part * kStagingBytes);
  };
  const auto queue = [&](std::size_t part) {
    const Staging& staging = staging_[part % 2];
    check(cudaMemcpyAsync(staging.memory.get(), static_cast<const std::byte*>(from) + part * kStagingBytes,
                          bytes_in(part), cudaMemcpyDeviceToHost, handle()),
          "downloading");
    check(cudaEventRecord(staging.free.get(), handle()), "downloading");
  };
  for (std::size_t part = 0; part < parts; ++part) {
    const Staging& staging = staging_[part % 2];
    if (part == 0) queue(0);
    if (part + 1 < parts) {
      queue(part + 1);
      wait_until([&] { return is_done(cudaEventQuery(staging.free.get())); });
    } else {
      wait();
    }
    copy_in_parallel(static_cast<std::byte*>(host) + part * kStagingBytes, staging.memory.get(),
                     bytes_in(part));
  }
}

void Stream::start_download(void* host, const void* from, std::size_t bytes) {
  if (bytes == 0) return;
  if (SmallCopies::suits(from, bytes)) return small_.start_download(*this, host, from, bytes);
  std::size_t used = 0;
  for (const Download& earlier : downloads_) used += earlier.staged.size();
  if (used + bytes > kStagingBytes) return download(host, from, bytes);
  std::byte* staged = incoming_.memory.get() + used;
  check(cudaMemcpyAsync(staged, from, bytes, cudaMemcpyDeviceToHost, handle()), "downloading");
  check(cudaEventRecord(incoming_.free.get(), handle()), "downloading");
  downloads_.push_back({host, {staged, bytes}});
}

void Stream::finish_downloads() {
  small_.finish_downloads(*this);
  const std::vector<Download> downloads = std::exchange(downloads_, {});
  if (!downloads.empty()) wait_until([&] { return is_done(cudaEventQuery(incoming_.free.get())); });
  for (const Download& each : downloads) copy_in_parallel(each.host, each.staged.data(), each.staged.size());
}

void Stream::reduce_scatter(std::int64_t* words, std::size_t count) {
  if (peers_) return peers_->reduce_scatter(words, count, for_sums_);
  allreduce(words, count, Reduction::sum);
}

void Stream::allreduce(std::int64_t* words, std::size_t count, Reduction reduction) {
  if (peers_) return peers_->allreduce(words, count, reduction, for_sums_);

  constexpr std::size_t kWordsAtOnce = kStagingBytes / sizeof(std::int64_t);
  for (std::size_t done = 0; done < count; done += kWordsAtOnce) {
    const std::size_t part = std::min(kWordsAtOnce, count - done);
    const std::size_t bytes = part * sizeof(std::int64_t);
    upload_with(words + done, bytes, [&](std::byte* staged) {
      check(cudaMemcpyAsync(staged, words + done, bytes, cudaMemcpyDeviceToHost, handle()), "downloading");
      wait();
      ranks_->allreduce({reinterpret_cast<std::int64_t*>(staged), part}, reduction);
    });
  }
}

void Stream::sum_aside(int lane, const std::function<void()>& sum) {
  if (!peers_) return sum();
  check(cudaEventRecord(packed_.get(), handle()), "queuing a sum");
  check(cudaStreamWaitEvent(side_.get(), packed_.get()), "queuing a sum");
  ++sums_aside_;
  for_sums_ = side_.get();
  sum();
  for_sums_ = handle();
  check(cudaEventRecord(summed_.at(lane).get(), side_.get()), "queuing a sum");
}

void Stream::join_sum(int lane) {
  if (!peers_) return;
  check(cudaStreamWaitEvent(handle(), summed_.at(lane).get()), "queuing a sum");
  --sums_aside_;
}

void Stream::wait() {
  wait_until([&] { return is_done(cudaStreamQuery(handle())); });
  if (peers_ && sums_aside_ == 0) peers_->note_idle();
}

void Stream::wait_until(const std::function<bool()>& done) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::microseconds kBetweenChecks{500};
  const Clock::time_point start = Clock::now();
  for (Clock::time_point checked = start; !done();) {
    const Clock::time_point now = Clock::now();
    if (now - checked < kBetweenChecks) continue;
    checked = now;
    if (is_done(cudaStreamQuery(handle())) && !done())
      throw std::logic_error("waiting for work that was not queued");
    if (peers_) peers_->check(std::chrono::duration<double>(now - start).count());
    std::this_thread::yield();
  }
}

}  // namespace shardboost::cuda
