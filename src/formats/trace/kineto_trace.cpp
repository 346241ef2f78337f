#include "formats/trace/kineto_trace.hpp"

#include <algorithm>
#include <format>

#include "base/strings.hpp"
#include "formats/text/json_scanner.hpp"
#include "formats/text/tokenizer.hpp"
#include "formats/trace/kineto_event.hpp"
#include "formats/trace/process_groups.hpp"
#include "scenario/cluster.hpp"

namespace fabricast::formats {
namespace {

class KinetoReader {
 public:
  KinetoReader(ByteStream& bytes, const TraceOptions& options)
      : file_name_(bytes.get_file_name()), scanner_(bytes), options_(options) {}

  TraceFile read_document() {
    if (scanner_.peek_character() == '[') {
      read_events();
    } else {
      read_members();
    }
    if (scanner_.peek_character() != 0)
      throw scanner_.make_syntax_error("unexpected data follows the JSON document");
    if (!has_events_) return {};
    for (auto& [rank, process] : timeline_builders_) add_ranks(rank, process);
    if (!trace_file_.ranks.empty()) return std::move(trace_file_);
    throw InputError({file_name_},
                     std::format("no kernel ran on a GPU in this trace{}",
                                 backend_ == "gloo" ? ", whose backend is gloo" : ""),
                     "profile a job that runs on GPUs, with ProfilerActivity.CUDA among the activities");
  }

 private:
  void read_members() {
    scanner_.expect_character('{');
    while (!scanner_.try_consume('}')) {
      const std::string key(to_string_view(scanner_.read_value()));
      scanner_.expect_character(':');
      if (key == R"("traceEvents")") {
        read_events();
      } else if (key == R"("nodes")" && !has_events_) {
        throw ExecutionTraceError(
            {file_name_}, "this is PyTorch's execution trace, which has no GPU times",
            "provide the profiler's trace, or the .et file that Chakra makes from the two");
      } else if (key == R"("INFO")" && scanner_.peek_character() == '[') {
        scanner_.skip_log_lines();
      } else {
        read_member(key, to_string_view(scanner_.read_value()));
      }
      if (scanner_.peek_character() != '}') scanner_.expect_character(',');
    }
  }

  static std::string_view to_string_view(std::span<char> value) { return {value.data(), value.size()}; }

  void read_member(std::string_view key, std::string_view json) {
    const auto parse_member = [&] {
      try {
        return parse_json(json, file_name_);
      } catch (const InputError&) {
        throw scanner_.make_syntax_error(std::format("{} is not valid JSON", key));
      }
    };
    if (key == R"("baseTimeNanoseconds")") {
      base_time_ns_ = parse_bounded_count(json, RawSpan::kMaxTimeNs).value_or(0);
    } else if (key == R"("host_name")") {
      trace_file_.host_name = json;
    } else if (key == R"("deviceProperties")" || key == R"("computeProperties")") {
      const DocumentNode devices = parse_member();
      trace_file_.device_count = static_cast<int>(devices.children.size());
      if (devices.children.empty()) return;
      trace_file_.device_name = get_member_text(devices.children[0], "name");
      trace_file_.device_memory =
          Bytes(find_member_count(devices.children[0], "totalGlobalMem", kMaxLoggedBytes).value_or(0));
    } else if (key == R"("distributedInfo")") {
      const DocumentNode info = parse_member();
      backend_ = get_member_text(info, "backend");
      declared_rank_ = find_member_count(info, "rank", kMaxGpus - 1);
      if (const auto world_size = find_member_count(info, "world_size", kMaxGpus); world_size > 0)
        trace_file_.world_size = static_cast<int>(*world_size);
      if (const DocumentNode* groups = info.find_member("pg_config"))
        trace_file_.group_table = parse_process_group_table(*groups);
    }
  }

  void read_events() {
    scanner_.expect_character('[');
    while (!scanner_.try_consume(']')) {
      has_events_ = true;
      try {
        if (auto event = parser_.parse_event(scanner_.read_value())) add_event(*event);
      } catch (const MalformedEventError& error) {
        throw scanner_.make_syntax_error(error.what());
      }
      if (scanner_.peek_character() != ']') scanner_.expect_character(',');
    }
  }

  void add_event(KinetoEvent& event) {
    if (event.rank && (*event.rank < 0 || *event.rank >= kMaxGpus)) event.rank.reset();
    TimelineBuilder& process =
        timeline_builders_.try_emplace(event.rank, file_name_, options_.comm_kernel_patterns).first->second;
    const std::int64_t stream = event.stream.value_or(event.thread_id);
    switch (event.category) {
      case KinetoEvent::Category::HostCall:
        return process.add_host_call(event.name, event.span, event.thread_id, event.correlation_id);
      case KinetoEvent::Category::Range:
        return event.metadata ? process.add_range(std::move(*event.metadata), event.span, event.thread_id)
                              : process.add_step(event.name, event.span);
      case KinetoEvent::Category::Sync:
        if (event.name == "Stream Sync") process.add_stream_sync(event.correlation_id, stream);
        if (event.name == "Stream Wait Event")
          process.add_stream_wait(event.correlation_id, stream, event.record_correlation_id,
                                  event.source_stream);
        return;
      default:
        const bool is_kernel = event.category == KinetoEvent::Category::Kernel;
        process.add_gpu_event({event.span, event.process_id, stream, event.correlation_id, event.name,
                               is_kernel, !is_kernel && event.name.contains("Pageable")},
                              event.metadata ? &*event.metadata : nullptr);
    }
  }

  void add_ranks(std::optional<std::int64_t> rank_number, TimelineBuilder& process) {
    auto devices = process.build_ranks(trace_file_.warnings);
    if (!rank_number) rank_number = declared_rank_;
    // A rank may briefly use a second GPU, so keep only its main device unless more than one device has
    // communication calls.
    const auto has_communication = [](const auto& device) { return !device.second.trace.calls.empty(); };
    if (rank_number && devices.size() > 1 && std::ranges::count_if(devices, has_communication) <= 1) {
      const std::int64_t main =
          std::ranges::max_element(devices, {}, [&](const auto& device) {
            return std::pair(has_communication(device), device.second.trace.activities.size());
          })->first;
      std::erase_if(devices, [&](const auto& device) { return device.first != main; });
      trace_file_.warnings.add({file_name_},
                               "the rank ran kernels on several GPUs, and only its main one is counted");
    }
    for (auto& [device, rank] : devices) {
      rank.has_rank_number = rank_number && devices.size() == 1;
      rank.trace.rank = static_cast<int>(rank_number.value_or(0));
      // Add `base_time_ns_` only to relative timestamps: some Kineto versions write baseTimeNanoseconds
      // although their timestamps are already epoch-based.
      if (rank.origin_ns < base_time_ns_ / 2) rank.origin_ns += base_time_ns_;
      trace_file_.ranks.push_back(std::move(rank));
    }
  }

  std::string file_name_;
  JsonScanner scanner_;
  const TraceOptions& options_;
  KinetoEventParser parser_;
  TraceFile trace_file_;
  std::map<std::optional<std::int64_t>, TimelineBuilder> timeline_builders_;
  bool has_events_ = false;
  std::int64_t base_time_ns_ = 0;
  std::optional<std::int64_t> declared_rank_;
  std::string backend_;
};

}  // namespace

TraceFile read_kineto_trace(ByteStream& bytes, const TraceOptions& options) {
  return KinetoReader(bytes, options).read_document();
}

}  // namespace fabricast::formats
