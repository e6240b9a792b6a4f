#include "search/checkpoints.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>
#include <stdexcept>
#include <utility>

#include "core/metric/metric_traits.hpp"
#include "search/checkpoint_file.hpp"
#include "search/packer.hpp"
#include "shardboost/error.hpp"
#include "shardboost/model_file.hpp"

namespace shardboost {
namespace {

// One record's worth of a job's margins, and the part of it that this rank holds.
struct MarginRun {
  std::size_t rows = 0;
  std::size_t first_in_record = 0;
  std::size_t first_here = 0;
  std::size_t rows_here = 0;
};

// Collective. For each output: the training rows and then the validation rows, each in the table's order.
std::vector<MarginRun> margin_runs(const Dataset& data, std::size_t outputs) {
  constexpr std::int64_t kRowsPerRecord = 1 << 18;
  const std::array here{static_cast<std::int64_t>(data.training().size()),
                        static_cast<std::int64_t>(data.validation().size())};
  const std::array total{data.total_training_rows(), data.total_validation_rows()};
  const std::vector<std::int64_t> before = sum_over_earlier_ranks(data.ranks(), here);
  std::vector<MarginRun> runs;
  std::size_t passed = 0;
  for (std::size_t output = 0; output < outputs; ++output) {
    for (const std::size_t part : {0, 1}) {
      for (std::int64_t begin = 0; begin < total[part]; begin += kRowsPerRecord) {
        const std::int64_t end = std::min(begin + kRowsPerRecord, total[part]);
        const std::int64_t first = std::clamp(before[part], begin, end);
        const auto count =
            static_cast<std::size_t>(std::clamp(before[part] + here[part], begin, end) - first);
        runs.push_back(
            {static_cast<std::size_t>(end - begin), static_cast<std::size_t>(first - begin), passed, count});
        passed += count;
      }
    }
  }
  return runs;
}

std::size_t count_outputs(const Dataset& data, const TrialSnapshot& snapshot) {
  const std::size_t rows = data.training().size() + data.validation().size();
  const std::size_t mine = rows == 0 || snapshot.margins.empty() ? 0 : snapshot.margins.front().size() / rows;
  return reduce_over_ranks(data.ranks(), static_cast<std::int64_t>(mine), Reduction::max);
}

std::string pack_state(const Checkpoint& checkpoint, std::size_t outputs) {
  const TrialResult& progress = checkpoint.snapshot.progress;
  Packer state;
  state.number<std::uint8_t>(checkpoint.finished ? 1 : 0).reals(checkpoint.rung_scores);
  state.number(progress.rounds_run).number(progress.best_round).reals(progress.curve);
  state.number<std::uint64_t>(progress.scores.size());
  for (const MetricScore& score : progress.scores) state.reals(score.folds);
  state.number<std::uint64_t>(progress.models.size())
      .number<std::uint64_t>(checkpoint.snapshot.margins.size());
  return state.number<std::uint64_t>(outputs).take();
}

Checkpoint read_checkpoint(CheckpointReader& file, const Dataset& data, const TrialRequest& request) {
  const std::string record = file.read();
  Unpacker state(record);
  Checkpoint checkpoint;
  TrialResult& progress = checkpoint.snapshot.progress;
  progress.id = request.id;
  checkpoint.finished = state.number<std::uint8_t>() != 0;
  checkpoint.rung_scores = state.reals();
  progress.rounds_run = state.number<int>();
  progress.best_round = state.number<int>();
  progress.curve = state.reals();
  const std::vector<Metric> metrics = metrics_of(request.params);
  for (std::uint64_t i = 0, scores = state.number<std::uint64_t>(); i < scores; ++i)
    progress.scores.push_back(summarize(metrics.at(i), state.reals()));

  const auto models = state.number<std::uint64_t>();
  const auto jobs = state.number<std::uint64_t>();
  const std::vector<MarginRun> runs = margin_runs(data, state.number<std::uint64_t>());
  while (progress.models.size() < models)
    progress.models.push_back(model_from_json(file.read(), "has a bad model"));
  while (checkpoint.snapshot.margins.size() < jobs) {
    std::vector<double>& margins = checkpoint.snapshot.margins.emplace_back();
    margins.reserve(runs.empty() ? 0 : runs.back().first_here + runs.back().rows_here);
    for (const MarginRun& run : runs) {
      const std::vector<double> values = Unpacker(file.read()).reals();
      if (values.size() != run.rows) throw InputError("is damaged");
      const std::span mine = std::span(values).subspan(run.first_in_record, run.rows_here);
      margins.insert(margins.end(), mine.begin(), mine.end());
    }
  }
  return checkpoint;
}

}  // namespace

std::string checkpoint_name(std::string_view stem, std::int64_t id) {
  return fmt::format("{}-{}.checkpoint", stem, id);
}

Checkpoints::Checkpoints(const CheckpointSpec& spec, CheckpointStore& store, std::string stem)
    : spec_(spec), store_(store), stem_(std::move(stem)) {}

bool Checkpoints::is_due(double unsaved_seconds, bool stopping) const {
  constexpr double kUsualSeconds = 60;
  constexpr double kSecondsWorthKeeping = 1;
  constexpr int kTimePerSaving = 20;
  if (stopping && unsaved_seconds >= kSecondsWorthKeeping) return true;
  if (spec_.every_seconds) return unsaved_seconds >= *spec_.every_seconds;
  return unsaved_seconds >= kUsualSeconds && kTimePerSaving * seconds_saving_ <= age_.seconds();
}

bool Checkpoints::is_due_on_any_rank(double unsaved_seconds) const {
  return reduce_over_ranks(spec_.data.ranks(), is_due(unsaved_seconds, false) ? 1 : 0, Reduction::max) != 0;
}

Identity Checkpoints::identity_for(const TrialRequest& request) const {
  Identity identity = identity_of(request.params);
  for (const auto& [name, value] : spec_.identity) {
    if (name != "rules_version") identity[name] += value;  // a searched name is in both
  }
  identity["what the trial keeps"] = fmt::format("#{}{}{}{}", static_cast<int>(request.rows),
                                                 request.keep_models, request.score, request.keep_curve);
  return identity;
}

void Checkpoints::save(const TrialRequest& request, const Checkpoint& checkpoint) {
  spec_.before_saving();
  const Stopwatch saving;
  Communicator& ranks = spec_.data.ranks();
  const TrialSnapshot& snapshot = checkpoint.snapshot;
  const std::size_t outputs = count_outputs(spec_.data, snapshot);
  const std::vector<MarginRun> runs = margin_runs(spec_.data, outputs);

  CheckpointWriter file(ranks, store_, checkpoint_name(stem_, request.id));
  file.write(pack(identity_for(request)));
  file.write(pack_state(checkpoint, outputs));
  for (const Model& model : snapshot.progress.models)
    file.write(ranks.rank() == 0 ? model_to_json(model) : "");
  for (const std::span<const double> margins : snapshot.margins) {
    for (const MarginRun& run : runs) {
      file.write(Packer()
                     .reals(concatenate_over_ranks(ranks, margins.subspan(run.first_here, run.rows_here)))
                     .take());
    }
  }
  file.commit();
  seconds_saving_ += saving.seconds();
}

std::optional<Checkpoint> Checkpoints::load(const TrialRequest& request) {
  CheckpointReader file(spec_.data.ranks(), store_, checkpoint_name(stem_, request.id));
  if (!file.exists()) return std::nullopt;
  try {
    const std::string changes = differences(unpack_identity(file.read()), identity_for(request));
    if (!changes.empty()) throw InputError("is of another training: " + changes);
    return read_checkpoint(file, spec_.data, request);
  } catch (const std::out_of_range&) {
    throw InputError("is damaged");
  }
}

std::optional<Checkpoint> Checkpoints::load_if_usable(const TrialRequest& request) {
  try {
    return load(request);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace shardboost
