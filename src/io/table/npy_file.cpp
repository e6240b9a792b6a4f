#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>

#include "io/limits.hpp"
#include "io/table/table_file.hpp"
#include "io/text/text.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

struct Half {
  std::uint16_t bits;
};

double value_of(Half half) {
  const int exponent = (half.bits >> 10) & 31;
  const int fraction = half.bits & 1023;
  double size = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
  if (exponent == 31) size = fraction == 0 ? HUGE_VAL : std::numeric_limits<double>::quiet_NaN();
  return (half.bits >> 15) != 0 ? -size : size;
}

template <class T>
T value_of(T stored) {
  return stored;
}

template <class Item>
auto load(const char* address, bool swapped) {
  std::array<char, sizeof(Item)> bytes{};
  std::memcpy(bytes.data(), address, bytes.size());
  if (swapped) std::ranges::reverse(bytes);
  return value_of(std::bit_cast<Item>(bytes));
}

// How to read one type of value.
struct NpyElement {
  std::string_view code;
  std::size_t size;
  void (*read_row)(const char* first, std::size_t stride, bool swapped, std::span<double> values);
  std::string (*spell)(const char* address, bool swapped);  // exactly, even beyond 2^53
};

template <class Item>
constexpr NpyElement element(std::string_view code) {
  return {code, sizeof(Item),
          [](const char* first, std::size_t stride, bool swapped, std::span<double> values) {
            for (std::size_t i = 0; i < values.size(); ++i) {
              values[i] = static_cast<double>(load<Item>(first + i * stride, swapped));
            }
          },
          [](const char* address, bool swapped) {
            using Wide = std::conditional_t<std::is_integral_v<Item>, Item, double>;
            return fmt::format("{}", static_cast<Wide>(load<Item>(address, swapped)));
          }};
}

constexpr std::array kNpyElements = {
    element<double>("f8"),        element<float>("f4"),         element<Half>("f2"),
    element<std::int64_t>("i8"),  element<std::int32_t>("i4"),  element<std::int16_t>("i2"),
    element<std::int8_t>("i1"),   element<std::uint64_t>("u8"), element<std::uint32_t>("u4"),
    element<std::uint16_t>("u2"), element<std::uint8_t>("u1"),  element<std::uint8_t>("b1"),
};

// What follows a key in the header, which is a Python dictionary.
std::string_view after_key(std::string_view header, std::string_view key) {
  const std::size_t colon = header.find(':', header.find(key));
  return colon == std::string_view::npos ? "" : trimmed(header.substr(colon + 1));
}

// Where an array's values lie.
struct NpyLayout {
  const char* first = nullptr;
  const NpyElement* element = nullptr;
  bool swapped = false;
  std::size_t row_stride = 0;
  std::size_t column_stride = 0;
};

class NpyCursor final : public RowCursor {
 public:
  NpyCursor(const NpyLayout& layout, std::size_t row, std::span<const Want> wants)
      : layout_(layout), row_(row), cells_(wants.size()) {
    for (std::size_t column = 0; column < wants.size(); ++column) {
      if (wants[column] == Want::number) numbers_.resize(column + 1);
      if (wants[column] == Want::cell) spelled_.emplace_back(column, "");
    }
  }

  Row next() override {
    const char* const first = layout_.first + row_++ * layout_.row_stride;
    layout_.element->read_row(first, layout_.column_stride, layout_.swapped, numbers_);
    for (auto& [column, text] : spelled_) {
      text = layout_.element->spell(first + column * layout_.column_stride, layout_.swapped);
      cells_[column] = text;
    }
    return {cells_, numbers_};
  }

  void skip(std::size_t rows) override { row_ += rows; }
  [[nodiscard]] std::size_t position() const override { return row_ - 1; }

 private:
  NpyLayout layout_;
  std::size_t row_;
  std::vector<double> numbers_;
  std::vector<std::pair<std::size_t, std::string>> spelled_;
  std::vector<std::string_view> cells_;
};

class NpyFile final : public TableFile {
 public:
  explicit NpyFile(InputFile input) : TableFile(std::move(input)) {
    const std::string_view header = find_header();
    read_type(after_key(header, "descr"));
    column_major_ = after_key(header, "fortran_order").starts_with("True");
    read_shape(after_key(header, "shape"));
    columns_.types.assign(columns_.count, StorageType::number);
  }

