#include "formats/trace/chakra_trace.hpp"

#include <algorithm>
#include <deque>
#include <format>
#include <map>
#include <queue>
#include <tuple>

#include "base/abseil.hpp"
#include "base/strings.hpp"
#include "formats/text/tokenizer.hpp"
#include "formats/trace/chakra_nodes.hpp"
#include "formats/trace/graph_scheduler.hpp"
#include "formats/trace/kernel_names.hpp"
#include "formats/trace/process_groups.hpp"
#include "scenario/cluster.hpp"
#include "scenario/job.hpp"

namespace fabricast::formats {
namespace {

using NodeType = ChakraNode::Type;

/// Call kinds indexed by Chakra's comm_type.
constexpr auto kChakraCollectives =
    std::to_array<CallKind>({CallKind::AllReduce, CallKind::Reduce, CallKind::AllGather, CallKind::Gather,
                             CallKind::Scatter, CallKind::Broadcast, CallKind::AllToAll,
                             CallKind::ReduceScatter, CallKind::ReduceScatter, CallKind::Barrier});

class ChakraReader {
 public:
  ChakraReader(ByteStream& bytes, const TraceOptions& options) : record_reader_(bytes), options_(options) {
    trace_.file = bytes.get_file_name();
  }

  TraceFile read_graph() {
    trace_file_.format_version = record_reader_.get_version();
    constexpr int kMaxNodeCount = 1 << 23;
    for (int node_count = 1; const auto node = record_reader_.read_next_node(); ++node_count) {
      add_node(*node);
      if (node_count <= kMaxNodeCount) continue;
      throw InputError({trace_.file},
                       std::format("the Chakra trace has more than {} nodes", format_integer(kMaxNodeCount)),
                       "record fewer steps");
    }
    if (nodes_.empty()) throw InputError({trace_.file}, "the Chakra trace has no nodes", "convert it again");
    std::ranges::stable_sort(nodes_, {}, &CompactNode::id);
    resolve_dependencies();
    schedule_nodes();
    trace_.record_counts.assign(record_counts_.begin(), record_counts_.end());
    trace_file_.ranks.push_back(std::move(rank_));
    return std::move(trace_file_);
  }

 private:
  /// A ChakraNode with its strings replaced by indices.
  struct CompactNode {
    std::uint64_t id = 0;
    Duration duration;
    /// The first `data_dependency_count` elements are data dependencies, and the rest are control
    /// dependencies. Elements are node ids until resolve_dependencies() converts them to indices into
    /// `nodes_`.
    std::vector<std::uint64_t> dependencies;
    std::size_t data_dependency_count = 0;
    int name_index = 0;
    int stream = 0;
    int call_index = -1;
    ActivityKind kind = ActivityKind::Host;
  };
  enum class StreamRole { Host, Compute, Collectives, Sends, Receives, ReceiveCompletions };

  InputError make_node_error(const ChakraNode& node, std::string_view cause) const {
    return InputError({trace_.file},
                      std::format("node {} ({}), at byte {}, {}", node.id, quote_token(node.name),
                                  format_integer(node.byte_offset), cause),
                      "correct the node, or convert the trace again");
  }

  int get_stream_index(StreamRole role, std::int64_t primary_key = 0, std::int64_t secondary_key = 0) {
    return stream_indices_.try_emplace({role, primary_key, secondary_key}, stream_indices_.size())
        .first->second;
  }

  void add_node(const ChakraNode& node) {
    if (static_cast<double>(node.duration_us) > to_microseconds(kMaxTraceDuration))
      throw make_node_error(node, "lasts more than a day");
    update_record_counts(node);
    if (!node.input_values.empty()) read_group_table(node);
    CompactNode& compact_node =
        nodes_.emplace_back(CompactNode{node.id, microseconds(static_cast<double>(node.duration_us)),
                                        node.data_dependencies, node.data_dependencies.size()});
    compact_node.dependencies.append_range(node.control_dependencies);
    const auto [name_entry, inserted] = name_indices_.try_emplace(node.name, name_indices_.size());
    if (inserted) {
      trace_.activity_names.push_back(node.name);
      activity_kinds_.push_back(classify_kernel(node.name, options_.comm_kernel_patterns).kind);
    }
    compact_node.name_index = name_entry->second;
    if (node.is_host_operation || node.type <= NodeType::Metadata) {
      compact_node.stream = get_stream_index(StreamRole::Host);
    } else if (node.type > NodeType::Compute ||
               activity_kinds_[compact_node.name_index] == ActivityKind::Communication) {
      add_call(node, compact_node);
    } else {
      const bool is_copy = node.type != NodeType::Compute || node.name.starts_with("Memcpy") ||
                           node.name.starts_with("Memset");
      compact_node.kind = is_copy ? ActivityKind::Copy : activity_kinds_[compact_node.name_index];
      compact_node.stream = get_stream_index(StreamRole::Compute, node.stream);
    }
  }

