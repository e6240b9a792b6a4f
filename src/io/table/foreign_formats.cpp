#include "io/table/foreign_formats.hpp"

#include <algorithm>
#include <array>
#include <bitset>
#include <string>

#include "io/text/text.hpp"

namespace shardboost {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kUnpack = "unpack it, and give what it holds";
constexpr std::string_view kDecompress = "decompress it first, or use gzip or zstd";

struct Magic {
  std::string_view bytes;
  ForeignFormat format;
  std::size_t offset = 0;
};

// Where a header could start with the same letters, a byte that is not text follows them.
constexpr std::array kMagics = {
    Magic{"\xfd\x37zXZ", {"compressed with xz", kDecompress}},
    Magic{"1AY&SY", {"compressed with bzip2", kDecompress}, 4},
    Magic{"\x04\x22\x4d\x18", {"compressed with lz4", kDecompress}},
    Magic{"\x1f\x8b", {"compressed twice", "decompress it once"}},
    Magic{"\x28\xb5\x2f\xfd", {"compressed twice", "decompress it once"}},
    Magic{"ustar\0"sv, {"a tar archive", kUnpack}, 257},
    Magic{"ustar  \0"sv, {"a tar archive", kUnpack}, 257},
    Magic{"7z\xbc\xaf", {"a 7z archive", kUnpack}},
    Magic{"Rar!\x1a", {"a RAR archive", kUnpack}},
    Magic{"\xff\xfe\0\0"sv, {"UTF-32", "save it as UTF-8"}},
    Magic{"\0\0\xfe\xff"sv, {"UTF-32", "save it as UTF-8"}},
    Magic{"\xd0\xcf\x11\xe0", {"an Excel workbook, or another Office document"}},
    Magic{"ARROW1\0"sv, {"an Arrow or Feather file"}},
    Magic{"FEA1\0"sv, {"an Arrow or Feather file"}},
    Magic{"\xff\xff\xff\xff", {"an Arrow stream"}},
    Magic{"PAR1\x15", {"a Parquet file"}},
    Magic{"\x93NUMPY", {"an .npy file"}},
    Magic{"Obj\x01", {"an Avro file"}},
    Magic{"\x89HDF", {"an HDF5 file"}},
    Magic{"SQLite format 3\0"sv, {"an SQLite database"}},
    Magic{"\x80\x02", {"a Python pickle"}},
    Magic{"\x80\x03", {"a Python pickle"}},
    Magic{"\x80\x04", {"a Python pickle"}},
    Magic{"\x80\x05", {"a Python pickle"}},
    Magic{"X\n\0\0"sv, {"an R data file"}},
    Magic{"\nX\n\0\0"sv, {"an R data file"}, 4},
    Magic{"<stata_dta>", {"a Stata file"}},
    Magic{"%PDF-", {"a PDF document"}},
};

// The name of its first member tells what wrote it.
ForeignFormat kind_of_zip(std::string_view signature) {
  constexpr std::size_t kNameAt = 30;
  constexpr std::size_t kNameLengthAt = 26;
  const std::string_view name =
      signature.size() > kNameAt
          ? signature.substr(kNameAt, static_cast<unsigned char>(signature[kNameLengthAt]))
          : "";
  for (const std::string_view part : {"[Content_Types]", "_rels/", "docProps/", "xl/", "mimetype"}) {
    if (name.starts_with(part)) return {"a workbook, or another office document"};
  }
  if (name.ends_with(".npy")) return {"an .npz archive", "save one array with numpy.save"};
  return {"a zip archive", kUnpack};
}

// Text has at most a few kinds of control character, such as an odd separator.
bool is_binary_data(std::string_view start) {
  constexpr std::size_t kMostKinds = 3;
  std::bitset<' '> kinds;
  for (const char c : start) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < kinds.size() && !is_blank(c) && !is_line_end(c)) kinds.set(byte);
  }
  return kinds.count() > kMostKinds;
}

// A header may start with a bracket too, as in [0],[1] or {a},{b}.
bool is_json(std::string_view start) {
  std::string tight(start);
  std::erase_if(tight, [](char c) { return is_blank(c) || is_line_end(c); });
  const std::string_view value = std::string_view(tight).substr(tight.starts_with('[') ? 1 : 0);
  return tight.starts_with("[[") || (value.starts_with("{\"") && value.find("\":") != std::string_view::npos);
}

bool is_arff(std::string_view text) {
  std::size_t start = 0;
  while (start < text.size() && (text[start] == '%' || is_line_end(text[start])))
    start = next_line(text, start);
  const std::string word = folded(text.substr(start, kSignatureBytes));
  return word.starts_with("@relation ") || word.starts_with("@relation\t");
}

}  // namespace

std::optional<ForeignFormat> foreign_binary_format(std::string_view signature) {
  if (signature.starts_with("PK\x03\x04")) return kind_of_zip(signature);
  for (const Magic& magic : kMagics) {
    if (signature.substr(std::min(magic.offset, signature.size())).starts_with(magic.bytes))
      return magic.format;
  }
  return std::nullopt;
}

std::optional<ForeignFormat> foreign_text_format(std::string_view text) {
  const std::string_view signature = text.substr(0, kSignatureBytes);
  if (is_binary_data(signature)) return ForeignFormat{"binary, in a format that is not read"};
  if (is_json(signature)) return ForeignFormat{"JSON"};
  if (is_arff(text)) return ForeignFormat{"in Weka's ARFF format"};

  const std::string start =
      folded(signature.substr(std::min(signature.find_first_not_of("\r\n"), signature.size())));
  for (const std::string_view tag : {"<!doctype", "<html", "<table", "<?xml"}) {
    if (start.starts_with(tag)) return ForeignFormat{"HTML or XML"};
  }
  if (start.starts_with("%%matrixmarket"))
    return ForeignFormat{"in Matrix Market format", "save the table as LibSVM"};
  if (start.starts_with("version https://git-lfs"))
    return ForeignFormat{"a Git LFS pointer", "fetch its contents with git lfs pull"};
  return std::nullopt;
}

}  // namespace shardboost
