#include "io/table/data_paths.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <optional>

#include "core/params/wording.hpp"
#include "io/mapping.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

namespace fs = std::filesystem;

bool is_passed_over(const std::string& name) {
  constexpr std::array kSideFiles = {".weight", ".query", ".group", ".init", ".position"};
  return name.starts_with('.') || name.starts_with('_') ||
         std::ranges::any_of(kSideFiles, [&](const char* end) { return name.ends_with(end); });
}

// Returns whether there were partitions.
bool list_folder(const fs::path& folder, std::vector<fs::path>& files, std::vector<std::string>& warnings) {
  std::error_code error;
  std::vector<fs::path> entries;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error))
    entries.push_back(entry.path());
  if (error) fail_to_read(folder.string(), error.value());
  std::ranges::sort(entries);

  bool partitioned = false;
  for (const fs::path& entry : entries) {
    const std::string name = entry.filename().string();
    if (is_passed_over(name)) continue;
    if (!fs::is_directory(entry, error)) {
      files.push_back(entry);
    } else if (name.find('=') != std::string::npos) {
      list_folder(entry, files, warnings);
      partitioned = true;
    } else {
      warnings.push_back(entry.string() + " is a folder, so it is not read; name it too if it holds rows");
    }
  }
  return partitioned;
}

bool is_standard_input(const fs::path& path) { return path == "-" || path == "/dev/stdin"; }

std::shared_ptr<const Mapping> share_pipe(Communicator& ranks, const fs::path& path) {
  const std::string name = path.string();
  std::optional<Spool> spool;
  FileDescriptor pipe;
  fail_together(ranks, [&] {
    spool.emplace(name);
    if (ranks.rank() != 0) return;
    pipe = FileDescriptor(is_standard_input(path) ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                                  : ::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!pipe.is_open()) fail_to_read(name, errno);
  });

  std::vector<char> shared;
  do {
    std::string block;
    fail_together(ranks, [&] {
      spool->append({shared.data(), shared.size()});
      if (pipe.is_open()) block = read_block(pipe, name);
    });
    shared = concatenate_over_ranks<char>(ranks, block);
  } while (!shared.empty());

  std::shared_ptr<const Mapping> mapping;
  fail_together(ranks, [&] { mapping = spool->map(); });
  return mapping;
}

}  // namespace

std::vector<fs::path> list_data_files(std::span<const fs::path> paths, std::vector<std::string>& warnings) {
  std::vector<fs::path> files;
  for (const fs::path& path : paths) {
    std::error_code ignored;
    if (!fs::is_directory(path, ignored)) {
      files.push_back(path);
      continue;
    }
    const std::size_t earlier = files.size();
    if (list_folder(path, files, warnings)) {
      warnings.push_back(path.string() + ": the keys in the names of its folders are not read as columns");
    }
    if (files.size() == earlier)
      throw InputError(fmt::format("{}: the folder has no data files", path.string()));
  }
  if (files.empty()) throw InputError("there is no table to read; give one with " + option_name("data"));
  return files;
}

void spool_pipes(Communicator& ranks, TableSource& source) {
  std::vector<fs::path> pipes;
  for (const fs::path& path : source.paths) {
    std::error_code ignored;
    const bool is_pipe = is_standard_input(path) || fs::is_other(path, ignored);
    if (ranks.rank() == 0 && is_pipe && !source.spooled.contains(path)) pipes.push_back(path);
  }
  // Other ranks may not see rank 0's pipes at all.
  std::string names;
  for (const fs::path& path : pipes) names.append(path.string()).push_back('\0');
  const std::vector<char> shared = concatenate_over_ranks<char>(ranks, names);
  for (std::size_t next = 0; next < shared.size();) {
    const std::string name(&shared[next]);
    source.spooled.emplace(name, share_pipe(ranks, name));
    next += name.size() + 1;
  }
}

}  // namespace shardboost
