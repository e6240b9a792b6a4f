#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace shardboost {

struct PlanItem {
  std::string purpose;
  std::size_t bytes = 0;
};

// Hands out consecutive pieces of one block of device memory. An arena without a block hands out null and
// only adds up the sizes, so the code that carves memory is also the code that plans it.
class Arena {
 public:
  Arena() = default;
  explicit Arena(std::span<std::byte> block) : block_(block), measuring_(false) {}

  // Null if `count` is 0.
  template <class T>
  T* take(std::size_t count, std::string_view purpose) {
    return reinterpret_cast<T*>(take_bytes(count * sizeof(T), purpose));
  }

  // Takes back all that was handed out since used() was `mark`.
  void rewind(std::size_t mark) { used_ = mark; }

  [[nodiscard]] std::size_t used() const { return used_; }
  [[nodiscard]] std::size_t peak() const { return peak_; }
  [[nodiscard]] std::span<std::byte> unused() const { return block_.subspan(used_); }
  // What a measuring arena has handed out.
  [[nodiscard]] const std::vector<PlanItem>& items() const { return items_; }

 private:
  std::byte* take_bytes(std::size_t bytes, std::string_view purpose);

  std::span<std::byte> block_;
  bool measuring_ = true;
  std::size_t used_ = 0;
  std::size_t peak_ = 0;
  std::vector<PlanItem> items_;
};

}  // namespace shardboost
