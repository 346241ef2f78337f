#include "config/job_loader.hpp"

#include <algorithm>
#include <format>
#include <utility>

#include "base/strings.hpp"
#include "config/network_file_loader.hpp"
#include "config/trace_loader.hpp"
#include "formats/model/hf_config.hpp"
#include "scenario/unused_key_checker.hpp"

namespace fabricast::config {
namespace {

constexpr std::string_view kModelKeyPrefix = "model.";

bool is_model_key(const Setting& setting) {
  return is_same_name(setting.key.substr(0, kModelKeyPrefix.size()), kModelKeyPrefix);
}

const Schema& get_workload_schema(JobKind kind) {
  const auto schemas = get_all_schemas();
  const auto schema_entry = std::ranges::find_if(schemas, [&](const Schema& schema) {
    return schema.role == Schema::Role::Workload && schema.name == get_enum_name(kind);
  });
  ensure(schema_entry != schemas.end(), "every job kind has a schema");
  return *schema_entry;
}

bool is_valid_job_key(const Schema& workload_schema, const Setting& setting) {
  return get_schema(typeid(JobSpec)).has_key(setting.key) ||
         workload_schema.has_key(is_model_key(setting) ? "model" : setting.key);
}

std::vector<std::string> list_job_keys(const Schema& workload_schema) {
  std::vector<std::string> keys = get_schema(typeid(JobSpec)).get_key_names();
  keys.append_range(workload_schema.get_key_names());
  return keys;
}

/// Loads the model that `setting` names: a catalog entry if one matches, and otherwise a Hugging Face
/// config.json path.
Model load_named_model(const Setting& setting, Catalog& catalog, Warnings& warnings) {
  const std::string text(trim_whitespace(setting.value.to_string()));
  const std::filesystem::path path = setting.get_path(text);
  std::error_code ignored;
  if (!catalog.has_entry("model", text) && std::filesystem::exists(path, ignored))
    return formats::read_hf_config(path, warnings, text);
  if (catalog.has_entry("model", text) || (!text.contains('/') && !text.ends_with(".json"))) {
    return catalog.get_entry<Model>(setting.value);
  }
  const std::string hint = format_suggestion(path.filename().string(), catalog.list_names("model"));
  throw InputError(setting.value.location, std::format("there is no model file {}", path.string()),
                   hint.ends_with('?') ? hint : "provide the path of a downloaded config.json, or " + hint);
}

/// Returns the model that `base` in `table` or else `model_setting` names, if any, overridden by the keys in
/// `table`.
Model build_model(const Setting& model_setting, const Section& table, Catalog& catalog, Warnings& warnings) {
  const std::string_view heading = "the job's model";
  std::vector<std::string> known_keys = get_schema(typeid(Model)).get_key_names();
  known_keys.emplace_back("name");
  reject_unknown_keys(table, heading, known_keys);
  const Setting* base = table.find("base");
  if (base == nullptr && !trim_whitespace(model_setting.value.to_string()).empty()) base = &model_setting;
  Model model;
  model.name = "custom";
  if (base != nullptr) model = load_named_model(*base, catalog, warnings);
  if (table.find("name") != nullptr) model.name = table.get_text("name");
  if (table.find("description") != nullptr) model.description = table.get_text("description");
  if (base == nullptr || !table.settings.empty()) {
    Params params;
    declare_params(params, model);
    table.assign_params(params, model.origins);
    reject_missing_keys(params, model.origins, table, heading);
  }
  validate_model(model);
  return model;
}

JobSpec build_job(Section section, const Schema& workload_schema, const Scenario& scenario, Catalog& catalog,
                  Warnings& warnings) {
  Section table{"model"};
  for (Setting setting : section.settings) {
    if (!is_model_key(setting) || !workload_schema.has_key("model")) continue;
    setting.key.erase(0, kModelKeyPrefix.size());
    table.set(std::move(setting));
  }
  if (!table.settings.empty()) {
    std::erase_if(section.settings, is_model_key);
    if (section.find("model") == nullptr)
      section.set({"model", {std::string(), table.settings[0].value.location}});
  }
  reject_unknown_keys(section, workload_schema.format_heading(), list_job_keys(workload_schema));

  JobSpec job;
  workload_schema.init_workload(job);
  Params params;
  declare_params(params, job);
  std::visit([&](auto& spec) { declare_params(params, spec); }, job.workload);
  section.assign_params(params, job.origins);
  if (job.kind == JobKind::CommFraction && job.gpu_hour_fraction &&
      !job.origins.is_user_specified("comm_share")) {
    throw InputError(job.origins.get_location("share"),
                     "share is the job's fraction of the cluster's GPU-hours, but kind = \"comm-share\" "
                     "needs comm_share, the fraction of a step spent on communication",
                     "set comm_share, or choose another kind such as \"training\"");
  }
  reject_missing_keys(params, job.origins, section, workload_schema.format_heading());
  const auto resolve_catalog_entries = [&](auto& spec) {
    if (scenario.cluster.has_only_hosts) {
      throw InputError(
          section.location,
          std::format("{} needs a GPU, and the topology file names only hosts", get_enum_name(job.kind)),
          R"(add a [cluster] with a line such as gpu = "h100", or pass )" + refer_to_option("gpu"));
    }
    table.location = job.origins.get_location("model");
    spec.model = build_model(*section.find("model"), table, catalog, warnings);
    spec.stack = catalog.get_entry<SoftwareStack>({spec.stack_name, job.origins.get_location("stack")});
    spec.model_name = spec.model.name;
    spec.stack_name = spec.stack.name;
  };
  if (auto* training = std::get_if<TrainingSpec>(&job.workload)) resolve_catalog_entries(*training);
  if (auto* serving = std::get_if<ServingSpec>(&job.workload)) resolve_catalog_entries(*serving);
  if (const auto* collective = std::get_if<CollectiveSpec>(&job.workload)) {
    validate_token_routing(collective->routing, job.origins);
    UnusedKeyChecker(job.origins, warnings)(
        !is_token_routing(collective->op),
        {"expert_kernel", "experts", "top_k", "expert_groups", "top_groups", "expert_spread"},
        "it applies only to dispatch and combine");
  }
  if (job.kind == JobKind::Traffic) load_traffic(job, section, scenario, warnings);
  if (job.kind == JobKind::Trace) load_trace(job, section, catalog, warnings);
  return job;
}

int count_jobs(const RawConfig& defaults, const RawConfig& file, const RawConfig& flags) {
  const auto count_job_sections = [](const RawConfig& raw_config) {
    return static_cast<int>(std::ranges::count(raw_config.sections, "job", &Section::kind));
  };
  const int job_count = count_job_sections(file) > 0
                            ? count_job_sections(file)
                            : std::min(1, count_job_sections(flags) + count_job_sections(defaults));
  for (const Section& section : flags.sections) {
    if (section.kind != "job" || section.name.empty() || section.name == "1") continue;
    if (file.find_section("job", section.name) != nullptr) continue;
    throw InputError(
        section.location,
        std::format("there is no job {}: the scenario has {}", section.name, format_count(job_count, "job")),
        "jobs are numbered from 1, in file order");
  }
  return job_count;
}

/// Merges `layers` of one job, and returns the merged section and its workload schema. A key from an unnamed
/// layer, which applies to all jobs, is kept only if the job's kind declares it.
std::pair<Section, const Schema*> merge_job_layers(std::vector<const Section*> layers,
                                                   const Section* file_section) {
  std::erase(layers, nullptr);
  JobKind kind = JobSpec().kind;
  for (const Section* layer : layers) {
    if (const Setting* kind_setting = layer->find("kind"))
      kind = detail::Codec<JobKind>::read(kind_setting->value, "kind", {});
  }
  const Schema& workload_schema = get_workload_schema(kind);
  Section merged{"job", "", file_section != nullptr ? file_section->location : layers.back()->location};
  for (const Section* layer : layers) {
    Section applicable = *layer;
    if (layer->name.empty()) {
      std::erase_if(applicable.settings,
                    [&](const Setting& setting) { return !is_valid_job_key(workload_schema, setting); });
    }
    merged.apply_overrides(applicable);
  }
  return {std::move(merged), &workload_schema};
}

std::pair<Section, const Schema*> merge_numbered_job(const RawConfig& defaults, const RawConfig& file,
                                                     const RawConfig& flags, int number) {
  const std::string name = std::to_string(number);
  const Section* file_section = file.find_section("job", name);
  return merge_job_layers({defaults.find_section("job"), defaults.find_section("job", name), file_section,
                           flags.find_section("job"), flags.find_section("job", name)},
                          file_section);
}

}  // namespace

std::vector<JobSpec> build_jobs(const RawConfig& defaults, const RawConfig& file, const RawConfig& flags,
                                const Scenario& scenario, Catalog& catalog, Warnings& warnings) {
  const Section* common_flags = flags.find_section("job");
  std::vector<std::pair<Section, const Schema*>> merged;
  for (int number = 1, count = count_jobs(defaults, file, flags); number <= count; ++number)
    merged.push_back(merge_numbered_job(defaults, file, flags, number));
  for (const Setting& setting : common_flags != nullptr ? common_flags->settings : std::vector<Setting>()) {
    if (std::ranges::any_of(merged, [&](const auto& job) { return is_valid_job_key(*job.second, setting); }))
      continue;
    const Schema& workload_schema = *merged.front().second;
    throw make_unknown_key_error(is_model_key(setting) ? "model" : setting.key, setting.value.location,
                                 workload_schema.format_heading(), list_job_keys(workload_schema));
  }
  std::vector<JobSpec> jobs;
  jobs.reserve(merged.size());
  for (auto& [section, workload_schema] : merged)
    jobs.push_back(build_job(std::move(section), *workload_schema, scenario, catalog, warnings));
  return jobs;
}

bool is_single_trace_job(const RawConfig& defaults, const RawConfig& file, const RawConfig& flags) {
  return count_jobs(defaults, file, flags) == 1 &&
         merge_numbered_job(defaults, file, flags, 1).second->type == typeid(TraceSpec);
}

void validate_job_gpu_counts(const std::vector<JobSpec>& jobs, const Cluster& cluster) {
  std::int64_t required_gpu_count = 0;
  int max_time_shared_gpu_count = 0;
  for (const JobSpec& job : jobs) {
    const int gpu_count = job.find_flow_list() != nullptr ? 0 : job.gpus.value_or(1);
    // Jobs with `gpu_hour_fraction` are time-shared, so take the maximum of their GPU counts instead of the
    // sum.
    if (job.gpu_hour_fraction)
      max_time_shared_gpu_count = std::max(max_time_shared_gpu_count, gpu_count * job.copy_count);
    required_gpu_count += job.gpu_hour_fraction ? 0 : gpu_count;
  }
  required_gpu_count += max_time_shared_gpu_count;
  if (required_gpu_count <= cluster.gpus) return;
  const auto& largest_job = *std::ranges::max_element(jobs, {}, &JobSpec::gpus);
  throw InputError(largest_job.origins.get_location("gpus"),
                   std::format("{} at least {}, but the cluster has {}",
                               jobs.size() == 1 ? "the job needs" : "the jobs need",
                               format_count(required_gpu_count, "GPU"), format_integer(cluster.gpus)),
                   "lower gpus in [[job]], or raise gpus in [cluster]");
}

}  // namespace fabricast::config
