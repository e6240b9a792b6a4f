#pragma once

#include <memory>
#include <string>

#include "core/params/setting.hpp"
#include "run/arrays.hpp"
#include "shardboost/c_api.h"
#include "shardboost/model.hpp"

namespace shardboost::capi {

// A table's rows as one use of it needs them.
struct ReadRows {
  Schema schema;
  Rows rows;
  std::shared_ptr<const void> storage;  // of whatever the rows do not borrow from the caller
  FoldKeys fold_keys{};
  std::vector<std::string> warnings{};
};

}  // namespace shardboost::capi

// Rows whose meaning is open until they are used: whether labels are classes, and which levels there are.
struct shardboost_table {
  using ReadRows = shardboost::capi::ReadRows;

  virtual ~shardboost_table() = default;

  // A file's path and settings.
  [[nodiscard]] const shardboost::Options& options() const { return options_; }
  [[nodiscard]] virtual bool has_queries() const { return false; }

  [[nodiscard]] virtual ReadRows for_training(const shardboost::RunSpec& spec) const = 0;
  [[nodiscard]] virtual ReadRows for_validation(const shardboost::RunSpec& spec,
                                                const shardboost::Schema& training) const = 0;
  [[nodiscard]] virtual ReadRows for_prediction(const shardboost::Schema& schema) const = 0;

 protected:
  shardboost::Options options_;
};

namespace shardboost::capi {

std::unique_ptr<shardboost_table> make_memory_table(const shardboost_rows& given,
                                                    const shardboost_entries* entries = nullptr);
std::unique_ptr<shardboost_table> make_file_table(const std::string& path, const Settings& settings);

}  // namespace shardboost::capi
