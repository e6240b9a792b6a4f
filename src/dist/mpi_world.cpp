#include "dist/mpi_world.hpp"

#include <fmt/core.h>
#include <mpi.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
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

void check(int status) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  throw std::runtime_error(fmt::format("MPI failed: {}", text.data()));
}

class MpiWorld final : public World {
 public:
  MpiWorld() {
    int provided = 0;
    check(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided));
    check(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
    check(MPI_Comm_rank(MPI_COMM_WORLD, &rank_));
    check(MPI_Comm_size(MPI_COMM_WORLD, &size_));

    MPI_Comm host = MPI_COMM_NULL;
    check(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &host));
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
    if (in_step_ && MPI_Ibarrier(MPI_COMM_WORLD, &request) == MPI_SUCCESS && completes_in_time(request)) {
      MPI_Finalize();
    }
  }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }
  [[nodiscard]] int local_rank() const override { return local_rank_; }
  [[nodiscard]] int local_size() const override { return local_size_; }

  void set_timeout(double seconds) override { timeout_ = Seconds(seconds); }

  [[noreturn]] void abort(int status) override {
    std::fflush(nullptr);
    MPI_Abort(MPI_COMM_WORLD, status);
    std::_Exit(status);
  }

  void allreduce(std::span<std::int64_t> values, Reduction reduction) override {
    for_each_message(values, [&](std::int64_t* data, int count, MPI_Request* request) {
      return MPI_Iallreduce(MPI_IN_PLACE, data, count, MPI_INT64_T,
                            reduction == Reduction::sum ? MPI_SUM : MPI_MAX, MPI_COMM_WORLD, request);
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
        return MPI_Ibcast(data, count, MPI_BYTE, sender, MPI_COMM_WORLD, request);
      });
    }
    return parts;
  }

 private:
  // Starts a collective on each piece of `values` in turn, and waits for it.
  template <class T, class Start>
  void for_each_message(std::span<T> values, const Start& start) {
    // After a failure MPI may still hold a freed buffer, and any further call would let it write there.
    if (!in_step_) throw std::runtime_error("the ranks have lost contact");
    in_step_ = false;
    while (!values.empty()) {
      const std::size_t count = std::min(values.size(), kLargestMessageBytes / sizeof(T));
      MPI_Request request = MPI_REQUEST_NULL;
      check(start(values.data(), static_cast<int>(count), &request));
      if (!completes_in_time(request)) {
        throw std::runtime_error(
            fmt::format("rank {} lost contact with the others, waiting at most {} s; if a rank is only slow, "
                        "raise --timeout",
                        rank_, timeout_.count()));
      }
      values = values.subspan(count);
    }
    in_step_ = true;
  }

  [[nodiscard]] bool completes_in_time(MPI_Request& request) const {
    const Clock::time_point start = Clock::now();
    int done = 0;
    while (MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS) {
      if (done != 0) return true;
      const Seconds waited = Clock::now() - start;
      if (waited > timeout_) break;
      if (waited > kSpinTime) {
        std::this_thread::sleep_for(kPollInterval);
      } else {
        std::this_thread::yield();
      }
    }
    return false;
  }

  int rank_ = 0;
  int size_ = 1;
  int local_rank_ = 0;
  int local_size_ = 1;
  Seconds timeout_{300};
  bool in_step_ = true;  // false while a collective is under way, and for good once one has failed
};

}  // namespace

std::unique_ptr<World> make_mpi_world() { return std::make_unique<MpiWorld>(); }

}  // namespace shardboost
