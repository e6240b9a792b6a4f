#include "dist/mpi_world.hpp"

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <thread>

#include "dist/mpi_group.hpp"
#include "dist/mpi_link.hpp"
#include "dist/mpi_messenger.hpp"
#include "dist/thread_communicator.hpp"
#include "dist/watchdog.hpp"

namespace shardboost {
namespace {

class MpiWorld final : public World {
 public:
  explicit MpiWorld(Alarms alarms) : alarms_(std::move(alarms)) {
    call_with_deadline(kDefaultTimeoutSeconds, alarms_, "MPI was starting", [&] {
      start_mpi();
      messages_ = copy_of_world();
      messenger_.emplace(link_, messages_);
      all_.emplace(link_, copy_of_world(), 0);
      find_place_on_host();
      if (!owns_mpi_) leave_when_mpi_ends();
      const std::vector<std::string> hosts = gather_text(*all_, host_name());
      const std::lock_guard lock(link_.turn);  // holds its thread back until it is in place
      link_.watchdog = &watchdog_.emplace(*this, rank(), hosts, alarms_);
    });
  }

  MpiWorld(const MpiWorld&) = delete;
  MpiWorld& operator=(const MpiWorld&) = delete;

  // MPI_Finalize waits for every rank, so it is called only once all have come. Leaving without it makes the
  // launcher end the job.
  ~MpiWorld() override {
    if (owns_mpi_) {
      if (leave())
        call_with_deadline(watchdog_->timeout(), alarms_, "MPI was ending", [] { IN_MPI(MPI_Finalize)(); });
      return;
    }
    int ended = 0;
    IN_MPI(MPI_Finalized)(&ended);
    if (ended == 0) IN_MPI(MPI_Comm_delete_attr)(MPI_COMM_SELF, ending_key_);
  }

  [[nodiscard]] int rank() const override { return all_->rank(); }
  [[nodiscard]] int size() const override { return all_->size(); }
  [[nodiscard]] int local_rank() const override { return local_rank_; }
  [[nodiscard]] int local_size() const override { return local_size_; }
  [[nodiscard]] bool is_one_process() const override { return false; }

  void allreduce(std::span<std::int64_t> values, Reduction reduction) override {
    all_->allreduce(values, reduction);
  }
  void reduce_scatter(std::span<std::int64_t> values) override { all_->reduce_scatter(values); }
  std::vector<Bytes> allgather(std::span<const std::byte> mine) override { return all_->allgather(mine); }
  void check_on_peers(double seconds_waited) override { all_->check_on_peers(seconds_waited); }
  void look_for_lost_peer() override { all_->look_for_lost_peer(); }
  void give_up(const std::string& why) override { all_->give_up(why); }

  std::unique_ptr<Group> split(int group_size) override {
    if (group_size == 1) return make_lone_world();
    reduce_over_ranks(*all_, 0, Reduction::max);  // splitting blocks, so slow ranks are waited for here
    MPI_Comm group = MPI_COMM_NULL;
    call_with_deadline(watchdog_->timeout(), alarms_, "groups were being formed", [&] {
      link_.call([&] { return IN_MPI(MPI_Comm_split)(messages_, rank() / group_size, rank(), &group); });
    });
    return std::make_unique<MpiGroup>(link_, group, rank() / group_size * group_size);
  }

  void send(int rank, Box box, std::string message) override {
    messenger_->send(rank, box, std::move(message));
  }
  std::optional<std::string> receive(Box box, double seconds) override {
    return messenger_->receive(box, seconds);
  }

  void set_timeout(double seconds) override { watchdog_->set_timeout(seconds); }

  [[noreturn]] void abort(int status) override {
    constexpr std::chrono::seconds kPatience{1};  // MPI_Abort waits for the launcher, which may be cut off
    std::fflush(nullptr);
    std::thread([=] {
      std::this_thread::sleep_for(3 * kPatience);
      std::_Exit(status);
    }).detach();
    if (link_.turn.try_lock_for(kPatience)) IN_MPI(MPI_Abort)(MPI_COMM_WORLD, status);
    std::_Exit(status);
  }

