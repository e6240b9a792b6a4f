#pragma once

#include "api/pool_spec.hpp"
#include "core/params/setting.hpp"
#include "search/strategy.hpp"

// Options under the names of the command line's flags, with underscores. A bad one is an InputError.
namespace shardboost::api {

// Takes memory, shards, timeout, folds, fold_kind, shuffle, fold_seed and gap, and returns the other
// settings. The spec must have its schema and rows, which decide the default kind of folds.
Settings take_pool_options(PoolSpec& spec, const Settings& settings);

// From sampler, trials, pruner, first_rung, reduction, lookahead and search_seed.
SearchSpec search_spec_from(const Settings& options, const Space& space);

}  // namespace shardboost::api
