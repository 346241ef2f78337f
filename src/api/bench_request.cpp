#include <fabricast/bench.hpp>

#include "api/execution.hpp"
#include "api/options.hpp"
#include "api/scenario_input.hpp"
#include "report/bench/bench_report.hpp"

namespace fabricast::api {
namespace {

void validate_size_options(const BenchRequest& request) {
  const OptionPresence sizes_option{"sizes", !request.sizes.empty()};
  const OptionPresence against_option{"against", !request.benchmark_log.empty()};
  reject_conflicting_options(against_option, {sizes_option});
  for (const OptionPresence& explicit_sizes : {sizes_option, against_option}) {
    reject_conflicting_options(explicit_sizes, {{"minbytes", request.min_size.has_value()},
                                                {"maxbytes", request.max_size.has_value()},
                                                {"stepfactor", request.step_factor.has_value()}});
  }
}

BenchPrediction predict_benchmark(const BenchRequest& request, const sim::StudyOptions& options,
                                  Warnings& warnings) {
  if (!request.collective)
    throw InputError({"bench"}, "no collective is named",
                     "name one as the first argument, such as all_reduce");
  const std::vector<Bytes> sizes = request.sizes.empty()
                                       ? bench::make_geometric_sizes(request.min_size.value_or(Bytes(8)),
                                                                     request.max_size.value_or(gibibytes(8)),
                                                                     request.step_factor.value_or(2))
                                       : request.sizes;
  BenchPrediction prediction{resolve_fabric_scenario(request.scenario, request.fabric, warnings).scenario};
  prediction.benchmark =
      bench::run_bench(prediction.scenario, get_fabric(prediction.scenario, request.fabric),
                       *request.collective, sizes, options, warnings);
  return prediction;
}

}  // namespace

BenchResult run_request(const BenchRequest& request, const RunContext& context) {
  return compute_result<BenchResult>(context, [&](BenchResult& result) {
    validate_size_options(request);
    const sim::StudyOptions options = make_study_options(context, request.run_options, request.engine);
    if (request.benchmark_log.empty()) {
      result.outcome = predict_benchmark(request, options, result.warnings);
      return;
    }
    result.outcome = bench::compare_with_benchmark_log(
        {request.benchmark_log, request.collective,
         make_scenario_request(require_scenario_source(request.scenario, "against")), request.fabric},
        options, result.warnings);
  });
}

std::string format_text(const BenchResult& result) {
  const auto* prediction = std::get_if<BenchPrediction>(&result.outcome);
  return substitute_report_placeholders(
      result, prediction != nullptr ? report::format_text_report(prediction->scenario, prediction->benchmark)
                                    : report::format_text_report(std::get<1>(result.outcome)));
}

std::string format_json(const BenchResult& result) {
  const auto* prediction = std::get_if<BenchPrediction>(&result.outcome);
  return substitute_report_placeholders(
      result, prediction != nullptr
                  ? report::format_json_report(prediction->benchmark, result.warnings)
                  : report::format_json_report(std::get<1>(result.outcome), result.warnings));
}

}  // namespace fabricast::api
