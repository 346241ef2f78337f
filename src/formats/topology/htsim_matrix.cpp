#include "formats/topology/htsim_matrix.hpp"

#include <format>
#include <limits>
#include <optional>
#include <set>
#include <unordered_map>
#include <utility>

#include "base/strings.hpp"
#include "scenario/cluster.hpp"
#include "scenario/job.hpp"

namespace fabricast::formats {
namespace {

constexpr std::int64_t kMaxHtsimId = std::numeric_limits<std::uint32_t>::max();

class HtsimMatrixReader {
 public:
  HtsimMatrixReader(TokenReader& reader, Warnings& warnings)
      : reader_(reader),
        tokens_(reader.get_tokens()),
        warnings_(warnings),
        flow_list_{reader.get_file_name(), "htsim connection matrix"} {}

  FlowList read_matrix() {
    do {
      if (const std::size_t arrow_offset = tokens_.front().find("->");
          arrow_offset != std::string_view::npos) {
        read_flow(arrow_offset);
      } else if (is_keyword(tokens_.front(), "trigger")) {
        read_trigger();
      } else {
        read_header();
      }
    } while (reader_.read_next_line());
    validate_declared_counts();
    validate_triggers();
    return std::move(flow_list_);
  }

 private:
  struct DeclaredCount {
    int declared_value = 0;
    int line_number = 0;
  };
  struct TriggerInfo {
    std::int64_t file_trigger_id = 0;
    /// Line of the trigger's declaration, or of its first use if it is undeclared.
    int line_number = 0;
    bool is_declared = false;
  };

  void read_header() {
    const std::string_view token = tokens_.front();
    if (is_keyword(token, "nodes")) {
      node_count_ = reader_.read_int(1, "Nodes", 1, kMaxGpus);
    } else if (is_keyword(token, "connections")) {
      declared_connections_ = {reader_.read_int(1, "Connections", 0, kMaxFlows), reader_.get_line_number()};
      flow_list_.flows.reserve(declared_connections_->declared_value);
    } else if (is_keyword(token, "triggers")) {
      declared_triggers_ = {reader_.read_int(1, "Triggers", 0, kMaxFlows), reader_.get_line_number()};
      flow_list_.triggers.reserve(declared_triggers_->declared_value);
      trigger_info_.reserve(declared_triggers_->declared_value);
    } else if (is_keyword(token, "failure")) {
      throw InputError(reader_.get_location(), "failed links are not simulated", "remove the failure lines");
    } else if (!is_keyword(token, "failures")) {
      throw InputError(
          reader_.get_location(), std::format("a line cannot start with {}", quote_token(token)),
          "write Nodes, Connections, Triggers, a trigger, or a flow such as '0->1 start 0 size 1000'");
    }
  }

  int parse_host_number(std::string_view digits) const {
    const auto number = parse_bounded_count(digits, kMaxGpus);
    if (!number) {
      throw InputError(reader_.get_location(),
                       std::format("{} is not a pair of hosts", quote_token(tokens_.front())),
                       "write two numbers with no spaces, as in 0->1");
    }
    if (node_count_ && *number >= *node_count_) {
      throw InputError(reader_.get_location(),
                       std::format("there is no host {}: Nodes is {}", *number, *node_count_),
                       "number the hosts from 0, or raise Nodes");
    }
    return static_cast<int>(*number);
  }

