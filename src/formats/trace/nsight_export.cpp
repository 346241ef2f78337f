#include "formats/trace/nsight_export.hpp"

#include <sqlite3.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <format>
#include <fstream>
#include <memory>
#include <set>

#include "formats/text/tokenizer.hpp"
#include "formats/trace/process_groups.hpp"
#include "formats/trace/timeline_builder.hpp"
#include "scenario/job.hpp"

namespace fabricast::formats {
namespace {

constexpr std::string_view kNsightExportHint = "export it again with nsys export --type sqlite";

class TemporaryFileCopy {
 public:
  explicit TemporaryFileCopy(ByteStream& bytes) {
    std::error_code ignored_error;
    std::string pattern = (std::filesystem::temp_directory_path(ignored_error) / "fabricast-XXXXXX").string();
    if (const int descriptor = mkstemp(pattern.data()); descriptor >= 0) {
      close(descriptor);
      file_remover_.path = pattern;
    }
    std::ofstream copy(file_remover_.path, std::ios::binary);
    std::string block(1 << 16, '\0');
    while (const std::size_t count = copy ? bytes.read_bytes(block) : 0)
      copy.write(block.data(), static_cast<std::streamsize>(count));
    if (!copy.flush()) {
      throw InputError({bytes.get_file_name()},
                       "the file cannot be decompressed into the temporary directory",
                       "decompress it first, or set TMPDIR to a directory with free space");
    }
  }
  const std::filesystem::path& get_path() const { return file_remover_.path; }

 private:
  struct FileRemover {
    std::filesystem::path path;
    ~FileRemover() {
      std::error_code ignored_error;
      std::filesystem::remove(path, ignored_error);
    }
  } file_remover_;
};

struct SqlRow {
  sqlite3_stmt* statement;

  std::int64_t get_integer(int column) const {
    return sqlite3_column_type(statement, column) == SQLITE_NULL ? -1
                                                                 : sqlite3_column_int64(statement, column);
  }
  std::string_view get_text(int column) const {
    const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement, column));
    return text == nullptr ? "" : text;
  }
};

class SqliteDatabase {
 public:
  SqliteDatabase(const std::filesystem::path& path, std::string name) : file_name_(std::move(name)) {
    sqlite3* handle = nullptr;
    const int status = sqlite3_open_v2(std::filesystem::absolute(path).c_str(), &handle,
                                       SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX, nullptr);
    database_.reset(handle);
    if (status != SQLITE_OK) throw make_read_error("its header");
    // Disable views, because a query on a view in an untrusted file might not terminate.
    sqlite3_db_config(handle, SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr);
    run_query("its list of tables", "SELECT name FROM sqlite_master WHERE type = 'table'",
              [&](SqlRow row) { table_names_.emplace(row.get_text(0)); });
  }

  bool has_table(std::string_view table) const { return table_names_.contains(table); }

  /// Returns `name`, or "NULL" if `table` has no such column in the file's schema version.
  std::string_view get_column_or_null(std::string_view table, std::string_view name) const {
    const int status =
        sqlite3_table_column_metadata(database_.get(), nullptr, std::string(table).c_str(),
                                      std::string(name).c_str(), nullptr, nullptr, nullptr, nullptr, nullptr);
    return status == SQLITE_OK ? name : "NULL";
  }

  /// Selects `columns` from `table` and calls `visit` for each row. Does nothing if `table` does not exist.
  template <class Visit>
  void scan_table(std::string_view table, std::string_view columns, Visit visit) const {
    if (has_table(table)) run_query(table, std::format("SELECT {} FROM {} AS t", columns, table), visit);
  }

