// Tests of the explanation's text and JSON output, and of its trace, CSV and HTML files.
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <map>

#include "cli/cli_runner.hpp"
#include "support/error_matchers.hpp"
#include "support/temporary_directory.hpp"

namespace fabricast::cli {
namespace {

class ExplanationOutputTest : public testing::Test {
 protected:
  std::string get_path(std::string_view name) const { return (directory.get_path() / name).string(); }
  std::ptrdiff_t count_files() const {
    return std::distance(std::filesystem::directory_iterator(directory.get_path()), {});
  }
  std::string make_output_flags(const std::string& name) const {
    return " --perfetto " + get_path(name + ".json") + " --report " + get_path(name + ".html") + " --csv " +
           get_path(name);
  }

  TemporaryDirectory directory;
  const std::string incast_command = "simulate examples/incast.toml --set job.size=500KB --fabric infiniband";
  const std::string training_command =
      "simulate --gpus 16 --gpu h100 --model llama-3.1-8b --set job.global_batch=16 --set job.tp=2 --set "
      "job.pp=2 --fabric roce";
};

TEST_F(ExplanationOutputTest, TextEndsWithCauseOrHealthyStatus) {
  const std::string flow_output = run_command_line(incast_command).out;
  EXPECT_THAT(flow_output, testing::AllOf(HasSubstrings("\nPath "), HasSubstrings("\nSlowest "),
                                          HasSubstrings("\nHottest "), HasSubstrings("\nTail "),
                                          HasSubstrings("\nCause    Incast at nic"),
                                          HasSubstrings("need --engine packet")));
  EXPECT_THAT(run_command_line(incast_command + " --engine packet").out,
              testing::AllOf(HasSubstrings("\nStalls   The root is leaf0:nic"), HasSubstrings("longest wait"),
                             testing::Not(HasSubstrings("need --engine packet"))));
  EXPECT_THAT(run_command_line(training_command).out, HasSubstrings("\nHealthy  "));
  const std::string unexplained_output = run_command_line(incast_command + " --no-explain").out;
  EXPECT_THAT(flow_output, testing::StartsWith(unexplained_output));
  EXPECT_THAT(unexplained_output, testing::Not(HasSubstrings("Cause")));
}

TEST_F(ExplanationOutputTest, AllJsonKeysAreDocumented) {
  const std::string schema = read_file_text("schemas/simulate.schema.json");
  for (const std::string& line : {incast_command, incast_command + " --engine packet", training_command}) {
    const nlohmann::json explanation =
        nlohmann::json::parse(run_command_line(line + " --json").out).at("explanation");
    EXPECT_EQ(explanation["healthy"], line == training_command);
    EXPECT_EQ(explanation["pause_trees"].is_null(), !line.ends_with("packet"));
    const nlohmann::json flattened = explanation.flatten();
    for (const auto& item : flattened.items()) {
      const std::string key = item.key().substr(item.key().rfind('/') + 1);
      if (std::isdigit(key.front()) == 0) {
        EXPECT_THAT(schema, HasSubstrings("\"" + key + "\":"));
      }
    }
  }
}

TEST_F(ExplanationOutputTest, PerfettoSlicesDoNotOverlapWithinTrack) {
  for (const std::string& line : {incast_command + " --engine packet", training_command}) {
    ASSERT_EQ(run_command_line(line + " --perfetto " + get_path("run.json")).exit_status, 0);
    const nlohmann::json trace = nlohmann::json::parse(read_file_text(get_path("run.json")));
    std::map<int, std::multimap<std::int64_t, std::int64_t>> tracks;
    std::string names;
    for (const nlohmann::json& event : trace.at("traceEvents")) {
      const auto read_nanoseconds = [&](const char* key) {
        return std::llround(event.at(key).get<double>() * 1000);
      };
      if (event["ph"] == "X") tracks[event["tid"]].emplace(read_nanoseconds("ts"), read_nanoseconds("dur"));
      names += event.dump();
    }
    for (const auto& track : tracks) {
      std::int64_t previous_end = 0;
      for (const auto& [start, length] : track.second)
        EXPECT_GE(start, std::exchange(previous_end, start + length));
    }
    EXPECT_THAT(names, testing::AllOf(HasSubstrings("Critical path"),
                                      HasSubstrings(line == training_command ? "pp send" : "Flows"),
                                      HasSubstrings("Gb/s"),
                                      HasSubstrings(line == training_command ? "ranks 0-1" : "queue bytes")));
  }
}

TEST_F(ExplanationOutputTest, CsvFilesHaveOneRowPerFlowAndLink) {
  for (const std::string engine : {"flow", "packet"}) {
    ASSERT_EQ(run_command_line(incast_command + " --set job.name==1+1 --engine " + engine + " --csv " +
                               get_path("run.csv"))
                  .exit_status,
              0);
    const std::vector<std::string> flows = split_trimmed(read_file_text(get_path("run-flows.csv")), '\n');
    const std::vector<std::string> links = split_trimmed(read_file_text(get_path("run-links.csv")), '\n');
    EXPECT_EQ(flows.size(), 1 + 16);
    EXPECT_THAT(flows.back(),
                testing::AllOf(testing::StartsWith("'=1+1,flow,nic"), HasSubstrings(",500000,1,0,")));
    // The packet engine lists twice as many links, because ACKs use the reverse direction of each cable.
    EXPECT_EQ(links.size(), 1 + (engine == "flow" ? 17 : 34));
    for (const auto* table : {&flows, &links})
      EXPECT_EQ(std::ranges::count(table->front(), ','), std::ranges::count(table->back(), ','));
  }
  ASSERT_EQ(run_command_line(incast_command + " --csv " + directory.get_path().string()).exit_status, 0);
  EXPECT_TRUE(std::filesystem::exists(get_path("links.csv")));
}

TEST_F(ExplanationOutputTest, HtmlPageContainsChartsAndEscapesNames) {
  ASSERT_EQ(run_command_line(incast_command + " --set job.name=<script>x --engine packet --report " +
                             get_path("run.html"))
                .exit_status,
            0);
  EXPECT_THAT(read_file_text(get_path("run.html")),
              testing::AllOf(HasSubstrings("Incast at nic"), HasSubstrings("Link load"),
                             HasSubstrings("Rate and queue depth over time"), HasSubstrings("Latency"),
                             HasSubstrings("Credit stalls"), HasSubstrings("&#60;script&#62;x"),
                             testing::Not(HasSubstrings("<script>x")), testing::Not(HasSubstrings("nan"))));
}

TEST_F(ExplanationOutputTest, FilesAreIndependentOfThreadCount) {
  // The flow size gives each window enough packets to be processed by multiple threads.
  const std::string line =
      "simulate examples/permutation.toml --set job.size=40KB --fabric infiniband --engine packet --json";
  EXPECT_EQ(run_command_line(line + make_output_flags("1") + " --threads 1").out,
            run_command_line(line + make_output_flags("2") + " --threads 2").out);
  for (const std::string suffix : {".json", ".html", "-flows.csv", "-links.csv"}) {
    EXPECT_FALSE(read_file_text(get_path("1" + suffix)).empty());
    EXPECT_TRUE(read_file_text(get_path("1" + suffix)) == read_file_text(get_path("2" + suffix))) << suffix;
  }
}

TEST_F(ExplanationOutputTest, RejectsInvalidPathsBeforeRunAndCreatesNoFiles) {
  // The command stalls (exit status 3) if it runs, so status 2 shows that the output path was rejected before
  // the simulation.
  const std::string stalling_command =
      incast_command + " --set fault.kind=switch-down --set fault.where=leaf0";
  EXPECT_EQ(run_command_line(stalling_command + make_output_flags("run")).exit_status, 3);
  for (const auto& [flags, message] : std::vector<std::pair<std::string, std::string>>{
           {" --perfetto " + get_path("a.json") + " --report " + get_path("none/a.html"),
            "--report: cannot write"},
           {" --csv " + get_path("none/a"), "--csv: cannot write"},
           {" --perfetto " + directory.get_path().string(), "--perfetto: cannot write"},
           {" --perfetto -", "a file path is required"},
           {" --perfetto " + get_path("a") + " --report " + get_path("a"),
            "overwrite the file of --perfetto"},
           {" --report examples/incast.toml", "which is an input"},
           {" --no-explain --csv " + get_path("a"), "--no-explain"}}) {
    const CliResult run = run_command_line(stalling_command + flags);
    EXPECT_EQ(run.exit_status, 2) << flags;
    EXPECT_THAT(run.err, HasSubstrings(message));
  }
  EXPECT_EQ(count_files(), 0);
}

}  // namespace
}  // namespace fabricast::cli
