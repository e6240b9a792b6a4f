#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <set>
#include <stdexcept>
#include <vector>

#include "cli/command.hpp"
#include "cli/json.hpp"
#include "core/util/parallel.hpp"
#include "core/util/random.hpp"
#include "dist/nccl_communicator.hpp"
#include "dist/stopwatch.hpp"
#include "run/devices.hpp"
#include "run/units.hpp"

namespace shardboost {
namespace {

struct SumTest {
  static constexpr std::size_t kBytes = std::size_t{16} << 20;

  bool exact = false;  // on every rank
  double seconds_for_one_word = 0;
  double bytes_per_second = 0;  // kBytes over the time that their sum takes
};

// The best of a few, since the first may set up connections.
double seconds_to_sum(Backend& backend, std::int64_t* words, std::size_t count, int repeats) {
  double best = std::numeric_limits<double>::infinity();
  for (int repeat = 0; repeat < repeats; ++repeat) {
    const Stopwatch clock;
    sum_over_ranks(backend, words, count);
    backend.wait();
    best = std::min(best, clock.seconds());
  }
  return best;
}

// Collective. Sums known words in the devices' memory, as training sums histograms.
SumTest test_sums_in(std::int64_t* words, Backend& backend, Communicator& ranks) {
  const auto word_at = [](std::size_t index, std::uint64_t times) {
    return static_cast<std::int64_t>(hash_of(0, index) * times);
  };
  std::vector<std::int64_t> host(SumTest::kBytes / kWordBytes);
  for (std::size_t i = 0; i < host.size(); ++i) host[i] = word_at(i, ranks.rank() + 1);
  upload<std::int64_t>(backend, words, host);
  sum_over_ranks(backend, words, host.size());
  backend.download(host.data(), words, SumTest::kBytes);

  const std::uint64_t size = ranks.size();
  std::int64_t wrong = 0;
  for (std::size_t i = 0; i < host.size(); ++i) wrong += host[i] != word_at(i, size * (size + 1) / 2) ? 1 : 0;
  SumTest test{.seconds_for_one_word = seconds_to_sum(backend, words, 1, 10),
               .bytes_per_second = SumTest::kBytes / seconds_to_sum(backend, words, host.size(), 2)};
  test.exact = reduce_over_ranks(ranks, wrong, Reduction::sum) == 0;  // last, so that all ranks end together
  return test;
}

SumTest test_sums(const OpenedBackend& opened, Communicator& ranks) {
  DeviceMemory memory{nullptr, nullptr};
  fail_together(ranks, [&] { memory = opened.backend->allocate(SumTest::kBytes); });
  try {
    return test_sums_in(reinterpret_cast<std::int64_t*>(memory.get()), *opened.backend, ranks);
  } catch (const std::exception& failure) {
    opened.abandon_after(failure);
    throw;
  }
}

Json describe_this_rank(const Invocation& invocation, const std::optional<Gpu>& gpu) {
  const GpuSurvey survey = survey_gpus();
  Json rank = {{"rank", invocation.world.rank()},
               {"host", host_name()},
               {"cores", allowed_cores()},
               {"threads", invocation.threads},
               {"device", gpu ? fmt::format("cuda:{}", gpu->ordinal) : "cpu"},
               {"gpu", gpu ? gpu->name : ""},
               {"gpu_bytes", gpu ? gpu->total_bytes : 0},
               {"uuid", gpu ? gpu->uuid : ""},
               {"visible_gpus", Json::array()},
               {"gpu_notes", survey.notes},
               {"driver", survey.driver},
               {"nccl", nccl_version()},
               {"mpi", mpi_version()}};
  for (const Gpu& visible : survey.usable) rank["visible_gpus"].push_back(visible.uuid);
  return rank;
}

std::string text_or_none(const Json& rank, const char* key) {
  auto text = rank[key].get<std::string>();
  return text.empty() ? "none" : text;
}

std::vector<std::string> find_risks(const Json& ranks) {
  std::vector<std::string> risks;
  for (const auto& [key, name] : {std::pair("driver", "the driver"), {"nccl", "NCCL"}, {"mpi", "MPI"}}) {
    std::set<std::string> versions;
    for (const Json& rank : ranks) versions.insert(text_or_none(rank, key));
    if (versions.size() > 1)
      risks.push_back(fmt::format("hosts differ in {}: {}", name, fmt::join(versions, ", ")));
  }
  std::vector<GpuPlacement> placements;
  for (const Json& rank : ranks)
    placements.push_back({rank["host"], rank["uuid"], rank["visible_gpus"].get<GpuOffer>()});
  if (const auto pair = find_hidden_gpu(placements)) {
    risks.push_back(fmt::format(
        "rank {} cannot see the GPU of rank {} on the same host, so NCCL may fail or take a slow "
        "path between them; under Slurm ask for GPUs per node, not per task, and give --gpu-bind=none",
        pair->first, pair->second));
  }
  return risks;
}

std::string rank_as_text(const Json& rank) {
  const auto text = [&](const char* key) { return text_or_none(rank, key); };
  std::string device = text("device");
  if (device != "cpu")
    device += fmt::format(" ({}, {}, {:.8})", text("gpu"), bytes_text(rank["gpu_bytes"]), text("uuid"));
  return fmt::format("rank {} on {}: {}; {} on {}; {} visible; driver: {}; NCCL: {}; MPI: {}\n",
                     rank["rank"].get<int>(), text("host"), device, count_text(rank["threads"], "thread"),
                     count_text(rank["cores"], "core"), count_text(std::ssize(rank["visible_gpus"]), "GPU"),
                     text("driver"), text("nccl"), text("mpi"));
}

std::string test_as_text(const SumTest& test, const std::string& collectives) {
  const std::string_view verdict = test.exact ? "exact" : "WRONG";
  if (collectives == "none") return fmt::format("test allreduce on one device: {}\n", verdict);
  return fmt::format("test allreduce over {}: {}; {:.0f} us for one word, {:.2f} GB/s for {}\n", collectives,
                     verdict, 1e6 * test.seconds_for_one_word, 1e-9 * test.bytes_per_second,
                     bytes_text(SumTest::kBytes));
}

}  // namespace

void run_doctor(const Invocation& invocation) {
  World& world = invocation.world;
  Console& console = invocation.console;
  const bool as_text = !invocation.options.is_on("json");
  const std::optional<Gpu> gpu = choose_gpu(world, invocation.devices.choice, console);
  Json ranks = Json::array();
  for (const std::string& text : gather_text(world, json_text(describe_this_rank(invocation, gpu))))
    ranks.push_back(Json::parse(text));

  // All of this is said before the test, which may be what fails.
  for (const Json& rank : ranks) {
    if (as_text) console.print(printable(rank_as_text(rank)));
  }
  std::vector<std::string> warnings = find_risks(ranks);
  if (const auto warning = binding_warning(world)) warnings.push_back(*warning);
  for (const std::string& warning : warnings) console.warn(warning);

  StoredLog log;
  const OpenedBackend opened = open_backend(world, world, gpu, invocation.devices, invocation.threads, log);
  for (const StoredLog::Line& line : log.take()) console.warn(warnings.emplace_back(line.text));
  const SumTest test = test_sums(opened, world);
  const Json report = {{"command", invocation.command},
                       {"ranks", world.is_one_process() ? 1 : world.size()},
                       {"workers", world.size()},
                       {"device", opened.backend->name()},
                       {"collectives", opened.collectives},
                       {"seconds", invocation.clock.seconds()},
                       {"placement", ranks},
                       {"warnings", warnings},
                       {"allreduce",
                        {{"exact", test.exact},
                         {"seconds_for_one_word", test.seconds_for_one_word},
                         {"bytes_per_second", test.bytes_per_second}}}};
  console.print(as_text ? test_as_text(test, opened.collectives) : json_text(report));
  if (!test.exact)
    throw std::runtime_error("the test allreduce gave a wrong sum; do not train on these devices");
}

}  // namespace shardboost
