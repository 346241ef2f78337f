#include <gmock/gmock.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

#include <format>
#include <regex>

#include "cli/cli_runner.hpp"
#include "support/error_matchers.hpp"
#include "support/temporary_directory.hpp"

namespace fabricast::cli {
namespace {

using testing::Not;

constexpr std::string_view kInjectionJobName = "</script><img src=x onerror=alert(1)>|*x*";

/// Fixture whose scenario references a model config and a quote in separate files.
class DecisionReportTest : public testing::Test {
 protected:
  DecisionReportTest() {
    directory.write_file(
        "case/tiny/config.json",
        R"({"model_type": "llama", "hidden_size": 2048, "num_hidden_layers": 8, "intermediate_size": 8192,
                     "num_attention_heads": 16, "vocab_size": 32000})");
    directory.write_file("case/lines.csv",
                         "item,quantity,unit price\n=Big switch,1,60000\nConnectX-7,64,1500\n");
    directory.write_file("case/scenario.toml", std::format(R"(
[cluster]
gpu = "h100"
gpus = 64
[[job]]
name = "{}"
model = "tiny/config.json"
global_batch = 64
tp = 1
pp = 1
[goal]
steps = 1e7
late_per_day = "500USD"
[offer."=ib"]
fabric = "infiniband"
price = "300000USD"
[offer.lines]
fabric = "tcp"
quote = "lines.csv"
[offer.cloud]
fabric = "roce"
rent = "2.2USD"
)",
                                                           kInjectionJobName));
  }

  std::string get_path(std::string_view name) const { return (directory.get_path() / name).string(); }
  CliResult run_comparison(const std::string& flags) const {
    return run_command_line("compare " + get_path("case/scenario.toml") + " " + flags);
  }
  std::string generate_report(const char* name) const {
    const CliResult run = run_comparison("--seed 7 --report " + get_path(name));
    EXPECT_EQ(run.exit_status, 0) << run.err;
    return read_file_text(get_path(name));
  }

  /// Loads `page` in a narrow headless Chromium window, runs `script`, and returns the resulting DOM.
  std::string run_in_browser(std::string page, std::string_view script) const {
    page.insert(page.find("</body>"), std::format("<script>{}</script>", script));
    const std::string command = std::format(
        "timeout 120 chromium --headless {} --disable-gpu --disable-quic --no-first-run "
        "--disable-background-networking "
        "--disable-component-update --disable-sync --window-size=500,800 --user-data-dir={} --dump-dom "
        "file://{} >{} 2>/dev/null",
        geteuid() == 0 ? "--no-sandbox" : "", get_path("profile"),
        directory.write_file("driven.html", page).string(), get_path("dom.html"));
    // NOLINTNEXTLINE(concurrency-mt-unsafe,bugprone-command-processor): one thread, and a fixed command
    EXPECT_EQ(std::system(command.c_str()), 0) << "this test needs chromium";
    return read_file_text(get_path("dom.html"));
  }

  TemporaryDirectory directory;
};

TEST_F(DecisionReportTest, EscapesUserTextInEveryFormat) {
  const std::string page = generate_report("r.html");
  EXPECT_THAT(page, HasSubstrings("&#60;img src=x onerror", "Acceptance test", "all_reduce_perf -b 8G"));
  EXPECT_THAT(page, Not(HasSubstrings("<img")));
  const std::string markdown = generate_report("r.md");
  EXPECT_THAT(markdown.substr(0, markdown.find("```")),
              HasSubstrings(R"(\</script\>\<img src=x onerror=alert(1)\>\|\*x\*)"));
  EXPECT_THAT(generate_report("r.csv"), HasSubstrings("\n'=ib,", "cost_per_year_usd"));
}

TEST_F(DecisionReportTest, RerunsWithoutInputFilesAndReportsChanges) {
  const auto first_result = nlohmann::json::parse(
      run_comparison("--json --seed 7 --set cost.years=5 --report " + get_path("r.html")).out);
  std::filesystem::remove_all(get_path("case"));
  const auto rerun_result = nlohmann::json::parse(
      run_command_line(std::format("compare {} --json --report {}", get_path("r.html"), get_path("r2.html")))
          .out);
  EXPECT_EQ(rerun_result["fabrics"], first_result["fabrics"]);
  EXPECT_EQ(rerun_result["changes"]["verdict_changed"], false);
  for (const char* key : {"figures", "added", "gone"})
    EXPECT_EQ(rerun_result["changes"][key].size(), 0) << key;
  EXPECT_EQ(rerun_result["verdict"]["caveats"], first_result["verdict"]["caveats"]);

  const std::string choice = first_result["verdict"]["choice"];
  ASSERT_NE(choice, "cloud");
  const CliResult changed =
      run_command_line("compare " + get_path("r2.html") + " --set offer.cloud.rent=0.5USD");
  EXPECT_THAT(changed.out,
              HasSubstrings("The verdict has changed", "offer.cloud.rent=0.5USD", "cloud  annual cost"));
}

