#include <fabricast/init.hpp>

#include <filesystem>

#include "api/execution.hpp"
#include "api/options.hpp"
#include "api/output_files.hpp"
#include "config/scenario_loader.hpp"
#include "report/init/scenario_template.hpp"

namespace fabricast::api {
namespace {

report::ScenarioTemplateOptions make_template_options(const InitRequest& request, Warnings& warnings) {
  report::ScenarioTemplateOptions options;
  if (!request.gpu.empty()) options.gpu = request.gpu;
  if (!request.model.empty()) options.model = request.model;
  const auto load_cluster = [&](int gpu_count) {
    return config::load_scenario(
               {.defaults = {{"cluster.gpus", std::to_string(gpu_count), locate_option("gpus")}},
                .overrides = {{"cluster.gpu", options.gpu, locate_option("gpu")},
                              {"job.model", options.model, locate_option("model")}}},
               warnings)
        .cluster;
  };
  // If `request.gpu_count` is unset, uses 1024 GPUs if `scaleup_domain` divides 1024, otherwise 1152, a
  // multiple of the domain sizes 4, 8 and 72.
  options.cluster = load_cluster(request.gpu_count.value_or(1152));
  if (!request.gpu_count && 1024 % options.cluster.server.scaleup_domain == 0)
    options.cluster = load_cluster(1024);
  constexpr int kMinGpusForDefaultModel = 64;
  if (request.model.empty() && options.cluster.gpus < kMinGpusForDefaultModel) options.model = "llama-3.1-8b";
  // If `options.model` is an existing path, makes it relative to the directory of `request.file`, against
  // which the scenario's paths are resolved.
  std::error_code ignored;
  if (const std::filesystem::path model = options.model; exists(model, ignored))
    options.model = proximate(absolute(model), absolute(request.file).parent_path(), ignored).string();
  return options;
}

}  // namespace

InitResult run_request(const InitRequest& request, const RunContext& context) {
  return compute_result<InitResult>(context, [&](InitResult& result) {
    if (std::error_code ignored; exists(symlink_status(request.file, ignored)))
      throw InputError({request.file.string()}, "the file exists, and init never overwrites",
                       "name a new file, such as other.toml");
    OutputFiles outputs({});
    formats::OutputFile& file = outputs.open_file({"init"}, request.file);
    file.write(report::format_scenario_template(make_template_options(request, result.warnings)));
    outputs.commit_files();
    result.file = request.file;
  });
}

std::string format_text(const InitResult& result) {
  return report::format_init_text_report(result.file.string());
}

std::string format_json(const InitResult& result) {
  return report::format_init_json_report(result.file.string(), result.warnings);
}

}  // namespace fabricast::api
