#include "formats/trace/kineto_event.hpp"

#include <simdjson.h>

#include <algorithm>
#include <charconv>
#include <format>

#include "base/random.hpp"
#include "base/strings.hpp"
#include "formats/text/json_scanner.hpp"
#include "formats/text/tokenizer.hpp"
#include "scenario/cluster.hpp"
#include "scenario/job.hpp"

namespace fabricast::formats {
namespace {

namespace lazy = simdjson::ondemand;
using EventCategory = KinetoEvent::Category;

static_assert(JsonScanner::kPaddingBytes >= simdjson::SIMDJSON_PADDING);

EventCategory parse_kineto_category(std::string_view name) {
  // Capitalized category names were used before 2022.
  if (name == "cpu_op" || name == "user_annotation" || name == "Operator") return EventCategory::Range;
  if (name == "cuda_runtime" || name == "cuda_driver" || name == "Runtime") return EventCategory::HostCall;
  if (name == "kernel" || name == "Kernel") return EventCategory::Kernel;
  if (name == "gpu_memcpy" || name == "gpu_memset" || name == "Memcpy" || name == "Memset")
    return EventCategory::Copy;
  return name == "cuda_sync" ? EventCategory::Sync : EventCategory::Other;
}

bool is_collective_range(std::string_view range) {
  return range.starts_with("nccl:") || range == "record_param_comms" || range.starts_with("symm_mem::");
}

/// Returns the number or string in `value` verbatim, without quotes. PyTorch writes either type for the same
/// key.
std::string_view get_raw_json_token(lazy::value& value) {
  std::string_view token = value.raw_json_token();
  while (!token.empty() && (token.back() <= ' ' || token.back() == '"')) token.remove_suffix(1);
  if (token.starts_with('"')) token.remove_prefix(1);
  return token;
}

std::string_view get_json_string(lazy::value& value) {
  return value.type() == lazy::json_type::string ? std::string_view(value.get_string())
                                                 : get_raw_json_token(value);
}

std::optional<std::int64_t> parse_json_integer(lazy::value& value) {
  const std::string_view token = get_raw_json_token(value);
  std::int64_t number = 0;
  if (std::from_chars(token.data(), token.data() + token.size(), number).ec != std::errc())
    return std::nullopt;
  return number;
}

/// Parses a process or thread id. A non-numeric id such as "stream 7" is hashed.
std::int64_t parse_kineto_id(lazy::value& value) {
  if (const auto number = parse_json_integer(value)) return *number;
  return static_cast<std::int64_t>(Random(0, get_raw_json_token(value)).generate_uint64());
}

/// Parses `token`, a time in microseconds, to nanoseconds. Uses integer arithmetic where possible, because a
/// double resolves an epoch timestamp to only 0.25 us.
std::int64_t parse_nanoseconds(std::string_view token, std::string_view key) {
  constexpr std::int64_t kMaxMicroseconds = RawSpan::kMaxTimeNs / 1000;
  const char* const start = std::to_address(token.begin());
  const char* const end = start + token.size();
  std::int64_t integer_part = 0;
  auto [cursor, error] = std::from_chars(start, end, integer_part);
  if (error == std::errc() && integer_part >= 0 && integer_part < kMaxMicroseconds &&
      !token.starts_with('-')) {
    std::int64_t ten_thousandths = 0;
    if (cursor != end && *cursor == '.') {
      ++cursor;
      for (int digit_weight = 1000; cursor != end && *cursor >= '0' && *cursor <= '9';
           ++cursor, digit_weight /= 10)
        ten_thousandths += std::int64_t{digit_weight} * (*cursor - '0');
    }
    if (cursor == end) return integer_part * 1000 + (ten_thousandths + 5) / 10;
  }
  double number = 0;
  const auto float_result = std::from_chars(start, end, number);
  if (float_result.ec == std::errc() && float_result.ptr == end &&
      std::abs(number) < static_cast<double>(kMaxMicroseconds))
    return std::llround(number * 1000);
  throw MalformedEventError(
      std::format("an event's {} is {}, which is not a valid time", key, quote_token(token)));
}

/// Counts the elements of one tensor, or of a tensor list, from the nested dimension arrays in `dims`.
std::optional<double> count_tensor_elements(lazy::value& dims, bool may_be_list = true) {
  if (dims.type() != lazy::json_type::array) return std::nullopt;
  double product = 1;
  std::optional<double> sum;
  for (lazy::value item : dims.get_array()) {
    if (item.type() != lazy::json_type::array) {
      product *= static_cast<double>(parse_json_integer(item).value_or(0));
    } else if (may_be_list) {
      sum = sum.value_or(0) + count_tensor_elements(item, false).value_or(0);
    }
  }
  return sum.value_or(product);
}

/// Collects the event arguments that describe a communication call.
class CallArguments {
 public:
  void read_argument(std::string_view key, lazy::value& value) {
    if (key == "Input Dims" || key == "Input dims" || key == "Input type")
      return read_input_shapes(key, value);
    if (key == "Collective name") {
      collective_name_ = get_json_string(value);
    } else if (key == "In msg nelems" || key == "Out msg nelems") {
      if (const auto count = parse_json_integer(value))
        (key[0] == 'I' ? input_element_count_ : output_element_count_) = static_cast<double>(*count);
    } else if (key == "dtype") {
      data_type_ = get_json_string(value);
    } else if (key == "Group size") {
      group_size_ = parse_bounded_integer(value, 0);
    } else if (key == "Process Group Name") {
      group_name_ = get_json_string(value);
    } else if (key == "Process Group Description") {
      group_description_ = get_json_string(value);
    } else if (key == "Process Group Ranks") {
      group_ranks_ = value.type() == lazy::json_type::array
                         ? std::string_view(lazy::array(value.get_array()).raw_json())
                         : get_json_string(value);
    } else if (key == "Global rank start") {
      first_rank_ = parse_bounded_integer(value, -1);
    } else if (key == "Global rank stride") {
      rank_stride_ = parse_bounded_integer(value, 0);
    } else if (key == "Src Rank" || key == "Dst Rank") {
      peer_rank_ = parse_bounded_integer(value, -1);
    }
  }