  void update_record_counts(const ChakraNode& node) {
    ++record_counts_["nodes"];
    record_counts_["host_nodes"] += node.is_host_operation ? 1 : 0;
    record_counts_["compute_nodes"] += node.type == NodeType::Compute ? 1 : 0;
    record_counts_["send_nodes"] += node.type == NodeType::Send ? 1 : 0;
    record_counts_["receive_nodes"] += node.type == NodeType::Receive ? 1 : 0;
    record_counts_["collective_nodes"] += node.type == NodeType::Collective ? 1 : 0;
    record_counts_["data_dependencies"] += std::ssize(node.data_dependencies);
    record_counts_["control_dependencies"] += std::ssize(node.control_dependencies);
    record_counts_["duration_us"] += static_cast<std::int64_t>(node.duration_us);
  }

  /// Parses the process group table in `node`, which is JSON inside a Python list. If parsing fails, adds a
  /// warning, and group membership is inferred later.
  void read_group_table(const ChakraNode& node) {
    const auto start = node.input_values.find("[{");
    const auto end = node.input_values.rfind("}]");
    if (end == std::string::npos || start > end) return;
    try {
      trace_file_.group_table = parse_process_group_table(
          parse_json(node.input_values.substr(start, end + 2 - start), trace_.file));
    } catch (const InputError&) {
      trace_file_.warnings.add({trace_.file}, "its list of process groups cannot be read");
    }
    for (const ProcessGroupRef& group_ref : trace_file_.group_table) {
      if (group_ref.group.description == "default_pg" && group_ref.rank_count > 0)
        trace_file_.world_size = group_ref.rank_count;
    }
  }

  void add_call(const ChakraNode& node, CompactNode& compact_node) {
    const auto [group, inserted] = group_indices_.try_emplace(node.process_group_name, group_indices_.size());
    if (inserted) rank_.groups.push_back({{node.process_group_name}});
    TracedCall call{.kind = parse_call_kind(node.name), .group_index = group->second};
    if (node.comm_size) {
      if (*node.comm_size < 0 || *node.comm_size > kMaxMessageSize.count())
        throw make_node_error(node, std::format("has a comm_size of {}", *node.comm_size));
      call.input_size = Bytes(*node.comm_size);
    }
    compact_node.stream = get_stream_index(StreamRole::Collectives, call.group_index);
    if (node.type == NodeType::Send || node.type == NodeType::Receive) {
      const bool is_send = node.type == NodeType::Send;
      const std::int64_t peer = is_send ? node.destination_rank : node.source_rank;
      if (peer >= kMaxGpus) throw make_node_error(node, std::format("names rank {}", peer));
      call.kind = is_send ? CallKind::Send : CallKind::Receive;
      call.peer_rank = static_cast<int>(std::max<std::int64_t>(peer, -1));
      call.tag = static_cast<int>(node.tag);
      trace_file_.min_world_size = std::max(trace_file_.min_world_size, call.peer_rank + 1);
      compact_node.stream =
          get_stream_index(is_send ? StreamRole::Sends : StreamRole::Receives, call.peer_rank, call.tag);
    } else if (node.comm_type) {
      if (*node.comm_type < 0 || *node.comm_type >= std::ssize(kChakraCollectives))
        throw make_node_error(node, std::format("has the unknown comm_type {}", *node.comm_type));
      call.kind = kChakraCollectives[*node.comm_type];
    }
    trace_file_.min_world_size = std::max(trace_file_.min_world_size, 2);
    compact_node.call_index = static_cast<int>(calls_.size());
    calls_.push_back(call);
  }

  /// Converts the dependency ids in `nodes_` to indices. Ignores control dependencies in a trace converted
  /// from PyTorch, where they refer to the calling node, which may end later or be absent.
  void resolve_dependencies() {
    const auto throw_error = [&](const std::string& cause) {
      throw InputError({trace_.file}, cause, "check that the file is complete, or convert the trace again");
    };
    if (const auto duplicate = std::ranges::adjacent_find(nodes_, {}, &CompactNode::id);
        duplicate != nodes_.end())
      throw_error(std::format("two nodes have the id {}", duplicate->id));
    const bool is_from_pytorch = record_counts_["host_nodes"] > 0;
    std::int64_t& absent_count = record_counts_["control_dependencies_on_absent_nodes"];
    for (CompactNode& node : nodes_) {
      std::vector<std::uint64_t> indices;
      for (std::size_t i = 0; i < node.dependencies.size(); ++i) {
        const auto dependency_node =
            std::ranges::lower_bound(nodes_, node.dependencies[i], {}, &CompactNode::id);
        if (dependency_node != nodes_.end() && dependency_node->id == node.dependencies[i]) {
          if (i < node.data_dependency_count || !is_from_pytorch)
            indices.push_back(dependency_node - nodes_.begin());
        } else if (i < node.data_dependency_count) {
          throw_error(std::format("node {} depends on node {}, which is not in the file", node.id,
                                  node.dependencies[i]));
        } else {
          ++absent_count;
        }
      }
      node.dependencies = std::move(indices);
    }
  }

