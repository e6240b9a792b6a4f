// Times a sum of one word over GPUs, through the backend and as a bare ncclAllReduce, in the same process.
// Usage: collective_driver ORDINAL...    Repeating an ordinal needs NCCL_MULTI_RANK_GPU_ENABLE=1.
#include <cuda_runtime_api.h>
#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>
#include <string>
#include <vector>

#include "cuda/runtime.hpp"
#include "dist/nccl_library.hpp"
#include "dist/stopwatch.hpp"
#include "dist/thread_communicator.hpp"
#include "run/devices.hpp"

namespace shardboost::bench {
namespace {

// The median, for `queued` sums and one wait, of the microseconds per sum.
template <class Sum, class Wait>
double microseconds_per_sum(World& world, int queued, Sum sum, Wait wait) {
  std::vector<double> times(2000 / queued);
  world.allgather({});
  for (double& time : times) {
    const Stopwatch clock;
    for (int i = 0; i < queued; ++i) sum();
    wait();
    time = 1e6 * clock.seconds() / queued;
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

void compare_sums(World& world, const DeviceSpec& spec) {
  Log log;
  const OpenedBackend opened = open_backend(world, world, choose_gpu(world, spec.choice, log), spec, 1, log);
  Backend& backend = *opened.backend;
  const DeviceMemory memory = backend.allocate(kWordBytes);
  auto* word = reinterpret_cast<std::int64_t*>(memory.get());
  clear(backend, word, 1);

  const NcclLibrary& nccl = NcclLibrary::get();
  const cuda::StreamHandle stream = cuda::make_stream();
  ncclUniqueId id{};
  if (world.rank() == 0) nccl.get_unique_id(&id);
  id = concatenate_over_ranks<ncclUniqueId>(world, {&id, 1}).front();
  ncclComm_t bare = nullptr;
  if (nccl.init_rank(&bare, world.size(), id, world.rank()) != ncclSuccess)
    throw std::runtime_error("NCCL did not start");

  for (const int queued : {1, 20}) {
    const double ours = microseconds_per_sum(
        world, queued, [&] { sum_over_ranks(backend, word, 1); }, [&] { backend.wait(); });
    const double theirs = microseconds_per_sum(
        world, queued, [&] { nccl.allreduce(word, word, 1, ncclInt64, ncclSum, bare, stream.get()); },
        [&] { cudaStreamSynchronize(stream.get()); });
    if (world.rank() == 0)
      fmt::print("| {} | {} | {:.1f} | {:.1f} | {:.1f} |\n", world.size(), queued, ours, theirs,
                 ours - theirs);
  }
  world.allgather({});
  nccl.destroy(bare);
}

}  // namespace
}  // namespace shardboost::bench

int main(int argc, char** argv) {
  using namespace shardboost;  // NOLINT(google-build-using-namespace)
  DeviceSpec spec{.choice = {DeviceKind::cuda}, .collectives = Collectives::nccl};
  for (int i = 1; i < argc; ++i) spec.choice.ordinals.push_back(std::stoi(argv[i]));
  if (argc < 3) {
    fmt::print(stderr, "give the ordinals of two GPUs or more\n");
    return 2;
  }
  fmt::print("| Workers | Sums before a wait | Our microseconds | Bare | Our share |\n");
  run_on_threads(argc - 1, [&](World& world) { bench::compare_sums(world, spec); });
}
