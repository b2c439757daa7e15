#include "gateway/secrets/answer_filter.h"

#include <zlib.h>

#include <array>

#include "base/error.h"
#include "base/text.h"
#include "gateway/tls/tls_layer.h"

namespace cordon {
namespace {

uint64_t big_endian(std::string_view bytes) {
  uint64_t number = 0;
  for (const char byte : bytes) number = number << 8 | static_cast<unsigned char>(byte);
  return number;
}

class InflatingFilter : public AnswerFilter {
 public:
  explicit InflatingFilter(std::vector<Needle> needles) : AnswerFilter(std::move(needles)) {
    constexpr int kEitherHeader = 32;
    if (inflateInit2(&zlib_, MAX_WBITS + kEitherHeader) != Z_OK) throw std::bad_alloc();
  }
  ~InflatingFilter() override { inflateEnd(&zlib_); }

  std::string pass(std::string& input) override {
    static std::array<char, kPieceBytes> buffer;
    std::string passed;
    // A piece that is wholly held back must not be taken for the last.
    do {
      if (is_whole_ && input.empty()) break;
      if (is_whole_) inflateReset(&zlib_);
      zlib_.next_in = reinterpret_cast<Bytef*>(input.data());
      zlib_.avail_in = input.size();
      zlib_.next_out = reinterpret_cast<Bytef*>(buffer.data());
      zlib_.avail_out = buffer.size();
      const int result = inflate(&zlib_, Z_SYNC_FLUSH);
      if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR)
        throw Error("its answer is not gzip");
      is_whole_ = result == Z_STREAM_END;
      input.erase(0, input.size() - zlib_.avail_in);
      passed = scrubber_.pass({buffer.data(), buffer.size() - zlib_.avail_out});
    } while (passed.empty() && zlib_.avail_out == 0);
    return passed;
  }

  std::string finish() override {
    if (!is_whole_ && zlib_.total_in != 0) throw Error("its compressed answer ended early");
    return scrubber_.finish();
  }

 private:
  z_stream zlib_{};
  bool is_whole_ = false;
};

// The other side may wait for a whole message before it goes on, so none is held back in part.
class GrpcFilter : public AnswerFilter {
 public:
  using AnswerFilter::AnswerFilter;

  std::string pass(std::string& input) override {
    constexpr size_t kHeadBytes = 5;
    for (std::string_view rest = input; !rest.empty();) {
      if (left_ == 0) {
        head_ += rest[0];
        rest.remove_prefix(1);
        if ((head_[0] & 1) != 0) throw Error("it compressed a message");
        if (head_.size() == kHeadBytes) left_ = big_endian(std::exchange(head_, {}).substr(1));
        continue;
      }
      const size_t size = std::min<uint64_t>(left_, rest.size());
      left_ -= size;
      rest.remove_prefix(size);
    }
    std::string passed = AnswerFilter::pass(input);
    return left_ == 0 ? passed + scrubber_.finish() : passed;
  }

 private:
  std::string head_;
  uint64_t left_ = 0;
};

// RFC 6455. A secret may lie across frames, so messages are framed anew.
class WebSocketFilter : public AnswerFilter {
 public:
  explicit WebSocketFilter(const std::vector<Needle>& needles) : AnswerFilter(needles), needles_(needles) {}

  std::string pass(std::string& input) override {
    unread_ += std::exchange(input, {});
    std::string_view rest = unread_;
    std::string passed;
    while ((is_in_frame_ || read_head(rest, passed)) && (!is_in_frame_ || !rest.empty() || left_ == 0)) {
      if (!is_in_frame_) continue;
      const size_t size = std::min<uint64_t>(left_, rest.size());
      std::string payload = scrubber_.pass(std::string(rest.substr(0, size)));
      rest.remove_prefix(size);
      left_ -= size;
      is_in_frame_ = left_ != 0;
      const bool ends = !is_in_frame_ && is_last_frame_;
      if (ends) payload += scrubber_.finish();
      if (ends || !payload.empty())
        passed += frame((ends ? +kFinal : 0U) | std::exchange(opcode_, 0), payload);
    }
    std::string(rest).swap(unread_);
    return passed;
  }

