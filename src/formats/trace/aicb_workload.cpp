#include "formats/trace/aicb_workload.hpp"

#include <algorithm>
#include <format>
#include <map>

#include "base/strings.hpp"
#include "formats/text/tokenizer.hpp"
#include "formats/trace/graph_scheduler.hpp"
#include "formats/trace/kernel_names.hpp"
#include "scenario/cluster.hpp"
#include "scenario/job.hpp"

namespace fabricast::formats {
namespace {

constexpr auto kAicbPassNames = std::to_array<std::string_view>({"forward", "backward", "weights"});
constexpr int kWeightGradientPassIndex = 2;
constexpr int kMaxAicbRows = 1 << 22;

class AicbReader {
 public:
  AicbReader(std::string_view text, const std::string& file) : reader_(text, file) { trace_.file = file; }

  TraceFile read_workload() {
    read_header();
    read_rows();
    if (is_same_name(trace_file_.format_version, "MICRO")) {
      // A MICRO benchmark runs its collectives sequentially, in file order.
      for (const Row& row : rows_) {
        for (const PassRecord& record : row) add_pass_record(record, false);
      }
    } else {
      for (const Row& row : rows_) add_pass_record(row[0], false);
      std::ranges::reverse(rows_);
      for (const Row& row : rows_) {
        add_pass_record(row[1], false);
        add_pass_record(row[kWeightGradientPassIndex], true);
      }
    }
    trace_.record_counts.assign(record_counts_.begin(), record_counts_.end());
    rank_.has_rank_number = true;
    trace_file_.ranks.push_back(std::move(rank_));
    return std::move(trace_file_);
  }

 private:
  enum GroupIndex : std::uint8_t { Tensor, Data, Expert, ExpertData, Pipeline };
  struct PassRecord {
    Duration compute_time;
    std::optional<TracedCall> call;
  };
  using Row = std::array<PassRecord, kAicbPassNames.size()>;

  /// Returns the integer after `key` (with an optional colon) in the header line, or `default_value` if `key`
  /// is absent.
  std::int64_t read_header_setting(std::string_view key, std::int64_t default_value, std::int64_t min_value,
                                   std::int64_t max_value) const {
    const TokenList& tokens = reader_.get_tokens();
    const auto key_iterator = std::ranges::find_if(
        tokens, [&](std::string_view token) { return is_same_name(token.substr(0, token.find(':')), key); });
    return key_iterator == tokens.end()
               ? default_value
               : reader_.read_int64(key_iterator - tokens.begin() + 1, key, min_value, max_value);
  }

  void read_header() {
    reader_.read_next_line();
    const std::string policy = reader_.get_tokens().empty() ? "" : to_lower_case(reader_.get_tokens()[0]);
    if (!policy.starts_with("hybrid") && policy != "micro" && policy != "data") {
      throw InputError(reader_.get_location(),
                       std::format("the file is not a trace, and {} is not the header of a SimAI workload",
                                   quote_token(policy)),
                       "provide a PyTorch profiler trace, an SQLite export of Nsight Systems, a Chakra .et "
                       "file, or a workload that starts with HYBRID_TRANSFORMER_FWD_IN_BCKWD, DATA or MICRO");
    }
    trace_file_.format_version = reader_.get_tokens()[0];
    const auto read_parallel_degree = [&](std::string_view key) {
      return read_header_setting(key, 1, 1, kMaxGpus);
    };
    const std::int64_t tp = read_parallel_degree("model_parallel_NPU_group");
    const std::int64_t ep = read_parallel_degree("ep");
    const std::int64_t pp = read_parallel_degree("pp");
    const std::int64_t declared_world_size = read_header_setting("all_gpus", 0, 1, kMaxGpus);
    const std::int64_t world_size = declared_world_size > 0 ? declared_world_size : tp * ep * pp;
    if (world_size > kMaxGpus || world_size % (tp * ep * pp) != 0) {
      throw InputError(
          reader_.get_location(),
          std::format("{} do not hold whole replicas of {} x {} x {} (model_parallel_NPU_group, ep, pp)",
                      format_count(std::min<std::int64_t>(world_size, kMaxGpus), "GPU"), tp, ep, pp),
          "correct all_gpus or one of the three");
    }
    trace_file_.min_world_size = static_cast<int>(world_size);
    if (declared_world_size > 0) trace_file_.world_size = trace_file_.min_world_size;
    add_group("tp", 1, tp, false);
    add_group("dp", tp, world_size / pp / tp, true);
    add_group("ep", tp, ep, false);
    add_group("dp_ep", tp * ep, world_size / pp / tp / ep, true);
    add_group("pp", world_size / pp, pp, false);

    // SimAI's pipeline model: 2 x vpp x ga messages, and a bubble fraction of (pp - 1) / (vpp x ga).
    const std::int64_t chunk_count = read_parallel_degree("vpp") * read_parallel_degree("ga");
    bubble_fraction_ = static_cast<double>(pp - 1) / static_cast<double>(chunk_count);
    pipeline_message_ = {CallKind::Send,
                         Bytes(read_header_setting("pp_comm", 0, 0, kMaxMessageSize.count())),
                         {},
                         Pipeline,
                         static_cast<int>(world_size / pp)};
    pipeline_message_count_ = pp > 1 && *pipeline_message_.input_size > Bytes() ? 2 * chunk_count : 0;
    if (pipeline_message_count_ > kMaxAicbRows)
      throw InputError(reader_.get_location(), "vpp x ga exceeds the pipeline limit", "correct vpp or ga");
    if (read_header_setting("checkpoints", 0, 0, kMaxAicbRows) > 0)
      trace_file_.warnings.add(reader_.get_location(),
                               "checkpoints has no effect: activation recomputation is not simulated");
  }

