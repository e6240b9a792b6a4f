#include "run/store/checkpoints.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <span>
#include <stdexcept>
#include <utility>

#include "core/metric/metric_traits.hpp"
#include "core/util/random.hpp"
#include "dist/world.hpp"
#include "run/store/packer.hpp"
#include "shardboost/error.hpp"
#include "shardboost/model_file.hpp"

namespace shardboost {
namespace {

constexpr std::string_view kCheckpointMark = "shardboost checkpoint ";
constexpr std::size_t kPieceBytes = std::size_t{4} << 20;

std::string first_line() { return fmt::format("{}{}\n", kCheckpointMark, kCheckpointFormatVersion); }

std::string start_of(CheckpointStore& store, const std::string& name) {
  return store.read(name, 0, 2 * kCheckpointMark.size());
}

// Empty unless the file starts as a checkpoint of any version does.
std::string_view version_in(std::string_view start) {
  const std::size_t end = start.find('\n');
  if (!start.starts_with(kCheckpointMark) || end == std::string::npos) return {};
  return start.substr(kCheckpointMark.size(), end - kCheckpointMark.size());
}

std::string other_version_text(std::string_view start) {
  return fmt::format("is of format version {}, and this shardboost reads version {}", version_in(start),
                     kCheckpointFormatVersion);
}

std::uint64_t hash_of_piece(std::uint64_t key, std::string_view bytes) {
  for (std::size_t at = 0; at < bytes.size(); at += sizeof key) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes.data() + at, std::min(sizeof word, bytes.size() - at));
    key = hash_of(key, word);
  }
  return hash_of(key, bytes.size());
}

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

std::size_t count_outputs(Communicator& ranks, const Dataset& data, const TrialSnapshot& snapshot) {
  const std::size_t rows = data.training().size() + data.validation().size();
  std::size_t mine = 0;
  for (const std::vector<double>& margins : snapshot.margins) mine = std::max(mine, margins.size());
  return reduce_over_ranks(ranks, static_cast<std::int64_t>(rows == 0 ? 0 : mine / rows), Reduction::max);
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
  // The identity has vouched for the data, which another front end may describe otherwise.
  for (Model& model : progress.models) model.schema = data.schema();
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

void check_checkpoint_versions(CheckpointFolder& folder) {
  for (const std::filesystem::path& file : folder.files()) {
    const std::string start = start_of(folder, file.filename());
    if (version_in(start).empty() || start.starts_with(first_line())) continue;
    throw InputError(fmt::format("{} {}; use the one that wrote it, or delete it to train that part again",
                                 file.string(), other_version_text(start)));
  }
}

CheckpointWriter::CheckpointWriter(Communicator& ranks, CheckpointStore& store, std::string name)
    : ranks_(ranks), store_(store), name_(std::move(name)) {
  on_first_rank(ranks_, [&] { store_.append(name_, first_line()); });
}

void CheckpointWriter::write(std::string_view record) {
  on_first_rank(ranks_, [&] {
    for (std::size_t at = 0; at <= record.size(); at += kPieceBytes) {
      const std::string_view piece = record.substr(at, kPieceBytes);
      hash_ = hash_of_piece(hash_, piece);
      store_.append(name_, Packer().text(piece).number(hash_).take());
    }
  });
}

void CheckpointWriter::commit() {
  on_first_rank(ranks_, [&] { store_.commit(name_); });
}

CheckpointReader::CheckpointReader(Communicator& ranks, CheckpointStore& store, std::string name)
    : ranks_(ranks), store_(store), name_(std::move(name)) {
  on_first_rank(ranks_, [&] { read_first_line(); });
  exists_ = reduce_over_ranks(ranks_, offset_ > 0 ? 1 : 0, Reduction::max) != 0;
}

void CheckpointReader::read_first_line() {
  const std::string start = start_of(store_, name_);
  if (start.empty()) return;
  if (version_in(start).empty()) throw InputError("is not a checkpoint");
  if (!start.starts_with(first_line())) throw InputError(other_version_text(start));
  offset_ = first_line().size();
}

std::string CheckpointReader::read() {
  std::string record;
  on_first_rank(ranks_, [&] {
    for (std::size_t full = 0; record.size() == full; full += kPieceBytes) record += read_piece();
  });
  return std::move(gather_text(ranks_, record).front());
}

std::string CheckpointReader::read_piece() {
  const auto length = Unpacker(read_exactly(sizeof hash_)).number<std::uint64_t>();
  if (length > kPieceBytes) throw InputError("is damaged");
  std::string piece = read_exactly(length + sizeof hash_);
  const auto stored = Unpacker(std::string_view(piece).substr(length)).number<std::uint64_t>();
  piece.resize(length);
  hash_ = hash_of_piece(hash_, piece);
  if (stored != hash_) throw InputError("is damaged");
  return piece;
}

std::string CheckpointReader::read_exactly(std::size_t count) {
  std::string bytes = store_.read(name_, offset_, count);
  if (bytes.size() < count) throw InputError("is cut short");
  offset_ += count;
  return bytes;
}

std::string checkpoint_name(std::string_view stem, std::int64_t id) {
  return fmt::format("{}-{}.checkpoint", stem, id);
}

Checkpoints::Checkpoints(const CheckpointSpec& spec, CheckpointStore& store, std::string stem,
                         Communicator* cohort)
    : spec_(spec),
      ranks_(cohort != nullptr ? *cohort : spec.data.ranks()),
      store_(store),
      stem_(std::move(stem)) {}

bool Checkpoints::is_due(double unsaved_seconds) const {
  constexpr double kUsualSeconds = 60;
  constexpr int kTimePerSaving = 20;
  if (spec_.every_seconds) return unsaved_seconds >= *spec_.every_seconds;
  return unsaved_seconds >= kUsualSeconds && kTimePerSaving * seconds_saving_ <= age_.seconds();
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
  Communicator& ranks = ranks_;
  const TrialSnapshot& snapshot = checkpoint.snapshot;
  const std::size_t outputs = count_outputs(ranks, spec_.data, snapshot);
  const std::vector<MarginRun> runs = margin_runs(spec_.data, outputs);

  CheckpointWriter file(ranks, store_, checkpoint_name(stem_, request.id));
  file.write(pack(identity_for(request)));
  file.write(pack_state(checkpoint, outputs));
  for (const Model& model : snapshot.progress.models)
    file.write(ranks.rank() == 0 ? model_to_json(model) : "");
  for (const std::span<const double> margins : snapshot.margins) {
    for (const MarginRun& run : runs) {
      const std::span own = margins.empty() ? margins : margins.subspan(run.first_here, run.rows_here);
      file.write(Packer().reals(concatenate_over_ranks(ranks, own)).take());
    }
  }
  file.commit();
  seconds_saving_ += saving.seconds();
}

std::optional<Checkpoint> Checkpoints::load(const TrialRequest& request) {
  CheckpointReader file(ranks_, store_, checkpoint_name(stem_, request.id));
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