  void read_flow(std::size_t arrow_offset) {
    if (std::ssize(flow_list_.flows) == kMaxFlows) throw make_limit_error("flows");
    FlowListEntry flow{parse_host_number(tokens_.front().substr(0, arrow_offset)),
                       parse_host_number(tokens_.front().substr(arrow_offset + 2))};
    flow.line_number = reader_.get_line_number();
    bool has_start_time = false;
    for (std::size_t index = 1; index < tokens_.size(); index += 2) {
      const std::string_view key = tokens_[index];
      if (is_keyword(key, "id")) {
        reader_.read_int64(index + 1, key, 0, kMaxHtsimId);
      } else if (is_keyword(key, "size")) {
        flow.size = Bytes(reader_.read_int64(index + 1, key, 1, kMaxMessageSize.count()));
      } else if (is_keyword(key, "start")) {
        flow.start_time =
            microseconds(reader_.read_double(index + 1, key, 0, to_microseconds(kMaxFlowStartTime)));
        if (flow.start_time >= seconds(1)) {
          warn_once(
              "starts are read as microseconds, as htsim_uec does; if they are picoseconds, as for "
              "htsim_roce and "
              "htsim_ndp, divide them by a million");
        }
        has_start_time = true;
      } else if (is_keyword(key, "trigger")) {
        flow.start_trigger = read_trigger_id(index + 1, key);
      } else if (is_keyword(key, "send_done_trigger")) {
        flow.end_trigger = read_trigger_id(index + 1, key);
      } else if (is_keyword(key, "recv_done_trigger")) {
        flow.second_end_trigger = read_trigger_id(index + 1, key);
        warn_once("recv_done_trigger fires as send_done_trigger does, when the sender has the last ACK");
      } else if (is_keyword(key, "prio")) {
        reader_.read_double(index + 1, key, -1e10, 1e10);
        warn_once("prio has no effect: it orders an NDP receiver's pulls, and is no traffic class");
      } else if (is_keyword(key, "msg")) {
        if (index + 1 == tokens_.size() || !parse_bounded_count(tokens_[index + 1], kMaxHtsimId))
          --index;  // the number after "msg" is optional
        warn_once("msg has no effect: each line uses a separate connection");
      } else {
        throw make_unknown_keyword_error(
            key, {"id", "size", "start", "trigger", "send_done_trigger", "recv_done_trigger", "prio", "msg"});
      }
    }
    if (flow.size == Bytes())
      throw InputError(reader_.get_location(), "the flow has no size", "add 'size BYTES'");
    if (has_start_time == flow.start_trigger.is_valid()) {
      throw InputError(
          reader_.get_location(),
          has_start_time ? "the flow has both a start and a trigger" : "the flow has no start and no trigger",
          "write either 'start MICROSECONDS' or 'trigger ID'");
    }
    flow_list_.flows.push_back(flow);
  }

  void read_trigger() {
    TriggerId id;
    int kind_count = 0;
    bool is_barrier = false;
    Trigger trigger{.activation_threshold = 0};
    for (std::size_t index = 1; index < tokens_.size(); ++index) {
      const std::string_view key = tokens_[index];
      if (is_keyword(key, "id")) {
        id = read_trigger_id(++index, key);
      } else if (is_keyword(key, "count")) {
        trigger.activation_threshold = reader_.read_int(++index, key, 1, 2 * kMaxFlows);
      } else if (is_keyword(key, "oneshot") || is_keyword(key, "multishot") || is_keyword(key, "barrier")) {
        ++kind_count;
        is_barrier = is_keyword(key, "barrier");
        trigger.is_multishot = is_keyword(key, "multishot");
      } else {
        throw make_unknown_keyword_error(key, {"id", "oneshot", "multishot", "barrier", "count"});
      }
    }
    if (!id.is_valid() || kind_count != 1 || (is_barrier && trigger.activation_threshold == 0)) {
      throw InputError(
          reader_.get_location(), "a trigger needs an id and one kind; a barrier also needs a count",
          "write 'trigger id 1 oneshot', 'trigger id 1 multishot' or 'trigger id 1 barrier count 8'");
    }
    if (trigger_info_[id].is_declared) {
      throw InputError(reader_.get_location(),
                       std::format("trigger {} is declared twice", trigger_info_[id].file_trigger_id),
                       std::format("remove this line or line {}", trigger_info_[id].line_number));
    }
    if (!is_barrier && std::exchange(trigger.activation_threshold, 1) > 0)
      warn_once("count has no effect: it applies only to a barrier");
    trigger_info_[id] = {trigger_info_[id].file_trigger_id, reader_.get_line_number(), true};
    flow_list_.triggers[id] = trigger;
    ++trigger_declaration_count_;
  }

  TriggerId read_trigger_id(std::size_t index, std::string_view name) {
    const std::int64_t number = reader_.read_int64(index, name, 1, kMaxHtsimId);
    // Generators number triggers from 1, so ids up to kMaxFlows index `dense_trigger_ids_`, which is faster
    // than the hash map `sparse_trigger_ids_`.
    if (number <= kMaxFlows && number >= std::ssize(dense_trigger_ids_))
      dense_trigger_ids_.resize(2 * number);
    TriggerId& id = number <= kMaxFlows ? dense_trigger_ids_[number] : sparse_trigger_ids_[number];
    if (!id.is_valid()) {
      if (trigger_info_.size() == kMaxFlows) throw make_limit_error("triggers");
      id = flow_list_.triggers.add({});
      trigger_info_.add({number, reader_.get_line_number()});
    }
    return id;
  }

