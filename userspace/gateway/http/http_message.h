#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "gateway/http/http_head.h"
#include "gateway/net/progress.h"
#include "policy/model/addresses.h"

namespace cordon {

// A host as a request names it: by name, by address or, in HTTP/1.0, not at all.
struct Authority {
  std::string name;
  std::optional<Address> address;
  std::optional<uint16_t> port;

  static std::optional<Authority> parse(std::string_view text);
};

// Finds where a message's head ends, and then its chunked body.
class HttpReader {
 public:
  HttpReader(const HttpReader&) = delete;
  HttpReader& operator=(const HttpReader&) = delete;
  virtual ~HttpReader() = default;

  // Takes all that has come so far, and removes the head from that once it is whole and sound.
  virtual Progress read_head(std::string& bytes) = 0;
  // Moves what it can of a chunked body from `bytes` to `passed`.
  virtual Progress read_chunks(std::string& bytes, std::string& passed) = 0;
  // The same, less the framing and the trailers.
  virtual Progress read_chunk_data(std::string& bytes, std::string& data) = 0;

  [[nodiscard]] bool is_chunked() const { return is_chunked_; }
  // Of a body that is not chunked. Nothing if it lasts until the connection ends.
  [[nodiscard]] std::optional<uint64_t> length() const { return length_; }
  [[nodiscard]] bool keeps_alive() const { return keeps_alive_; }

 protected:
  HttpReader() = default;

  bool is_chunked_ = false;
  std::optional<uint64_t> length_;
  bool keeps_alive_ = false;
};

// A request is written anew for the server, and one that could be read in two ways is malformed. So the
// server sees no host that the gateway has not.
class HttpRequest : public HttpReader {
 public:
  HttpRequest();
  ~HttpRequest() override;

  Progress read_head(std::string& bytes) override;
  Progress read_chunks(std::string& bytes, std::string& passed) override;
  Progress read_chunk_data(std::string& bytes, std::string& data) override;
  [[nodiscard]] HttpHead to_head() const;

  [[nodiscard]] const Authority& authority() const { return authority_; }
  [[nodiscard]] bool is_connect() const;
  [[nodiscard]] bool is_head() const;
  [[nodiscard]] bool asks_for_echo() const;
  [[nodiscard]] bool is_http11() const;
  [[nodiscard]] bool wants_websocket() const { return wants_websocket_; }
  [[nodiscard]] bool has_body() const { return is_chunked_ || length_ != 0; }

  // For a proxy, `origin` is "http://HOST:PORT" and `login` its Proxy-Authorization.
  [[nodiscard]] std::string head(const std::string& origin = "", const std::string& login = "") const;

 private:
  struct Parser;
  bool inspect();

  std::unique_ptr<Parser> parser_;
  size_t used_ = 0;
  Authority authority_;
  std::string path_;
  bool wants_websocket_ = false;
};

class HttpResponse : public HttpReader {
 public:
  explicit HttpResponse(bool has_no_body);
  ~HttpResponse() override;

  Progress read_head(std::string& bytes) override;
  Progress read_chunks(std::string& bytes, std::string& passed) override;
  Progress read_chunk_data(std::string& bytes, std::string& data) override;
  [[nodiscard]] HttpHead to_head() const;

  [[nodiscard]] unsigned status() const;
  [[nodiscard]] bool starts_websocket() const;
  // Whether it could leave the connection open, had the server not been asked to close it.
  [[nodiscard]] bool could_keep_alive() const;
  // As it came, or with another choice about the connection.
  [[nodiscard]] std::string head(std::optional<bool> keep_alive = std::nullopt) const;

 private:
  struct Parser;

  std::unique_ptr<Parser> parser_;
  size_t used_ = 0;
  std::string head_;
  bool has_passed_line_end_ = false;
};

// A whole response in plain text, after which the connection closes.
std::string own_response(unsigned status, const std::string& text);
std::string_view status_words(unsigned status);
inline constexpr unsigned kContinue = 100;
inline constexpr unsigned kSwitchingProtocols = 101;
inline constexpr unsigned kOk = 200;
inline constexpr unsigned kUnauthorized = 401;
inline constexpr unsigned kForbidden = 403;
inline constexpr unsigned kBadGateway = 502;

}  // namespace cordon
