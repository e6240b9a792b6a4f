#include "io/text/text.hpp"
#include "reading.hpp"

namespace shardboost {
namespace {

TEST(Decoding, WhatIsNotUtf8IsWindows1252) {
  EXPECT_EQ(as_utf8("é€😀"), "é€😀");
  EXPECT_EQ(as_utf8("\xe9\x80\x81"), "\u9001");
  EXPECT_EQ(as_utf8("\x80\x81\xe9"), "€\ufffdé");
  EXPECT_EQ(as_utf8("\xed\xa1\xa1"), "í¡¡");       // a surrogate
  EXPECT_EQ(as_utf8("\xf6\xa1\xa1\xa1"), "ö¡¡¡");  // beyond Unicode
}

TEST(Decoding, Utf16KeepsItsPairsAcrossBlocksAndMarksWhatIsBroken) {
  std::string utf16("a\0", 2);
  std::string expected = "a";
  for (int i = 0; i < 300'000; ++i) {
    utf16 += "\x3d\xd8\x01\xde";
    expected += "😁";
  }
  EXPECT_TRUE(decoded(utf16, Encoding::utf16_little) == expected);
  EXPECT_EQ(decoded({"\xd8\x3d\0b\0", 5}, Encoding::utf16_big), "\ufffdb\ufffd");
}

}  // namespace
}  // namespace shardboost
