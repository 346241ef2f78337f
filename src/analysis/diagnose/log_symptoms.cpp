#include <algorithm>
#include <set>

#include "analysis/diagnose/symptoms.hpp"
#include "base/strings.hpp"

namespace fabricast::diagnose {
namespace {

/// Minimum fraction of the link rate for a healthy stream. Published streams between healthy NICs reach over
/// 0.9.
constexpr double kMinStreamRateFraction = 0.8;

class NcclLogAnalyzer {
 public:
  NcclLogAnalyzer(const formats::NcclDebugLog& log, const ExpectedCluster& cluster, SymptomSet& symptoms)
      : log_(log), cluster_(cluster), symptoms_(symptoms) {}

  void analyze_log() {
    if (cluster_.fabric.host_stack.kernel_bypass) check_transport();
    // Skip the RDMA checks below if NCCL uses sockets or the fabric has no kernel bypass.
    if (symptoms_.is_present(SymptomKind::Sockets) || !cluster_.fabric.host_stack.kernel_bypass) return;
    if (cluster_.server.gpudirect) check_gpudirect();
    check_adapters();
    check_port_speeds();
    if (!log_.connectivity_errors.empty()) {
      symptoms_.add_symptom(
          {SymptomKind::RetriesExhausted, true,
           LoggedLosses{log_.connectivity_errors.front().text, log_.connectivity_errors.size()},
           log_.connectivity_errors.front().location});
    }
  }

 private:
  double compute_coverage(std::size_t host_count) const {
    return static_cast<double>(host_count) / cluster_.server_count;
  }

  const formats::NcclLogEntry* find_setting(const std::string& name,
                                            std::initializer_list<std::string_view> values) const {
    const auto setting_entry = log_.environment_variables.find(name);
    const auto matches_value = [&](std::string_view value) {
      return is_same_name(setting_entry->second.text, value);
    };
    return setting_entry != log_.environment_variables.end() && std::ranges::any_of(values, matches_value)
               ? &setting_entry->second
               : nullptr;
  }

  void check_transport() {
    std::vector<std::string> socket_hosts;
    Location location;
    for (const auto& [name, host] : log_.hosts) {
      const bool uses_tcp = host.libfabric_provider && (host.libfabric_provider->text.starts_with("tcp") ||
                                                        host.libfabric_provider->text == "sockets");
      if (uses_tcp || host.transports.contains("Socket")) {
        if (socket_hosts.empty())
          location = uses_tcp ? host.libfabric_provider->location : host.transports.at("Socket");
        socket_hosts.push_back(name);
      } else if (!host.transports.empty()) {
        const auto& [transport, line] = *host.transports.begin();
        symptoms_.add_symptom({SymptomKind::Sockets, false, RdmaTransport{transport}, line});
      }
    }
    if (const formats::NcclLogEntry* net_setting = find_setting("NCCL_NET", {"socket"});
        net_setting != nullptr && socket_hosts.empty())
      symptoms_.add_symptom(
          {SymptomKind::Sockets, true, NcclSetting{"NCCL_NET", "Socket"}, net_setting->location});
    // Treat NCCL_IB_DISABLE=1 as evidence of sockets only if the log names no transport, because a plugin
    // transport ignores the variable.
    if (const formats::NcclLogEntry* ib_disable_setting = find_setting("NCCL_IB_DISABLE", {"1"});
        ib_disable_setting != nullptr && socket_hosts.empty() &&
        symptoms_.find_symptom(SymptomKind::Sockets) == nullptr && uses_verbs(cluster_.fabric))
      symptoms_.add_symptom(
          {SymptomKind::Sockets, true, NcclSetting{"NCCL_IB_DISABLE", "1"}, ib_disable_setting->location});
    if (socket_hosts.empty()) return;
    SocketHosts evidence{std::move(socket_hosts)};
    if (find_setting("NCCL_IB_DISABLE", {"1"}) != nullptr)
      evidence.settings.push_back({"NCCL_IB_DISABLE", "1"});
    if (find_setting("NCCL_NET", {"socket"}) != nullptr) evidence.settings.push_back({"NCCL_NET", "Socket"});
    symptoms_.add_symptom({SymptomKind::Sockets, true, std::move(evidence), location});
  }

  void check_gpudirect() {
    if (const formats::NcclLogEntry* level = find_setting("NCCL_NET_GDR_LEVEL", {"loc", "0"}))
      symptoms_.add_symptom(
          {SymptomKind::HostStaging, true, NcclSetting{"NCCL_NET_GDR_LEVEL", level->text}, level->location});
    std::vector<std::string> staging_hosts;
    std::set<std::string> inspected_hosts;
    int device_count = 0;
    int staged_device_count = 0;
    Location location;
    for (const auto& [name, host] : log_.hosts) {
      for (const auto& [device_index, device] : host.devices) {
        if (!device.uses_gdr && !device.has_receive_connection) continue;
        if (device_count++ == 0 || (!device.uses_gdr && staged_device_count == 0)) location = device.location;
        inspected_hosts.insert(name);
        if (device.uses_gdr) continue;
        ++staged_device_count;
        if (staging_hosts.empty() || staging_hosts.back() != name) staging_hosts.push_back(name);
      }
    }
    if (device_count == 0) return;
    symptoms_.add_symptom({SymptomKind::HostStaging, staged_device_count > 0,
                           GpuDirectUse{device_count, staged_device_count, std::move(staging_hosts)},
                           location, compute_coverage(inspected_hosts.size())});
  }

