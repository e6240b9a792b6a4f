#include <bitset>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "table_checks.hpp"

namespace {

// Tables of tens of thousands of columns are legal, but so slow to read that they would take all the time.
bool may_be_wide(std::string_view text) {
  std::size_t digits = 0;
  for (const char c : text) {
    if (c == ':' && digits >= 4 && digits <= 7) return true;
    digits = c >= '0' && c <= '9' ? digits + (digits > 0 || c != '0' ? 1 : 0) : 0;
  }
  return false;
}

}  // namespace

// The last byte chooses the options.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size == 0) return 0;
  const std::string_view text(reinterpret_cast<const char*>(data), size - 1);
  if (may_be_wide(text)) return 0;
  const std::bitset<8> options(data[size - 1]);
  shardboost::TableSource source;
  if (options[0]) source.format = shardboost::TableFormat::libsvm;
  source.absent_is_missing = options[4];
  shardboost::ColumnRoles roles;
  roles.classes = options[1];
  if (options[2]) roles.categorical = {"1"};
  if (options[3]) roles.offset = "2";
  roles.queries = options[6];
  shardboost::check_table(text, source, roles);
  return 0;
}
