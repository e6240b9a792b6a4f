#include "run/spec.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <climits>
#include <utility>

#include "core/metric/metric_traits.hpp"
#include "core/params/choices.hpp"
#include "core/params/convert.hpp"
#include "core/params/names.hpp"
#include "core/params/table.hpp"
#include "core/params/wording.hpp"
#include "run/units.hpp"
#include "search/elimination.hpp"
#include "search/ensemble.hpp"

namespace shardboost {
namespace {

std::optional<char> separator_of(const Options& options) {
  const Setting* given = options.find("separator");
  if (given == nullptr) return std::nullopt;
  const std::string text = to_text(given->value);
  if (text == "tab" || text == "\\t") return '\t';
  if (text == "space") return ' ';
  if (text.size() != 1 || text.find_first_of("\"\r\n") == 0)
    refuse_value(*given, "one character, tab or space");
  return text.front();
}

// Every value that a parameter is given, or searched over.
std::vector<Setting> values_given(const Options& options, std::string_view parameter) {
  std::vector<Setting> values;
  for (const Setting& setting : options.settings) {
    const ParamSpec* spec = find_param(setting.name);
    if (spec != nullptr && spec->name == parameter) values.push_back(setting);
  }
  for (const Dimension& dimension : options.space) {
    if (dimension.parameter() != parameter) continue;
    for (const ParamValue& value : dimension.extremes()) values.push_back(dimension.setting(value));
  }
  return values;
}

std::vector<Objective> objectives_given(const Options& options) {
  std::vector<Objective> objectives;
  for (const Setting& setting : values_given(options, "objective"))
    objectives.push_back(parse_objective(setting));
  return objectives;
}

bool uses_queries(const Options& options) {
  for (const Setting& setting : values_given(options, "metric")) {
    if (std::ranges::any_of(parse_metrics(setting), needs_queries)) return true;
  }
  return std::ranges::any_of(objectives_given(options), is_ranking);
}

bool is_given(const Options& options, std::string_view parameter) {
  return std::ranges::count(options.settings, parameter, canonical_name) != 0;
}

// The first of the options under [cv] that was given, or the first that was not given by a config file.
const Setting* find_fold_option(const Options& options, bool counts_config) {
  for (const OptionSpec& spec : option_table()) {
    const Setting* given = spec.section == "cv" ? options.find(spec.flag) : nullptr;
    if (given != nullptr && (counts_config || given->origin.empty())) return given;
  }
  return nullptr;
}

// One config may serve train, cv and sweep, and then its validation set is for train.
bool reads_validation(RunSpec& spec) {
  const Setting* valid = spec.options.find("valid");
  if (valid == nullptr) return false;
  if (spec.command == "train" || valid->origin.empty()) return true;
  if (spec.command == "sweep" && find_fold_option(spec.options, true) == nullptr) return true;
  spec.notes.push_back(fmt::format("{} scores its folds, and does not read valid", spec.command));
  return false;
}

FoldKind fold_kind(const Options& options, bool classes, bool has_queries) {
  using enum FoldKind;
  const FoldKind implied = options.has("fold-column")                         ? column
                           : options.has("gap") || options.has("time-column") ? time
                           : options.has("group") || has_queries              ? group
                           : classes                                          ? stratified
                                                                              : kfold;
  const FoldKind kind = options
                            .choice<FoldKind>("fold-kind", {{"kfold", kfold},
                                                            {"stratified", stratified},
                                                            {"group", group},
                                                            {"time", time},
                                                            {"column", column}})
                            .value_or(implied);
  if (kind == stratified && !classes) {
    refuse(*options.find("fold-kind"),
           "stratified folds need classes; use kfold, or objective binary or multiclass",
           ErrorCode::conflict);
  }
  if (kind == group && !has_queries) options.require("group");
  if (kind == column) options.require("fold-column");
  const auto allow_only_with = [&](std::string_view flag, FoldKind needed, std::string_view name) {
    if (!options.has(flag) || kind == needed) return;
    refuse(*options.find(flag),
           fmt::format("only {} folds have a {}; give {}, or leave it out", name, replaced(flag, '-', ' '),
                       option_set_to("fold_kind", name)),
           ErrorCode::conflict);
  };
  allow_only_with("gap", time, "time");
  allow_only_with("time-column", time, "time");
  allow_only_with("fold-column", column, "column");
  return kind;
}

void read_gap(const Setting& gap, FoldSpec& folds) {
  if (const auto rows = as_integer(gap.value); rows >= 0) {
    folds.gap = *rows;
    return;
  }
  const std::optional<double> seconds = parse_duration(to_text(gap.value));
  if (!seconds)
    refuse_value(gap, "a number of rows, 0 or more, or a duration such as 7d (s, min, h, d or w)");
  if (!folds.by_times) {
    refuse(gap,
           fmt::format("a gap of {} needs each row's time; give {}", to_text(gap.value),
                       option_name("time_column")),
           ErrorCode::conflict);
  }
  folds.gap_seconds = *seconds;
}

void read_folds(RunSpec& spec, const std::optional<LibraryCall>& call) {
  const Options& options = spec.options;
  if (spec.command == "train") return;
  if (spec.has_validation || (call && call->has_folds)) {
    if (const Setting* given = find_fold_option(options, false)) {
      refuse(*given,
             fmt::format("{} takes the place of {}; give only one",
                         spec.has_validation ? option_name("valid") : "a splitter or a list of folds",
                         given->name),
             ErrorCode::conflict);
    }
    return;
  }
  if (call && !call->has_files && options.has("fold-column"))
    refuse(*options.find("fold-column"), "fold_column is for files; with arrays, give the folds themselves");

  const bool has_queries = call && !call->has_files ? call->has_queries : uses_queries(options);
  FoldSpec folds{.kind = fold_kind(options, spec.has_classes, has_queries),
                 .by_times = options.has("time-column")};
  folds.count = static_cast<int>(options.integer("folds", 2, INT_MAX).value_or(folds.count));
  folds.shuffle = options.toggle("shuffle").value_or(folds.shuffle);
  folds.seed = options.integer("fold-seed").value_or(folds.seed);
  spec.time_column = options.text("time-column");
  spec.folds.assign(spec.columns.joins_labels ? 1 : std::max<std::size_t>(options.list("label").size(), 1),
                    folds);
  for (std::size_t label = 0; label < spec.folds.size(); ++label) {
    if (const std::optional<Setting> gap = options.for_label("gap", label)) read_gap(*gap, spec.folds[label]);
  }
  if ((has_queries || options.has("group")) &&
      (folds.kind == FoldKind::kfold || folds.kind == FoldKind::stratified)) {
    spec.warnings.push_back(fmt::format(
        "{} folds divide each {}'s rows between training and scoring, which flatters the scores; "
        "{} keeps them together",
        options.text("fold-kind"), has_queries ? "query" : "group", option_set_to("fold_kind", "group")));
  }
}

std::int64_t search_seed(const Options& options) {
  if (const auto seed = options.integer("search-seed")) return *seed;
  const auto seed = std::ranges::find(options.settings, "seed", canonical_name);
  return seed == options.settings.end() ? 0 : as_integer(seed->value).value();
}

SearchSpec search_spec(const Options& options, const Space& space, bool is_built_in) {
  using enum SamplerKind;
  using enum PrunerKind;
  const auto trials = options.integer("trials", 1);
  const bool has_grid =
      std::ranges::all_of(space.dimensions(), [](const Dimension& each) { return each.size().has_value(); });
  SearchSpec spec;
  if (is_built_in) spec = {.trials = kBuiltInTrials, .lookahead = kBuiltInLookahead};
  spec.sampler =
      options.choice<SamplerKind>("sampler", {{"grid", grid}, {"random", random}, {"tpe", tpe}, {"gp", gp}})
          .value_or(is_built_in           ? gp
                    : has_grid && !trials ? grid
                                          : random);
  spec.trials =
      trials.value_or(spec.sampler == grid ? GridSampler(space).size().value_or(spec.trials) : spec.trials);
  spec.seed = search_seed(options);
  Pruner& pruner = spec.pruner;
  pruner.kind = options.choice<PrunerKind>("pruner", {{"none", none}, {"median", median}, {"asha", asha}})
                    .value_or(none);
  pruner.first_rung = static_cast<int>(options.integer("first-rung", 1, INT_MAX).value_or(pruner.first_rung));
  pruner.reduction = static_cast<int>(options.integer("reduction", 2, INT_MAX).value_or(pruner.reduction));
  spec.lookahead = options.integer("lookahead", 1).value_or(spec.lookahead);
  spec.curves = options.toggle("curves").value_or(options.has("out"));  // only the report shows them
  return spec;
}

// Escapes what would lead out of the folder, hide it, or drive a terminal.
std::string folder_name(std::string_view label) {
  std::string name;
  for (const char letter : label) {
    const auto code = static_cast<unsigned char>(letter);
    const bool escaped = code < 0x20 || letter == '/' || letter == '%' || (letter == '.' && name.empty());
    name += escaped ? fmt::format("%{:02X}", code) : std::string(1, letter);
  }
  return name;
}

void plan_for_refits(RunSpec& spec) {
  constexpr std::int64_t kUsualNodes = 1'000'000;
  if (spec.options.toggle("ensemble").value_or(spec.is_built_in)) {
    spec.ensemble_nodes = spec.options.integer("ensemble-nodes", 1).value_or(kUsualNodes);
    // Beside the candidates, the defaults and the best trial on all rows are trained.
    spec.demand.trials = std::max<std::int64_t>(
        spec.demand.trials, std::min<std::int64_t>(spec.search.trials, kEnsembleCandidates) + 2);
  } else if (const Setting* given = spec.options.find("ensemble-nodes");
             given != nullptr && given->origin.empty()) {
    refuse(*given, fmt::format("{} needs {}", given->name, option_name("ensemble")), ErrorCode::conflict);
  }
  Point first;
  for (const Dimension& dimension : spec.space->dimensions()) first.push_back(dimension.at(0));
  if (std::optional<Params> defaults = unsearched_params(spec, first)) {
    defaults->colsample_bytree = spec.demand.most_column_share;  // the plan is to be fast for the search
    spec.demand.include(*defaults);
  }
}

void read_sweep(RunSpec& spec, const std::optional<TableFacts>& table) {
  Options& options = spec.options;
  spec.given_settings = options.settings;
  BuiltInSearch built_in;
  if (table) {
    built_in = built_in_search(options.settings, *table);
    options.settings.insert(options.settings.end(), built_in.fixed.begin(), built_in.fixed.end());
    options.space = built_in.dimensions;
  }
  if (options.space.empty()) {
    throw InputError(
        "there is nothing to search; give " + Advice("--config FILE with a [space] such as max_leaves = [15, "
                                                     "63], and do not fix all its parameters by flags",
                                                     R"(a space such as {"max_leaves", "[15, 63]"})",
                                                     R"(a space such as {"max_leaves": [15, 63]}, or "auto")")
                                                  .text(),
        ErrorCode::missing_option, "space");
  }
  spec.space = std::make_shared<const Space>(options.settings, options.space);
  const Strategy strategy(*spec.space, search_spec(options, *spec.space, spec.is_built_in));
  spec.search = strategy.spec();
  spec.search.starts = std::move(built_in.starts);
  spec.has_classes = spec.space->has_classes();
  spec.metric = {spec.space->deciding_metric()};
  spec.demand = spec.space->demand();
  spec.demand.trials = std::min(strategy.most_at_once(), strategy.length());
  spec.label_folders = label_folders(options);
  plan_for_refits(spec);
}

void read_params(RunSpec& spec) {
  const Options& options = spec.options;
  if (!options.space.empty())
    spec.warnings.push_back(fmt::format("{} does not search [space]; sweep does", spec.command));
  spec.params = normalized(params_from(options.settings));
  spec.has_classes = is_classification(spec.params.objective);
  spec.metric = {metrics_of(spec.params).front()};
  spec.demand.include(spec.params);
  if (spec.command != "select") return;
  spec.step = options.integer("step", 1).value_or(1);
  spec.min_features = options.integer("min-features", 1).value_or(1);
  spec.demand.trials = kEliminationTrials;
  spec.demand.least_column_share = 0;  // of those that are left in the end
}

void read_placement(RunSpec& spec) {
  const Options& options = spec.options;
  spec.devices = device_spec(options);
  spec.budget_bytes = options.bytes("memory").value_or(0);
  if (const Setting* shards = options.find("shards"); shards != nullptr && as_word(shards->value) != "auto") {
    const std::int64_t count = as_integer(shards->value).value_or(0);
    if (count < 1 || count > INT_MAX) refuse_value(*shards, "auto or a number of devices");
    spec.shards = static_cast<int>(count);
  }
  spec.demand.exchange = options
                             .choice<Exchange>("exchange", {{"auto", Exchange::automatic},
                                                            {"allreduce", Exchange::allreduce},
                                                            {"scatter", Exchange::scatter}})
                             .value_or(Exchange::automatic);
  spec.spreads = spec.command == "sweep"   ? Spread::trials
                 : spec.command == "train" ? Spread::rows
                                           : Spread::folds;
  spec.profiles = options.is_on("profile");
}

void read_paths(RunSpec& spec) {
  const Options& options = spec.options;
  const auto path = [&](std::string_view flag) {
    if (!find_option(flag)->is_for(spec.command) || !options.has(flag)) return std::string();
    if (options.text(flag).empty() || options.text(flag).find('\0') != std::string::npos)
      refuse_value(*options.find(flag), "a path");
    return options.text(flag);
  };
  spec.out = path("out");
  spec.model = path("model");
  spec.checkpoint = path("checkpoint");
  spec.initial_model = path("init-model");
  if (const Setting* given = options.find("init-model"); given != nullptr && spec.initial_model.empty())
    refuse(*given, fmt::format("{} cannot go on from a model; leave {} out", spec.command, given->name));
  if (spec.is_library_call) return;
  options.require("data");
  if (!spec.only_plans && spec.command != "cv") options.require(spec.command == "train" ? "model" : "out");
}

void read_times(RunSpec& spec) {
  const Options& options = spec.options;
  spec.checkpoint_seconds = options.seconds("checkpoint-every");
  // A config's are for the commands that can resume, and its time limit is under [search], so it is not for
  // select.
  const Setting* limit = options.find("time-limit");
  if (limit != nullptr && (spec.command != "select" || limit->origin.empty())) {
    constexpr double kMostSecondsEarly = 5;
    const double seconds = options.seconds("time-limit").value();
    spec.seconds_until_stop = seconds - std::min(seconds / 10, kMostSecondsEarly);
  }
  for (const std::string_view flag : {"time-limit", "checkpoint-every"}) {
    const Setting* given = options.find(flag);
    if (given == nullptr || !given->origin.empty() || spec.command != "train" || spec.can_resume() ||
        spec.only_plans)
      continue;
    refuse(*given,
           fmt::format(
               "{} needs a place to save the training; {}", given->name,
               Advice("give --checkpoint DIR", "only the command has one", "end it from a callback instead")
                   .text()),
           ErrorCode::conflict);
  }
  if (is_given(options, "time_out")) {
    spec.warnings.push_back(
        fmt::format("time_out is LightGBM's wait for its sockets, and has no effect; {} ends a search, "
                    "and {} is the wait for a rank",
                    option_name("time_limit"), option_name("timeout")));
  }
}

}  // namespace

TableSource table_source(const Options& options, std::string_view flag) {
  options.require(flag);
  TableSource source;
  for (const std::string& path : options.list(flag)) source.paths.emplace_back(path);
  source.format = options.choice<TableFormat>("data-format", {{"csv", TableFormat::delimited},
                                                              {"tsv", TableFormat::delimited},
                                                              {"libsvm", TableFormat::libsvm},
                                                              {"parquet", TableFormat::parquet},
                                                              {"npy", TableFormat::npy}});
  source.separator = separator_of(options);
  source.quotes = options.choice<Quoting>(
      "quotes", {{"double", Quoting::doubled}, {"backslash", Quoting::backslash}, {"none", Quoting::none}});
  source.missing = options.list("missing");
  source.header = options.toggle("header");
  source.decimal_mark = options.choice<char>("decimal", {{".", '.'}, {",", ','}});
  source.date_order = options.choice<DateOrder>(
      "date-order", {{"dmy", DateOrder::dmy}, {"mdy", DateOrder::mdy}, {"ymd", DateOrder::ymd}});
  if (const auto lines = options.integer("skip-lines", 0, INT_MAX))
    source.skip_lines = static_cast<int>(*lines);
  source.absent_is_missing = options.is_on("absent-is-missing");
  source.offset = options.text("offset");
  source.stream = options.toggle("stream");
  return source;
}

ColumnRoles column_roles(const Options& options, bool classes, const FoldSpec* folds) {
  ColumnRoles roles;
  if (const std::vector<std::string> labels = options.list("label"); !labels.empty()) {
    roles.label = labels.front();
    roles.more_labels.assign(labels.begin() + 1, labels.end());
    for (const std::string& label : labels) {
      if (std::ranges::count(labels, label) > 1)
        refuse(*options.find("label"), fmt::format("the label \"{}\" is listed twice", label));
    }
  }
  roles.classes = classes;
  roles.weight = options.text("weight");
  roles.features = options.list("features");
  roles.ignore = options.list("ignore");
  roles.categorical = options.list("categorical");
  roles.offset = options.text("offset");
  roles.objectives = objectives_given(options);
  roles.queries = uses_queries(options);
  if (!roles.offset.empty() && std::ranges::any_of(roles.objectives, is_softmax)) {
    refuse(*options.find("offset"),
           "one offset for all classes would change nothing under multiclass; leave it out");
  }
  // Neither is ever a feature, so that train learns from the same columns as cv with the same config.
  if (roles.queries || (folds != nullptr && folds->kind == FoldKind::group)) {
    roles.group = options.text("group");
  } else if (const std::string group = options.text("group"); !group.empty()) {
    roles.ignore.push_back(group);
  }
  for (const std::string& column : options.list("fold-column")) {
    (folds != nullptr ? roles.integer_columns : roles.ignore).push_back(column);
  }
  return roles;
}

bool sweeps_labels_together(const Options& options) {
  return options.list("label").size() > 1 &&
         (!values_given(options, "multi_strategy").empty() ||
          std::ranges::count(objectives_given(options), Objective::aft) != 0);
}

std::vector<std::filesystem::path> label_folders(const Options& options) {
  const std::filesystem::path out = options.text("out");
  const Setting* given = options.find("label");
  if (given == nullptr || !std::holds_alternative<std::vector<std::string>>(given->value) ||
      sweeps_labels_together(options))
    return {out};
  std::vector<std::filesystem::path> folders;
  for (const std::string& label : options.list("label")) {
    if (label.empty()) refuse(*given, "a label's name is empty; give its position");
    if (std::ranges::count(folders, out / folder_name(label)) != 0) {
      refuse(*given, fmt::format("the label \"{}\" is listed twice", label));
    }
    folders.push_back(out / folder_name(label));
  }
  return folders;
}

std::string score_comment(const RunSpec& spec, double score) {
  std::string name = spec.metric.name();  // a custom one may be any text
  std::erase_if(name, [](unsigned char letter) { return std::iscntrl(letter) != 0; });
  return fmt::format("a {} {} of {}", spec.has_validation ? "validation" : "cross-validated", name,
                     spec.metric.shown(score));
}

DeviceSpec device_spec(const Options& options) {
  const Switches switches = switches_from(options.settings);
  return {switches.device, switches.threads, options.seconds("timeout").value_or(kDefaultTimeoutSeconds),
          options
              .choice<Collectives>("collectives", {{"auto", Collectives::automatic},
                                                   {"nccl", Collectives::nccl},
                                                   {"host", Collectives::host}})
              .value_or(Collectives::automatic)};
}

int RunSpec::count_workers(int device_count) const {
  if (spreads == Spread::trials || shards == 0 || shards > device_count) return device_count;
  return spreads == Spread::rows ? shards : device_count - device_count % shards;
}

std::optional<Params> unsearched_params(const RunSpec& spec, const Point& point) {
  Settings settings = spec.given_settings;
  for (Setting& setting : spec.space->settings_at(point)) {
    if (is_one_of(canonical_name(setting), "max_bin objective metric rules_version"))
      settings.push_back(std::move(setting));
  }
  try {
    return normalized(params_from(settings));
  } catch (const InputError&) {
    return std::nullopt;
  }
}

namespace {

RunSpec make_spec(std::string_view command, Options options, const std::optional<LibraryCall>& call,
                  const std::optional<TableFacts>& table) {
  RunSpec spec{
      .command = std::string(command), .options = std::move(options), .is_library_call = call.has_value()};
  spec.only_plans = spec.options.is_on("plan");
  spec.is_built_in =
      command == "sweep" && (table || (!call && spec.options.space.empty() && !spec.options.had_space));
  if (spec.is_built_in && !table) {
    read_placement(spec);
    read_paths(spec);
    read_times(spec);
    return spec;
  }
  if (command == "sweep") {
    read_sweep(spec, table);
  } else {
    read_params(spec);
  }
  if (call) spec.has_classes = call->classes.value_or(spec.has_classes);
  spec.declared_classes = switches_from(spec.options.settings).classes;
  spec.has_objective = !objectives_given(spec.options).empty();
  spec.has_validation = call ? call->has_validation : reads_validation(spec);
  if (command == "train" && spec.params.early_stopping != 0 && !spec.has_validation) {
    throw InputError(fmt::format("early_stopping needs rows to score; give {}, or set {} to 0",
                                 option_name("valid"), option_name("early_stopping")),
                     ErrorCode::missing_option, "valid");
  }
  const bool joins = spec.columns.joins_labels =
      spec.options.list("label").size() > 1 && (command != "sweep" || sweeps_labels_together(spec.options));
  read_folds(spec, call);
  spec.columns =
      column_roles(spec.options, spec.has_classes, spec.folds.empty() ? nullptr : spec.folds.data());
  spec.columns.joins_labels = joins;
  read_placement(spec);
  read_paths(spec);
  read_times(spec);
  if (call && call->is_pool) {
    if (!spec.out.empty())
      refuse(*spec.options.find("out"), "a pool does not take out", ErrorCode::unknown_option);
    spec.spreads = Spread::trials;
  }
  if (call && !is_one_of(command, "sweep select"))
    spec.demand = {.exchange = spec.demand.exchange};  // trials bring their own
  return spec;
}

}  // namespace

RunSpec make_run_spec(std::string_view command, Options options, const std::optional<LibraryCall>& call) {
  return make_spec(command, std::move(options), call, call ? call->table : std::nullopt);
}

RunSpec make_built_in_spec(Options options, const TableFacts& table) {
  return make_spec("sweep", std::move(options), std::nullopt, table);
}

}  // namespace shardboost
