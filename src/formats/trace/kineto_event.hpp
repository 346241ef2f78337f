// Parses one event of a PyTorch profiler trace into the fields that replay uses.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string_view>

#include "formats/trace/timeline_builder.hpp"

namespace fabricast::formats {

/// One profiler event. `name` is valid until the next call to KinetoEventParser::parse_event().
struct KinetoEvent {
  enum class Category { Other, Kernel, Copy, HostCall, Range, Sync };

  Category category = Category::Other;
  std::string_view name;
  std::int64_t process_id = 0;
  std::int64_t thread_id = 0;
  RawSpan span;

  /// Rank number added by tools that merge traces.
  std::optional<std::int64_t> rank;
  std::optional<std::int64_t> stream;
  std::int64_t correlation_id = -1;
  /// For a stream-wait event, `source_stream` is the stream on which the CUDA event was recorded, and
  /// `record_correlation_id` identifies the record call.
  std::int64_t source_stream = -1;
  std::int64_t record_correlation_id = -1;
  /// Metadata of the communication call; unset if the event's arguments describe none.
  std::optional<CollectiveMetadata> metadata;
};

/// Reports a malformed event. The caller adds the file location.
class MalformedEventError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class KinetoEventParser {
 public:
  KinetoEventParser();
  KinetoEventParser(const KinetoEventParser&) = delete;
  KinetoEventParser& operator=(const KinetoEventParser&) = delete;
  ~KinetoEventParser();

  /// Parses one event from `json`, which must be followed by JsonScanner::kPaddingBytes readable bytes. Bytes
  /// that are invalid in a JSON string are replaced in place. Returns nullopt for an event unrelated to the
  /// GPU.
  std::optional<KinetoEvent> parse_event(std::span<char> json);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace fabricast::formats