 private:
  template <class Visit>
  void run_query(std::string_view data_description, const std::string& sql, Visit visit) const {
    sqlite3_stmt* prepared = nullptr;
    int status = sqlite3_prepare_v2(database_.get(), sql.c_str(), -1, &prepared, nullptr);
    const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement(prepared, sqlite3_finalize);
    if (status != SQLITE_OK) throw make_read_error(data_description);
    while ((status = sqlite3_step(prepared)) == SQLITE_ROW) visit(SqlRow{prepared});
    if (status != SQLITE_DONE) throw make_read_error(data_description);
  }

  InputError make_read_error(std::string_view data_description) const {
    return InputError({file_name_},
                      std::format("{} cannot be read: {}", data_description, sqlite3_errmsg(database_.get())),
                      std::string(kNsightExportHint));
  }

  std::string file_name_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_{nullptr, sqlite3_close};
  std::set<std::string, std::less<>> table_names_;
};

std::string make_string_lookup_sql(std::string_view column) {
  return std::format("(SELECT value FROM StringIds WHERE id = {})", column);
}

class NsightReader {
 public:
  NsightReader(const std::filesystem::path& path, const std::string& name, const TraceOptions& options)
      : file_name_(name), database_(path, name), options_(options) {}

  TraceFile read_database() {
    if (!database_.has_table("StringIds")) {
      throw InputError({file_name_}, "this SQLite database is not an export of Nsight Systems",
                       "make one with nsys export --type sqlite");
    }
    read_gpu_events();
    if (!timeline_builders_.empty()) {
      read_host_calls();
      read_synchronizations();
      read_nvtx_ranges();
    }
    TraceFile file = read_file_metadata();
    std::int64_t epoch_ns = 0;
    database_.scan_table("TARGET_INFO_SESSION_START_TIME", "utcEpochNs", [&](SqlRow row) {
      epoch_ns = std::clamp<std::int64_t>(row.get_integer(0), 0, RawSpan::kMaxTimeNs);
    });
    std::map<std::pair<std::int64_t, std::int64_t>, RecordedRank> by_device;
    for (auto& [id, process] : timeline_builders_) {
      for (auto& [device, rank] : process.build_ranks(file.warnings))
        by_device[{device, id}] = std::move(rank);
    }
    for (auto& [key, rank] : by_device) {
      rank.origin_ns += epoch_ns;
      file.ranks.push_back(std::move(rank));
    }
    if (!file.ranks.empty()) return file;
    throw InputError({file_name_}, "no kernel ran on a GPU in this trace",
                     "profile a job that runs on GPUs, with nsys profile --trace cuda,nvtx");
  }

 private:
  /// Returns the timeline builder of the process in `global_id`, whose low 24 bits are the thread id.
  TimelineBuilder& get_timeline_builder(std::int64_t global_id) {
    return timeline_builders_.try_emplace(global_id / (1 << 24), file_name_, options_.comm_kernel_patterns)
        .first->second;
  }

  /// Reads the start and end times from the first two columns of `row`.
  RawSpan read_span(SqlRow row, std::string_view table) const {
    const RawSpan span{row.get_integer(0), row.get_integer(1)};
    if (span.start >= -RawSpan::kMaxTimeNs && span.start <= span.end && span.end <= RawSpan::kMaxTimeNs)
      return span;
    throw InputError({file_name_},
                     std::format("a row of {} runs from {} to {} ns", table, span.start, span.end),
                     std::string(kNsightExportHint));
  }

