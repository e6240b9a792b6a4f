#include <dlfcn.h>
#include <fmt/core.h>

#include <filesystem>
#include <vector>

#include "io/limits.hpp"
#include "io/table/parquet/reader.hpp"
#include "io/table/table_file.hpp"
#include "io/text/text.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

// Beside the program, where it is installed, and beside the shared library that holds this code, if one does.
std::vector<std::filesystem::path> module_folders() {
  std::error_code ignored;
  const std::filesystem::path program =
      std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path();
  std::vector<std::filesystem::path> folders = {program, program / "../lib"};
  Dl_info own{};
  if (::dladdr(reinterpret_cast<void*>(&module_folders), &own) != 0) {
    const std::filesystem::path library = own.dli_fname;
    if (library.has_parent_path() && library.filename().string().starts_with("lib"))
      folders.push_back(library.parent_path());
  }
  return folders;
}

// The module stays loaded, since Arrow may have started threads.
MakeParquetReader& load_parquet_module(const std::string& name) {
  std::error_code ignored;
  std::string cause = "this shardboost was built without Apache Arrow";
  for (const std::filesystem::path& folder : module_folders()) {
    const std::filesystem::path module = folder / "libshardboost_parquet.so";
    if (!std::filesystem::exists(module, ignored)) continue;
    void* const handle = ::dlopen(module.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (void* const entry = handle != nullptr ? ::dlsym(handle, "shardboost_make_parquet_reader") : nullptr) {
      return *reinterpret_cast<MakeParquetReader*>(entry);
    }
    cause = fmt::format("Apache Arrow cannot be loaded ({})", ::dlerror());
  }
  throw InputError(fmt::format(
      "{} is a Parquet file, but {}; run launch/arrow.sh and build again, or save the table as CSV", name,
      cause));
}

// A chunk is a row group.
class ParquetFile final : public TableFile {
 public:
  explicit ParquetFile(InputFile input) : TableFile(std::move(input)) {
    load_parquet_module(name())(input_.bytes(), name(), reader_);
    const ParquetContents& contents = reader_->contents();
    if (contents.names.size() > kMostColumns) {
      throw InputError(fmt::format("{}: there are more than {} columns", name(), kMostColumns));
    }
    columns_ = {
        .count = contents.names.size(), .types = contents.types, .ordered_levels = contents.ordered_levels};
    for (const std::string& column : contents.names) columns_.names.push_back(as_utf8(column));
  }

  [[nodiscard]] std::string describe() const override { return "Parquet"; }

  // The footer has the counts, so there is no work to divide.
  [[nodiscard]] std::vector<Chunk> cut(std::size_t begin, std::size_t /*end*/) const override {
    std::vector<Chunk> chunks;
    for (std::size_t group = 0; begin == 0 && group < reader_->contents().group_rows.size(); ++group) {
      chunks.push_back({.begin = group, .end = group + 1});
    }
    return chunks;
  }

  [[nodiscard]] ChunkSurvey survey(const Chunk& chunk) const override {
    return {.rows = {reader_->contents().group_rows[chunk.begin], 0}};
  }

  [[nodiscard]] std::unique_ptr<RowCursor> open(const Chunk& chunk,
                                                std::span<const Want> wants) const override {
    return reader_->open(chunk.begin, wants);
  }

  void done_with(const Chunk& /*chunk*/) const override { input_.release(); }

  [[nodiscard]] std::string place(std::size_t position) const override {
    return fmt::format("{}: row {}", name(), position);
  }

 private:
  std::unique_ptr<ParquetReader> reader_;
};

}  // namespace

// The footer follows at once in a file without rows. Text could start with PAR1 too, but not with these.
bool looks_like_parquet(std::string_view signature) {
  return signature.starts_with("PAR1\x15") || signature.starts_with("PAR1\x26");
}

std::unique_ptr<TableFile> open_parquet(InputFile input) {
  return std::make_unique<ParquetFile>(std::move(input));
}

}  // namespace shardboost
