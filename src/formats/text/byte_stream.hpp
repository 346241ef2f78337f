// Streams the bytes of a trace file, which may exceed memory, and decompresses gzip transparently.
#pragma once

#include <cstdint>
#include <istream>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace fabricast::formats {

class ByteStream {
 public:
  /// `source` must outlive the stream. `file` is the name used in error messages.
  ByteStream(std::istream& source, std::string file);
  ByteStream(const ByteStream&) = delete;
  ByteStream& operator=(const ByteStream&) = delete;
  ~ByteStream();

  const std::string& get_file_name() const { return file_name_; }
  bool is_compressed() const { return inflater_ != nullptr; }
  /// Returns up to the first kHeadBytes (4096) bytes without consuming them; read_bytes() also returns them.
  std::string_view get_head() const { return head_; }

  /// Fills `buffer`, unless the file ends first, and returns the byte count. Throws InputError for corrupt
  /// gzip data and for a stream longer than kMaxTraceFileSize.
  std::size_t read_bytes(std::span<char> buffer);
  /// Throws InputError if `size`, in bytes, exceeds kMaxTraceFileSize. Callers that know the file size call
  /// it before reading.
  void validate_size(std::int64_t size) const;

 private:
  class Inflater;

  std::size_t read_past_head(std::span<char> buffer);

  std::istream& source_stream_;
  std::string file_name_;
  std::unique_ptr<Inflater> inflater_;
  std::string head_;
  std::size_t head_offset_ = 0;
  std::int64_t total_bytes_read_ = 0;
};

}  // namespace fabricast::formats
