// Example consumer of the installed package. Compares infiniband with roce and prints `verdict.choice` from
// the JSON report.
#include <fabricast.hpp>
#include <nlohmann/json.hpp>

#include <iostream>

int main() try {
  const fabricast::CommandOutcome outcome =
      fabricast::run_command({.words = {"compare", "cluster.toml", "--model", "llama-3.1-8b", "--fabrics",
                                        "infiniband,roce", "--json"},
                              .scenario = "[cluster]\ngpu = 'h100'\ngpus = 64\n"});
  if (outcome.status != 0) {
    std::cerr << outcome.error << '\n';
    return outcome.status;
  }
  std::cout << nlohmann::json::parse(outcome.report)["verdict"]["choice"].get<std::string>() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
