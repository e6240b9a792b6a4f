#include "dist/thread_communicator.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <exception>
#include <mutex>
#include <stdexcept>
#include <thread>
#include <vector>

#include "dist/combine.hpp"

namespace shardboost {
namespace {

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

// The letters of all ranks of one process.
class PostOffice {
 public:
  explicit PostOffice(int size) : ranks_(size) {}

  void send(int rank, Box box, std::string letter) {
    Tray& tray = tray_of(rank, box);
    const std::lock_guard lock(mutex_);
    tray.letters.push_back(std::move(letter));
    tray.changed.notify_one();
  }

  std::optional<std::string> receive(int rank, Box box, double seconds) {
    Tray& tray = tray_of(rank, box);
    std::unique_lock lock(mutex_);
    if (seconds > 0) {
      tray.changed.wait_for(lock, std::chrono::duration<double>(seconds),
                            [&] { return !tray.letters.empty(); });
    }
    if (tray.letters.empty()) {
      if (closed_) throw LeftAlone();
      return std::nullopt;
    }
    std::string letter = std::move(tray.letters.front());
    tray.letters.pop_front();
    return letter;
  }

  void close() {
    const std::lock_guard lock(mutex_);
    closed_ = true;
  }

 private:
  struct Tray {
    std::deque<std::string> letters;
    std::condition_variable changed;
  };

  Tray& tray_of(int rank, Box box) { return ranks_.at(rank).at(static_cast<std::size_t>(box)); }

  std::mutex mutex_;
  std::vector<std::array<Tray, kBoxes>> ranks_;
  bool closed_ = false;
};

class ThreadCommunicator final : public Group {
 public:
  ThreadCommunicator(std::shared_ptr<Meeting> meeting, int rank, double timeout_seconds)
      : meeting_(std::move(meeting)), rank_(rank), timeout_seconds_(timeout_seconds) {}
  ThreadCommunicator(const ThreadCommunicator&) = delete;
  ThreadCommunicator& operator=(const ThreadCommunicator&) = delete;
  ~ThreadCommunicator() override { meeting_->leave(); }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return meeting_->size(); }

  void allreduce(std::span<std::int64_t> values, Reduction reduction) override {
    if (size() == 1) return;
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

  // No rank reads the part that another is adding to.
  void reduce_scatter(std::span<std::int64_t> values) override {
    const std::size_t part = values.size() / size();
    meeting_->share(rank_, std::as_bytes(values), [&](const auto& offers) {
      for (int peer = 0; peer < size(); ++peer) {
        if (offers[peer].size() != values.size_bytes()) {
          throw std::logic_error("ranks disagree on the length of a reduce-scatter");
        }
        if (peer == rank_) continue;
        combine(values.subspan(rank_ * part, part),
                reinterpret_cast<const std::int64_t*>(offers[peer].data()) + rank_ * part, Reduction::sum);
      }
    });
  }

  std::vector<Bytes> allgather(std::span<const std::byte> mine) override {
    std::vector<Bytes> parts;
    meeting_->share(rank_, mine, [&](const auto& offers) {
      for (const auto& offer : offers) parts.emplace_back(offer.begin(), offer.end());
    });
    return parts;
  }

  // Threads are never silent, so a wait ends only when one has failed or the GPUs hang.
  void check_on_peers(double seconds_waited) override {
    constexpr double kSecondsToFinish = 1;  // a rank that left may first have queued its part
    if (seconds_waited > kSecondsToFinish) look_for_lost_peer();
    if (seconds_waited <= timeout_seconds_) return;
    throw LostRank(fmt::format(
        "a sum over {} GPUs has not ended in {} s (--timeout); a link between them has failed, or one hangs",
        size(), timeout_seconds_));
  }

  void look_for_lost_peer() override {
    if (meeting_->has_someone_left()) throw LeftAlone();
  }

  [[nodiscard]] double timeout() const { return timeout_seconds_; }
  void set_timeout(double seconds) { timeout_seconds_ = seconds; }

 private:
  std::shared_ptr<Meeting> meeting_;
  int rank_;
  double timeout_seconds_;
  std::vector<std::int64_t> totals_;
};

class ThreadWorld final : public World {
 public:
  ThreadWorld(std::shared_ptr<Meeting> meeting, std::shared_ptr<PostOffice> post, int rank)
      : all_(std::move(meeting), rank, kDefaultTimeoutSeconds), post_(std::move(post)) {}

