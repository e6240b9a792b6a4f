#pragma once

#include <memory>
#include <string>

#include "api/rows.hpp"
#include "core/params/setting.hpp"
#include "shardboost/c_api.h"
#include "shardboost/model.hpp"

namespace shardboost::capi {

// A table's rows as one use of it needs them.
struct ReadRows {
  Schema schema;
  api::Rows rows;
  std::shared_ptr<const void> storage;  // of whatever the rows do not borrow from the caller
};

}  // namespace shardboost::capi

// Rows whose meaning is open until they are used: whether labels are classes, and which levels there are.
struct shardboost_table {
  using ReadRows = shardboost::capi::ReadRows;

  virtual ~shardboost_table() = default;

  [[nodiscard]] virtual ReadRows for_training(const shardboost::Params& params) const = 0;
  [[nodiscard]] virtual ReadRows for_validation(const shardboost::Params& params,
                                                const shardboost::Schema& training) const = 0;
  [[nodiscard]] virtual ReadRows for_prediction(const shardboost::Schema& schema) const = 0;
};

namespace shardboost::capi {

std::unique_ptr<shardboost_table> make_memory_table(const shardboost_rows& rows);
std::unique_ptr<shardboost_table> make_file_table(const std::string& path, const Settings& settings);

}  // namespace shardboost::capi