  std::string finish() override { return ""; }

 private:
  enum : unsigned {
    kFinal = 0x80,
    kReserved = 0x70,
    kControl = 0x08,
    kOpcode = 0x0f,
    kTwoBytes = 126,
    kEightBytes
  };

  static std::string frame(unsigned first, const std::string& payload) {
    const size_t size = payload.size();
    const int more = size < kTwoBytes ? 0 : (size <= UINT16_MAX ? 2 : 8);
    std::string bytes = {static_cast<char>(first),
                         static_cast<char>(more == 0 ? size : kTwoBytes + more / 8)};
    for (int index = more - 1; index >= 0; index--) bytes += static_cast<char>(size >> 8 * index);
    return bytes + payload;
  }

  // False if it needs more. A control frame is passed on whole.
  bool read_head(std::string_view& rest, std::string& passed) {
    if (rest.size() < 2) return false;
    const unsigned first = static_cast<unsigned char>(rest[0]);
    const unsigned second = static_cast<unsigned char>(rest[1]);
    const bool is_control = (first & kControl) != 0;
    if ((first & kReserved) != 0 || second > kEightBytes || (is_control && second >= kTwoBytes))
      throw Error("it sent a compressed, masked or malformed frame");
    const size_t more = second < kTwoBytes ? 0 : (second == kTwoBytes ? 2 : 8);
    if (rest.size() < 2 + (is_control ? second : more)) return false;
    if (is_control) {
      std::string payload(rest.substr(2, second));
      scrub(payload, needles_);
      passed += frame(first, payload);
      rest.remove_prefix(2 + second);
      return true;
    }
    left_ = more == 0 ? second : big_endian(rest.substr(2, more));
    rest.remove_prefix(2 + more);
    if ((first & kOpcode) != 0) opcode_ = first & kOpcode;
    is_last_frame_ = (first & kFinal) != 0;
    is_in_frame_ = true;
    return true;
  }

  std::vector<Needle> needles_;
  std::string unread_;
  uint64_t left_ = 0;
  unsigned opcode_ = 0;  // until the first frame of its message has been passed on
  bool is_in_frame_ = false;
  bool is_last_frame_ = false;
};

}  // namespace

std::unique_ptr<AnswerFilter> AnswerFilter::make(HttpHead& response, std::vector<Needle> needles,
                                                 bool keeps_coding) {
  if (needles.empty()) return std::make_unique<AnswerFilter>(std::move(needles));
  if (response.is_websocket) return std::make_unique<WebSocketFilter>(needles);
  const std::string coding = lower_case(trimmed(response.get("content-encoding")));
  if (response.has_body && !keeps_coding && !coding.empty() && coding != "identity") {
    if (coding != "gzip" && coding != "x-gzip" && coding != "deflate") return nullptr;
    for (const char* key : {"content-encoding", "content-md5", "digest", "content-digest", "repr-digest"})
      response.erase(key);
    response.length.reset();
    return std::make_unique<InflatingFilter>(std::move(needles));
  }
  const std::string type = lower_case(response.get("content-type"));
  if ((type.starts_with("application/grpc") && !type.starts_with("application/grpc-web-text")) ||
      type.starts_with("application/connect+"))
    return std::make_unique<GrpcFilter>(std::move(needles));
  return std::make_unique<AnswerFilter>(std::move(needles));
}

bool ask_for_plain_answer(HttpHead& request) {
  for (const char* key :
       {"sec-websocket-extensions", "accept-charset", "grpc-accept-encoding", "connect-accept-encoding"})
    request.erase(key);
  request.set("accept-encoding", "identity");
  const std::string coding = request.get("grpc-encoding");
  return coding.empty() || coding == "identity";
}

}  // namespace cordon
