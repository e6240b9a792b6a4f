#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "shardboost/model.hpp"

// What is done with a model's target means, besides predicting.
namespace shardboost {

// The index of an equal table among `tables`, to which it is added if there is none.
std::int32_t index_among(std::vector<MeanTable>& tables, const MeanTable& table);

// The other feature that a node tests, if it splits a pair.
std::optional<std::uint32_t> second_feature(const Model& model, const Tree& tree, std::size_t node);

// Appends the tables to a forest's level lists as mean_test.hpp reads them, and returns where each starts.
std::vector<std::size_t> lay_out_means(const Model& model, std::vector<std::uint16_t>& lists);
void append_mean_test(double threshold, std::size_t table_start, std::vector<std::uint16_t>& lists);

// The same predictions from sets of levels. Throws InputError if the model splits a pair.
Model with_means_as_sets(Model model);

}  // namespace shardboost
