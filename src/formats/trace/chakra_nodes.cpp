#include "formats/trace/chakra_nodes.hpp"

#include <format>

#include "base/error.hpp"
#include "base/strings.hpp"

#if __has_include(<protozero/pbf_reader.hpp>)
#include <protozero/pbf_reader.hpp>

namespace fabricast::formats {
namespace {

using protozero::pbf_reader;
using protozero::pbf_wire_type;
using protozero::tag_and_type;

constexpr std::uint32_t make_varint_tag(std::uint32_t field_number) {
  return tag_and_type(field_number, pbf_wire_type::varint);
}
constexpr std::uint32_t make_bytes_tag(std::uint32_t field_number) {
  return tag_and_type(field_number, pbf_wire_type::length_delimited);
}

struct ChakraAttribute {
  std::string name;
  std::string string_value;
  /// Value of any protobuf integer type; trace writers differ in which type they use.
  std::int64_t integer_value = 0;
};

ChakraAttribute parse_chakra_attribute(pbf_reader message) {
  ChakraAttribute attribute;
  while (message.next()) {
    const std::uint32_t field = message.tag();
    const pbf_wire_type wire_type = message.wire_type();
    if (message.tag_and_type() == make_bytes_tag(1)) {
      attribute.name = message.get_string();
    } else if (message.tag_and_type() == make_bytes_tag(29)) {
      attribute.string_value = message.get_string();
    } else if (wire_type == pbf_wire_type::varint) {
      attribute.integer_value = field == 15 || field == 17 ? message.get_sint64() : message.get_int64();
    } else if (wire_type == pbf_wire_type::fixed32 && field >= 19) {
      attribute.integer_value = field == 19 ? std::int64_t{message.get_fixed32()} : message.get_sfixed32();
    } else if (wire_type == pbf_wire_type::fixed64 && field >= 19) {
      attribute.integer_value = message.get_sfixed64();
    } else {
      message.skip();
    }
  }
  return attribute;
}

void apply_chakra_attribute(const ChakraAttribute& attribute, ChakraNode& node) {
  const std::string& name = attribute.name;
  if (name == "is_cpu_op") node.is_host_operation = attribute.integer_value != 0;
  if (name == "stream") node.stream = attribute.integer_value;
  if (name == "comm_type") node.comm_type = attribute.integer_value;
  if (name == "comm_size") node.comm_size = attribute.integer_value;
  if (name == "comm_src") node.source_rank = attribute.integer_value;
  if (name == "comm_dst") node.destination_rank = attribute.integer_value;
  if (name == "comm_tag") node.tag = attribute.integer_value;
  if (name == "pg_name") node.process_group_name = attribute.string_value;
}

void read_chakra_ids(pbf_reader& message, std::vector<std::uint64_t>& ids) {
  if (message.wire_type() == pbf_wire_type::varint) return ids.push_back(message.get_uint64());
  for (const std::uint64_t id : message.get_packed_uint64()) ids.push_back(id);
}

ChakraNode parse_chakra_node(pbf_reader message) {
  ChakraNode node;
  pbf_reader inputs;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case make_varint_tag(1):
        node.id = message.get_uint64();
        break;
      case make_bytes_tag(2):
        node.name = message.get_string();
        break;
      case make_varint_tag(3):
        if (const std::uint64_t type = message.get_uint64(); type <= 7) node.type = ChakraNode::Type(type);
        break;
      case make_varint_tag(4):
      case make_bytes_tag(4):
        read_chakra_ids(message, node.control_dependencies);
        break;
      case make_varint_tag(5):
      case make_bytes_tag(5):
        read_chakra_ids(message, node.data_dependencies);
        break;
      case make_varint_tag(7):
        node.duration_us = message.get_uint64();
        break;
      case make_bytes_tag(8):
        inputs = message.get_message();
        break;
      case make_bytes_tag(10):
        apply_chakra_attribute(parse_chakra_attribute(message.get_message()), node);
        break;
      default:
        message.skip();
    }
  }
  if (node.name.contains("process_group:init") && inputs.next(1, pbf_wire_type::length_delimited))
    node.input_values = inputs.get_string();
  return node;
}

}  // namespace

ChakraRecordReader::ChakraRecordReader(ByteStream& bytes) : bytes_(bytes) {
  read_record();
  try {
    for (pbf_reader message(record_); message.next();) {
      if (message.tag_and_type() == make_bytes_tag(1)) {
        version_ = message.get_string();
      } else if (message.tag_and_type() != make_bytes_tag(2)) {
        throw_record_error("is not a trace's metadata");
      } else if (const auto attribute = parse_chakra_attribute(message.get_message());
                 attribute.name == "schema") {
        version_ = attribute.string_value;
      }
    }
  } catch (const protozero::exception&) {
    throw_record_error("is not a trace's metadata");
  }
}

std::optional<ChakraNode> ChakraRecordReader::read_next_node() {
  if (!read_record()) return std::nullopt;
  if (record_.empty()) throw_record_error("is empty");
  try {
    ChakraNode node = parse_chakra_node(pbf_reader(record_));
    node.byte_offset = record_start_offset_;
    return node;
  } catch (const protozero::exception&) {
    throw_record_error("is corrupt");
  }
}

bool ChakraRecordReader::read_record() {
  // Maximum bit count of a record length: a four-byte varint, which encodes lengths below 256 MiB.
  constexpr unsigned kMaxLengthBitCount = 28;
  constexpr std::size_t kBlockSize = 1 << 20;
  record_start_offset_ = bytes_read_;
  std::size_t length = 0;
  char byte = '\x80';
  for (unsigned shift = 0; (byte & 0x80) != 0; shift += 7, ++bytes_read_) {
    if (shift == kMaxLengthBitCount) throw_record_error("has an invalid length");
    if (bytes_.read_bytes({&byte, 1}) == 0) {
      if (shift == 0) return false;
      throw_record_error("is truncated");
    }
    length |= static_cast<std::size_t>(byte & 0x7f) << shift;
  }
  for (record_.clear(); record_.size() < length;) {
    const std::size_t chunk_size = std::min(kBlockSize, length - record_.size());
    record_.resize(record_.size() + chunk_size);
    if (bytes_.read_bytes(std::span(record_).last(chunk_size)) < chunk_size)
      throw_record_error("is truncated");
  }
  bytes_read_ += static_cast<std::int64_t>(length);
  return true;
}

void ChakraRecordReader::throw_record_error(std::string_view cause) const {
  throw InputError(
      {bytes_.get_file_name()},
      std::format("as a Chakra trace, its record at byte {} {}", format_integer(record_start_offset_), cause),
      record_start_offset_ == 0
          ? "provide a PyTorch profiler trace, an SQLite export of Nsight Systems, a Chakra "
            ".et file or a SimAI workload"
          : "copy or convert the file again");
}

}  // namespace fabricast::formats

#else

namespace fabricast::formats {

ChakraRecordReader::ChakraRecordReader(ByteStream& bytes) : bytes_(bytes) {
  throw InputError(
      {bytes_.get_file_name()},
      "if this is a Chakra trace, this build cannot read it; it is in no other known format",
      "install protozero's headers and build fabricast again, or provide the PyTorch profiler's trace");
}

std::optional<ChakraNode> ChakraRecordReader::read_next_node() { return std::nullopt; }

}  // namespace fabricast::formats

#endif