  std::optional<CollectiveMetadata> make_metadata(const KinetoEvent& event) const {
    const bool is_annotation = event.category == EventCategory::Range && event.name != "record_param_comms" &&
                               is_collective_range(event.name);
    if (is_annotation) {
      CollectiveMetadata metadata{
          {parse_call_kind(event.name), compute_message_size(first_input_element_count_, first_input_type_)}};
      metadata.is_scale_up = !event.name.starts_with("nccl:");
      return metadata;
    }
    if (collective_name_.empty() || collective_name_ == "wait") return std::nullopt;
    CollectiveMetadata metadata{
        {parse_call_kind(collective_name_), compute_message_size(input_element_count_, data_type_)},
        std::string(group_name_),
        std::string(group_description_),
        std::string(group_ranks_),
        group_size_};
    metadata.call.peer_rank = peer_rank_;
    if (input_element_count_ && output_element_count_)
      metadata.call.size =
          compute_message_size(std::max(input_element_count_, output_element_count_), data_type_);
    if (group_ranks_.size() <= 2 && first_rank_ >= 0 && rank_stride_ > 0 && group_size_ > 2) {
      metadata.group_ranks = std::format("[{}, {}, ..., {}]", first_rank_, first_rank_ + rank_stride_,
                                         first_rank_ + std::int64_t{rank_stride_} * (group_size_ - 1));
    }
    return metadata;
  }

 private:
  static int parse_bounded_integer(lazy::value& value, int default_value) {
    const std::int64_t number = parse_json_integer(value).value_or(-1);
    return number >= 0 && number <= kMaxGpus ? static_cast<int>(number) : default_value;
  }

  static std::optional<Bytes> compute_message_size(std::optional<double> element_count,
                                                   std::string_view type) {
    const auto element_size = find_element_size(type);
    if (!element_count || !element_size) return std::nullopt;
    if (*element_count >= 0 && *element_count * *element_size <= kMaxMessageSize.to_double())
      return Bytes::from_double(*element_count * *element_size);
    throw MalformedEventError(std::format("a message has an invalid element count of {:g}", *element_count));
  }

  /// Sets `first_input_type_` or `first_input_element_count_`, depending on `key`, from the first input
  /// tensor, which is the message buffer.
  void read_input_shapes(std::string_view key, lazy::value& value) {
    if (value.type() != lazy::json_type::array) return;
    bool is_first = true;
    for (lazy::value item : value.get_array()) {
      if (!std::exchange(is_first, false)) continue;
      if (key == "Input type") {
        first_input_type_ = get_json_string(item);
      } else {
        first_input_element_count_ = count_tensor_elements(item);
      }
    }
  }

