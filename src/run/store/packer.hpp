#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

// Numbers as their own bytes, which keeps every bit of a NaN or an infinity. A run follows its length.
namespace shardboost {

static_assert(std::endian::native == std::endian::little, "checkpoints are little-endian");

class Packer {
 public:
  template <class T>
  requires std::is_arithmetic_v<T> Packer& number(T value) {
    bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
    return *this;
  }
  Packer& text(std::string_view value) {
    number<std::uint64_t>(value.size()).bytes_ += value;
    return *this;
  }
  Packer& reals(std::span<const double> values) {
    return text({reinterpret_cast<const char*>(values.data()), values.size_bytes()});
  }

  [[nodiscard]] std::string take() { return std::move(bytes_); }

 private:
  std::string bytes_;
};

// Each call throws std::out_of_range if too few bytes are left.
class Unpacker {
 public:
  explicit Unpacker(std::string_view bytes) : rest_(bytes) {}

  template <class T>
  requires std::is_arithmetic_v<T> T number() {
    T value{};
    std::memcpy(&value, next(sizeof value).data(), sizeof value);
    return value;
  }
  std::string_view text() { return next(number<std::uint64_t>()); }
  std::vector<double> reals() {
    Unpacker items(text());
    std::vector<double> values(items.rest_.size() / sizeof(double));
    for (double& value : values) value = items.number<double>();
    return values;
  }

  [[nodiscard]] bool done() const { return rest_.empty(); }

 private:
  std::string_view next(std::size_t count) {
    const std::string_view whole = rest_;
    rest_ = whole.substr(count);
    return whole.substr(0, count);
  }

  std::string_view rest_;
};

}  // namespace shardboost
