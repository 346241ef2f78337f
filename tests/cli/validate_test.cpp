#include <gmock/gmock.h>

#include <map>

#include "cli/cli_runner.hpp"
#include "config/published_measurements.hpp"
#include "formats/text/document.hpp"
#include "formats/text/tokenizer.hpp"
#include "support/error_matchers.hpp"
#include "support/temporary_directory.hpp"

namespace fabricast::cli {
namespace {

/// Maps each set name to its result count, fitted result count, and mean, median and maximum error in
/// percent.
using ErrorRows = std::map<std::string, std::array<double, 5>>;

/// Parses the indented rows that follow the first line of `text` that equals `group`.
ErrorRows parse_error_rows(std::string_view text, const std::string& group) {
  while (!text.empty() && formats::consume_line(text) != group) {
  }
  ErrorRows rows;
  while (text.starts_with("  ")) {
    const std::string_view line = formats::consume_line(text);
    const formats::TokenList tokens = formats::split_tokens(line);
    std::array<double, 5> numbers{};
    const std::size_t first_number_index = tokens.size() - numbers.size();
    for (std::size_t i = 0; i < numbers.size(); ++i)
      numbers[i] = std::stod(std::string(tokens[first_number_index + i]));
    rows[std::string(trim_whitespace(line.substr(0, tokens[first_number_index].data() - line.data())))] =
        numbers;
  }
  return rows;
}

std::vector<std::string> list_published_group_names() {
  std::vector<std::string> names;
  for (config::PublishedGroup& group : config::load_published_groups({}))
    names.push_back(std::move(group.name));
  return names;
}

class PublishedErrorsTest : public testing::TestWithParam<std::string> {};

TEST_P(PublishedErrorsTest, MatchAccuracyDocumentation) {
#ifndef NDEBUG
  GTEST_SKIP() << "it takes minutes under the sanitizers, and gives the same figures";
#endif
  const CliResult run = run_command_line("validate " + GetParam());
  ASSERT_EQ(run.exit_status, 0) << run.err;
  const ErrorRows actual = parse_error_rows(run.out, GetParam());
  ErrorRows documented = parse_error_rows(read_file_text("docs/models/accuracy.md"), GetParam());
  ASSERT_FALSE(actual.empty());
  EXPECT_EQ(actual.size(), documented.size()) << "run ./dev accuracy";
  // Tolerances in percentage points, because docs/models/accuracy.md rounds its values and math libraries
  // differ in the last bits.
  constexpr std::array kTolerances{0.0, 0.0, 0.15, 0.15, 0.5};
  for (const auto& [set, numbers] : actual) {
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      EXPECT_LE(numbers[i], documented[set][i] + kTolerances[i]) << set << ": an error has grown\n"
                                                                 << run.out;
      EXPECT_GE(numbers[i], documented[set][i] - 5 * kTolerances[i]) << set << ": run ./dev accuracy";
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Validate, PublishedErrorsTest, testing::ValuesIn(list_published_group_names()),
                         [](const auto& test) { return test.param; });

double get_json_number(const formats::DocumentNode& node, std::initializer_list<std::string_view> path) {
  const formats::DocumentNode* current = &node;
  for (const std::string_view key : path) {
    current = current->has_kind(formats::DocumentNode::Kind::List)
                  ? &current->children.at(std::stoul(std::string(key)))
                  : current->find_member(key);
    if (current == nullptr) throw std::out_of_range(std::string(key));
  }
  return std::stod(current->value.to_string());
}

/// Fixture for user-supplied runs. Within one leaf, the latency is 2.8 us on InfiniBand and 3.6 us on RoCE,
/// of which the NICs account for 2.35 us and 2.6 us.
class UserRunsTest : public testing::Test {
 protected:
  static std::string format_runs_toml(const std::string& source, const std::string& rows) {
    return "[[runs]]\nset = 'a<b'\nfitted = true\nsource = '" + source +
           "'\nkeys = 'gpu=h100 gpus=16 network.topology=fat-tree kind=collective op=sendrecv size=1B'\n"
           "rows = '''\nname fabric near_latency\n" +
           rows + "'''\n";
  }

  CliResult run_validation(const std::string& tables, const std::string& flags = "") {
    return run_command_line(
        "validate " +
        directory_.write_file("own.toml", "[source]\nlab = 'A lab'\nshop = 'A shop'\n" + tables).string() +
        flags);
  }

  TemporaryDirectory directory_;
};

TEST_F(UserRunsTest, ComputesErrorsFromMeasuredAndPredictedValues) {
  const std::string tables =
      format_runs_toml("lab", "a infiniband 2.8us\nb infiniband 3.5us # a remark\n\nc roce 2.4us\n") +
      "[[pairs]]\nset = 'gap'\nsource = 'lab'\nkeys = 'name=p over=c under=a'\n";
  const std::string text = run_validation(tables, " --points").out;
  EXPECT_THAT(text, HasSubstrings("-20.0%  yes", "+50.0%  no", "lab: A lab"));
  const ErrorRows rows = parse_error_rows(text, "own");
  EXPECT_THAT(rows.at("a<b"), testing::ElementsAre(3, 3, 23.3, 20, 50));
  EXPECT_THAT(rows.at("gap"), testing::ElementsAre(1, 0, 50, 50, 50));
  const std::string json = run_validation(tables, " --json --threads 1").out;
  EXPECT_EQ(json, run_validation(tables, " --json").out);
  EXPECT_NEAR(get_json_number(formats::parse_json(json, ""),
                              {"groups", "0", "results", "2", "points", "0", "predicted_s"}),
              3.6e-6, 1e-9);
}

TEST_F(UserRunsTest, SizeSweepCountsOnceOverallAndOnceForLargeSizes) {
  const auto bench = formats::parse_json(
      run_command_line(
          "bench all_reduce --gpus 16 --gpu h100 --fabric infiniband --sizes 1MiB,16MiB,256MiB --json")
          .out,
      "");
  const auto format_measured_time = [&](std::string_view row, double error) {
    return std::to_string(get_json_number(bench, {"rows", row, "time_s"}) * 1e6 / (1 + error)) + " ";
  };
  const ErrorRows rows =
      parse_error_rows(run_validation("[[runs]]\nset = 's'\nsource = 'lab'\nkeys = 'name=a "
                                      "fabric=infiniband gpu=h100 gpus=16 op=all_reduce'\n"
                                      "sizes = '1MiB x16'\ntimes_us = '" +
                                      format_measured_time("0", 0.9) + format_measured_time("1", -0.2) +
                                      format_measured_time("2", 0.1) + "'\n")
                           .out,
                       "own");
  EXPECT_THAT(rows.at("s"), testing::ElementsAre(1, 0, 20, 20, 20));
  EXPECT_THAT(rows.at("s, from 256 MiB"), testing::ElementsAre(1, 0, 10, 10, 10));
}

TEST_F(UserRunsTest, PredictsHeldOutSourceFromOtherSourcesOnly) {
  const std::string tables = format_runs_toml("lab", "a roce 3.7us\nb roce-default 3.7us\n") +
                             format_runs_toml("shop", "c roce 3.5us\n") +
                             "[noise]\n'a<b' = 0.001\n[[constants]]\n"
                             "keys = 'constant=fabric.roce.nic_latency prior=2us spread=1'\n";
  const formats::DocumentNode json = formats::parse_json(run_validation(tables, " --refit --json").out, "");
  const auto get_holdout_prediction = [&](std::string_view run) {
    return get_json_number(json, {"groups", "0", "results", run, "points", "0", "left_out_s"});
  };
  EXPECT_NEAR(get_holdout_prediction("0"), 3.5e-6, 1e-8);
  EXPECT_NEAR(get_holdout_prediction("1"), 3.5e-6, 1e-8) << "roce-default inherits the constant";
  EXPECT_NEAR(get_holdout_prediction("2"), 3.7e-6, 1e-8);
  EXPECT_NEAR(get_json_number(json, {"groups", "0", "constants", "0", "refitted"}), 2.7, 0.01)
      << "two against one";
}

TEST_F(UserRunsTest, PlotContainsEveryPointAndEscapesNames) {
  const std::string plot = directory_.write_file("plot.svg", "");
  ASSERT_EQ(
      run_validation(format_runs_toml("lab", "<a>&b infiniband 2.8us\n"), " --plot " + plot).exit_status, 0);
  EXPECT_THAT(read_file_text(plot),
              HasSubstrings("<title>&#60;a&#62;&#38;b</title>", R"(cx="150.0" cy="150.0")", "</svg>"));
}

TEST_F(UserRunsTest, InvalidFilesReportLineAndFix) {
  const std::string valid_runs = format_runs_toml("lab", "a roce 3us\n");
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "no run belongs to a set"},
      {format_runs_toml("lab", "a roce\n"),
       "own.toml:11: this row has 2 cells, but the table has 3 headings"},
      {format_runs_toml("lab", "a roce 3\n"), "own.toml:11: near_latency = 3 has no unit"},
      {format_runs_toml("lab", "a rocee 3us\n"), "did you mean 'roce'?"},
      {format_runs_toml("lab", "a roce -\n"), "a has no measured value"},
      {format_runs_toml("lab", "a roce 3us\na roce 3us\n"), "own.toml:12: another run is named a"},
      {format_runs_toml("labs", "a roce 3us\n"), "the source 'labs' is not cited"},
      {valid_runs + "sizes = '1K 2K'\ntimes_us = '1'\n", "2 sizes and 1 time"},
      {valid_runs + "fited = true\n", "did you mean 'fitted'?"},
      {valid_runs + "[[pairs]]\nsource = 'lab'\nkeys = 'name=p over=a under=b'\n", "there is no run 'b'"},
      {valid_runs + "[[constants]]\nkeys = 'constant=fabric.roce.x prior=1 spread=1'\n",
       "has no value fabric.roce.x"},
      {valid_runs + "[[constants]]\nkeys = 'constant=fabric.roce.nic_latency prior=1ms spread=1'\n",
       "the prior's unit"},
  };
  for (const auto& [tables, message] : cases) {
    const CliResult run = run_validation(tables, " --refit");
    EXPECT_EQ(run.exit_status, 2) << tables;
    EXPECT_THAT(run.err, HasSubstrings(message, "fix: ")) << tables;
  }
  EXPECT_THAT(run_command_line("validate trainig").err, HasSubstrings("did you mean 'training'?"));
}

}  // namespace
}  // namespace fabricast::cli
