#include "io/table/table_reader.hpp"

#include <fmt/core.h>

#include "io/table/column_finder.hpp"
#include "io/table/feature_types.hpp"
#include "io/table/schema_match.hpp"
#include "io/table/table_filler.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

FileExpectations expectations_of(const Schema& schema) {
  return {.names = schema.named_features ? schema.features : std::vector<std::string>(),
          .headless = !schema.named_features,
          .sparse_columns = columns_spanned(schema)};
}

FileExpectations expectations_of(const ColumnRoles& roles) {
  if (roles.initial_schema) return expectations_of(*roles.initial_schema);
  std::vector<std::string> names = {roles.label, roles.weight, roles.offset, roles.group};
  for (const auto* list :
       {&roles.features, &roles.ignore, &roles.categorical, &roles.more_labels, &roles.integer_columns}) {
    names.insert(names.end(), list->begin(), list->end());
  }
  std::erase_if(names, [](const std::string& name) { return name.empty() || parse_position(name); });
  return {.names = std::move(names)};
}

TableSource as_in_training(TableSource source, const Schema& schema) {
  source.absent_is_missing = source.absent_is_missing || schema.absent_is_missing;
  return source;
}

TablePlan plan_labeled_table(Communicator& ranks, const TableSource& source, const ColumnRoles& roles,
                             FileExpectations expected) {
  TablePlan plan;
  plan.share = share_table(ranks, source, std::move(expected));
  if (plan.share.total_rows == 0) throw InputError(plan.share.name() + ": there are no rows");
  plan.labels = {.classes = roles.classes, .objectives = roles.objectives};
  plan.queries = roles.queries;
  return plan;
}

void follow_initial_schema(const Schema& initial, TablePlan& plan, Table& table) {
  table.schema.features = initial.features;
  table.schema.types = initial.types;
  plan.features = inherited_rules(initial);
  if (!initial.classes.empty()) plan.labels.known.assign(table.labels.size(), ClassMap(initial.classes));
}

}  // namespace

Table read_training_table(Communicator& ranks, const TableSource& source, const ColumnRoles& roles) {
  const TableSource reading = roles.initial_schema ? as_in_training(source, *roles.initial_schema) : source;
  TablePlan plan = plan_labeled_table(ranks, reading, roles, expectations_of(roles));
  plan.collects_levels = true;
  TableShare& share = plan.share;
  Table table;
  fail_together(ranks, [&] {
    const TableFile& first = *share.files[0];
    const ColumnMap chosen = choose_columns(first, roles, table.warnings);
    name_columns(first.columns(), chosen, table);
    table.schema.absent_is_missing = reading.absent_is_missing && first.columns().sparse;
    for (const auto& file : share.files) share.maps.push_back(follow_columns(*file, first, chosen));
    if (roles.initial_schema) return follow_initial_schema(*roles.initial_schema, plan, table);
    plan.features = declared_rules(share, named_categorical(first, chosen, roles));
  });
  fill_table(ranks, reading, std::move(plan), table);
  return table;
}

Table read_validation_table(Communicator& ranks, const TableSource& source, const ColumnRoles& roles,
                            const Table& training) {
  TableSource reading = as_in_training(source, training.schema);
  reading.precedents = training.precedents;
  TablePlan plan = plan_labeled_table(ranks, reading, roles, expectations_of(training.schema));
  plan.features = inherited_rules(training.schema);
  Table table;
  table.schema = training.schema;
  for (const LabelColumn& label : training.labels) {
    table.labels.push_back({label.name, label.position, {}, {}});
    plan.labels.known.emplace_back(label.classes);
  }
  fail_together(ranks, [&] {
    for (const auto& file : plan.share.files)
      plan.share.maps.push_back(match_validation_columns(*file, training, roles));
  });
  fill_table(ranks, source, std::move(plan), table);
  return table;
}

Table read_prediction_table(Communicator& ranks, const TableSource& source, const Schema& schema) {
  FileExpectations expected = expectations_of(schema);
  expected.labeled = false;
  TablePlan plan;
  plan.share = share_table(ranks, as_in_training(source, schema), std::move(expected));
  plan.features = inherited_rules(schema);
  Table table;
  table.schema = schema;
  fail_together(ranks, [&] {
    for (const auto& file : plan.share.files) {
      plan.share.maps.push_back(match_prediction_columns(*file, schema, source.offset, table.warnings));
    }
  });
  fill_table(ranks, source, std::move(plan), table);
  return table;
}

}  // namespace shardboost
