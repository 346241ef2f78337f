#include <fabricast/design.hpp>

#include <algorithm>
#include <array>
#include <utility>

#include "api/execution.hpp"
#include "api/export_file.hpp"
#include "api/options.hpp"
#include "api/output_files.hpp"
#include "api/scenario_input.hpp"
#include "design/growth.hpp"
#include "economics/quoted_bill.hpp"
#include "report/design/design_csv.hpp"
#include "report/design/design_report.hpp"
#include "sim/warnings.hpp"

namespace fabricast::api {
namespace {

void warn_about_lossy_export(const design::NetworkDesign& network, Warnings& warnings) {
  if (network.plane_count > 1 || network.rail_count > 1) {
    warnings.add(locate_option("export"),
                 "the file holds separate networks, but an imported topology must be one connected network");
  } else if (network.get_nic_port_count() > 1) {
    warnings.add(locate_option("export"), "a reader of the file treats each port of a NIC as a separate NIC");
  }
}

design::DesignResult compute_priced_design(const Scenario& scenario, const Fabric& fabric,
                                           Warnings& warnings) {
  design::DesignResult result = design::design_fabric(scenario, fabric, warnings);
  if (const auto offer = std::ranges::find(scenario.offers, fabric.name, &OfferSpec::name);
      offer != scenario.offers.end()) {
    economics::apply_quote(offer->pools.front().network.quote, scenario.cost, result.bill_of_materials,
                           warnings);
    result.tco = economics::compute_cost_of_ownership(result.bill_of_materials, scenario.cost,
                                                      economics::PriceSample::make_midpoint());
  }
  sim::warn_unused_quotes(scenario, std::array{&std::as_const(result.bill_of_materials)}, warnings);
  return result;
}

}  // namespace

DesignResult run_request(const DesignRequest& request, const RunContext& context) {
  return compute_result<DesignResult>(context, [&](DesignResult& result) {
    Warnings& warnings = result.warnings;
    LoadedScenario loaded = resolve_fabric_scenario(request.scenario, request.fabric, warnings);
    const Scenario& scenario = result.scenario = std::move(loaded.scenario);
    const Fabric& fabric = get_fabric(scenario, request.fabric);
    OutputFiles outputs(loaded.input_paths);
    formats::OutputFile* cables = outputs.open_file_if_requested("cables", request.cables_file);
    formats::OutputFile* parts = outputs.open_file_if_requested("parts", request.parts_file);
    ExportFile export_file(request.network_export, outputs);

    result.design = compute_priced_design(scenario, fabric, warnings);
    if (request.target_gpu_count)
      result.design.growth_plan = design::plan_growth(scenario, fabric, *request.target_gpu_count,
                                                      locate_option("grow_to"), warnings);

    if (cables != nullptr)
      cables->write(report::format_cables_csv(scenario, fabric, result.design, locate_option("cables")));
    if (parts != nullptr) parts->write(report::format_parts_csv(result.design));
    if (export_file.is_requested()) {
      if (export_file.is_importable()) warn_about_lossy_export(result.design.network, warnings);
      export_file.write_network(design::make_named_network(scenario, fabric, result.design.network),
                                warnings);
    }
    outputs.commit_files();
  });
}

std::string format_text(const DesignResult& result) {
  return substitute_report_placeholders(result, report::format_text_report(result.scenario, result.design));
}

std::string format_json(const DesignResult& result) {
  return substitute_report_placeholders(result, report::format_json_report(result.design, result.warnings));
}

}  // namespace fabricast::api
