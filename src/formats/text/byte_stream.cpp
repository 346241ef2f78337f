#include "formats/text/byte_stream.hpp"

#include <zlib.h>

#include <algorithm>
#include <format>
#include <new>

#include "base/error.hpp"
#include "base/interruption.hpp"
#include "base/quantity_format.hpp"
#include "base/strings.hpp"

namespace fabricast::formats {
namespace {

constexpr std::size_t kHeadBytes = 4096;
constexpr Bytes kMaxTraceFileSize = gibibytes(32);
/// Maximum ratio of decompressed to compressed size, a guard against decompression bombs. Traces have a ratio
/// of 10 to 30, and gzip allows at most 1,032. The ratio is not checked for output below
/// kMinSizeForRatioCheck.
constexpr std::int64_t kMaxCompressionRatio = 200;
constexpr Bytes kMinSizeForRatioCheck = mebibytes(256);

std::size_t read_raw_bytes(std::istream& source, std::span<char> buffer, const std::string& file) {
  source.read(buffer.data(), static_cast<std::streamsize>(buffer.size()));
  if (source.bad()) throw InputError({file}, "the file cannot be read", "check its path and permissions");
  return source.gcount();
}

}  // namespace

class ByteStream::Inflater {
 public:
  explicit Inflater(std::string first_bytes) : compressed_buffer_(std::move(first_bytes)) {
    constexpr int kGzipWindowBitsOffset = 16;
    if (inflateInit2(&zlib_stream_, kGzipWindowBitsOffset + MAX_WBITS) != Z_OK) throw std::bad_alloc();
    set_inflate_input(compressed_buffer_.size());
  }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&zlib_stream_); }

  std::size_t read_bytes(std::istream& source, std::span<char> buffer, const std::string& file) {
    zlib_stream_.next_out = reinterpret_cast<Bytef*>(buffer.data());
    zlib_stream_.avail_out = static_cast<uInt>(buffer.size());
    while (zlib_stream_.avail_out > 0) {
      if (zlib_stream_.avail_in == 0) {
        compressed_buffer_.resize(kCompressedBlockSize);
        set_inflate_input(read_raw_bytes(source, compressed_buffer_, file));
      }
      // Like gzip, continue into the next member and ignore trailing data after the last one.
      if (is_between_gzip_members_ && (zlib_stream_.avail_in == 0 || *zlib_stream_.next_in != 0x1f)) break;
      if (zlib_stream_.avail_in == 0) throw make_gzip_error(file, "is truncated");
      const int status = inflate(&zlib_stream_, Z_NO_FLUSH);
      if (status != Z_OK && status != Z_STREAM_END) throw make_gzip_error(file, "is corrupt");
      is_between_gzip_members_ = status == Z_STREAM_END;
      if (is_between_gzip_members_) inflateReset(&zlib_stream_);
    }
    const std::size_t count = buffer.size() - zlib_stream_.avail_out;
    decompressed_byte_count_ += static_cast<std::int64_t>(count);
    if (decompressed_byte_count_ <=
        std::max(kMinSizeForRatioCheck.count(), kMaxCompressionRatio * compressed_byte_count_))
      return count;
    throw InputError({file},
                     std::format("the compression ratio exceeds the limit of {}", kMaxCompressionRatio),
                     "check that this is the right file; if it is, decompress it first");
  }

 private:
  static constexpr std::size_t kCompressedBlockSize = 1 << 16;

  void set_inflate_input(std::size_t count) {
    zlib_stream_.next_in = reinterpret_cast<Bytef*>(compressed_buffer_.data());
    zlib_stream_.avail_in = static_cast<uInt>(count);
    compressed_byte_count_ += static_cast<std::int64_t>(count);
  }

  InputError make_gzip_error(const std::string& file, std::string_view cause) const {
    return InputError({file},
                      std::format("the gzip data {}, at byte {}", cause,
                                  format_integer(compressed_byte_count_ - zlib_stream_.avail_in)),
                      "copy the file again; if the job was killed while writing it, record it again");
  }

  z_stream zlib_stream_{};
  std::string compressed_buffer_;
  std::int64_t compressed_byte_count_ = 0;
  std::int64_t decompressed_byte_count_ = 0;
  bool is_between_gzip_members_ = false;
};

ByteStream::ByteStream(std::istream& source, std::string file)
    : source_stream_(source), file_name_(std::move(file)), head_(kHeadBytes, '\0') {
  head_.resize(read_past_head(head_));
  if (!head_.starts_with("\x1f\x8b")) return;
  inflater_ = std::make_unique<Inflater>(head_);
  head_.resize(kHeadBytes);
  head_.resize(read_past_head(head_));
}

ByteStream::~ByteStream() = default;

std::size_t ByteStream::read_bytes(std::span<char> buffer) {
  InterruptScope::throw_if_stop_requested();
  std::size_t count = head_.copy(buffer.data(), buffer.size(), head_offset_);
  head_offset_ += count;
  count += read_past_head(buffer.subspan(count));
  validate_size(total_bytes_read_ += static_cast<std::int64_t>(count));
  return count;
}

void ByteStream::validate_size(std::int64_t size) const {
  if (size <= kMaxTraceFileSize.count()) return;
  throw InputError({file_name_},
                   std::format("the trace is larger than {}", format_binary_size(kMaxTraceFileSize)),
                   "record fewer steps");
}

std::size_t ByteStream::read_past_head(std::span<char> buffer) {
  return inflater_ ? inflater_->read_bytes(source_stream_, buffer, file_name_)
                   : read_raw_bytes(source_stream_, buffer, file_name_);
}

}  // namespace fabricast::formats
