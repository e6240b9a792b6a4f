#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

#include "io/table/table_file.hpp"

// The kinds of TableFile.

namespace shardboost {

// The start of a text file, to tell its dialect by.
struct TextHead {
  std::string_view text;
  std::size_t start = 0;  // the first byte that is not to be skipped
};

std::unique_ptr<TableFile> open_delimited(InputFile input, TextHead head, const TableSource& source,
                                          const FileExpectations& expected);

bool looks_like_libsvm(std::string_view text);
std::unique_ptr<TableFile> open_libsvm(InputFile input, TextHead head, const TableSource& source);

bool looks_like_npy(std::string_view signature);
std::unique_ptr<TableFile> open_npy(InputFile input);

bool looks_like_parquet(std::string_view signature);
std::unique_ptr<TableFile> open_parquet(InputFile input);

}  // namespace shardboost
