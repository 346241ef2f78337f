// Functions that add the flags shared between subcommands to a FlagSet.
#pragma once

#include <fabricast/compare.hpp>
#include <fabricast/configure.hpp>
#include <fabricast/network_export.hpp>
#include <fabricast/scenario.hpp>

#include "cli/flag_set.hpp"

namespace fabricast::cli {

/// Adds the scenario file argument and --gpus, --gpu and --set, bound to `source`. `file_flag` is "scenario"
/// for a positional argument, or "--scenario" for a flag.
void add_scenario_flags(FlagSet& flags, api::ScenarioSource& source, const char* file_flag = "scenario");
void add_job_flags(FlagSet& flags, api::ScenarioSource& source);
void add_price_flags(FlagSet& flags, api::ScenarioSource& source);
void add_fabric_flag(FlagSet& flags, std::string& fabric);
void add_engine_flag(FlagSet& flags, std::optional<sim::EngineKind>& engine);
void add_run_flags(FlagSet& flags, api::RunOptions& options);
/// Adds the scenario, job and price flags, bound to `source`, and --fabrics, --seeds, --verify, --engine,
/// --seed and --threads, bound to `options`.
void add_comparison_flags(FlagSet& flags, api::ScenarioSource& source, api::ComparisonOptions& options);
void add_export_flags(FlagSet& flags, api::NetworkExport& network_export);
void add_configuration_flags(FlagSet& flags, api::ConfigurationOptions& options);

}  // namespace fabricast::cli
