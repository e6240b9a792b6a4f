#include "dist/thread_communicator.hpp"

#include <cstdio>
#include <cstdlib>
#include <deque>
#include <exception>
#include <mutex>
#include <stdexcept>
#include <thread>
#include <vector>

#include "dist/message_queues.hpp"
#include "dist/thread_group.hpp"

namespace shardboost {
namespace {

class ThreadWorld final : public World {
 public:
  ThreadWorld(std::shared_ptr<Meeting> meeting, std::shared_ptr<MessageQueues> post, int rank)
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
  void give_up(const std::string& why) override { all_.give_up(why); }

  std::unique_ptr<Group> split(int group_size) override {
    auto meetings = std::make_shared<std::deque<Meeting>>();
    for (int group = 0; rank() == 0 && group < size() / group_size; ++group)
      meetings->emplace_back(group_size);
    meetings = share_from_first_thread(all_, meetings);
    return std::make_unique<ThreadGroup>(
        std::shared_ptr<Meeting>(meetings, &meetings->at(rank() / group_size)), rank() % group_size,
        all_.timeout());
  }

  void send(int rank, Box box, std::string message) override { post_->send(rank, box, std::move(message)); }
  std::optional<std::string> receive(Box box, double seconds) override {
    return post_->receive(rank(), box, seconds);
  }

  void set_timeout(double seconds) override { all_.set_timeout(seconds); }
  [[noreturn]] void abort(int status) override {
    std::fflush(nullptr);
    std::_Exit(status);
  }

 private:
  ThreadGroup all_;
  std::shared_ptr<MessageQueues> post_;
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
  return std::make_unique<ThreadWorld>(std::make_shared<Meeting>(1), std::make_shared<MessageQueues>(1), 0);
}

std::unique_ptr<World> world_of_first_threads(World& threads, int count) {
  const auto meeting = share_from_first_thread(threads, std::make_shared<Meeting>(count));
  if (threads.rank() >= count) return nullptr;
  return std::make_unique<ThreadWorld>(meeting, std::make_shared<MessageQueues>(count), threads.rank());
}

void run_on_threads(int count, const std::function<void(World&)>& work) {
  if (count < 1) throw std::invalid_argument("run_on_threads needs at least one rank");
  const auto meeting = std::make_shared<Meeting>(count);
  const auto post = std::make_shared<MessageQueues>(count);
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
