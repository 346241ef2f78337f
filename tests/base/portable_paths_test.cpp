#include "base/portable_paths.hpp"

#include <gtest/gtest.h>

namespace fabricast::inline base {
namespace {

PortablePaths make_portable_paths(const std::vector<std::filesystem::path>& inputs) {
  return {inputs, std::filesystem::path("/project/out/report.html")};
}

TEST(PortablePaths, UsesShortestUniqueSuffixOutsideOutputDirectory) {
  const PortablePaths paths =
      make_portable_paths({"/project/out/data/q.csv", "/users/a/x/config.json", "/users/a/y/config.json",
                           "/traces/", "/traces/0.json", "s.toml"});
  const std::string absolute =
      "/project/out/data/q.csv:3 '/users/a/x/config.json',/users/a/y/config.json /traces/0.json s.toml";
  const std::string relative =
      "./data/q.csv:3 '.../x/config.json',.../y/config.json .../traces/0.json s.toml";
  EXPECT_EQ(paths.to_relative(absolute), relative);
  EXPECT_EQ(paths.to_absolute(relative), absolute);
}

TEST(PortablePaths, LeavesLongerPathsAndUrlsUnchanged) {
  const std::string text = "https://example.com/data /database ./data /mnt/data";
  EXPECT_EQ(make_portable_paths({"/data"}).to_relative(text), text);
}

}  // namespace
}  // namespace fabricast::inline base
