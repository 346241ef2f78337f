#include <fabricast/bench.hpp>

#include <memory>

#include "cli/command.hpp"
#include "cli/shared_flags.hpp"

namespace fabricast::cli {
namespace {

void bind_bench_flags(FlagSet& flags, api::BenchRequest& request) {
  auto& source = std::get<api::ScenarioSource>(request.scenario);
  // With --against the collective is optional, so a sole positional argument that contains '.' or '/' is the
  // scenario file.
  const auto first_argument = std::make_shared<std::string>();
  flags.add_value_flag({"collective", "NAME",
                        "all_reduce, all_gather, reduce_scatter, alltoall, broadcast, reduce or sendrecv"},
                       *first_argument);
  flags.set_post_parse_handler([first_argument, &request, &source] {
    if (source.file.empty() && first_argument->find_first_of("./") != std::string::npos) {
      source.file = *first_argument;
    } else if (!first_argument->empty()) {
      request.collective = bench::parse_collective(*first_argument, {"bench"});
    }
  });
  add_scenario_flags(flags, source);
  add_fabric_flag(flags, request.fabric);
  flags.add_value_flag(
      {"--against", "LOG", "Compare a log of nccl-tests, perftest or OSU with the prediction"},
      request.benchmark_log);
  flags.add_list_flag({"--sizes", "4096,1MiB", "Message sizes, instead of -b, -e and -f"}, request.sizes);
  flags.add_value_flag({"-b,--minbytes", "SIZE", "Smallest message size; default: 8"}, request.min_size);
  flags.add_value_flag({"-e,--maxbytes", "SIZE", "Largest message size; default: 8G"}, request.max_size);
  flags.add_value_flag({"-f,--stepfactor", "N", "Factor between message sizes; default: 2"},
                       request.step_factor);
  add_engine_flag(flags, request.engine);
  add_run_flags(flags, request.run_options);
}

}  // namespace

Command make_bench_command() {
  return make_command("bench", "Predict nccl-tests results, or check a benchmark log", bind_bench_flags);
}

}  // namespace fabricast::cli
