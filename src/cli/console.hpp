#pragma once

#include <string>
#include <string_view>

namespace shardboost {

// `text` with control characters other than newlines spelled out, so that data cannot drive a terminal.
std::string printable(std::string_view text);

// Results go to standard output and everything else to standard error. Only rank 0 speaks.
class Console {
 public:
  Console(bool speaks, bool quiet) : speaks_(speaks), quiet_(quiet) {}

  // Throws std::system_error if the text cannot be written.
  void print(std::string_view text) const;
  void note(std::string_view line) const;
  void warn(std::string_view line) const;
  void error(std::string_view line) const;

  [[nodiscard]] bool shows_notes() const { return speaks_ && !quiet_; }

 private:
  bool speaks_;
  bool quiet_;
};

// Whether the path is empty or -, or leads to what standard output does, as /dev/stdout does. Never
// /dev/null.
bool is_standard_output(const std::string& path);

// Does not throw: there is nowhere left to report a failure to.
void write_to_standard_error(std::string_view text);

}  // namespace shardboost
