// Decodes the records of a Chakra execution trace (MLCommons' et_def.proto). Each record is a varint length
// followed by a protobuf message.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "formats/text/byte_stream.hpp"

namespace fabricast::formats {

struct ChakraNode {
  enum class Type { Invalid, Metadata, Load, Store, Compute, Send, Receive, Collective };

  std::uint64_t id = 0;
  /// Offset of the node's record in the file.
  std::int64_t byte_offset = 0;
  std::string name;
  Type type = Type::Invalid;
  std::uint64_t duration_us = 0;
  std::vector<std::uint64_t> control_dependencies;
  std::vector<std::uint64_t> data_dependencies;
  /// Input values, stored only for the node that defines the process groups.
  std::string input_values;

  bool is_host_operation = false;
  std::int64_t stream = -1;
  std::optional<std::int64_t> comm_type;
  std::optional<std::int64_t> comm_size;
  std::int64_t source_rank = -1;
  std::int64_t destination_rank = -1;
  std::int64_t tag = 0;
  std::string process_group_name;
};

class ChakraRecordReader {
 public:
  /// Reads the metadata record at the start of `bytes`.
  explicit ChakraRecordReader(ByteStream& bytes);

  const std::string& get_version() const { return version_; }
  /// Returns nullopt at the end of the file.
  std::optional<ChakraNode> read_next_node();

 private:
  /// Reads the next record into record_. Returns false at the end of the file.
  bool read_record();
  [[noreturn]] void throw_record_error(std::string_view cause) const;

  ByteStream& bytes_;
  std::string record_;
  std::int64_t record_start_offset_ = 0;
  std::int64_t bytes_read_ = 0;
  std::string version_;
};

}  // namespace fabricast::formats
