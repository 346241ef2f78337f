// Vendor-neutral model of the RoCE settings of a switch or NIC. A setting that the file does not specify is
// unset, unless the file is known to contain every override of it, in which case the vendor default applies.
#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/enum_names.hpp"
#include "scenario/fabric.hpp"

namespace fabricast::formats {

constexpr int kDscpValueCount = 64;
constexpr int kQosPriorityCount = 8;
constexpr int kMaxVlanId = 4095;

enum class QosFormat { Sonic, SonicTable, Nvue, Junos, Nxos, Eos, MlnxQos };
constexpr auto get_enum_names(QosFormat /*unused*/) {
  using enum QosFormat;
  return make_enum_names<QosFormat>({{Sonic, "SONiC"},
                                     {SonicTable, "SONiC headroom table"},
                                     {Nvue, "Cumulus NVUE"},
                                     {Junos, "Junos"},
                                     {Nxos, "NX-OS"},
                                     {Eos, "EOS"},
                                     {MlnxQos, "mlnx_qos"}});
}

struct ConfigLocation {
  Location source;
  /// A JSON key or an entire statement; may be empty.
  std::string key;
};

template <class T>
struct Located {
  T value{};
  ConfigLocation location;
  /// Optional explanation and suggested fix in the vendor's terminology. `reason` and `fix` contain no port
  /// name, so that ports with the same misconfiguration are merged into one finding.
  std::string reason;
  std::string fix;
};
template <class T>
using OptionalLocated = std::optional<Located<T>>;

template <class T>
Located<T> make_located(T value, ConfigLocation location, std::string reason = {}, std::string fix = {}) {
  return {value, std::move(location), std::move(reason), std::move(fix)};
}
inline bool is_setting_enabled(const OptionalLocated<bool>& setting) { return setting && setting->value; }
inline bool is_setting_disabled(const OptionalLocated<bool>& setting) { return setting && !setting->value; }

/// The header field that selects the class. With Both, the PCP applies only to a DSCP that has no class.
enum class TrustMode { Dscp, Pcp, Both, Neither };
constexpr auto get_enum_names(TrustMode /*unused*/) {
  using enum TrustMode;
  return make_enum_names<TrustMode>({{Dscp, "dscp"}, {Pcp, "pcp"}, {Both, "both"}, {Neither, "none"}});
}

struct QueueDepth {
  /// Unit of `amount`. Fraction is relative to the queue's limit; the size of a Cell depends on the ASIC.
  enum class Unit { Byte, Second, Fraction, Cell };
  double amount = 0;
  Unit unit = Unit::Byte;

  std::optional<Bytes> to_bytes(std::optional<Rate> rate) const {
    if (unit == Unit::Byte) return Bytes::from_double(amount);
    if (unit == Unit::Second && rate) return *rate * seconds(amount);
    return std::nullopt;
  }
};

struct EcnMarkingCurve {
  QueueDepth min_threshold;
  QueueDepth max_threshold;
  double max_probability = 1;
};

/// Ingress occupancy at which a port sends a PFC pause: a static threshold, plus a dynamic threshold if there
/// is a shared pool.
struct XoffThreshold {
  Bytes static_threshold;
  std::optional<Bytes> pool_size;
  double alpha = 1;