  [[nodiscard]] std::string describe() const override {
    return fmt::format(".npy of type {}", element_->code);
  }

  [[nodiscard]] ChunkSurvey survey(const Chunk& chunk) const override {
    ChunkSurvey survey;
    survey.rows[0] = static_cast<std::int64_t>(row_from(chunk.end) - row_from(chunk.begin));
    return survey;
  }

  [[nodiscard]] std::unique_ptr<RowCursor> open(const Chunk& chunk,
                                                std::span<const Want> wants) const override {
    const NpyLayout layout{body().data(), element_, swapped_, column_major_ ? element_->size : row_size(),
                           element_->size * (column_major_ ? rows_ : 1)};
    return std::make_unique<NpyCursor>(layout, row_from(chunk.begin), wants);
  }

  [[nodiscard]] std::string place(std::size_t position) const override {
    return fmt::format("{}: row {}", name(), position);
  }

 private:
  [[noreturn]] void fail(std::string_view problem) const {
    throw InputError(fmt::format("{}: {}", name(), problem));
  }

  [[nodiscard]] std::size_t row_size() const { return columns_.count * element_->size; }
  [[nodiscard]] std::size_t row_from(std::size_t position) const {
    return (position + row_size() - 1) / row_size();
  }

  std::string_view find_header() {
    const std::string_view bytes = input_.bytes();
    constexpr std::size_t kLengthAt = 8;
    if (!looks_like_npy(bytes) || bytes.size() < kLengthAt + 4)
      fail("this is not an .npy file, or it is cut short");
    const bool short_length = bytes[kMagic.size()] == 1;
    const bool swapped = std::endian::native == std::endian::big;
    const std::size_t start = kLengthAt + (short_length ? 2 : 4);
    body_ = start + (short_length ? load<std::uint16_t>(&bytes[kLengthAt], swapped)
                                  : load<std::uint32_t>(&bytes[kLengthAt], swapped));
    if (body_ > bytes.size()) fail("the file is cut short");
    return bytes.substr(start, body_ - start);
  }

  // As in '<f8'.
  void read_type(std::string_view text) {
    const std::string_view type = text.substr(0, text.find(','));
    const auto* const found =
        std::ranges::find(kNpyElements, type.size() == 5 ? type.substr(2, 2) : "", &NpyElement::code);
    if (found == kNpyElements.end()) {
      fail(fmt::format("arrays of type {} cannot be read; save plain numbers, as array.astype(float) gives",
                       shown(type)));
    }
    element_ = found;
    swapped_ = type[1] == (std::endian::native == std::endian::little ? '>' : '<');
  }

  // As in (3, 4) or (3,).
  void read_shape(std::string_view text) {
    text = text.substr(0, text.find(')'));
    std::vector<std::size_t> shape;
    for (const char *next = text.data(), *end = next + text.size();
         (next = std::find_if(next, end, is_digit)) != end;) {
      next = std::from_chars(next, end, shape.emplace_back(std::numeric_limits<std::size_t>::max())).ptr;
    }
    if (shape.empty() || shape.size() > 2) {
      fail(fmt::format("the array has {} dimensions; reshape it to rows by columns", shape.size()));
    }
    rows_ = shape[0];
    columns_.count = shape.size() == 2 ? shape[1] : 1;
    if (columns_.count == 0 || columns_.count > kMostColumns) {
      fail(fmt::format("the array has {} columns, and must have 1 to {}", columns_.count, kMostColumns));
    }
    if (body().size() / row_size() != rows_ || body().size() % row_size() != 0) {
      fail(fmt::format("it declares {} rows of {} bytes but holds {} bytes, so it is cut short or damaged",
                       rows_, row_size(), body().size()));
    }
  }

  const NpyElement* element_ = nullptr;
  bool swapped_ = false;
  bool column_major_ = false;
  std::size_t rows_ = 0;
};

}  // namespace

bool looks_like_npy(std::string_view signature) { return signature.starts_with(kMagic); }

std::unique_ptr<TableFile> open_npy(InputFile input) { return std::make_unique<NpyFile>(std::move(input)); }

}  // namespace shardboost
