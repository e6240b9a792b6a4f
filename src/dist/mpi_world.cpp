#include "dist/mpi_world.hpp"

#include <fmt/core.h>
#include <mpi.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <list>
#include <mutex>
#include <stdexcept>
#include <thread>

namespace shardboost {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

// MPI counts in int, and takes scratch memory in proportion to a message.
constexpr std::size_t kLargestMessageBytes = std::size_t{1} << 26;
// A wait spins this long, for the sake of latency, and then leaves the core to others.
constexpr Seconds kSpinTime{0.02};
constexpr Seconds kPollInterval{0.0001};
// Looking for letters slows down to this, since the coordinator may share its core with a worker.
constexpr Seconds kLongestPollInterval{0.001};

void check(int status) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  throw std::runtime_error(fmt::format("MPI failed: {}", text.data()));
}

// What the communicators of one process have in common.
struct Link {
  // Calls into MPI, which never block, take turns: Open MPI's own locking would slow some networks.
  std::mutex turn;
  int world_rank = 0;
  Seconds timeout{300};
  bool in_step = true;  // false while a collective is under way, and for good once one has failed

  template <class Call>
  int call(const Call& into_mpi) {
    const std::lock_guard lock(turn);
    return into_mpi();
  }

  [[nodiscard]] bool completes_in_time(MPI_Request& request) {
    const Clock::time_point start = Clock::now();
    int done = 0;
    while (call([&] { return MPI_Test(&request, &done, MPI_STATUS_IGNORE); }) == MPI_SUCCESS) {
      if (done != 0) return true;
      const Seconds waited = Clock::now() - start;
      if (waited > timeout) break;
      if (waited > kSpinTime) {
        std::this_thread::sleep_for(kPollInterval);
      } else {
        std::this_thread::yield();
      }
    }
    return false;
  }
};

class MpiCommunicator final : public Communicator {
 public:
  MpiCommunicator(Link& link, MPI_Comm handle) : link_(&link), handle_(handle) {
    check(MPI_Comm_rank(handle, &rank_));
    check(MPI_Comm_size(handle, &size_));
  }
  MpiCommunicator(const MpiCommunicator&) = delete;
  MpiCommunicator& operator=(const MpiCommunicator&) = delete;
  ~MpiCommunicator() override {
    if (handle_ != MPI_COMM_WORLD && link_->in_step) link_->call([&] { return MPI_Comm_free(&handle_); });
  }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }

  void allreduce(std::span<std::int64_t> values, Reduction reduction) override {
    for_each_message(values, [&](std::int64_t* data, int count, MPI_Request* request) {
      return MPI_Iallreduce(MPI_IN_PLACE, data, count, MPI_INT64_T,
                            reduction == Reduction::sum ? MPI_SUM : MPI_MAX, handle_, request);
    });
  }

  std::vector<Bytes> allgather(std::span<const std::byte> mine) override {
    std::vector<std::int64_t> lengths(size_);
    lengths[rank_] = std::ssize(mine);
    allreduce(lengths, Reduction::sum);

    std::vector<Bytes> parts(size_);
    parts[rank_].assign(mine.begin(), mine.end());
    for (int sender = 0; sender < size_; ++sender) {
      parts[sender].resize(lengths[sender]);
      for_each_message(std::span(parts[sender]), [&](std::byte* data, int count, MPI_Request* request) {
        return MPI_Ibcast(data, count, MPI_BYTE, sender, handle_, request);
      });
    }
    return parts;
  }

 private:
  // Starts a collective on each piece of `values` in turn, and waits for it.
  template <class T, class Start>
  void for_each_message(std::span<T> values, const Start& start) {
    // After a failure MPI may still hold a freed buffer, and any further call would let it write there.
    if (!link_->in_step) throw std::runtime_error("the ranks have lost contact");
    link_->in_step = false;
    while (!values.empty()) {
      const std::size_t count = std::min(values.size(), kLargestMessageBytes / sizeof(T));
      MPI_Request request = MPI_REQUEST_NULL;
      check(link_->call([&] { return start(values.data(), static_cast<int>(count), &request); }));
      if (!link_->completes_in_time(request)) {
        throw std::runtime_error(
            fmt::format("rank {} lost contact with the others, waiting at most {} s; if a rank is only slow, "
                        "raise --timeout",
                        link_->world_rank, link_->timeout.count()));
      }
      values = values.subspan(count);
    }
    link_->in_step = true;
  }

  Link* link_;
  MPI_Comm handle_;
  int rank_ = 0;
  int size_ = 1;
};

MPI_Comm start_mpi() {
  int provided = 0;
  check(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided));
  check(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
  return MPI_COMM_WORLD;
}

