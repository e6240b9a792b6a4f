#include "table_checks.hpp"

#include <sys/mman.h>

#include <bit>
#include <cmath>
#include <cstdlib>

#include "core/util/parallel.hpp"
#include "io/mapping.hpp"
#include "io/table/table_reader.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

void require(bool holds) {
  if (!holds) std::abort();
}

std::shared_ptr<const Mapping> in_memory(std::string_view contents) {
  const FileDescriptor file(memfd_create("input", 0));
  require(write(file.get(), contents.data(), contents.size()) == std::ssize(contents));
  return std::make_shared<Mapping>(file, contents.size(), "input");
}

void check_same_features(const Table& held, const Table& streamed) {
  require(held.schema == streamed.schema && held.local_rows == streamed.local_rows);
  scan_features(streamed.features, streamed.labeled_rows().source,
                [&](std::size_t first_row, const MatrixView& run) {
                  for (std::size_t row = 0; row < run.rows; ++row) {
                    for (std::size_t column = 0; column < run.columns; ++column) {
                      const double value = run.at(row, column);
                      require(std::bit_cast<std::uint64_t>(value) ==
                              std::bit_cast<std::uint64_t>(held.features.at(first_row + row, column)));
                      require(!held.schema.is_category(column) || std::isnan(value) ||
                              value < held.schema.types[column].codes());
                    }
                  }
                });
}

}  // namespace

void check_table(std::string_view contents, TableSource source, const ColumnRoles& roles) {
  set_default_threads(1);
  source.paths = {"input"};
  source.spooled["input"] = in_memory(contents);
  LoneCommunicator alone;
  Table held;
  try {
    held = read_training_table(alone, source, roles);
  } catch (const InputError&) {
    return;
  }
  source.may_stream = true;
  source.stream = true;
  check_same_features(held, read_training_table(alone, source, roles));
  try {
    read_validation_table(alone, source, roles, held);
    read_prediction_table(alone, source, held.schema);
  } catch (const InputError&) {
    return;  // prediction also reads the rows of weight zero
  }
}

}  // namespace shardboost
