#include <array>

#include "run/options.hpp"

namespace shardboost {
namespace {

using enum OptionKind;

constexpr std::string_view kAll = "train predict cv sweep select report export inspect doctor";
constexpr std::string_view kReaders = "train predict cv sweep select";
constexpr std::string_view kDeviceUsers = "train predict cv sweep select doctor";
constexpr std::string_view kTrainers = "train cv sweep select";
constexpr std::string_view kValidators = "cv sweep select";

constexpr auto kTable = std::to_array<OptionSpec>({
    {"config", "", "config", path, "FILE", kAll, "A TOML file of options and parameters. Flags override it."},

    {"data", "data", "path", paths, "PATH...", kReaders,
     "CSV, TSV, LibSVM, Parquet or .npy files, folders of them, or - for standard input."},
    {"valid", "data", "valid", paths, "PATH...", "train cv sweep",
     "Rows to score on, and to stop early by. In cv and sweep they take the place of folds."},
    {"label", "data", "label", values, "COLUMN", kTrainers,
     "By name or by 0-based position. LibSVM needs none. Repeat it for several outputs, or a sweep of each "
     "label."},
    {"weight", "data", "weight", value, "COLUMN", kTrainers,
     "Row weights. By default FILE.weight, if it exists."},
    {"group", "data", "group", value, "COLUMN", kTrainers,
     "Rows with equal values stay in one fold, and in a ranking are one query. It is not a feature."},
    {"offset", "data", "offset", value, "COLUMN", kReaders,
     "Added to the margin, such as the logarithm of an exposure. Prediction reads it too."},
    {"categorical", "data", "categorical", columns, "A,B", kTrainers,
     "Columns whose values are levels, not amounts. Columns of text need not be named."},
    {"features", "data", "features", columns, "A,B", kTrainers,
     "The columns to learn from; by default all others."},
    {"ignore", "data", "ignore", columns, "A,B", kTrainers, "Columns to leave out."},
    {"data-format", "data", "format", value, "NAME", kReaders,
     "csv, libsvm, parquet or npy; by default detected."},
    {"separator", "data", "separator", value, "CHAR", kReaders,
     "A character, tab or space; by default detected."},
    {"quotes", "data", "quotes", value, "KIND", kReaders,
     R"(double (default) reads "" inside quotes as a quote, backslash also \", and none takes every quote for text.)"},
    {"missing", "data", "missing", values, "TEXT", kReaders,
     "One more spelling of a missing value; may be repeated. The model remembers it."},
    {"header", "data", "header", toggle, "", kReaders,
     "The first line names the columns; --no-header says that it does not. By default detected."},
    {"decimal", "data", "decimal", value, "CHAR", kReaders,
     "The decimal mark, a point or a comma; by default detected."},
    {"date-order", "data", "date_order", value, "ORDER", kReaders,
     "dmy, mdy or ymd, for dates such as 01/02/2024; by default detected."},
    {"skip-lines", "data", "skip_lines", value, "N", kReaders, "Lines above the header or the first row."},
    {"absent-is-missing", "data", "absent_is_missing", toggle, "", kReaders,
     "An entry that LibSVM omits is missing, not 0."},
    {"init-model", "data", "init_model", path, "FILE", "train cv sweep",
     "A model to add the rounds to. Also spelled input_model."},
    {"stream", "data", "stream", toggle, "", kReaders,
     "Parse the files again in place of holding their values; --no-stream holds them. By default by size."},

    {"model", "", "model", path, "FILE", "train predict export inspect", "The model file."},
    {"out", "", "out", path, "PATH", "predict cv sweep select report export",
     "Where results go: a file for export and predict (by default standard output), else a folder."},
    {"output", "", "output", value, "KIND", "predict",
     "value (default), margin, class, leaf, shap or shap_interactions."},
    {"format", "", "format", value, "xgboost|lightgbm", "export", "XGBoost's JSON, or LightGBM's text."},

    {"folds", "cv", "folds", value, "N", kValidators, "How many folds; 5 by default."},
    {"fold-kind", "cv", "kind", value, "KIND", kValidators,
     "kfold, stratified (the default for classes), group, time or column."},
    {"time-column", "cv", "time_column", value, "COLUMN", kValidators,
     "For time folds: the dates or numbers that order the rows. Equal times stay together."},
    {"gap", "cv", "gap", values, "ROWS", kValidators,
     "For time folds: the rows, or a time such as 7d, left out before the held-out ones. One, or one per "
     "label."},
    {"fold-column", "cv", "column", value, "COLUMN", kValidators,
     "For column folds: integers; fold K holds out the remainder K modulo --folds."},
    {"fold-seed", "cv", "seed", value, "N", kValidators,
     "Seeds the shuffle of rows into folds; 0 by default."},
    {"shuffle", "cv", "shuffle", toggle, "", kValidators,
     "On by default; --no-shuffle keeps the rows in order."},

    {"sampler", "search", "sampler", value, "NAME", "sweep",
     "grid, random, tpe or gp. By default gp without a space; else grid, or random if trials is given or the "
     "space has no grid."},
    {"trials", "search", "trials", value, "N", "sweep",
     "How many trials; by default 30 without a space, and else the whole grid, or 50."},
    {"search-seed", "search", "seed", value, "N", "sweep",
     "Seeds random, tpe and gp; by default the seed parameter."},
    {"pruner", "search", "pruner", value, "NAME", "sweep", "none (default), median or asha."},
    {"first-rung", "search", "first_rung", value, "N", "sweep",
     "The first round at which to prune, at the highest learning rate; 10 by default."},
    {"reduction", "search", "reduction", value, "N", "sweep",
     "For asha: one trial in this many passes each rung; 3 by default."},
    {"lookahead", "search", "lookahead", value, "N", "sweep",
     "tpe, gp and the pruners decide on trial n from trials 0 to n - lookahead; 8 by default, or 10 without "
     "a space."},
    {"ensemble", "search", "ensemble", toggle, "", "sweep",
     "Also write ensemble.json, the best weighted mean of the trials. On by default without a space."},
    {"ensemble-nodes", "search", "ensemble_nodes", value, "N", "sweep",
     "No trial joins the best one in the ensemble beyond this many tree nodes; 1000000 by default."},
    {"curves", "search", "curves", toggle, "", "sweep",
     "On by default; --no-curves scores a trial only when it must, which is faster."},
    {"time-limit", "search", "time_limit", value, "SECONDS", "train sweep select",
     "Stop by then, ready to resume."},
    {"checkpoint", "", "checkpoint", path, "DIR", "train",
     "Save the training here as it goes; the same command again resumes it."},
    {"checkpoint-every", "", "checkpoint_every", value, "SECONDS", "train sweep select",
     "How often a running trial is saved; by default every minute, or less often if that is slow."},

    {"step", "select", "step", value, "N", "select", "How many features to drop at a time; 1 by default."},
    {"min-features", "select", "min_features", value, "N", "select", "The fewest to keep; 1 by default."},

    {"device", "pool", "device", setting, "NAME", kDeviceUsers,
     "auto (default), cpu, cuda, GPUs such as cuda:0,2, or CPU workers such as cpu:4."},
    {"threads", "pool", "threads", setting, "N", kDeviceUsers,
     "CPU threads per rank; by default its share of the cores."},
    {"memory", "pool", "memory", value, "SIZE", kReaders,
     "The most that training may take per device, such as 8GiB."},
    {"shards", "pool", "shards", value, "N", kReaders,
     "Devices that share a trial's rows. Under auto, devices go to trials and folds first, and share rows "
     "where that is faster or needed to fit."},
    {"exchange", "pool", "exchange", value, "NAME", kTrainers,
     "How shards sum histograms: auto (default), allreduce, or scatter, which gives each some features."},
    {"collectives", "pool", "collectives", value, "NAME", "train cv sweep select doctor",
     "What sums over GPUs: nccl, host, or auto (default), which takes the host if NCCL cannot start."},
    {"timeout", "pool", "timeout", value, "SECONDS", kDeviceUsers,
     "How long a rank may be silent; 300 by default."},

    {"plan", "", "plan", toggle, "", kTrainers, "Print the memory plan and placement, and train nothing."},
    {"profile", "", "profile", toggle, "", kTrainers,
     "Report the time spent in each stage of training, and the bytes sent."},
    {"json", "", "json", toggle, "", kAll, "Print one JSON object in place of the summary."},
    {"quiet", "", "quiet", toggle, "", kAll, "Hide progress and notes, but not warnings."},
});

}  // namespace

std::span<const OptionSpec> option_table() { return kTable; }

bool OptionSpec::is_for_libraries() const {
  return (is_one_of(section, "cv search select pool") && kind != setting) ||
         is_one_of(flag, "out checkpoint-every");
}

bool OptionSpec::is_for_tables() const {
  return (section == "data" && !is_one_of(flag, "data valid init-model stream")) ||
         is_one_of(flag, "fold-column time-column");
}

bool trains(std::string_view command) { return is_one_of(command, kTrainers); }

const OptionSpec* find_option(std::string_view flag) {
  std::string dashed = replaced(flag, '_', '-');
  if (is_one_of(dashed, "input-model model-in model-input")) dashed = "init-model";  // LightGBM's names
  for (const OptionSpec& spec : kTable) {
    if (spec.flag == dashed) return &spec;
  }
  return nullptr;
}

}  // namespace shardboost
