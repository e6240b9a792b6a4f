#pragma once

#include <string>
#include <vector>

#include "io/table/cell_stats.hpp"
#include "io/table/feature_rules.hpp"
#include "io/table/table_share.hpp"

// Decides what each feature is, from what the files declare and from counts of their cells.

namespace shardboost {

// For a training table. `categorical` is by feature.
FeatureRules declared_rules(const TableShare& share, const std::vector<bool>& categorical);
// For a table whose kinds are those of `schema`. Its levels are still to be collected.
FeatureRules inherited_rules(const Schema& schema);

// Throws InputError where a file stores times for a feature of numbers, and warns of the reverse.
void check_stored_types(const TableShare& share, const FeatureRules& rules,
                        std::vector<std::string>& warnings);

// Settles the kinds and the order in dates. Returns whether the cells must be counted again under them,
// to find the first that does not fit, or to collect the levels that were taken for numbers.
bool settle_rules(const TableShare& share, const CellStats& stats, FeatureRules& rules,
                  std::vector<std::string>& warnings);

// Sets the schema's types, keeping the levels that it has and adding those that were counted.
void add_types(const TableShare& share, const CellStats& stats, const FeatureRules& rules, Schema& schema,
               std::vector<std::string>& warnings);

std::vector<LevelCodes> codes_of(const Schema& schema);

void warn_of_unseen_levels(const TableShare& share, const CellStats& stats,
                           std::vector<std::string>& warnings);

// As in "3 features (2 numeric, 1 categorical)".
std::string describe_features(const FeatureRules& rules);

}  // namespace shardboost
