#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <mutex>
#include <span>
#include <stdexcept>
#include <vector>

namespace shardboost {

struct LeftAlone : std::runtime_error {
  LeftAlone() : std::runtime_error("a rank ended while others still waited for it") {}
};

// Where the ranks of one process show each other their buffers.
class Meeting {
 public:
  explicit Meeting(int size) : offers_(size) {}

  [[nodiscard]] int size() const { return static_cast<int>(offers_.size()); }

  // Calls `read` with every rank's bytes. No rank returns, or throws, while another still reads its bytes.
  template <class Read>
  void share(int rank, std::span<const std::byte> mine, const Read& read) {
    offers_[rank] = mine;
    wait_for_all();
    std::exception_ptr failure;
    try {
      read(offers_);
    } catch (...) {
      failure = std::current_exception();
    }
    wait_for_all();
    if (failure) std::rethrow_exception(failure);
  }

  // Says that a rank will come to no further collective.
  void leave() {
    const std::lock_guard lock(mutex_);
    someone_left_ = true;
    changed_.notify_all();
  }

  [[nodiscard]] bool has_someone_left() {
    const std::lock_guard lock(mutex_);
    return someone_left_;
  }

 private:
  void wait_for_all() {
    std::unique_lock lock(mutex_);
    const std::uint64_t mine = generation_;
    if (!someone_left_ && ++waiting_ == size()) {
      waiting_ = 0;
      ++generation_;
      changed_.notify_all();
    }
    changed_.wait(lock, [&] { return generation_ != mine || someone_left_; });
    if (generation_ == mine) throw LeftAlone();
  }

  std::vector<std::span<const std::byte>> offers_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::uint64_t generation_ = 0;
  int waiting_ = 0;
  bool someone_left_ = false;
};

}  // namespace shardboost
