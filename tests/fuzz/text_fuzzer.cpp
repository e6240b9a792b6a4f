#include <bitset>
#include <cstddef>
#include <cstdint>

#include "table_checks.hpp"

// The last byte chooses the options.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size == 0) return 0;
  const std::bitset<8> options(data[size - 1]);
  shardboost::TableSource source;
  source.format = shardboost::TableFormat::delimited;
  if (options[7]) source.skip_lines = 1;
  shardboost::ColumnRoles roles;
  roles.label = options[0] ? "y" : "0";
  roles.classes = options[1];
  if (options[2]) roles.categorical = {"1"};
  if (options[3]) roles.weight = "2";
  if (options[4]) roles.offset = "2";
  if (options[6]) roles.group = "1";
  roles.queries = options[6];
  shardboost::check_table({reinterpret_cast<const char*>(data), size - 1}, source, roles);
  return 0;
}