 private:
  // Whoever else has started MPI, as mpi4py does, may call it at any time, and also ends it.
  void start_mpi() {
    int started = 0;
    int level = 0;
    IN_MPI(MPI_Initialized)(&started);
    owns_mpi_ = started == 0;
    link_.call([&] {
      return owns_mpi_ ? IN_MPI(MPI_Init_thread)(nullptr, nullptr, MPI_THREAD_SERIALIZED, &level)
                       : IN_MPI(MPI_Query_thread)(&level);
    });
    if (level < (owns_mpi_ ? MPI_THREAD_SERIALIZED : MPI_THREAD_MULTIPLE)) {
      throw std::runtime_error(owns_mpi_
                                   ? "this MPI was built without support for threads"
                                   : "MPI was started without MPI_THREAD_MULTIPLE, which shardboost needs");
    }
  }

  // MPI_Finalize first deletes the attributes of MPI_COMM_SELF, which lets the watchdog stop in time.
  void leave_when_mpi_ends() {
    const auto on_delete = [](MPI_Comm /*self*/, int /*key*/, void* world, void* /*state*/) {
      static_cast<MpiWorld*>(world)->leave();
      return MPI_SUCCESS;
    };
    const auto on_copy = [](MPI_Comm /*self*/, int /*key*/, void* /*state*/, void* /*in*/, void* /*out*/,
                            int* copied) {
      *copied = 0;
      return MPI_SUCCESS;
    };
    link_.call([&] { return IN_MPI(MPI_Comm_create_keyval)(on_copy, on_delete, &ending_key_, nullptr); });
    link_.call([&] { return IN_MPI(MPI_Comm_set_attr)(MPI_COMM_SELF, ending_key_, this); });
  }

  // Collective. False if not all ranks have come.
  bool leave() {
    if (link_.closed) return false;
    bool all_came = true;
    try {
      MPI_Request barrier = MPI_REQUEST_NULL;  // apart from all_, where others may be in another collective
      link_.call([&] { return IN_MPI(MPI_Ibarrier)(messages_, &barrier); });
      link_.wait_for(barrier, [&](double seconds) { all_->check_on_peers(seconds); });
      watchdog_->take_leave();
      messenger_->drop_unsent();
      link_.call([&] { return IN_MPI(MPI_Comm_free)(&messages_); });
    } catch (const std::runtime_error&) {
      all_came = false;
    }
    link_.close();
    return all_came;
  }

  MPI_Comm copy_of_world() {
    MPI_Comm copy = MPI_COMM_NULL;
    link_.call([&] { return IN_MPI(MPI_Comm_dup)(MPI_COMM_WORLD, &copy); });
    link_.call([&] { return IN_MPI(MPI_Comm_set_errhandler)(copy, MPI_ERRORS_RETURN); });
    return copy;
  }

  void find_place_on_host() {
    MPI_Comm host = MPI_COMM_NULL;
    link_.call([&] {
      return IN_MPI(MPI_Comm_split_type)(messages_, MPI_COMM_TYPE_SHARED, rank(), MPI_INFO_NULL, &host);
    });
    IN_MPI(MPI_Comm_rank)(host, &local_rank_);
    IN_MPI(MPI_Comm_size)(host, &local_size_);
    IN_MPI(MPI_Comm_free)(&host);
  }

  Alarms alarms_;
  MpiLink link_;
  bool owns_mpi_ = false;
  int ending_key_ = MPI_KEYVAL_INVALID;
  MPI_Comm messages_ = MPI_COMM_NULL;
  std::optional<MpiGroup> all_;
  std::optional<MpiMessenger> messenger_;
  int local_rank_ = 0;
  int local_size_ = 1;
  std::optional<Watchdog> watchdog_;  // last, since its thread uses the rest
};

}  // namespace

std::unique_ptr<World> make_mpi_world(Alarms alarms) { return std::make_unique<MpiWorld>(std::move(alarms)); }

}  // namespace shardboost
