#include "config/scenario_loader.hpp"

#include <algorithm>
#include <format>

#include "base/strings.hpp"
#include "config/catalog.hpp"
#include "config/cluster_loader.hpp"
#include "config/configured_fabrics.hpp"
#include "config/fabric_loader.hpp"
#include "config/fault_loader.hpp"
#include "config/goal_loader.hpp"
#include "config/job_loader.hpp"
#include "config/nccl_environment.hpp"
#include "config/network_file_loader.hpp"
#include "config/offer_loader.hpp"
#include "config/part_loader.hpp"
#include "config/quote_loader.hpp"
#include "config/raw_config_reader.hpp"
#include "config/tenant_loader.hpp"
#include "config/trace_loader.hpp"
#include "formats/text/text_file.hpp"

namespace fabricast::config {
namespace {

/// Throws InputError if `flags` sets a key of a catalog entry that neither `catalog` nor `file` defines,
/// unless it also sets `base` or `fabric`. A misspelled name would otherwise create a new entry.
void reject_unknown_entries(const RawConfig& flags, const RawConfig& file, const Catalog& catalog) {
  for (const Section& entry : flags.sections) {
    if (get_schema_by_name(entry.kind, entry.location).role != Schema::Role::Entry) continue;
    if (catalog.has_entry(entry.kind, entry.name) || file.find_section(entry.kind, entry.name) != nullptr)
      continue;
    if (entry.find("base") != nullptr || entry.find("fabric") != nullptr) continue;
    std::vector<std::string> known_names = catalog.list_names(entry.kind);
    for (const Section& user_entry : file.sections) {
      if (user_entry.kind == entry.kind && !catalog.has_entry(user_entry.kind, user_entry.name))
        known_names.push_back(user_entry.name);
    }
    throw InputError(entry.location, std::format("unknown {} '{}'", entry.kind, entry.name),
                     std::format("{} (to define a new entry, also set {}.{}.base)",
                                 format_suggestion(entry.name, known_names), entry.kind, entry.name));
  }
}

Fabric build_fabric(const std::string& name, Catalog& catalog, const RawConfig& scenario,
                    Warnings& warnings) {
  auto fabric = catalog.get_entry<Fabric>({name});
  if (catalog.is_user_defined("fabric", name)) {
    const Section& user_entry = *scenario.find_section("fabric", name);
    if (user_entry.find("compared_by_default") == nullptr) {
      fabric.compared_by_default = true;
      fabric.origins.set_origin("compared_by_default", {user_entry.location, Provenance::UserSpecified,
                                                        "the scenario's own fabric"});
    }
    if (user_entry.find("base") == nullptr && user_entry.find("nic_latency") == nullptr &&
        !fabric.is_instant) {
      const std::string name_hint = format_suggestion(name, Catalog().list_names("fabric"));
      warnings.add(
          user_entry.location,
          std::format("{} is a new fabric with no base and no nic_latency; to start from a "
                      "known one, add a line such as base = \"roce\"{}",
                      format_entry_heading(user_entry), name_hint.ends_with('?') ? ". Or " + name_hint : ""));
    }
  }
  return fabric;
}

void validate_channel_bounds(const NcclSettings& nccl) {
  if (nccl.min_nchannels <= nccl.max_nchannels) return;
  throw InputError(
      nccl.origins.get_location("min_nchannels"),
      std::format("min_nchannels = {} is above max_nchannels = {}", nccl.min_nchannels, nccl.max_nchannels),
      "lower min_nchannels or raise max_nchannels");
}

}  // namespace

std::string read_scenario_text(const std::filesystem::path& file) {
  return formats::read_text_file(file, "a scenario in TOML", mebibytes(4));
}

RawConfig read_scenario_config(const ScenarioRequest& request) {
  if (!request.file) return {};
  const std::filesystem::path& path = *request.file;
  const std::string text = request.text ? *request.text : read_scenario_text(path);
  if (trim_whitespace(text).starts_with('{')) {
    throw InputError({path.string()}, "the file is JSON, but a scenario must be TOML",
                     "pass a model's config.json with " + refer_to_option("model"));
  }
  if (trim_whitespace(text).starts_with('<')) {
    throw InputError(
        {path.string()}, "the file is HTML, but a scenario must be TOML",
        "only `compare` can rerun a report; for other commands, copy the scenario from the report");
  }
  const formats::DocumentNode file = formats::parse_toml(text, path.string());
  Citations citations;
  collect_citations(file, citations);
  RawConfig raw_config = read_raw_config(file, citations, path.parent_path());
  for (Section& section : raw_config.sections) section.restrict_file_access(request.report_files);
  return raw_config;
}

Scenario load_scenario(const ScenarioRequest& request, Warnings& warnings) {
  Scenario scenario;
  scenario.location = {request.file ? request.file->string() : "the command line"};
  RawConfig defaults = build_override_config(request.defaults);
  RawConfig file = read_scenario_config(request);
  RawConfig flags = build_override_config(request.overrides);
  for (RawConfig* raw_config : {&defaults, &file, &flags}) normalize_nccl_settings(*raw_config, warnings);

  RawConfig merged_config;
  for (const Schema& schema : get_all_schemas()) {
    if (schema.role != Schema::Role::Section) continue;
    const Section* file_section = file.find_section(schema.name);
    merged_config.get_or_add_section(schema.name, "",
                                     file_section != nullptr ? file_section->location : scenario.location);
  }
  for (const RawConfig* raw_config : {&defaults, &file, &flags}) merged_config.apply_overrides(*raw_config);
  expand_fabric_configs(merged_config);

  Catalog catalog;
  reject_unknown_entries(flags, file, catalog);
  for (const Schema& schema : get_all_schemas()) {
    if (schema.fill_scenario != nullptr)
      schema.fill_scenario(scenario, *merged_config.find_section(schema.name));
  }
  // `quote` overrides the scenario file, so reapply `flags`, which override `quote`.
  if (const RawConfig quote = build_quote_config(merged_config, scenario.prices, warnings);
      !quote.sections.empty()) {
    merged_config.apply_overrides(quote);
    merged_config.apply_overrides(flags);
  }
  catalog.add_scenario_entries(merged_config);
  validate_channel_bounds(scenario.nccl);
  load_topology_description(scenario.network, merged_config, catalog, warnings);
  Section cluster = *merged_config.find_section("cluster");
  if (is_single_trace_job(defaults, file, flags)) {
    scenario.jobs = build_jobs(defaults, file, flags, scenario, catalog, warnings);
    apply_recorded_cluster_defaults(cluster, std::get<TraceSpec>(scenario.jobs.front().workload));
  }
  scenario.cluster =
      build_cluster(std::move(cluster), scenario.network.imported_topology.get(), catalog, warnings);
  if (scenario.jobs.empty()) scenario.jobs = build_jobs(defaults, file, flags, scenario, catalog, warnings);
  resolve_tenants(scenario, warnings);
  validate_job_gpu_counts(scenario.jobs, scenario.cluster);
  scenario.faults = build_faults(file, flags, warnings);
  const auto common_parts = load_common_parts(catalog);
  for (const std::string& name : catalog.list_names("fabric")) {
    Fabric& fabric = scenario.fabrics.emplace_back(build_fabric(name, catalog, merged_config, warnings));
    fabric.parts = load_parts(fabric, scenario.plant.supplier_kind, catalog, warnings);
    fabric.common_parts = common_parts;
  }
  adapt_fabrics_to_cluster(scenario, catalog);
  scenario.offers = build_offers(scenario, catalog, warnings);
  scenario.storage.enabled = file.find_section("storage") != nullptr ||
                             flags.find_section("storage") != nullptr ||
                             std::ranges::any_of(scenario.offers, has_storage_setting);
  resolve_storage(scenario, warnings);
  resolve_goal(scenario, warnings);
  catalog.warn_unused_entries(warnings);
  return scenario;
}

}  // namespace fabricast::config
