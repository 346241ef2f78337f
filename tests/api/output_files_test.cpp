#include "api/output_files.hpp"

#include <gmock/gmock.h>

#include <fstream>
#include <iterator>

#include "support/error_matchers.hpp"
#include "support/temporary_directory.hpp"

namespace fabricast::api {
namespace {

std::string read_file_text(const std::filesystem::path& path) {
  std::ifstream stream(path);
  return {std::istreambuf_iterator<char>(stream), {}};
}

TEST(OutputFiles, CommitsNoFileIfOneWriteFails) {
  const TemporaryDirectory directory;
  OutputFiles outputs({});
  outputs.open_file({"first"}, directory.write_file("a", "old")).write("new");
  outputs.open_file({"second"}, "/dev/full").write("new");
  EXPECT_THAT(get_error_message([&] { outputs.open_file({"third"}, directory.get_path() / "./a"); }),
              HasSubstrings("third", "the file of first"));
  EXPECT_THAT(get_error_message([&] { outputs.commit_files(); }), HasSubstrings("second: cannot write"));
  EXPECT_EQ(read_file_text(directory.get_path() / "a"), "old");
}

TEST(OutputFiles, RejectsOverwritingTomlFileWithCsv) {
  const TemporaryDirectory directory;
  OutputFiles outputs({});
  EXPECT_THAT(
      get_error_message([&] { outputs.open_file({"parts"}, directory.write_file("mine.toml", "old")); }),
      HasSubstrings("writes no TOML"));
}

TEST(OutputFiles, PreservesPermissionsOfReplacedFile) {
  const TemporaryDirectory directory;
  const auto path = directory.write_file("a", "old");
  const auto owner_permissions = std::filesystem::perms::owner_read | std::filesystem::perms::owner_write;
  permissions(path, owner_permissions);
  OutputFiles outputs({});
  outputs.open_file({"first"}, path).write("new");
  outputs.commit_files();
  EXPECT_EQ(read_file_text(path), "new");
  EXPECT_EQ(status(path).permissions(), owner_permissions);
}

}  // namespace
}  // namespace fabricast::api