  void validate_declared_counts() const {
    const auto validate_count = [&](const std::optional<DeclaredCount>& declared_count, std::string_view key,
                                    std::int64_t actual_count) {
      if (!declared_count || declared_count->declared_value == actual_count) return;
      throw InputError(
          {flow_list_.path, declared_count->line_number},
          std::format("{} is {}, but the file has {}", key, declared_count->declared_value, actual_count),
          std::format("write {} {}, unless the file is truncated", key, actual_count));
    };
    validate_count(declared_connections_, "Connections", std::ssize(flow_list_.flows));
    for (const TriggerInfo& info : trigger_info_) {
      if (info.is_declared) continue;
      throw InputError({flow_list_.path, info.line_number},
                       std::format("trigger {} is never declared", info.file_trigger_id),
                       std::format("add a line such as 'trigger id {} oneshot'", info.file_trigger_id));
    }
    validate_count(declared_triggers_, "Triggers", trigger_declaration_count_);
  }

  /// Throws InputError if a flow can never start. Trigger activation does not depend on timing, so
  /// propagating flow completions through a TriggerTracker finds all such flows.
  void validate_triggers() {
    if (flow_list_.triggers.empty()) return;
    const std::vector<FlowListEntry>& flows = flow_list_.flows;
    TriggerTracker triggers(flow_list_);
    std::vector<bool> started(flows.size());
    std::vector<int> running;
    const auto start_flow = [&](int index) {
      started[index] = true;
      running.push_back(index);
    };
    for (int index = 0; index < std::ssize(flows); ++index) {
      if (!flows[index].start_trigger.is_valid()) start_flow(index);
    }
    while (!running.empty()) {
      const int index = running.back();
      running.pop_back();
      triggers.on_flow_end(flows[index], start_flow);
    }
    if (const auto blocked_flow = std::ranges::find(started, false); blocked_flow != started.end()) {
      const FlowListEntry& flow = flows[blocked_flow - started.begin()];
      const auto other_blocked_count = std::count(blocked_flow + 1, started.end(), false);
      throw InputError({flow_list_.path, flow.line_number},
                       std::format("flow {}->{}{} can never start: its trigger {} is activated {}",
                                   flow.source_host, flow.destination_host,
                                   other_blocked_count > 0
                                       ? std::format(", like {} more,", format_integer(other_blocked_count))
                                       : "",
                                   trigger_info_[flow.start_trigger].file_trigger_id,
                                   format_count(triggers.get_activation_count(flow.start_trigger), "time")),
                       "name the trigger in the send_done_trigger of enough flows that do start");
    }
    for (int index = 0; index < trigger_info_.size(); ++index) {
      const TriggerId id(index);
      if (flow_list_.triggers[id].is_multishot ||
          triggers.get_activation_count(id) <= flow_list_.triggers[id].activation_threshold)
        continue;
      warnings_.add({flow_list_.path, trigger_info_[id].line_number},
                    std::format("trigger {} is activated {} times and fires only once, at activation {}",
                                trigger_info_[id].file_trigger_id, triggers.get_activation_count(id),
                                flow_list_.triggers[id].activation_threshold));
      break;
    }
  }

  /// Adds the warning `message` on its first occurrence only. `message` must be a string literal, because
  /// issued_warnings_ stores a view of it.
  void warn_once(std::string_view message) {
    if (issued_warnings_.insert(message).second) warnings_.add(reader_.get_location(), message);
  }

  InputError make_unknown_keyword_error(std::string_view key,
                                        const std::vector<std::string>& keywords) const {
    return InputError(reader_.get_location(), std::format("unknown keyword {}", quote_token(key)),
                      format_suggestion(key, keywords));
  }

  InputError make_limit_error(std::string_view item_name) const {
    return InputError(reader_.get_location(),
                      std::format("the file has more than {} {}", format_integer(kMaxFlows), item_name),
                      "split it");
  }

  TokenReader& reader_;
  const TokenList& tokens_;
  Warnings& warnings_;
  FlowList flow_list_;
  std::optional<int> node_count_;
  std::optional<DeclaredCount> declared_connections_;
  std::optional<DeclaredCount> declared_triggers_;
  int trigger_declaration_count_ = 0;
  IdVector<TriggerId, TriggerInfo> trigger_info_;
  std::vector<TriggerId> dense_trigger_ids_;
  std::unordered_map<std::int64_t, TriggerId> sparse_trigger_ids_;
  std::set<std::string_view> issued_warnings_;
};

}  // namespace

FlowList read_htsim_matrix(TokenReader& reader, Warnings& warnings) {
  return HtsimMatrixReader(reader, warnings).read_matrix();
}

}  // namespace fabricast::formats