  [[nodiscard]] int rank() const override { return all_.rank(); }
  [[nodiscard]] int size() const override { return all_.size(); }
  [[nodiscard]] int local_rank() const override { return rank(); }
  [[nodiscard]] int local_size() const override { return size(); }
  [[nodiscard]] bool is_one_process() const override { return true; }

  void allreduce(std::span<std::int64_t> values, Reduction reduction) override {
    all_.allreduce(values, reduction);
  }
  void reduce_scatter(std::span<std::int64_t> values) override { all_.reduce_scatter(values); }
  std::vector<Bytes> allgather(std::span<const std::byte> mine) override { return all_.allgather(mine); }
  void check_on_peers(double seconds_waited) override { all_.check_on_peers(seconds_waited); }
  void look_for_lost_peer() override { all_.look_for_lost_peer(); }

  std::unique_ptr<Group> split(int group_size) override {
    auto meetings = std::make_shared<std::deque<Meeting>>();
    for (int group = 0; rank() == 0 && group < size() / group_size; ++group)
      meetings->emplace_back(group_size);
    meetings = share_from_first_thread(all_, meetings);
    return std::make_unique<ThreadCommunicator>(
        std::shared_ptr<Meeting>(meetings, &meetings->at(rank() / group_size)), rank() % group_size,
        all_.timeout());
  }

  void send(int rank, Box box, std::string letter) override { post_->send(rank, box, std::move(letter)); }
  std::optional<std::string> receive(Box box, double seconds) override {
    return post_->receive(rank(), box, seconds);
  }

  void set_timeout(double seconds) override { all_.set_timeout(seconds); }
  [[noreturn]] void abort(int status) override {
    std::fflush(nullptr);
    std::_Exit(status);
  }

 private:
  ThreadCommunicator all_;
  std::shared_ptr<PostOffice> post_;
};

// Keeps the first failure that is not merely the consequence of another.
class FirstFailure {
 public:
  void note_current() {
    const std::lock_guard lock(mutex_);
    try {
      throw;
    } catch (const LeftAlone&) {
      consequence_ = std::current_exception();
    } catch (...) {
      if (!cause_) cause_ = std::current_exception();
    }
  }

  void rethrow() const {
    if (cause_ || consequence_) std::rethrow_exception(cause_ ? cause_ : consequence_);
  }

 private:
  std::mutex mutex_;
  std::exception_ptr cause_;
  std::exception_ptr consequence_;
};

}  // namespace

std::unique_ptr<World> make_lone_world() {
  return std::make_unique<ThreadWorld>(std::make_shared<Meeting>(1), std::make_shared<PostOffice>(1), 0);
}

void run_on_threads(int count, const std::function<void(World&)>& work) {
  if (count < 1) throw std::invalid_argument("run_on_threads needs at least one rank");
  const auto meeting = std::make_shared<Meeting>(count);
  const auto post = std::make_shared<PostOffice>(count);
  FirstFailure failure;
  const auto fail = [&] {
    failure.note_current();
    meeting->leave();
    post->close();
  };
  const auto run_rank = [&](int rank) {
    try {
      ThreadWorld world(meeting, post, rank);
      work(world);
    } catch (...) {
      fail();
    }
  };
  {
    std::vector<std::jthread> threads;
    try {
      for (int rank = 1; rank < count; ++rank) threads.emplace_back(run_rank, rank);
      run_rank(0);
    } catch (...) {
      fail();
    }
  }
  failure.rethrow();
}

}  // namespace shardboost
