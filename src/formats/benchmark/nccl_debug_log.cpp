// Source: NCCL 2.30, src/init.cc and src/transport/; the older message formats are from 2.9 to 2.22.
#include "formats/benchmark/nccl_debug_log.hpp"

#include <algorithm>
#include <format>

#include "base/strings.hpp"
#include "formats/text/tokenizer.hpp"

namespace fabricast::formats {
namespace {

constexpr std::size_t kMaxLoggedFailures = 1000;

/// Returns the part of `text` after `label`; empty if `text` does not contain `label`.
std::string_view get_text_after_label(std::string_view text, std::string_view label) {
  const auto label_offset = text.find(label);
  return label_offset == std::string_view::npos ? std::string_view()
                                                : text.substr(label_offset + label.size());
}

std::string_view get_token_after_label(std::string_view text, std::string_view label) {
  const std::string_view rest = get_text_after_label(text, label);
  return rest.substr(0, rest.find_first_of(" ,"));
}

std::optional<std::int64_t> parse_leading_count(std::string_view text, std::int64_t limit) {
  return parse_bounded_count(text.substr(0, text.find_first_not_of("0123456789")), limit);
}

/// Extracts the host from a prefix such as "[1,0]<stdout>:host:pid:tid [gpu] file.cc:12".
std::string parse_log_prefix_host(std::string_view prefix) {
  const TokenList tokens = split_tokens(prefix);
  for (auto token_index = std::ssize(tokens) - 2; token_index >= 0; --token_index) {
    if (!tokens[token_index + 1].starts_with('[') || std::ranges::count(tokens[token_index], ':') < 2)
      continue;
    std::string_view host = tokens[token_index].substr(0, tokens[token_index].rfind(':'));
    host = host.substr(0, host.rfind(':'));
    return std::string(host.substr(host.find_last_of(":>]") + 1));
  }
  return "a host";
}

/// Parses "Channel 00/0 : 0[0] -> 8[0] [send] via NET/IB/3(1)/GDRDMA".
void read_net_connection(std::string_view message, const Location& location, NcclHostLog& host) {
  const std::string_view route = get_text_after_label(message, " via NET/");
  const auto number = parse_leading_count(get_text_after_label(route, "/"), 4096);
  if (!number) return;
  host.transports.try_emplace(std::string(route.substr(0, route.find('/'))), location);
  auto& device =
      host.devices.try_emplace(static_cast<int>(*number), NcclHostLog::Device{.location = location})
          .first->second;
  device.uses_gdr = device.uses_gdr || route.contains("/GDRDMA");
  device.has_receive_connection = device.has_receive_connection || message.contains("[receive]");
}

/// Parses "NET/IB : Using [0]mlx5_0:1/IB [1]mlx5_1:1/IB/SHARP [RO]; OOB eth0:10.0.0.1<0>".
void read_net_adapters(std::string_view list, const Location& location, NcclHostLog& host) {
  if (!list.contains("OOB")) return;  // the line is truncated
  for (const std::string_view token : split_tokens(list.substr(0, list.find(';')))) {
    const std::string adapter(get_text_after_label(token, "]"));
    if (adapter.contains('/') && !std::ranges::contains(host.adapters, adapter))
      host.adapters.push_back(adapter);
  }
  host.adapters_location = location;
}

/// Parses "NET/IB: [0] mlx5_0:uverbs0:1/IB provider=Mlx5 speed=400000 context=...". The speed is in Mb/s.
void read_net_speed(std::string_view message, const Location& location, NcclHostLog& host) {
  const auto megabits = parse_bounded_count(get_token_after_label(message, " speed="), 100'000'000);
  const std::string_view port = get_token_after_label(message, "] ");
  if (!(megabits > 0) || !port.contains(':') || !message.contains(" context=")) return;
  const std::string name = std::format("{}{}", port.substr(0, port.find(':')), port.substr(port.rfind(':')));
  host.port_rates[name] = gigabits_per_second(static_cast<double>(*megabits) / 1000);
  if (host.port_rates_location.line == 0) host.port_rates_location = location;
}

/// Parses the status in "with error 12,", "with status=12" or "with status=IBV_WC_RETRY_EXC_ERR(12)".
void read_failed_completion(std::string_view message, const std::string& host, const Location& location,
                            NcclDebugLog& log) {
  constexpr int kFlushErrorStatus = 5;
  constexpr int kRetryExceededStatus = 12;
  std::string_view status =
      get_token_after_label(message, message.contains("status=") ? "status=" : "with error ");
  status.remove_prefix(std::min(status.size(), status.find_first_of("0123456789")));
  const auto code = parse_leading_count(status, 255);
  if (!(code > 0) || code == kFlushErrorStatus) return;
  std::string text = host;
  if (const auto adapter = get_token_after_label(message, " hca "); !adapter.empty())
    text += std::format(" {}", adapter);
  text += code == kRetryExceededStatus ? " ran out of retries"
                                       : std::format(" had a completion of status {}", *code);
  if (const auto peer = get_token_after_label(message, "from peer "); !peer.empty())
    text += std::format(" towards {}", peer.substr(0, peer.find('<')));
  std::vector<NcclLogEntry>& list =
      code == kRetryExceededStatus ? log.connectivity_errors : log.completion_errors;
  if (list.size() < kMaxLoggedFailures) list.push_back({std::move(text), location});
}

void read_debug_message(std::string_view message, const std::string& host_name, const Location& location,
                        NcclDebugLog& log) {
  constexpr std::string_view kEnvironmentMarker = " set by environment to ";
  if (message.contains(" via NET/")) {
    read_net_connection(message, location, log.hosts[host_name]);
  } else if (message.starts_with("Using network ")) {
    log.hosts[host_name].transports.try_emplace(std::string(get_text_after_label(message, "network ")),
                                                location);
  } else if (message.starts_with("NET/IB : Using")) {
    read_net_adapters(message, location, log.hosts[host_name]);
  } else if (message.starts_with("NET/IB: [")) {
    read_net_speed(message, location, log.hosts[host_name]);
  } else if (const std::string lower = to_lower_case(message); lower.contains("selected provider is ")) {
    log.hosts[host_name].libfabric_provider = {std::string(get_token_after_label(lower, "provider is ")),
                                               location};
  } else if (message.contains("Got completion")) {
    read_failed_completion(message, host_name, location, log);
  } else if (message.contains("async") && message.contains("port error")) {
    if (log.connectivity_errors.size() < kMaxLoggedFailures)
      log.connectivity_errors.push_back({"a port of " + host_name + " went down", location});
  } else if (message.contains(kEnvironmentMarker)) {
    std::string_view value = trim_whitespace(get_text_after_label(message, kEnvironmentMarker));
    if (value.ends_with('.')) value.remove_suffix(1);
    const std::string_view variable = message.substr(0, message.find(kEnvironmentMarker));
    log.environment_variables.try_emplace(std::string(variable.substr(variable.rfind(' ') + 1)),
                                          NcclLogEntry{std::string(value), location});
  }
}

}  // namespace

bool parse_nccl_debug_log(std::string_view text, const std::string& file, NcclDebugLog& log) {
  constexpr std::string_view kInfoMarker = "NCCL INFO ";
  bool has_nccl_message = false;
  for (Location location{file, 1}; !text.empty(); ++location.line) {
    // Ranks that write to the same stream may interleave messages within a line, so parse only the last
    // message of each line.
    std::string_view line = consume_line(text);
    const auto find_next_marker = [&] { return std::min(line.find(kInfoMarker), line.find("NCCL WARN ")); };
    for (auto marker = find_next_marker(); marker != std::string_view::npos;) {
      has_nccl_message = true;
      const std::string host = parse_log_prefix_host(line.substr(0, marker));
      line.remove_prefix(marker + kInfoMarker.size());
      marker = find_next_marker();
      if (marker == std::string_view::npos) read_debug_message(trim_whitespace(line), host, location, log);
    }
  }
  return has_nccl_message;
}

}  // namespace fabricast::formats
