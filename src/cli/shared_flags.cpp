#include "cli/shared_flags.hpp"

namespace fabricast::cli {

void add_scenario_flags(FlagSet& flags, api::ScenarioSource& source, const char* file_flag) {
  source.text = flags.get_scenario_text();
  flags.add_value_flag({file_flag, "FILE", "Scenario file; flags override its keys"}, source.file);
  flags.add_value_flag({"--gpus", "N", "Number of GPUs in the cluster"}, source.gpu_count);
  flags.add_value_flag({"--gpu", "NAME", "GPU model from the catalog, such as h100"}, source.gpu);
  flags.add_repeated_flag(
      {"--set", "SECTION.KEY=VALUE", "Override a key, such as network.placement=scattered; repeatable"},
      source.overrides);
}

void add_job_flags(FlagSet& flags, api::ScenarioSource& source) {
  flags.add_value_flag(
      {"--model", "NAME|FILE", "Model to train: a catalog name or a Hugging Face config.json"}, source.model);
  flags.add_value_flag(
      {"--trace", "PATH", "Instead of --model: a trace, or a directory of per-rank traces, to replay"},
      source.trace);
  flags.add_value_flag(
      {"--comm-share", "20%", "Instead of --model: exposed network time as a fraction of step time"},
      source.comm_share);
}

void add_price_flags(FlagSet& flags, api::ScenarioSource& source) {
  flags.add_value_flag({"--prices", "FILE", "CSV of quoted prices, with a part and a price in each row"},
                       source.prices_file);
  flags.add_repeated_flag(
      {"--exchange-rate", "EUR=1.15", "US dollars per unit of a quoted currency; repeatable"},
      source.exchange_rates);
}

void add_fabric_flag(FlagSet& flags, std::string& fabric) {
  flags.add_value_flag({"--fabric", "NAME", "Fabric or offer from the catalog or the scenario (required)"},
                       fabric);
}

void add_engine_flag(FlagSet& flags, std::optional<sim::EngineKind>& engine) {
  flags.add_value_flag({"--engine", "flow|packet", "Flow-level or packet-level simulation; default: flow"},
                       engine);
}

void add_run_flags(FlagSet& flags, api::RunOptions& options) {
  flags.add_value_flag(
      {"--seed", "N", "Random seed for ECMP hashes, placement, traffic and losses; default: 1"},
      options.seed);
  flags.add_value_flag(
      {"--threads", "N", "Number of threads, which never affects results; default: one per core"},
      options.thread_count);
}

void add_comparison_flags(FlagSet& flags, api::ScenarioSource& source, api::ComparisonOptions& options) {
  add_scenario_flags(flags, source);
  add_job_flags(flags, source);
  flags.add_list_flag(
      {"--fabrics", "A,B", "Fabrics and offers to compare; default: all that are sold for the cluster"},
      options.fabrics);
  flags.add_value_flag(
      {"--seeds", "N", "Seeds per fabric; default: 4, 2 above 2,048 GPUs, 1 with --engine packet"},
      options.seed_count);
  flags.add_boolean_flag("--verify", "Verify the operations that decide the verdict on the packet engine",
                         options.verify);
  add_price_flags(flags, source);
  add_engine_flag(flags, options.engine);
  add_run_flags(flags, options.run_options);
}

void add_export_flags(FlagSet& flags, api::NetworkExport& network_export) {
  flags.add_value_flag({"--export", "FILE", "Write the topology for another tool"}, network_export.file);
  flags.add_value_flag(
      {"--format", "ibnetdiscover|slurm|htsim|graphviz", "Format of --export; default: by file extension"},
      network_export.format);
}

void add_configuration_flags(FlagSet& flags, api::ConfigurationOptions& options) {
  flags.add_value_flag({"-o,--output", "DIRECTORY", "Write the configuration files to this directory"},
                       options.output_directory);
  flags.add_boolean_flag("--force", "Also replace files that fabricast did not generate, or that were edited",
                         options.force);
  flags.add_value_flag({"--ports", "N", "Ports per switch; default: 64"}, options.switch_port_count);
  flags.add_value_flag(
      {"--lanes", "N", "SerDes lanes per port, the step between SONiC's port numbers; default: 8"},
      options.lanes_per_port);
}

}  // namespace fabricast::cli