/// The test's decision record uses format version 1, which all later releases must be able to read.
TEST_F(DecisionReportTest, ReadsFormatVersion1) {
  const std::string record =
      R"({"choice":"tcp","confidence":0.5,"date":"2026-12-25","decisive":false,"engine":"flow","fabrics":["roce","tcp"],)"
      R"("figures":{"roce":{"network_power_w":1.0}},"files":{"q.csv":{"path":"case/q.csv","text":"part,price\nconnectx-7,999\n"}},)"
      R"("format":1,"scenario":"[cluster]\ngpu = \"h100\"\ngpus = 16\n","seed":1,)"
      R"("settings":[["job.model","llama-3.1-8b"],["prices.file","q.csv"]],"verify":false,"version":"0.1.0"})";
  const auto rerun_record = [&](const std::string& json) {
    return run_command_line(
        "compare " +
        directory
            .write_file("old.html", R"(<!DOCTYPE html><script id="fabricast-record">)" + json + "</script>")
            .string());
  };
  EXPECT_THAT(rerun_record(record).out, HasSubstrings("2026-12-25", "New: tcp", "network power"));
  EXPECT_THAT(rerun_record(R"({"format":2})").err, HasSubstrings("old.html", "a newer fabricast", "upgrade"));
  EXPECT_THAT(rerun_record(record.substr(0, 200)).err, HasSubstrings("old.html", "corrupt"));
}

TEST_F(DecisionReportTest, RejectsInvalidPathsBeforeSimulation) {
  EXPECT_THAT(run_comparison("--report " + get_path("missing/r.html")).err, HasSubstrings("missing"));
  EXPECT_THAT(run_comparison("--report " + get_path("r.pdf")).err, HasSubstrings(".html, .md or .csv"));
  EXPECT_THAT(run_comparison("--report " + get_path("case/lines.csv")).err, HasSubstrings("would overwrite"));
  const std::string page = generate_report("r.html");
  EXPECT_THAT(run_command_line(std::format("compare {0} --report {0}", get_path("r.html"))).err,
              HasSubstrings("would overwrite"));
  EXPECT_EQ(read_file_text(get_path("r.html")), page);
}

TEST_F(DecisionReportTest, BrowserSlidersMatchCliAndPageFitsNarrowViewport) {
  const std::string dom = run_in_browser(generate_report("r.html"), R"(
    const move = (input, to) => { input.value = to; input.dispatchEvent(new Event("input")); };
    const price = name => [...document.querySelectorAll("label")].find(l => l.textContent.startsWith("Price of " + name)).lastChild;
    move(document.getElementById("years"), 6.5);
    move(document.getElementById("gpu"), 2.25);
    move(price("=ib"), 0.7);
    move(price("cloud"), 1.5);
    document.querySelectorAll("details").forEach(fold => fold.open = true);
    document.body.style.width = "340px";
    document.title = `${document.images.length} images, ${document.querySelector("main").scrollWidth} wide`;)");
  EXPECT_THAT(dom, HasSubstrings("<title>0 images, 340 wide</title>"));

  const auto result = nlohmann::json::parse(
      run_comparison(
          "--json --seed 7 --set cost.years=6.5 --set gpu.h100.hourly_cost=2.25USD --set "
          "offer.cheap.base==ib "
          "--set offer.cheap.price=210000USD --set offer.cloud.rent=3.3USD --fabrics cheap,lines,cloud")
          .out);
  std::map<double, std::string> expected;
  for (const auto& fabric : result["fabrics"])
    expected[fabric["cost_per_year_usd"]] = fabric["name"] == "cheap" ? "=ib" : fabric["name"];
  ASSERT_EQ(expected.size(), 3);
  const std::regex row_pattern(R"re(<span data-usd="([0-9.]+)">([^<]+))re");
  const std::string ranking = dom.substr(dom.find("id=\"costs\""), 2000);
  auto match = std::sregex_iterator(ranking.begin(), ranking.end(), row_pattern);
  for (const auto& [cost, name] : expected) {
    ASSERT_NE(match, std::sregex_iterator());
    EXPECT_EQ((*match)[2], name);
    EXPECT_NEAR(std::stod((*match++)[1]) / cost, 1, 1e-9);
  }
}

TEST_F(DecisionReportTest, AcceptanceTestMatchesBenchPrediction) {
  const auto result =
      nlohmann::json::parse(run_comparison("--json --fabrics roce --report " + get_path("r.md")).out);
  const auto bench = nlohmann::json::parse(
      run_command_line("bench all_reduce --gpus 64 --gpu h100 --fabric roce --sizes 8GiB --json").out);
  const auto& run = result["acceptance"][1];
  EXPECT_EQ(run["busbw_bytes_per_s"], bench["rows"][0]["busbw_bytes_per_s"]);
  EXPECT_DOUBLE_EQ(run["busbw_bytes_per_s"].get<double>() / run["least_busbw_bytes_per_s"].get<double>(),
                   1.2);
  EXPECT_THAT(read_file_text(get_path("r.md")),
              HasSubstrings("mpirun -np 64 -N 8 --hostfile hosts -x NCCL_IB_QPS_PER_CONNECTION=16"));
}

}  // namespace
}  // namespace fabricast::cli
