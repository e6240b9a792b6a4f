#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

#include "io/table_file.hpp"

// The kinds of TableFile. For text, `start` is the first byte that is not to be skipped.

namespace shardboost {

std::unique_ptr<TableFile> open_delimited(InputFile input, std::size_t start, const TableSource& source,
                                          const FileExpectations& expected);

bool looks_like_libsvm(std::string_view text);
std::unique_ptr<TableFile> open_libsvm(InputFile input, std::size_t start, const TableSource& source);

bool looks_like_npy(std::string_view bytes);
std::unique_ptr<TableFile> open_npy(InputFile input);

}  // namespace shardboost
