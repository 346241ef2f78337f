#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <format>

#include "cli/cli_runner.hpp"
#include "report/common/csv_writer.hpp"
#include "support/error_matchers.hpp"
#include "support/temporary_directory.hpp"

namespace fabricast::cli {
namespace {

class DesignFilesTest : public testing::Test {
 protected:
  static nlohmann::json run_design_json(const std::string& flags) {
    const CliResult run = run_command_line("design --gpu h100 --fabric infiniband --json " + flags);
    EXPECT_EQ(run.exit_status, 0) << run.err;
    return nlohmann::json::parse(run.out);
  }

  TemporaryDirectory directory;
  std::string file = (directory.get_path() / "list.csv").string();
};

TEST_F(DesignFilesTest, PartsListIsReadableAsQuote) {
  const nlohmann::json before = run_design_json("--gpus 512 --parts " + file);
  EXPECT_EQ(run_design_json("--gpus 512 --prices " + file), before);

  std::string parts_list = read_file_text(file);
  parts_list.replace(parts_list.find(",43000,"), 7, ",30000,");
  directory.write_file("list.csv", parts_list);
  const nlohmann::json after = run_design_json("--gpus 512 --prices " + file);
  EXPECT_NEAR(before["network_capex_usd"].get<double>() - after["network_capex_usd"].get<double>(),
              24 * 13'000, 1e-6);
  EXPECT_EQ(after["parts"][0]["price_basis"], "given");
  EXPECT_THAT(
      run_command_line(std::format("design --gpu h100 --gpus 8 --fabric roce --prices {0} --parts {0}", file))
          .err,
      HasSubstrings("would overwrite"));
}

TEST_F(DesignFilesTest, CablingPlanRoundTripsToSameNetwork) {
  const nlohmann::json generated = run_design_json("--gpus 512 --cables " + file);
  const nlohmann::json imported = run_design_json("--set network.file=" + file);
  for (const char* key : {"switches", "links", "parts", "cables", "failure_domains"})
    EXPECT_EQ(imported[key], generated[key]) << key;
}

TEST(Csv, EscapesFormulasAndDelimitersInUserText) {
  report::CsvWriter csv;
  csv.write_text("=1+1")
      .write_text(" @x")
      .write_text("a,\"b\"")
      .write_text("007")
      .write_text("a;=b")
      .write_text("x\ny")
      .write_number(-2.5)
      .end_row();
  EXPECT_EQ(std::move(csv).take_text(), "'=1+1,' @x,\"a,\"\"b\"\"\",'007,\"a;'=b\",x?y,-2.50\n");
}

}  // namespace
}  // namespace fabricast::cli