  void read_gpu_events() {
    const auto read_table = [&](std::string_view table, const std::string& last_columns, bool is_kernel) {
      const std::string columns = "start, end, deviceId, streamId, correlationId, globalPid, " + last_columns;
      database_.scan_table(table, columns, [&](SqlRow row) {
        get_timeline_builder(row.get_integer(5))
            .add_gpu_event({read_span(row, table), row.get_integer(2), row.get_integer(3), row.get_integer(4),
                            row.get_text(6), is_kernel, row.get_integer(7) == 1});
      });
    };
    // Prefer demangledName: shortName lacks the namespace that identifies DeepEP kernels.
    constexpr std::string_view kKernelTable = "CUPTI_ACTIVITY_KIND_KERNEL";
    read_table(
        kKernelTable,
        std::format("coalesce({}, {}), 0",
                    make_string_lookup_sql(database_.get_column_or_null(kKernelTable, "demangledName")),
                    make_string_lookup_sql("shortName")),
        true);
    constexpr std::string_view kMemcpyTable = "CUPTI_ACTIVITY_KIND_MEMCPY";
    read_table(
        kMemcpyTable,
        std::format("'Memcpy', {} = 0 OR {} = 0", database_.get_column_or_null(kMemcpyTable, "srcKind"),
                    database_.get_column_or_null(kMemcpyTable, "dstKind")),
        false);
    read_table("CUPTI_ACTIVITY_KIND_MEMSET", "'Memset', 0", false);
  }

  void read_host_calls() {
    constexpr std::string_view kTable = "CUPTI_ACTIVITY_KIND_RUNTIME";
    database_.scan_table(
        kTable, "start, end, globalTid, correlationId, " + make_string_lookup_sql("nameId"), [&](SqlRow row) {
          get_timeline_builder(row.get_integer(2))
              .add_host_call(row.get_text(4), read_span(row, kTable), row.get_integer(2), row.get_integer(3));
        });
  }

  void read_synchronizations() {
    constexpr std::string_view kEventTable = "CUPTI_ACTIVITY_KIND_CUDA_EVENT";
    constexpr std::string_view kSyncTable = "CUPTI_ACTIVITY_KIND_SYNCHRONIZATION";
    constexpr int kSyncTypeStreamWaitEvent = 2;
    constexpr int kSyncTypeStreamSynchronize = 3;
    // Maps (process, event, correlation id of the record call) to a stream. A wait refers to the event's
    // latest record.
    std::map<std::array<std::int64_t, 3>, std::int64_t> records;
    database_.scan_table(kEventTable, "globalPid, eventId, correlationId, streamId", [&](SqlRow row) {
      records[{row.get_integer(0), row.get_integer(1), row.get_integer(2)}] = row.get_integer(3);
    });
    database_.scan_table(
        kSyncTable, "globalPid, eventId, correlationId, streamId, syncType", [&](SqlRow row) {
          TimelineBuilder& process = get_timeline_builder(row.get_integer(0));
          if (row.get_integer(4) == kSyncTypeStreamSynchronize)
            process.add_stream_sync(row.get_integer(2), row.get_integer(3));
          const auto next_record =
              records.lower_bound({row.get_integer(0), row.get_integer(1), row.get_integer(2)});
          if (row.get_integer(4) != kSyncTypeStreamWaitEvent || next_record == records.begin()) return;
          const auto& [record, stream] = *std::prev(next_record);
          if (record[0] == row.get_integer(0) && record[1] == row.get_integer(1))
            process.add_stream_wait(row.get_integer(2), row.get_integer(3), record[2], stream);
        });
  }

  void read_nvtx_ranges() {
    constexpr std::string_view kTable = "NVTX_EVENTS";
    const std::string columns =
        std::format("start, end, globalTid, coalesce(text, {}), coalesce({}, {})",
                    make_string_lookup_sql(database_.get_column_or_null(kTable, "textId")),
                    database_.get_column_or_null(kTable, "jsonText"),
                    make_string_lookup_sql(database_.get_column_or_null(kTable, "jsonTextId")));
    database_.scan_table(kTable, columns, [&](SqlRow row) {
      // Skip NVTX marks, which have no end time.
      if (row.get_integer(1) < std::max<std::int64_t>(0, row.get_integer(0))) return;
      const std::string_view name = row.get_text(3).substr(0, row.get_text(3).find(','));
      const std::int64_t thread = row.get_integer(2);
      if (name.starts_with("nccl"))
        return add_nccl_call(name, row.get_text(4), read_span(row, kTable), thread);
      get_timeline_builder(thread).add_step(name, read_span(row, kTable));
    });
  }

