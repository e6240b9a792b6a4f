#include "dist/thread_communicator.hpp"

#include <algorithm>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <stdexcept>
#include <thread>
#include <vector>

namespace shardboost {
namespace {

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
  void leave(const std::exception_ptr& failure) {
    const std::lock_guard lock(mutex_);
    if (!first_failure_) first_failure_ = failure;
    someone_left_ = true;
    changed_.notify_all();
  }

  void rethrow_first_failure() const {
    if (first_failure_) std::rethrow_exception(first_failure_);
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
    if (generation_ == mine) throw std::runtime_error("a rank ended while others still waited for it");
  }

  std::vector<std::span<const std::byte>> offers_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::uint64_t generation_ = 0;
  int waiting_ = 0;
  bool someone_left_ = false;
  std::exception_ptr first_failure_;
};

void combine(std::span<std::int64_t> totals, const std::int64_t* values, Reduction reduction) {
  if (reduction == Reduction::max) {
    for (std::size_t i = 0; i < totals.size(); ++i) totals[i] = std::max(totals[i], values[i]);
    return;
  }
  // Sums wrap around, as they do in MPI and NCCL.
  for (std::size_t i = 0; i < totals.size(); ++i) {
    totals[i] = static_cast<std::int64_t>(static_cast<std::uint64_t>(totals[i]) + values[i]);
  }
}

class ThreadCommunicator final : public Communicator {
 public:
  ThreadCommunicator(Meeting& meeting, int rank) : meeting_(&meeting), rank_(rank) {}

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return meeting_->size(); }

  void allreduce(std::span<std::int64_t> values, Reduction reduction) override {
    totals_.assign(values.begin(), values.end());
    meeting_->share(rank_, std::as_bytes(values), [&](const auto& offers) {
      for (int peer = 0; peer < size(); ++peer) {
        if (offers[peer].size() != values.size_bytes()) {
          throw std::logic_error("ranks disagree on the length of an allreduce");
        }
        if (peer == rank_) continue;
        combine(totals_, reinterpret_cast<const std::int64_t*>(offers[peer].data()), reduction);
      }
    });
    std::copy(totals_.begin(), totals_.end(), values.begin());
  }

  std::vector<Bytes> allgather(std::span<const std::byte> mine) override {
    std::vector<Bytes> parts;
    meeting_->share(rank_, mine, [&](const auto& offers) {
      for (const auto& offer : offers) parts.emplace_back(offer.begin(), offer.end());
    });
    return parts;
  }

 private:
  Meeting* meeting_;
  int rank_;
  std::vector<std::int64_t> totals_;
};

}  // namespace

void run_on_threads(int count, const std::function<void(Communicator&)>& work) {
  if (count < 1) throw std::invalid_argument("run_on_threads needs at least one rank");
  if (count == 1) {
    LoneCommunicator alone;
    return work(alone);
  }

  Meeting meeting(count);
  const auto run_rank = [&](int rank) {
    try {
      ThreadCommunicator ranks(meeting, rank);
      work(ranks);
      meeting.leave(nullptr);
    } catch (...) {
      meeting.leave(std::current_exception());
    }
  };
  {
    std::vector<std::jthread> threads;
    try {
      for (int rank = 1; rank < count; ++rank) threads.emplace_back(run_rank, rank);
      run_rank(0);
    } catch (...) {
      meeting.leave(std::current_exception());
    }
  }
  meeting.rethrow_first_failure();
}

}  // namespace shardboost
