#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/data/folds.hpp"
#include "core/memory/demand.hpp"
#include "io/table/table_options.hpp"
#include "run/devices.hpp"
#include "run/options.hpp"
#include "run/store/encoding.hpp"
#include "search/built_in.hpp"
#include "search/strategy.hpp"

namespace shardboost {

// What a library's caller has said by other means than options.
struct LibraryCall {
  bool is_pool = false;           // whose trials come later; its command is cv
  bool has_files = false;         // else arrays, whose columns are all features
  std::optional<bool> classes{};  // whether the labels are, if the objective does not decide it
  bool has_queries = false;
  bool has_validation = false;
  bool has_folds = false;             // of the caller's own making
  std::optional<TableFacts> table{};  // set for the built-in search
};

// The coarsest work that a run's devices may divide.
enum class Spread : std::uint8_t { rows, folds, trials };

// All that a run is asked to do, checked and typed. It is the same from every front end.
struct RunSpec {
  std::string command;  // train, cv, sweep or select
  Options options{};    // as they were given, for messages and for best.toml
  // A library returns its results in memory, and waits for a GPU that other processes have filled.
  bool is_library_call = false;
  bool only_plans = false;

  Params params{};                       // unless it is a sweep
  std::shared_ptr<const Space> space{};  // if it is
  SearchSpec search{};
  // The built-in search needs its table's facts, and until it has them the spec has no space; see survey.hpp.
  bool is_built_in = false;
  Settings given_settings{};       // of a sweep, without those that the built-in search fixes
  std::size_t ensemble_nodes = 0;  // 0 if a sweep makes no ensemble
  bool refits = true;              // a sweep's best trial
  std::size_t step = 1;            // of a select
  std::size_t min_features = 1;
  DecidingMetric metric{};
  std::filesystem::path initial_model{};

  bool has_classes = false;
  int declared_classes = 0;    // by num_class
  bool has_objective = false;  // else the default is taken
  bool has_validation = false;
  std::vector<FoldSpec> folds{};  // by label; none if they are the caller's own, or not needed
  std::string time_column{};
  ColumnRoles columns{};
  decltype(TableSource::spooled) spooled{};  // pipes that have been read already

  DeviceSpec devices{};
  std::size_t budget_bytes = 0;  // per device; 0 is what is free
  int shards = 0;                // devices that share a trial's rows; 0 leaves it open
  Spread spreads = Spread::rows;
  Demand demand{};
  bool leaves_room = false;  // in a pool's plan, for larger trees than were seen, which spares later plans
  bool profiles = false;

  std::filesystem::path out{};                         // empty if nothing is to be written there
  std::vector<std::filesystem::path> label_folders{};  // of a sweep
  std::filesystem::path model{};
  std::filesystem::path checkpoint{};
  std::optional<double> checkpoint_seconds{};
  // From its start. It is a little under the time limit, so that the round can end and the results be
  // written.
  std::optional<double> seconds_until_stop{};

  // For the user, once the run starts.
  std::vector<std::string> notes{};
  std::vector<std::string> warnings{};

  // Whether a run that is told to stop has somewhere to leave its work.
  [[nodiscard]] bool can_resume() const { return !checkpoint.empty() || (!out.empty() && command != "cv"); }
  [[nodiscard]] bool lists_labels() const { return !label_folders.empty() && label_folders.front() != out; }
  // The threads with which a lone process drives so many devices.
  [[nodiscard]] int count_workers(int device_count) const;
  // Whether it may leave GPUs idle, since neither they nor their number were given.
  [[nodiscard]] bool may_pass_over_gpus() const {
    return shards == 0 && spreads != Spread::trials && devices.choice.kind != DeviceKind::cpu &&
           devices.choice.ordinals.empty();
  }
};

// Throws InputError for a bad option, or two that do not go together. It reads no file.
RunSpec make_run_spec(std::string_view command, Options options, const std::optional<LibraryCall>& call = {});

// For the command, whose `options` have an objective by now.
RunSpec make_built_in_spec(Options options, const TableFacts& table);

// What a sweep is to beat: the parameters that were given, and the defaults of those that it searches. Those
// that decide the binning or the problem are as at `point`. Empty if they do not go together.
std::optional<Params> unsearched_params(const RunSpec& spec, const Point& point);

// Such as "a cross-validated rmse of 0.25", for a comment in a config file.
std::string score_comment(const RunSpec& spec, double score);

DeviceSpec device_spec(const Options& options);
// Whether a sweep fits one model to all its labels, as the other commands do.
bool sweeps_labels_together(const Options& options);
// One for each label: `out` itself, or a folder in it if the labels are a list.
std::vector<std::filesystem::path> label_folders(const Options& options);
// How the files are written. `flag` is "data" or "valid".
TableSource table_source(const Options& options, std::string_view flag);
// `folds` is null if the rows are not cross-validated.
ColumnRoles column_roles(const Options& options, bool classes, const FoldSpec* folds);

}  // namespace shardboost
