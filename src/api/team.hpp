#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "api/caller.hpp"
#include "core/backend.hpp"
#include "core/params/switches.hpp"
#include "cuda/devices.hpp"
#include "dist/world.hpp"

namespace shardboost::api {

class Site;

struct TeamSpec {
  DeviceChoice device{};
  int workers = 1;  // threads of this process, each with a device
  int shards = 1;   // ranks in a group
  int threads = 0;  // per worker; 0 is its share of the cores
  double timeout_seconds = kDefaultTimeoutSeconds;
  World* processes = nullptr;  // if set, this process is one rank of these, with one worker

  bool operator==(const TeamSpec&) const = default;
};

// What one worker holds. Each member relies on those before it.
struct Seat {
  World& world;
  double timeout_seconds = 0;
  std::unique_ptr<Group> group{};
  std::optional<Gpu> gpu{};
  int sharers = 1;  // ranks that take memory from its device, this one included
  int threads = 1;
  std::unique_ptr<Backend> backend{};
  std::vector<std::string> notes{};
  std::map<const void*, std::shared_ptr<Site>> sites{};  // by pool

  // Collective in the group. Makes the backend, unless there is one.
  void open_device();
  // Whether this worker speaks for its group to the callers in this process.
  [[nodiscard]] bool answers() const { return !world.is_one_process() || group->rank() == 0; }
  [[nodiscard]] bool is_first_here() const { return !world.is_one_process() || world.rank() == 0; }
};

// Threads that keep their devices open between calls. They, and never the caller's thread, select a GPU.
class Team {
 public:
  using Task = std::function<void(Seat&)>;

  explicit Team(TeamSpec spec);
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  [[nodiscard]] const TeamSpec& spec() const { return spec_; }
  // After any exception from a task the workers are gone, and so is all that they held.
  [[nodiscard]] bool is_broken() const { return is_broken_; }
  // Whether the calling thread is in a callback of this team's, and so must not wait for it.
  [[nodiscard]] bool is_calling_back() const;

  // Waits for the tasks that have begun, and leaves the team broken.
  void end();

  // Every worker runs the tasks in the order in which they were posted.
  void post(const Task& task);
  // Throws the caller's failure, or else what broke the team.
  void wait_for(Caller& caller) const;
  // Posts and waits. An InputError, which a group's ranks throw alike, is rethrown and breaks nothing.
  void run(const std::function<void(Seat&, Caller&)>& task, Heartbeat heartbeat = {});

 private:
  void dismiss();
  void work(World& world);
  Task next_task(std::size_t worker);

  TeamSpec spec_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<std::deque<Task>> queues_;  // by worker
  bool is_ending_ = false;
  std::exception_ptr failure_;
  std::atomic<bool> is_broken_ = false;
  std::jthread thread_;  // last, so that it is joined first
};

}  // namespace shardboost::api