class MpiWorld final : public World {
 public:
  MpiWorld() : all_(link_, start_mpi()) {
    link_.world_rank = rank();
    MPI_Comm host = MPI_COMM_NULL;
    check(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank(), MPI_INFO_NULL, &host));
    MPI_Comm_rank(host, &local_rank_);
    MPI_Comm_size(host, &local_size_);
    MPI_Comm_free(&host);
  }

  MpiWorld(const MpiWorld&) = delete;
  MpiWorld& operator=(const MpiWorld&) = delete;

  // MPI_Finalize waits for every rank without a deadline, so it is called only once all have come.
  // Leaving without it makes the launcher end the job.
  ~MpiWorld() override {
    MPI_Request request = MPI_REQUEST_NULL;
    if (link_.in_step && MPI_Ibarrier(MPI_COMM_WORLD, &request) == MPI_SUCCESS &&
        link_.completes_in_time(request)) {
      for (Posted& posted : outbox_) MPI_Request_free(&posted.request);
      MPI_Finalize();
    }
  }

  [[nodiscard]] int rank() const override { return all_.rank(); }
  [[nodiscard]] int size() const override { return all_.size(); }
  [[nodiscard]] int local_rank() const override { return local_rank_; }
  [[nodiscard]] int local_size() const override { return local_size_; }
  [[nodiscard]] bool is_one_process() const override { return false; }

  void allreduce(std::span<std::int64_t> values, Reduction reduction) override {
    all_.allreduce(values, reduction);
  }
  std::vector<Bytes> allgather(std::span<const std::byte> mine) override { return all_.allgather(mine); }

  std::unique_ptr<Communicator> split(int group_size) override {
    if (group_size == 1) return std::make_unique<LoneCommunicator>();
    reduce_over_ranks(all_, 0, Reduction::max);  // splitting has no deadline, so first see that all have come
    MPI_Comm group = MPI_COMM_NULL;
    check(link_.call([&] { return MPI_Comm_split(MPI_COMM_WORLD, rank() / group_size, rank(), &group); }));
    return std::make_unique<MpiCommunicator>(link_, group);
  }

  void send(int rank, Box box, std::string letter) override {
    check(link_.call([&] {
      outbox_.remove_if([](Posted& posted) {
        int done = 0;
        return MPI_Test(&posted.request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && done != 0;
      });
      Posted& posted = outbox_.emplace_back(Posted{std::move(letter)});
      return MPI_Isend(posted.letter.data(), static_cast<int>(posted.letter.size()), MPI_CHAR, rank,
                       static_cast<int>(box), MPI_COMM_WORLD, &posted.request);
    }));
  }

  std::optional<std::string> receive(Box box, double seconds) override {
    const Clock::time_point start = Clock::now();
    std::optional<std::string> letter;
    while (!(letter = take_letter(box)) && Clock::now() - start < Seconds(seconds)) {
      std::this_thread::sleep_for(
          std::clamp(Seconds(Clock::now() - start) / 4, kPollInterval, kLongestPollInterval));
    }
    return letter;
  }

  void set_timeout(double seconds) override { link_.timeout = Seconds(seconds); }

  [[noreturn]] void abort(int status) override {
    std::fflush(nullptr);
    MPI_Abort(MPI_COMM_WORLD, status);
    std::_Exit(status);
  }

 private:
  struct Posted {
    std::string letter;
    MPI_Request request = MPI_REQUEST_NULL;
  };

  std::optional<std::string> take_letter(Box box) {
    int found = 0;
    int length = 0;
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Status status{};
    check(link_.call([&] {
      return MPI_Improbe(MPI_ANY_SOURCE, static_cast<int>(box), MPI_COMM_WORLD, &found, &message, &status);
    }));
    if (found == 0) return std::nullopt;
    check(link_.call([&] { return MPI_Get_count(&status, MPI_CHAR, &length); }));

    auto letter = std::make_unique<std::string>(length, '\0');
    MPI_Request request = MPI_REQUEST_NULL;
    check(link_.call([&] { return MPI_Imrecv(letter->data(), length, MPI_CHAR, &message, &request); }));
    if (link_.completes_in_time(request)) return std::move(*letter);
    link_.call([&] {
      half_received_.push_back(std::move(letter));
      return MPI_SUCCESS;
    });
    throw std::runtime_error(
        fmt::format("rank {} fell silent in the middle of a message", status.MPI_SOURCE));
  }

  Link link_;
  MpiCommunicator all_;
  std::list<Posted> outbox_;
  std::vector<std::unique_ptr<std::string>> half_received_;  // MPI may still write to them
  int local_rank_ = 0;
  int local_size_ = 1;
};

}  // namespace

std::unique_ptr<World> make_mpi_world() { return std::make_unique<MpiWorld>(); }

}  // namespace shardboost
