#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace shardboost {

// With gzip or zstd.
bool is_compressed(std::string_view bytes);

// Passes the contents to `take` block by block, for as long as it returns true. Throws InputError, starting
// with `name`, if the bytes are damaged or cut short.
void decompress(std::string_view bytes, const std::string& name,
                const std::function<bool(std::string_view)>& take);

}  // namespace shardboost
