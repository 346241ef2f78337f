#include "python/requests.hpp"

#include <fabricast/audit.hpp>
#include <fabricast/bench.hpp>
#include <fabricast/calibrate.hpp>
#include <fabricast/compare.hpp>
#include <fabricast/configure.hpp>
#include <fabricast/design.hpp>
#include <fabricast/diagnose.hpp>
#include <fabricast/init.hpp>
#include <fabricast/measure.hpp>
#include <fabricast/show.hpp>
#include <fabricast/simulate.hpp>
#include <fabricast/sweep.hpp>
#include <fabricast/tune.hpp>
#include <fabricast/validate.hpp>

#include <map>
#include <ranges>

namespace fabricast::python {
namespace {

api::ScenarioSource read_scenario(const Operands& operands, KeywordArguments& keywords) {
  api::ScenarioSource source{.file = operands.scenario_file, .text = operands.scenario_text};
  keywords.read_value("gpus", source.gpu_count);
  keywords.read_value("gpu", source.gpu);
  keywords.read_repeated("set", source.overrides);
  return source;
}

api::ScenarioSource read_job_scenario(const Operands& operands, KeywordArguments& keywords) {
  api::ScenarioSource source = read_scenario(operands, keywords);
  keywords.read_value("model", source.model);
  keywords.read_value("trace", source.trace);
  keywords.read_value("comm_share", source.comm_share);
  return source;
}

api::ScenarioSource read_priced_scenario(const Operands& operands, KeywordArguments& keywords) {
  api::ScenarioSource source = read_job_scenario(operands, keywords);
  keywords.read_value("prices", source.prices_file);
  keywords.read_repeated("exchange_rate", source.exchange_rates);
  return source;
}

void read_run_options(KeywordArguments& keywords, api::RunOptions& options) {
  keywords.read_value("seed", options.seed);
  keywords.read_value("threads", options.thread_count);
}

/// Reads the fabric, engine and run options of a `request` that simulates one fabric.
void read_simulation_options(KeywordArguments& keywords, auto& request) {
  keywords.read_value("fabric", request.fabric);
  keywords.read_value("engine", request.engine);
  read_run_options(keywords, request.run_options);
}

void read_comparison_options(KeywordArguments& keywords, api::ComparisonOptions& options) {
  keywords.read_list("fabrics", options.fabrics);
  keywords.read_value("seeds", options.seed_count);
  keywords.read_value("verify", options.verify);
  keywords.read_value("engine", options.engine);
  read_run_options(keywords, options.run_options);
}

void read_export_options(KeywordArguments& keywords, api::NetworkExport& network_export) {
  keywords.read_value("export", network_export.file);
  keywords.read_value("format", network_export.format);
}

void read_configuration_options(KeywordArguments& keywords, api::ConfigurationOptions& options) {
  keywords.read_value("output", options.output_directory);
  keywords.read_value("force", options.force);
  keywords.read_value("ports", options.switch_port_count);
  keywords.read_value("lanes", options.lanes_per_port);
}

void fill_request(const Operands& operands, KeywordArguments& keywords, api::InitRequest& request) {
  if (!operands.positionals.empty()) request.file = operands.positionals.front();
  keywords.read_value("gpus", request.gpu_count);
  keywords.read_value("gpu", request.gpu);
  keywords.read_value("model", request.model);
}

void fill_request(const Operands& operands, KeywordArguments& keywords, api::CompareRequest& request) {
  request.scenario = read_priced_scenario(operands, keywords);
  read_comparison_options(keywords, request.options);
  keywords.read_repeated("report", request.report_files);
}

void fill_request(const Operands& operands, KeywordArguments& keywords, api::SweepRequest& request) {
  request.scenario = read_priced_scenario(operands, keywords);
  for (const auto& [is_linked, text] : operands.swept_keys) request.keys.push_back({is_linked, text});
  read_comparison_options(keywords, request.options);
  keywords.read_value("journal", request.journal_file);
  keywords.read_value("csv", request.csv_file);
  keywords.read_value("report", request.html_file);
}

void fill_request(const Operands& operands, KeywordArguments& keywords, api::SimulateRequest& request) {
  request.scenario = read_job_scenario(operands, keywords);
  read_simulation_options(keywords, request);
  keywords.read_value("no_explain", request.skip_explanation);
  keywords.read_value("explain", request.trace_slow_flows);
  keywords.read_value("perfetto", request.perfetto_file);
  keywords.read_value("report", request.html_file);
  keywords.read_value("csv", request.csv_prefix);
  keywords.read_value("all_links", request.include_all_links);
  keywords.read_value("pcap", request.pcap_file);
  keywords.read_value("snaplen", request.snap_length);
  keywords.read_value("variables", request.variables_file);
  keywords.read_value("link", request.link);
}

void fill_request(const Operands& operands, KeywordArguments& keywords, api::BenchRequest& request) {
  if (!operands.positionals.empty())
    api::parse_option("collective", operands.positionals.front(), request.collective);
  request.scenario = read_scenario(operands, keywords);
  read_simulation_options(keywords, request);
  keywords.read_value("against", request.benchmark_log);
  keywords.read_list("sizes", request.sizes);
  keywords.read_value("minbytes", request.min_size);
  keywords.read_value("maxbytes", request.max_size);
  keywords.read_value("stepfactor", request.step_factor);
}

void fill_request(const Operands& operands, KeywordArguments& keywords, api::MeasureRequest& request) {
  request.traces.append_range(operands.positionals);
  keywords.read_repeated("comm_kernel", request.comm_kernels);
  keywords.read_value("scaleup_domain", request.scaleup_domain);
  keywords.read_value("gpu", request.gpu);
  keywords.read_value("gpus", request.gpu_count);
  keywords.read_value("threads", request.thread_count);
}

void fill_request(const Operands& operands, KeywordArguments& keywords, api::DesignRequest& request) {
  request.scenario = read_priced_scenario(operands, keywords);
  keywords.read_value("fabric", request.fabric);
  keywords.read_value("parts", request.parts_file);
  keywords.read_value("cables", request.cables_file);
  keywords.read_value("grow_to", request.target_gpu_count);
  read_export_options(keywords, request.network_export);
}

void fill_request(const Operands& operands, KeywordArguments& keywords, api::AuditRequest& request) {
  request.config_files.append_range(operands.positionals);
  request.scenario = read_job_scenario(operands, keywords);
  read_simulation_options(keywords, request);
  keywords.read_value("dscp", request.overrides.dscp);
  keywords.read_value("link_rate", request.overrides.link_rate);
  keywords.read_value("cable_length", request.overrides.switch_cable_length);
  keywords.read_value("host_cable_length", request.overrides.host_cable_length);
}

void fill_request(const Operands& operands, KeywordArguments& keywords, api::ConfigureRequest& request) {
  request.scenario = read_scenario(operands, keywords);
  keywords.read_value("fabric", request.fabric);
  read_configuration_options(keywords, request.configuration);
}

void fill_request(const Operands& operands, KeywordArguments& keywords, api::TuneRequest& request) {
  request.scenario = read_job_scenario(operands, keywords);
  keywords.read_value("fabric", request.fabric);
  keywords.read_value("budget", request.budget);
  keywords.read_value("stop_after", request.timeout);
  keywords.read_list("keep", request.fixed_keys);
  read_configuration_options(keywords, request.configuration);
  read_run_options(keywords, request.run_options);
}

void fill_request(const Operands& operands, KeywordArguments& keywords, api::CalibrateRequest& request) {
  request.log_files.append_range(operands.positionals);
  request.scenario = read_scenario(operands, keywords);
  read_simulation_options(keywords, request);
  keywords.read_value("name", request.entry_name);
  keywords.read_value("collective", request.collective);
  keywords.read_value("output", request.output_file);
  keywords.read_value("force", request.force);
}

void fill_request(const Operands& operands, KeywordArguments& keywords, api::DiagnoseRequest& request) {
  request.evidence_paths.append_range(operands.positionals);
  request.scenario = read_scenario(operands, keywords);
  keywords.read_value("fabric", request.fabric);
  keywords.read_value("collective", request.collective);
  read_run_options(keywords, request.run_options);
}

void fill_request(const Operands& operands, KeywordArguments& keywords, api::ValidateRequest& request) {
  request.groups = operands.positionals;
  keywords.read_repeated("set", request.overrides);
  keywords.read_value("refit", request.refit);
  keywords.read_value("points", request.list_points);
  keywords.read_value("plot", request.plot_file);
  read_run_options(keywords, request.run_options);
}

void fill_request(const Operands& operands, KeywordArguments& keywords, api::ShowRequest& request) {
  if (!operands.positionals.empty()) request.subject = operands.positionals.front();
  request.additional_files.append_range(operands.positionals | std::views::drop(1));
  read_export_options(keywords, request.network_export);
}

template <class Request>
BoundRequest bind_typed_request(const Operands& operands, KeywordArguments& keywords) {
  Request request;
  fill_request(operands, keywords, request);
  return [bound = std::move(request)](const api::RunContext& context) {
    const auto result = api::run_request(bound, context);
    return JsonReport{api::format_json(result), result.has_faults};
  };
}

}  // namespace

BoundRequest bind_request(std::string_view command, const Operands& operands, KeywordArguments& keywords) {
  static const std::map<std::string_view, BoundRequest (*)(const Operands&, KeywordArguments&)> binders{
      {"init", bind_typed_request<api::InitRequest>},
      {"compare", bind_typed_request<api::CompareRequest>},
      {"sweep", bind_typed_request<api::SweepRequest>},
      {"simulate", bind_typed_request<api::SimulateRequest>},
      {"bench", bind_typed_request<api::BenchRequest>},
      {"measure", bind_typed_request<api::MeasureRequest>},
      {"design", bind_typed_request<api::DesignRequest>},
      {"audit", bind_typed_request<api::AuditRequest>},
      {"configure", bind_typed_request<api::ConfigureRequest>},
      {"tune", bind_typed_request<api::TuneRequest>},
      {"calibrate", bind_typed_request<api::CalibrateRequest>},
      {"diagnose", bind_typed_request<api::DiagnoseRequest>},
      {"validate", bind_typed_request<api::ValidateRequest>},
      {"show", bind_typed_request<api::ShowRequest>},
  };
  BoundRequest request = binders.at(command)(operands, keywords);
  keywords.reject_unknown_names(command);
  return request;
}

}  // namespace fabricast::python
