#include "run/survey.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <exception>
#include <set>

#include "core/objective/objective.hpp"
#include "core/params/wording.hpp"
#include "io/table/data_paths.hpp"
#include "io/table/table_reader.hpp"
#include "io/text/numbers.hpp"

namespace shardboost {
namespace {

// Collective.
LabelFacts facts_of_label(Communicator& ranks, const Table& table, const LabelColumn& label) {
  const auto is_number = [](const std::string& name) { return parse_number(name, {}).has_value(); };
  if (!label.classes.empty())
    return {std::ranges::all_of(label.classes, is_number), false, label.classes.size()};
  std::set<double> values;
  for (std::size_t row = 0; row < label.values.size() && values.size() < LabelFacts::kManyValues; ++row) {
    if (table.weights.empty() || table.weights[row] > 0) values.insert(label.values[row]);
  }
  for (const double value : concatenate_over_ranks<double>(ranks, std::vector(values.begin(), values.end())))
    values.insert(value);
  return {true, std::ranges::all_of(values, [](double value) { return value == std::floor(value); }),
          std::min(values.size(), LabelFacts::kManyValues)};
}

// Collective. Its labels are amounts if they can be read as such, and else classes.
Table read_with_any_labels(Communicator& ranks, const TableSource& source, ColumnRoles roles) {
  try {
    return read_training_table(ranks, source, roles);
  } catch (const InputError&) {
    roles.classes = true;
    Table table = read_training_table(ranks, source, roles);
    // Amounts with a slip of the pen among them are no classes.
    const std::vector<std::string>& names = table.labels.front().classes;
    const auto numbers = std::ranges::count_if(names, [](const std::string& name) {
      return name.find_first_of("0123456789") <= 1 &&
             name.find_first_not_of("0123456789+-.,eE") == std::string::npos;
    });
    if (2 * numbers > std::ssize(names)) throw;
    return table;
  }
}

RunSpec surveyed(const RunSpec& unfitted, Communicator& ranks, int threads) {
  Options options = unfitted.options;
  TableSource source = table_source(options, "data");
  source.threads = threads;
  source.stream = source.may_stream = true;  // the features' values are not needed
  spool_pipes(ranks, source);
  ColumnRoles roles = column_roles(options, false, nullptr);
  const bool infers = roles.objectives.empty();
  roles.classes = std::ranges::any_of(roles.objectives, is_classification);
  const Table table =
      infers ? read_with_any_labels(ranks, source, roles) : read_training_table(ranks, source, roles);

  InferredObjective objective;
  for (std::size_t label = 0; infers && label < table.labels.size(); ++label) {
    const InferredObjective own = infer_objective(facts_of_label(ranks, table, table.labels[label]));
    if (label == 0) objective = own;
    if (own.name == objective.name) continue;
    throw InputError(
        fmt::format("one label calls for the objective {} and another for {}; search them apart, or give {}",
                    objective.name, own.name, option_name("objective")),
        ErrorCode::missing_option, "objective");
  }
  if (infers) options.settings.push_back({"objective", objective.name});
  RunSpec spec = make_built_in_spec(std::move(options), TableFacts::of(table.schema, table.total_rows));
  if (infers) spec.notes.push_back(objective.note);
  spec.spooled = source.spooled;
  return spec;
}

}  // namespace

RunSpec fit_to_files(const RunSpec& unfitted, World& world, int threads) {
  if (!world.is_one_process()) return surveyed(unfitted, world, threads);
  std::shared_ptr<const RunSpec> spec;
  LoneCommunicator alone;
  on_first_rank(world,
                [&] { spec = std::make_shared<RunSpec>(surveyed(unfitted, alone, threads * world.size())); });
  return *share_from_first_thread(world, spec);
}

}  // namespace shardboost