  /// Returns the maximum threshold, which applies when no other port is congested.
  Bytes compute_max_threshold() const {
    return static_threshold + pool_size.value_or(Bytes()) * (alpha / (1 + alpha));
  }
};

/// Ingress buffer parameters of a class, other than headroom, as specified in the file.
struct IngressBufferParams {
  /// `reserved_size`, `xon_threshold` and `xon_offset` come from a SONiC buffer profile, and `pool_size` from
  /// its buffer pool.
  std::optional<Bytes> reserved_size;
  std::optional<Bytes> xon_threshold;
  std::optional<Bytes> xon_offset;
  std::optional<Bytes> pool_size;
  /// `pool_fraction` and `headroom_fraction` are fractions of the switch's shared buffer.
  std::optional<double> pool_fraction;
  std::optional<double> headroom_fraction;
};

struct QosClass {
  /// Display name, such as "traffic class 3" or "forwarding class NO-LOSS".
  std::string name;
  /// Identifier in the vendor's commands, such as "3" or "NO-LOSS".
  std::string vendor_id;
  /// Priority carried in PFC frames.
  int priority = 0;
  int queue_index = 0;
  /// True if the class sends PFC pause frames.
  OptionalLocated<bool> lossless;
  OptionalLocated<bool> honors_pfc;
  /// Per-class PFC watchdog state; set only if the port's watchdog excludes some classes.
  OptionalLocated<bool> watchdog_enabled;
  OptionalLocated<bool> ecn_enabled;
  OptionalLocated<EcnMarkingCurve> ecn_curve;
  OptionalLocated<bool> strict_priority;
  std::optional<double> scheduler_weight;
  OptionalLocated<XoffThreshold> xoff_threshold;
  /// Dynamic threshold factor; set even if the pool size is unknown.
  OptionalLocated<double> alpha;
  OptionalLocated<Bytes> headroom;
  /// Cable length that the device assumes, if it computes the headroom itself.
  OptionalLocated<Length> headroom_cable_length;
  OptionalLocated<Bytes> mtu;
  IngressBufferParams ingress_buffer;
};

struct QosPort {
  std::string name;
  ConfigLocation location;
  /// True if the port's settings indicate that it is intended to be lossless, even if misconfigured.
  bool is_roce_port = false;
  /// The port's non-QoS commands, from format_block_port_role(); empty for formats without command blocks.
  /// Equal for ports with the same role.
  std::string role_signature;
  /// NVUE profiles other than default-global, keyed by feature.
  std::map<std::string, std::string, std::less<>> profile_by_feature;
  std::optional<int> access_vlan;
  OptionalLocated<TrustMode> trust_mode;
  /// The index into `classes` for each DSCP and for each PCP.
  std::array<OptionalLocated<int>, kDscpValueCount> class_by_dscp;
  std::array<OptionalLocated<int>, kQosPriorityCount> class_by_pcp;
  std::vector<QosClass> classes;
  /// Maximum IP packet size.
  OptionalLocated<Bytes> mtu;
  std::optional<Rate> rate;
  OptionalLocated<Length> cable_length;
  OptionalLocated<bool> watchdog_enabled;
  std::optional<Duration> watchdog_timeout;
  /// True if the link partner can override the port's PFC settings through DCBX.
  OptionalLocated<bool> dcbx_willing;

  void set_single_class(const Located<int>& class_index) {
    class_by_dscp.fill(class_index);
    class_by_pcp.fill(class_index);
  }
};

/// The QoS settings of one switch or of one host's NICs.

struct QosDevice {
  QosFormat format = QosFormat::Sonic;
  std::vector<std::string> files;
  std::string hostname;
  std::vector<QosPort> ports;
  /// MTUs of routed VLAN interfaces, keyed by VLAN ID.
  std::map<int, Located<Bytes>> vlan_mtus;
  OptionalLocated<LoadBalancing> load_balancing;
  std::optional<Duration> flowlet_gap;
  /// DSCP of a class whose name contains "cnp".
  OptionalLocated<int> cnp_dscp;
  /// References to undefined objects, each with its `reason` and `fix`.
  std::vector<Located<bool>> dangling_references;
  /// Configuration exceptions that the device itself reports.
  std::vector<Located<bool>> reported_exceptions;
  std::vector<std::string> unchecked_items;

  bool is_nic() const { return format == QosFormat::MlnxQos; }
  /// Appends an entry to `dangling_references` unless one with the same `reason` exists.
  void add_dangling_reference(std::string reason, const ConfigLocation& reference_location) {
    if (std::ranges::count(dangling_references, reason, &Located<bool>::reason) == 0)
      dangling_references.push_back(
          make_located(true, reference_location, std::move(reason), "define it, or name one that exists"));
  }
  void add_unchecked_item(std::string description) {
    if (std::ranges::find(unchecked_items, description) == unchecked_items.end())
      unchecked_items.push_back(std::move(description));
  }
};

}  // namespace fabricast::formats
