#include <fmt/format.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <mutex>
#include <new>
#include <string>
#include <thread>
#include <vector>

#include "cli/command.hpp"
#include "cli/console.hpp"
#include "cli/signals.hpp"
#include "dist/world.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

constexpr int kFailure = 1;
constexpr int kBadInput = 2;

// Other ranks may be waiting for this one, so it ends them all. Of several threads, the first speaks.
int fail(World* world, const std::string& message) {
  static std::mutex failing;
  const std::lock_guard lock(failing);
  Console console(true, false);
  if (world == nullptr || world->size() == 1) {
    console.error(message);
    return kFailure;
  }
  // If every rank failed, rank 0 says so once and ends the job meanwhile.
  if (world->rank() != 0) std::this_thread::sleep_for(std::chrono::seconds(1));
  console.error(world->rank() == 0 ? message
                                   : fmt::format("rank {} on {}: {}", world->rank(), host_name(), message));
  world->abort(kFailure);
  return kFailure;
}

// The main thread has a moment to end the job in good order, but it may be deep in a long task.
Alarms alarms_for(const std::atomic<World*>& joined) {
  return {.on_lost_rank =
              [&joined](const std::string& message) {
                std::this_thread::sleep_for(std::chrono::milliseconds(500));
                std::_Exit(fail(joined, message));
              },
          .on_slow_rank = [](const std::string& message) { Console(true, false).warn(message); }};
}

int run(const std::vector<std::string>& arguments) {
  std::atomic<World*> joined = nullptr;
  std::unique_ptr<World> world;
  try {
    exit_on_signals();
    world = join_world(alarms_for(joined));
    joined = world.get();
    run_command_line(*world, arguments);
    return 0;
  } catch (const Stopped& stopped) {
    return stopped.status;
  } catch (const InputError& error) {  // thrown on all ranks alike
    Console(!world || world->rank() == 0, false).error(error.what());
    return kBadInput;
  } catch (const std::bad_alloc&) {
    return fail(world.get(), "the host is out of memory; spread the rows over more hosts, or lower --memory");
  } catch (const std::exception& error) {
    return fail(world.get(), error.what());
  }
}

}  // namespace
}  // namespace shardboost

int main(int argc, char** argv) { return shardboost::run({argv + 1, argv + argc}); }