  void check_adapters() {
    const std::pair<const std::string, formats::NcclHostLog>* min_nic_host = nullptr;
    std::int64_t min_port_count = 0;
    std::size_t host_count = 0;
    for (const auto& entry : log_.hosts) {
      if (entry.second.adapters.empty()) continue;
      ++host_count;
      // NCCL reports the merged ports of one card as "mlx5_0+mlx5_1".
      std::int64_t port_count = 0;
      for (const std::string& adapter : entry.second.adapters)
        port_count += 1 + std::ranges::count(adapter, '+');
      if (min_nic_host == nullptr || port_count < min_port_count)
        std::tie(min_nic_host, min_port_count) = std::pair(&entry, port_count);
    }
    if (min_nic_host == nullptr) return;
    const bool has_too_few_nics = min_port_count < cluster_.count_required_nics();
    DetectedNics evidence{min_nic_host->first, min_port_count, cluster_.server.nics_per_node};
    if (const auto hca_setting = log_.environment_variables.find("NCCL_IB_HCA");
        hca_setting != log_.environment_variables.end())
      evidence.adapter_filter = hca_setting->second.text;
    symptoms_.add_symptom({SymptomKind::FewerNics, has_too_few_nics, std::move(evidence),
                           min_nic_host->second.adapters_location, compute_coverage(host_count),
                           static_cast<double>(min_port_count)});
  }

  /// Adds a SlowPort symptom, which is present if a host's summed port rates are below 0.99 times the
  /// required NIC count times `nic_rate`. The sum is used because a server may have slower storage ports, or
  /// two half-rate ports per NIC.
  void check_port_speeds() {
    const auto host_count =
        std::ranges::count_if(log_.hosts, [](const auto& host) { return !host.second.port_rates.empty(); });
    const Rate nic_rate = cluster_.server.nic_rate;
    for (const auto& [name, host] : log_.hosts) {
      if (std::ssize(host.port_rates) < cluster_.count_required_nics()) continue;
      Rate total_rate;
      for (const auto& [port, speed] : host.port_rates) total_rate += speed;
      const auto& [port, speed] =
          *std::ranges::min_element(host.port_rates, {}, [](const auto& entry) { return entry.second; });
      const bool is_slow = total_rate < nic_rate * (cluster_.count_required_nics() * 0.99);
      symptoms_.add_symptom({SymptomKind::SlowPort, is_slow, SlowestPort{name, port, speed, nic_rate},
                             host.port_rates_location, compute_coverage(host_count)});
    }
  }

  const formats::NcclDebugLog& log_;
  const ExpectedCluster& cluster_;
  SymptomSet& symptoms_;
};

void check_stream_bandwidth(const formats::PointToPointRun& run, const ExpectedCluster& cluster,
                            SymptomSet& symptoms) {
  Rate peak_rate;
  for (const formats::PointToPointRun::Row& row : run.rows) {
    if (row.rate && row.size >= kibibytes(64))
      peak_rate = std::max(peak_rate, *row.rate / (run.is_bidirectional ? 2 : 1));
  }
  if (peak_rate == Rate()) return;
  const Rate link_rate =
      std::min(cluster.server.nic_rate, cluster.fabric.max_link_rate.value_or(cluster.server.nic_rate));
  symptoms.add_symptom({SymptomKind::SlowPair, peak_rate < link_rate * kMinStreamRateFraction,
                        StreamRate{peak_rate, link_rate}, run.location,
                        2.0 / (cluster.server_count * std::max(1, cluster.server.nics_per_node))});
}

}  // namespace

void add_log_symptoms(const formats::DiagnosticInputs& inputs, const ExpectedCluster& cluster,
                      SymptomSet& symptoms, std::vector<DiagnosisNote>& notes) {
  NcclLogAnalyzer(inputs.nccl_debug_log, cluster, symptoms).analyze_log();
  for (const formats::PointToPointRun& run : inputs.benchmarks.point_to_point_runs)
    check_stream_bandwidth(run, cluster, symptoms);
  std::vector<NcclSetting> settings;
  for (const auto& [name, value] : inputs.nccl_debug_log.environment_variables) {
    if (name.contains("CCL_")) settings.push_back({name, value.text});
  }
  if (!settings.empty()) notes.push_back({std::nullopt, NcclEnvironment{std::move(settings)}});
}

}  // namespace fabricast::diagnose