  std::string_view collective_name_, data_type_, group_name_, group_description_, group_ranks_,
      first_input_type_;
  std::optional<double> input_element_count_, output_element_count_, first_input_element_count_;
  int group_size_ = 0;
  int first_rank_ = -1;
  int rank_stride_ = 0;
  int peer_rank_ = -1;
};

void read_kineto_arguments(lazy::object arguments, KinetoEvent& event, CallArguments& call) {
  for (lazy::field field : arguments) {
    const std::string_view key = field.unescaped_key();
    lazy::value& value = field.value();
    if (key == "correlation") {
      event.correlation_id = parse_json_integer(value).value_or(-1);
    } else if (key == "stream") {
      event.stream = parse_json_integer(value);
    } else if (key == "rank") {
      event.rank = parse_json_integer(value);
    } else if (key == "wait_on_stream") {
      event.source_stream = parse_json_integer(value).value_or(-1);
    } else if (key == "wait_on_cuda_event_record_corr_id") {
      event.record_correlation_id = parse_json_integer(value).value_or(-1);
    } else {
      call.read_argument(key, value);
    }
  }
}

bool is_irrelevant_range(const KinetoEvent& event) {
  return event.category == EventCategory::Range && !event.name.empty() && !is_collective_range(event.name) &&
         !event.name.starts_with("ProfilerStep");
}

/// Parses an event whose keys may appear in any order. Returns nullopt as soon as the phase, category or name
/// excludes the event from replay.
std::optional<KinetoEvent> parse_kineto_event(lazy::object object) {
  KinetoEvent event;
  CallArguments call;
  std::string_view phase, start, duration;
  for (lazy::field field : object) {
    const std::string_view key = field.unescaped_key();
    lazy::value& value = field.value();
    if (key == "ph") {
      if (phase = get_raw_json_token(value); phase != "X") return std::nullopt;
    } else if (key == "cat") {
      event.category = parse_kineto_category(get_raw_json_token(value));
      if (event.category == EventCategory::Other) return std::nullopt;
    } else if (key == "name") {
      event.name = get_json_string(value);
    } else if (key == "pid") {
      event.process_id = parse_kineto_id(value);
    } else if (key == "tid") {
      event.thread_id = parse_kineto_id(value);
    } else if (key == "ts") {
      start = get_raw_json_token(value);
    } else if (key == "dur") {
      duration = get_raw_json_token(value);
    } else if (key == "args" && value.type() == lazy::json_type::object) {
      read_kineto_arguments(value.get_object(), event, call);
    }
    if (is_irrelevant_range(event)) return std::nullopt;
  }
  if (phase.empty() || event.category == EventCategory::Other) return std::nullopt;

  const std::int64_t length = parse_nanoseconds(duration, "dur");
  const bool on_gpu = event.category == EventCategory::Kernel || event.category == EventCategory::Copy;
  if (length < 0 && on_gpu) throw MalformedEventError("a GPU event ends before it starts");
  event.span.start = parse_nanoseconds(start, "ts");
  event.span.end = event.span.start + std::clamp<std::int64_t>(length, 0, RawSpan::kMaxTimeNs / 1000);
  event.metadata = call.make_metadata(event);
  return event;
}

}  // namespace

struct KinetoEventParser::State {
  lazy::parser parser;
};

KinetoEventParser::KinetoEventParser() : state_(std::make_unique<State>()) {}
KinetoEventParser::~KinetoEventParser() = default;

std::optional<KinetoEvent> KinetoEventParser::parse_event(std::span<char> json) {
  lazy::document document;
  const auto index_document = [&] {
    return state_->parser.iterate(json.data(), json.size(), json.size() + JsonScanner::kPaddingBytes)
        .get(document);
  };
  try {
    if (index_document() != simdjson::SUCCESS) {
      // Python function names are sometimes written from freed memory, so replace invalid bytes and retry.
      for (char& character : json) {
        const auto byte = static_cast<unsigned char>(character);
        if (byte < ' ' || byte >= 0x80) character = byte < ' ' ? ' ' : '?';
      }
      if (const auto error = index_document()) throw simdjson::simdjson_error(error);
    }
    return parse_kineto_event(document.get_object());
  } catch (const simdjson::simdjson_error&) {
    throw MalformedEventError("an event is not a valid JSON object");
  }
}

}  // namespace fabricast::formats