  /// Records the NVTX range `name` from PyTorch ("nccl:all_reduce") or from NCCL ("ncclAllReduce"). For NCCL,
  /// `payload` contains the message size.
  void add_nccl_call(std::string_view name, std::string_view payload, RawSpan span, std::int64_t thread) {
    CollectiveMetadata metadata{{parse_call_kind(name)}};
    if (name.starts_with("nccl:")) return get_timeline_builder(thread).add_range(metadata, span, thread);
    CollectiveMetadata& group_metadata = grouped_calls_[thread];
    if (name == "ncclGroupStart") group_metadata = {};
    // Grouped calls are launched as one kernel at ncclGroupEnd.
    if (name == "ncclGroupEnd")
      get_timeline_builder(thread).add_range(std::exchange(group_metadata, {}), span, thread);
    if (metadata.call.kind == CallKind::Unknown) return;
    parse_nvtx_payload(payload, metadata);
    const bool is_p2p = is_point_to_point(metadata.call.kind);
    if (is_p2p) metadata.call.kind = CallKind::Unknown;
    get_timeline_builder(thread).add_range(metadata, span, thread);
    if (is_p2p && name != "ncclSend" && group_metadata.call.input_size) return;
    if (group_metadata.call.input_size && metadata.call.input_size)
      metadata.call.input_size =
          std::min(kMaxMessageSize, *group_metadata.call.input_size + *metadata.call.input_size);
    group_metadata = metadata;
  }

  void parse_nvtx_payload(std::string_view payload, CollectiveMetadata& metadata) const {
    if (!payload.starts_with('{')) return;
    try {
      const DocumentNode fields = parse_json(payload, file_name_);
      metadata.group_name = get_member_text(fields, "NCCL communicator ID");
      if (const auto size = find_member_count(fields, "Message size [bytes]", kMaxMessageSize.count()))
        metadata.call.input_size = Bytes(*size);
    } catch (const InputError&) {
      throw InputError({file_name_}, "a row of NVTX_EVENTS has a payload that is not JSON",
                       std::string(kNsightExportHint));
    }
  }

  TraceFile read_file_metadata() const {
    TraceFile file{TraceFormat::Nsight};
    constexpr std::string_view kGpuTable = "TARGET_INFO_GPU";
    database_.scan_table(kGpuTable,
                         std::format("{}, {}", database_.get_column_or_null(kGpuTable, "name"),
                                     database_.get_column_or_null(kGpuTable, "totalMemory")),
                         [&](SqlRow row) {
                           ++file.device_count;
                           file.device_name = row.get_text(0);
                           file.device_memory =
                               Bytes(std::clamp<std::int64_t>(row.get_integer(1), 0, kMaxLoggedBytes));
                         });
    database_.scan_table("META_DATA_EXPORT", "name, value", [&](SqlRow row) {
      if (row.get_text(0) == "EXPORT_SCHEMA_VERSION") file.format_version = row.get_text(1);
    });
    return file;
  }

  std::string file_name_;
  SqliteDatabase database_;
  const TraceOptions& options_;
  std::map<std::int64_t, TimelineBuilder> timeline_builders_;
  /// Merged metadata of the calls since the last ncclGroupStart, by thread.
  std::map<std::int64_t, CollectiveMetadata> grouped_calls_;
};

}  // namespace

TraceFile read_nsight_export(ByteStream& bytes, const std::optional<std::filesystem::path>& uncompressed_path,
                             const TraceOptions& options) {
  if (uncompressed_path)
    return NsightReader(*uncompressed_path, bytes.get_file_name(), options).read_database();
  const TemporaryFileCopy copy(bytes);
  return NsightReader(copy.get_path(), bytes.get_file_name(), options).read_database();
}

}  // namespace fabricast::formats
