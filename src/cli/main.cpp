#include <fmt/format.h>

#include <chrono>
#include <new>
#include <string>
#include <thread>
#include <vector>

#include "cli/console.hpp"
#include "cli/dispatch.hpp"
#include "cli/signals.hpp"
#include "dist/world.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

constexpr int kFailure = 1;
constexpr int kBadInput = 2;

// Other ranks may be waiting for this one, so it ends them all.
int fail(World* world, const std::string& message) {
  const Console console(true, false);
  if (world == nullptr || world->size() == 1) {
    console.error(message);
    return kFailure;
  }
  // If every rank failed, rank 0 says so once and ends the job meanwhile.
  if (world->rank() != 0) std::this_thread::sleep_for(std::chrono::seconds(2));
  console.error(world->rank() == 0 ? message : fmt::format("rank {}: {}", world->rank(), message));
  world->abort(kFailure);
  return kFailure;
}

int run(const std::vector<std::string>& arguments) {
  std::unique_ptr<World> world;
  try {
    exit_on_signals();
    world = join_world();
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
