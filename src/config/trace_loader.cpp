#include "config/trace_loader.hpp"

#include <algorithm>
#include <format>
#include <ranges>

#include "base/strings.hpp"
#include "formats/text/tokenizer.hpp"
#include "formats/trace/trace_reader.hpp"

namespace fabricast::config {
namespace {

/// Returns the longest catalog name whose tokens all occur in the device name: "NVIDIA H100 PCIe" matches
/// h100-pcie.
std::string match_catalog_gpu(const Trace& trace, const Catalog& catalog) {
  auto tokens = std::ranges::to<std::vector<std::string>>(
      formats::split_tokens(to_lower_case(trace.device_name), "-_"));
  tokens.push_back(std::format("{}gb", divide_round_up(trace.device_memory.count(), gibibytes(1).count())));
  std::string best_match;
  for (const std::string& name : catalog.list_names("gpu")) {
    const auto is_in_device_name = [&](const std::string& token) {
      return std::ranges::contains(tokens, token);
    };
    if (name.size() > best_match.size() && std::ranges::all_of(split_trimmed(name, '-'), is_in_device_name))
      best_match = name;
  }
  return best_match;
}

}  // namespace

std::optional<RecordedHardware> find_recorded_hardware(const Trace& trace, const Value& name,
                                                       Catalog& catalog) {
  const std::string text = name.to_string().empty() ? match_catalog_gpu(trace, catalog) : name.to_string();
  if (text.empty()) return std::nullopt;
  const auto gpu = catalog.get_entry<Gpu>({text, name.location});
  return RecordedHardware{
      gpu, catalog.get_entry<Server>({gpu.default_server_name, gpu.origins.get_location("server")})};
}

void load_trace(JobSpec& job, const Section& section, Catalog& catalog, Warnings& warnings) {
  auto& spec = std::get<TraceSpec>(job.workload);
  const std::array path{section.find("file")->get_path(spec.file)};
  spec.trace = std::make_shared<const Trace>(
      formats::read_trace(path, {spec.comm_kernel_patterns, spec.recorded_gpus}, warnings));
  spec.recorded_hardware = find_recorded_hardware(
      *spec.trace, {spec.recorded_gpu, job.origins.get_location("recorded_gpu")}, catalog);
}

void apply_recorded_cluster_defaults(Section& cluster, const TraceSpec& spec) {
  const auto set_default = [&](const char* key, const std::string& value) {
    cluster.set_default(key, {value, {spec.trace->path}}, "as recorded");
  };
  // Default gpus_per_node to the recorded value only if gpu and gpus are unset or equal to the recording;
  // otherwise the default server applies.
  const auto is_unset_or_equal = [&](const char* key, const std::string& value) {
    return cluster.find(key) == nullptr || is_same_name(cluster.get_text(key), value);
  };
  const int gpus_per_host = spec.trace->gpus_per_host;
  if (spec.recorded_hardware && gpus_per_host > 0 &&
      gpus_per_host < std::min(spec.recorded_hardware->server.gpus_per_node, spec.trace->world_size) &&
      spec.trace->world_size % gpus_per_host == 0 &&
      is_unset_or_equal("gpu", spec.recorded_hardware->gpu.name) &&
      is_unset_or_equal("gpus", std::to_string(spec.trace->world_size)) && cluster.find("server") == nullptr)
    set_default("gpus_per_node", std::to_string(gpus_per_host));
  if (spec.recorded_hardware) set_default("gpu", spec.recorded_hardware->gpu.name);
  if (spec.trace->is_world_size_known || spec.trace->ranks.size() > 1)
    set_default("gpus", std::to_string(spec.trace->world_size));
}

}  // namespace fabricast::config
