// How busy the real coordinator keeps simulated workers. Its own time counts, and so does syncing its
// journal. Usage: coordinator_driver [WORKERS...]
#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>
#include <string>

#include "run/store/journal.hpp"
#include "simulated_workers.hpp"

namespace shardboost::bench {
namespace {

void print_searches(int workers) {
  const SimulatedSearch search;
  const std::int64_t advised = lookahead_to_keep_busy(search.workload(), workers);
  const std::filesystem::path path =
      std::filesystem::temp_directory_path() / fmt::format("shardboost-journal-{}", getpid());
  Journal journal(path, "sweep");
  std::filesystem::remove(path);
  const auto record = [&](std::span<const TrialRecord* const> finished, const History&) {
    std::string lines;
    for (const TrialRecord* trial : finished) lines += encode(*trial, search.space()) + '\n';
    journal.append(lines);
  };
  for (const SearchSpec& spec :
       {SearchSpec{.sampler = SamplerKind::random, .trials = 50 * workers},
        {.sampler = SamplerKind::tpe, .trials = 4 * workers, .lookahead = workers},
        {.sampler = SamplerKind::tpe, .trials = 2 * advised, .lookahead = advised}}) {
    const Simulated result = search.run(spec, workers, true, {record});
    const double work = result.mean_trial_seconds * static_cast<double>(spec.trials);
    fmt::print("| {} | {} | {} | {:.1f} | {:.1f}% | {:.1f}% | {:.1f} of {:.1f} |\n", workers,
               spec.adapts() ? fmt::format("tpe, lookahead {}", spec.lookahead) : "random", spec.trials,
               result.mean_trial_seconds, 100 * result.busy_share, 100 * work / workers / result.seconds,
               result.coordinator_seconds, result.seconds);
  }
}

}  // namespace
}  // namespace shardboost::bench

int main(int argc, char** argv) {
  fmt::print(
      "| Workers | Search | Trials | Seconds a trial | Busy until the last starts | To the end | "
      "Coordinator's seconds |\n");
  if (argc == 1) shardboost::bench::print_searches(256);
  for (int i = 1; i < argc; ++i) shardboost::bench::print_searches(std::stoi(argv[i]));
}
