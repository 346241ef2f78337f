#include <fabricast/measure.hpp>

#include "api/execution.hpp"
#include "api/options.hpp"
#include "report/measure/measure_report.hpp"

namespace fabricast::api {

MeasureResult run_request(const MeasureRequest& request, const RunContext& context) {
  return compute_result<MeasureResult>(context, [&](MeasureResult& result) {
    if (request.traces.empty())
      throw InputError({"measure"}, "no trace is named", "give a trace file, or a directory of them");
    constexpr int kMaxGpuCount = 1 << 20;
    validate_range("scaleup_domain", request.scaleup_domain, 1, kMaxGpuCount);
    validate_range("gpus", request.gpu_count, 1, kMaxGpuCount);
    const int thread_count = make_study_options(context, {.thread_count = request.thread_count}).thread_count;
    result.measurement = measure::measure_trace({request.traces,
                                                 {request.comm_kernels, request.gpu_count, thread_count},
                                                 request.gpu,
                                                 request.scaleup_domain},
                                                result.warnings);
  });
}

std::string format_text(const MeasureResult& result) {
  return substitute_report_placeholders(result, report::format_text_report(result.measurement));
}

std::string format_json(const MeasureResult& result) {
  return substitute_report_placeholders(result,
                                        report::format_json_report(result.measurement, result.warnings));
}

}  // namespace fabricast::api
