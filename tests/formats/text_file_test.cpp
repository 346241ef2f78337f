#include "formats/text/text_file.hpp"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "formats/text/document.hpp"
#include "support/scenario_loader_fixture.hpp"

namespace fabricast::formats {
namespace {

using namespace std::string_literals;

std::string normalize_log_text(const std::string& bytes) { return normalize_text(bytes, "a log", {"f"}); }

std::string repeat_text(std::string_view fragment, int count) {
  std::string text;
  while (count-- > 0) text += fragment;
  return text;
}

TEST(TextFile, NormalizesEncodingsLineEndingsAndEscapeSequences) {
  EXPECT_EQ(normalize_log_text("\xef\xbb\xbfx\r\ny\rz\r\r\n"), "x\ny\nz\n");
  EXPECT_EQ(normalize_log_text("\xff\xfex\0\xb5\0\r\0\n\0\x3d\xd8\0\xde"s), "xµ\n😀");
  EXPECT_EQ(normalize_log_text("\xfe\xff\0x\0y"s), "xy");
  EXPECT_EQ(normalize_log_text("2\xb5s\b"), "2\xb5s");
  EXPECT_EQ(normalize_log_text("```toml\nx\n```\n"), "\nx\n");
  EXPECT_EQ(normalize_log_text("\x1b[1;31mred\x1b(B\x1b[0m \x1b]0;title\ax\u00a0y"), "red x y");
}

TEST(TextFile, EscapeSequenceEndsAtLineBreakOrEndOfText) {
  EXPECT_EQ(normalize_log_text("\x1b[?25lx\x1b[1\ny\x1b]0;title\x1b\\z\x1b"), "x\nyz");
}

TEST(TextFile, ValidationReportsFirstLineWithInvalidUtf8) {
  EXPECT_EQ(get_error_message([] { validate_utf8("µ\n€\n", "f"); }), "(accepted)");
  EXPECT_THAT(get_error_message([] { validate_utf8("µ\n\x80\n\x80", "f"); }),
              HasSubstrings("f:2", "not valid UTF-8"));
}

TEST(TextFile, RejectsNonTextInput) {
  const TemporaryDirectory directory;
  const auto get_read_error = [](const std::filesystem::path& path) {
    return get_error_message([&] { read_text_file(path, "a log", Bytes(100)); });
  };
  EXPECT_THAT(get_read_error(directory.get_path() / "none"), HasSubstrings("no such file", "a log"));
  EXPECT_THAT(get_read_error(directory.get_path()), HasSubstrings("a directory"));
  EXPECT_THAT(get_read_error(directory.write_file("blank", "\xef\xbb\xbf \n")), HasSubstrings("empty"));
  EXPECT_THAT(get_read_error(directory.write_file("binary",
                                                  "\x7f"
                                                  "ELF\2\1\1\0\0\0"s)),
              HasSubstrings("not text"));
  EXPECT_THAT(get_read_error(directory.write_file("packed", "\x1f\x8b\x08\0\0\0"s)),
              HasSubstrings("not text", "uncompressed"));
  EXPECT_THAT(get_read_error(directory.write_file("large", std::string(101, 'x'))),
              HasSubstrings("larger than 100 B"));
  EXPECT_THAT(get_read_error(directory.write_file("unmarked", "x\0y\0"s)),
              HasSubstrings("not text", "UTF-8"));
  EXPECT_THAT(get_read_error(directory.write_file("cut", "\xff\xfex\0y"s)),
              HasSubstrings("cut:1", "not valid UTF-16"));
  EXPECT_THAT(get_read_error("/dev/zero"), HasSubstrings("not text"));
}

TEST(Document, JsonTracksLinesAndAcceptsRelaxedSyntax) {
  const DocumentNode root = parse_json("{\n\"a\": 1\n, // note\n\"b\": [-Infinity,\n\"NaN\",],\n}", "f");
  EXPECT_EQ(root.find_member("a")->get_location().line, 2);
  EXPECT_TRUE(root.find_member("b")->children.at(0).has_kind(DocumentNode::Kind::Null));
  EXPECT_EQ(root.find_member("b")->children.at(1).value.to_string(), "NaN");
  EXPECT_EQ(root.find_member("b")->children.at(1).get_location().line, 5);
  EXPECT_THAT(get_error_message([] { parse_json("{\n\"a\": 1\n\"b\": 2}", "f"); }),
              HasSubstrings("f:3: this is not valid JSON"));
}

TEST(Document, RejectsExcessiveNesting) {
  EXPECT_THAT(get_error_message([] { parse_json(repeat_text("[", 100'000), "f"); }),
              HasSubstrings("nest more than 32"));
  EXPECT_THAT(get_error_message([] { parse_toml(repeat_text("a.", 100'000) + "a = 1", "f"); }),
              HasSubstrings("nest more than 32"));
  EXPECT_THAT(get_error_message([] { parse_toml("a = " + repeat_text("[", 100'000), "f"); }),
              HasSubstrings("f:1"));
  EXPECT_EQ(
      parse_toml("# " + repeat_text(".", 99) + "\na = '" + repeat_text(".", 99) + "'", "f").children.size(),
      1);
}

RC_GTEST_PROP(Document, ArbitraryTextParsesOrFailsWithFileName, ()) {
  const auto text = *rc::gen::container<std::string>(rc::gen::elementOf("[]{}\"'=:,.#\n\\ a1-\xc3\xa9"s));
  for (const auto parse : {parse_toml, parse_json}) {
    const std::string error_message = get_error_message([&] { parse(normalize_log_text(text), "f"); });
    RC_ASSERT(error_message == "(accepted)" || error_message.starts_with("f:"));
  }
}

}  // namespace
}  // namespace fabricast::formats