  void schedule_nodes() {
    std::vector<std::vector<int>> successors(nodes_.size());
    std::vector<std::size_t> pending_counts(nodes_.size());
    std::priority_queue<int, std::vector<int>, std::greater<>> ready;
    for (int index = 0; index < std::ssize(nodes_); ++index) {
      for (const std::uint64_t dependency : nodes_[index].dependencies)
        successors[dependency].push_back(index);
      pending_counts[index] = nodes_[index].dependencies.size();
      if (pending_counts[index] == 0) ready.push(index);
    }
    std::vector<int> activity_indices(nodes_.size(), -1);
    while (!ready.empty()) {
      const int index = ready.top();
      ready.pop();
      std::vector<int> dependencies;
      for (const std::uint64_t dependency : nodes_[index].dependencies)
        dependencies.push_back(activity_indices[dependency]);
      activity_indices[index] = add_activity(nodes_[index], std::move(dependencies));
      for (const int successor : successors[index]) {
        if (--pending_counts[successor] == 0) ready.push(successor);
      }
    }
    if (std::ranges::contains(activity_indices, -1)) throw make_cycle_error(activity_indices);
  }

  int add_activity(const CompactNode& node, std::vector<int> dependencies) {
    if (node.call_index < 0)
      return scheduler_.add_activity(node.kind, node.stream, node.duration, dependencies, node.name_index);
    const TracedCall& call = calls_[node.call_index];
    if (call.kind != CallKind::Receive || node.duration > Duration())
      return scheduler_.add_activity(call, node.stream, node.duration, dependencies);
    // In synthetic graphs every rank may send before it receives, so the receive is posted without waiting
    // for `dependencies`.
    dependencies.push_back(scheduler_.add_activity(call, node.stream, {}, {}));
    return scheduler_.add_activity(ActivityKind::Host,
                                   get_stream_index(StreamRole::ReceiveCompletions, call.peer_rank, call.tag),
                                   {}, dependencies);
  }

  InputError make_cycle_error(const std::vector<int>& activity_indices) const {
    constexpr int kMaxListedNodes = 8;
    const auto get_blocking_node = [&](std::uint64_t index) {
      return *std::ranges::find_if(nodes_[index].dependencies,
                                   [&](auto dependency) { return activity_indices[dependency] < 0; });
    };
    std::uint64_t first = std::ranges::find(activity_indices, -1) - activity_indices.begin();
    for (std::vector<bool> visited(nodes_.size()); !visited[first]; first = get_blocking_node(first))
      visited[first] = true;
    std::string chain = std::format("node {} ({})", nodes_[first].id,
                                    quote_token(trace_.activity_names[nodes_[first].name_index]));
    int listed_count = 0;
    for (std::uint64_t index = get_blocking_node(first); index != first && listed_count++ < kMaxListedNodes;
         index = get_blocking_node(index))
      chain += std::format(" needs {}, which", nodes_[index].id);
    return InputError({trace_.file},
                      std::format("the dependencies form a cycle: {} {}needs {}", chain,
                                  listed_count > kMaxListedNodes ? "in the end " : "", nodes_[first].id),
                      "remove one of these dependencies");
  }

  ChakraRecordReader record_reader_;
  const TraceOptions& options_;
  TraceFile trace_file_{TraceFormat::Chakra};
  RecordedRank rank_;
  RankTrace& trace_ = rank_.trace;
  GraphScheduler scheduler_{trace_};
  std::deque<CompactNode> nodes_;
  std::vector<TracedCall> calls_;
  absl::flat_hash_map<std::string, int> name_indices_;
  std::vector<ActivityKind> activity_kinds_;
  std::map<std::string, int> group_indices_;
  std::map<std::tuple<StreamRole, std::int64_t, std::int64_t>, int> stream_indices_;
  std::map<std::string_view, std::int64_t> record_counts_;
};

}  // namespace

TraceFile read_chakra_trace(ByteStream& bytes, const TraceOptions& options) {
  return ChakraReader(bytes, options).read_graph();
}

}  // namespace fabricast::formats