  void add_group(const char* name, std::int64_t stride, std::int64_t size, bool data_parallel) {
    TracedGroup group{.name = name, .description = name, .is_data_parallel = data_parallel};
    for (std::int64_t member = 0; member < size; ++member)
      group.ranks.push_back(static_cast<int>(member * stride));
    rank_.groups.push_back({std::move(group), static_cast<int>(size)});
  }

  void read_rows() {
    const Location header_location = reader_.get_location();
    if (!reader_.read_next_line())
      throw InputError(header_location, "the file ends after its header", "copy it again");
    const Location count_location = reader_.get_location();
    const int declared_row_count = reader_.read_int(0, "the number of rows", 1, kMaxAicbRows);
    while (reader_.read_next_line()) {
      constexpr std::size_t kColumnCount = 12;
      if (reader_.get_tokens().size() < kColumnCount) {
        throw InputError(
            reader_.get_location(),
            std::format("the row has {} of its {} columns", reader_.get_tokens().size(), kColumnCount),
            "write a name, -1, then a time, a collective and bytes for each of three passes, and a time");
      }
      rows_.push_back({read_pass_record(0), read_pass_record(1), read_pass_record(kWeightGradientPassIndex)});
      if (std::ssize(rows_) > declared_row_count) break;
    }
    if (std::ssize(rows_) != declared_row_count) {
      throw InputError(
          count_location,
          std::format("the header declares {}, but {} follow", format_count(declared_row_count, "row"),
                      std::ssize(rows_) > declared_row_count ? "more" : format_integer(std::ssize(rows_))),
          "check that the file is complete, or correct the row count");
    }
    record_counts_["rows"] = declared_row_count;
  }

  PassRecord read_pass_record(int pass) {
    constexpr std::int64_t kMaxComputeNs = 100'000'000'000;
    const std::size_t column = 2 + 3 * pass;
    const double compute = reader_.read_double(column, "the compute time", 0, kMaxComputeNs);
    record_counts_[std::format("{}_compute_ns", kAicbPassNames[pass])] += std::llround(compute);
    const Bytes size(reader_.read_int64(column + 2, "the size", 0, kMaxMessageSize.count()));
    const std::string name = to_lower_case(reader_.get_tokens()[column + 1]);
    if (name == "none") return {nanoseconds(compute)};

    TracedCall call{parse_call_kind(name), size, size, pass == kWeightGradientPassIndex ? Data : Tensor};
    if (call.kind > CallKind::Reduce) {
      throw InputError(reader_.get_location(),
                       std::format("{} is not a collective", quote_token(reader_.get_tokens()[column + 1])),
                       "write NONE, ALLREDUCE, ALLGATHER, REDUCESCATTER, ALLTOALL or BROADCAST, with _EP or "
                       "_DP_EP after it for those groups");
    }
    if (name.ends_with("_ep")) call.group_index = name.ends_with("_dp_ep") ? ExpertData : Expert;
    ++record_counts_[std::format("{}_{}_calls", kAicbPassNames[pass], name)];
    std::int64_t& bytes = record_counts_[std::format("{}_{}_bytes", kAicbPassNames[pass], name)];
    bytes = std::min(bytes + size.count(), kMaxLoggedBytes << 10);
    return {nanoseconds(compute), call};
  }

  /// Schedules `record`. Compute runs on stream 0; the collective runs on stream 1 if `overlaps_compute`, and
  /// otherwise on stream 0. Also adds a pipeline bubble of `bubble_fraction_` times the compute time, and
  /// distributes `pipeline_message_count_` messages evenly over all records.
  void add_pass_record(const PassRecord& record, bool overlaps_compute) {
    if (bubble_fraction_ > 0)
      scheduler_.add_activity(ActivityKind::Host, 0,
                              std::min(record.compute_time * bubble_fraction_, kMaxTraceDuration), {});
    const std::array compute_activity{
        scheduler_.add_activity(ActivityKind::Unclassified, 0, record.compute_time, {})};
    if (record.call) scheduler_.add_activity(*record.call, overlaps_compute ? 1 : 0, {}, compute_activity);
    const std::int64_t due_message_count =
        pipeline_message_count_ * ++added_record_count_ / (std::ssize(rows_) * std::ssize(kAicbPassNames));
    for (; added_message_count_ < due_message_count; ++added_message_count_)
      scheduler_.add_activity(pipeline_message_, 2, {}, compute_activity);
  }

  TokenReader reader_;
  TraceFile trace_file_{TraceFormat::Aicb};
  RecordedRank rank_;
  RankTrace& trace_ = rank_.trace;
  GraphScheduler scheduler_{trace_};
  std::vector<Row> rows_;
  std::map<std::string, std::int64_t> record_counts_;
  double bubble_fraction_ = 0;
  TracedCall pipeline_message_;
  std::int64_t pipeline_message_count_ = 0;
  std::int64_t added_message_count_ = 0;
  std::int64_t added_record_count_ = 0;
};

}  // namespace

TraceFile read_aicb_workload(std::string_view text, const std::string& file) {
  return AicbReader(text, file).read_workload();
}

}  // namespace fabricast::formats
