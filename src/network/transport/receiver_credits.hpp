// Ultra Ethernet's receiver-credit congestion control (RCCC), following uet-htsim's uec.cpp. A sender starts
// with speculative credit and advertises its demand; the receiver grants credit round-robin at
// kGrantRateFraction of its link rate. All counts are cumulative, so the next grant supersedes a lost one.
// Unlike uet-htsim, which sends surplus grants to an idle sender, this model gives the sender new speculative
// credit.
#pragma once

#include <algorithm>

#include "base/units.hpp"

namespace fabricast::network {

/// Grant rate as a fraction of the receiver's link rate.
constexpr double kGrantRateFraction = 0.99;
constexpr int kPacketsPerGrant = 4;

struct CreditRequest {
  Bytes allowed_bytes;
  Bytes requested_bytes;
};

class SenderCredit {
 public:
  bool has_credit() const { return consumed_bytes_ < allowed_bytes_; }
  /// Returns true if has_credit() or if no request is outstanding. In the latter case one packet may be sent
  /// without credit, because only data packets carry requests.
  bool can_send() const { return has_credit() || requested_bytes_ <= allowed_bytes_; }
  void add_speculative_credit(Bytes amount) {
    allowed_bytes_ = std::max(allowed_bytes_, consumed_bytes_ + amount);
  }
  void on_grant(Bytes allowed) { allowed_bytes_ = std::max(allowed_bytes_, allowed); }

  /// Adds `packet_size` to `consumed_bytes_` and returns the packet's CreditRequest, which requests
  /// min(`backlog`, `max_request`) additional bytes.
  CreditRequest consume_credit(Bytes packet_size, Bytes backlog, Bytes max_request) {
    consumed_bytes_ += packet_size;
    requested_bytes_ = consumed_bytes_ + std::min(backlog, max_request);
    return {allowed_bytes_, requested_bytes_};
  }

 private:
  Bytes consumed_bytes_;
  Bytes allowed_bytes_;
  Bytes requested_bytes_;
};

class ReceiverCredit {
 public:
  bool has_pending_request() const { return allowed_bytes_ < requested_bytes_; }

  /// Merges `request` into the cumulative counts and adds `trimmed_size`, the size of a packet to retransmit,
  /// to `requested_bytes_`.
  void on_request(const CreditRequest& request, Bytes trimmed_size) {
    allowed_bytes_ = std::max(allowed_bytes_, request.allowed_bytes);
    requested_bytes_ = std::max(requested_bytes_, request.requested_bytes) + trimmed_size;
  }
  /// Grants up to `max_amount` of the pending request, and returns the amount added to get_allowed_bytes().
  Bytes grant_credit(Bytes max_amount) {
    const Bytes amount = std::min(max_amount, requested_bytes_ - allowed_bytes_);
    allowed_bytes_ += amount;
    return amount;
  }
  Bytes get_allowed_bytes() const { return allowed_bytes_; }

 private:
  Bytes allowed_bytes_;
  Bytes requested_bytes_;
};

}  // namespace fabricast::network
