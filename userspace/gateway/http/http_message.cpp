#include "gateway/http/http_message.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <charconv>

#include "base/error.h"
#include "policy/model/host_name.h"
#include "policy/model/request_rules.h"

namespace cordon {
namespace {

namespace http = boost::beast::http;
using boost::beast::iequals;

constexpr unsigned kHttp11 = 11;

template <typename Text>
std::string_view view(const Text& text) {
  return {text.data(), text.size()};
}

template <typename Parser>
void set_limits(Parser& parser) {
  parser.header_limit(kMaxHeadBytes);
  parser.body_limit(UINT64_MAX);
}

template <typename Parser>
Progress put_head(Parser& parser, std::string_view bytes, size_t& used) {
  const std::string_view fresh = bytes.substr(0, kMaxHeadBytes).substr(used);
  boost::system::error_code failure;
  if (!fresh.empty()) used += parser.put(boost::asio::buffer(fresh.data(), fresh.size()), failure);
  if (!failure && parser.is_header_done()) return Progress::kDone;
  if (failure && failure != http::error::need_more && failure != http::error::header_limit)
    return Progress::kMalformed;
  return bytes.size() >= kMaxHeadBytes ? Progress::kTooLarge : Progress::kMore;
}

// Leaves the chunks' data as the parser's body, and their size on the wire in `used`.
template <typename Parser>
Progress put_chunks(Parser& parser, std::string_view bytes, size_t& used) {
  parser.get().body().clear();
  boost::system::error_code failure;
  while (!parser.is_done() && used < bytes.size() && !failure) {
    const std::string_view fresh = bytes.substr(used, kMaxHeadBytes);
    used += parser.put(boost::asio::buffer(fresh.data(), fresh.size()), failure);
  }
  if (failure && failure != http::error::need_more) return Progress::kMalformed;
  if (parser.is_done()) return Progress::kDone;
  return bytes.size() - used >= kMaxHeadBytes ? Progress::kTooLarge : Progress::kMore;
}

bool names_websocket(const http::fields& fields) {
  return fields.count(http::field::upgrade) == 1 && iequals(fields[http::field::upgrade], "websocket");
}

// Some servers read an underscore as a dash.
bool mimics_framing(const http::fields::value_type& field) {
  return iequals(field.name_string(), "content_length") || iequals(field.name_string(), "transfer_encoding");
}

template <typename IsLeftOut>
std::string lines_of(const http::fields& fields, const IsLeftOut& is_left_out) {
  std::string lines;
  for (const auto& field : fields) {
    if (!is_left_out(field.name()))
      lines += fmt::format("{}: {}\r\n", view(field.name_string()), view(field.value()));
  }
  return lines;
}

template <typename Parser>
Progress take_chunk_data(Parser& parser, std::string& bytes, std::string& data) {
  size_t used = 0;
  const Progress progress = put_chunks(parser, bytes, used);
  std::string(bytes, used).swap(bytes);
  data = std::exchange(parser.get().body(), {});
  return progress;
}

HttpHead head_with(const http::fields& fields) {
  HttpHead head;
  for (const auto& field : fields) head.add(view(field.name_string()), view(field.value()));
  return head;
}

}  // namespace

std::optional<Authority> Authority::parse(std::string_view text) {
  Authority authority;
  if (const size_t colon = text.rfind(':'); colon != std::string_view::npos && !text.ends_with(']')) {
    const auto [end, failure] =
        std::from_chars(text.begin() + colon + 1, text.end(), authority.port.emplace());
    if (failure != std::errc() || end != text.end() || authority.port == 0) return std::nullopt;
    text = text.substr(0, colon);
  }
  const bool is_bracketed = text.starts_with('[') && text.ends_with(']');
  if (is_bracketed != (text.find(':') != std::string_view::npos)) return std::nullopt;
  authority.address = parse_address(std::string(is_bracketed ? text.substr(1, text.size() - 2) : text));
  authority.name = normal_name(text).value_or("");
  return authority.address || !authority.name.empty() ? std::optional(authority) : std::nullopt;
}

struct HttpRequest::Parser : http::request_parser<http::string_body> {};

HttpRequest::HttpRequest() : parser_(std::make_unique<Parser>()) { set_limits(*parser_); }
HttpRequest::~HttpRequest() = default;

bool HttpRequest::is_connect() const { return parser_->get().method() == http::verb::connect; }
bool HttpRequest::is_head() const { return parser_->get().method() == http::verb::head; }
bool HttpRequest::is_http11() const { return parser_->get().version() == kHttp11; }
bool HttpRequest::asks_for_echo() const {
  return is_echo_method(std::string(parser_->get().method_string()));
}

bool HttpRequest::inspect() {
  const auto& message = parser_->get();
  const size_t codings = message.count(http::field::transfer_encoding);
  const size_t lengths = message.count(http::field::content_length);
  is_chunked_ = codings == 1 && iequals(message[http::field::transfer_encoding], "chunked") &&
                message.version() == kHttp11;
  if (codings + lengths > 1 || (codings == 1 && !is_chunked_) || is_chunked_ != parser_->chunked() ||
      message.count(http::field::host) > 1 || std::ranges::any_of(message, mimics_framing)) {
    return false;
  }
  length_ = parser_->content_length().value_or(0);
  keeps_alive_ = parser_->keep_alive();
  wants_websocket_ = names_websocket(message) && message.method() == http::verb::get && !has_body();

  std::optional<Authority> named = Authority{};
  const bool has_host = message.count(http::field::host) == 1;
  if (has_host) named = Authority::parse(view(message[http::field::host]));
  path_ = view(message.target());
  constexpr std::string_view kScheme = "http://";
  if (is_connect() || path_.starts_with(kScheme)) {
    const size_t start = is_connect() ? 0 : kScheme.size();
    const size_t end = is_connect() ? path_.size() : std::min(path_.find_first_of("/?", start), path_.size());
    const std::optional<Authority> target =
        Authority::parse(std::string_view(path_).substr(start, end - start));
    // A CONNECT is not passed on, so its Host does not matter.
    if (!named || !target ||
        (is_connect() ? !target->port
                      : !has_host || target->name != named->name || target->address != named->address ||
                            target->port.value_or(80) != named->port.value_or(80))) {
      return false;
    }
    named = target;
    path_ = (path_[end] == '/' ? "" : "/") + path_.substr(end);
  }
  authority_ = named.value_or(Authority{});
  return named && (path_.starts_with('/') || path_ == "*");
}

Progress HttpRequest::read_head(std::string& bytes) {
  // Some clients end a body with an empty line too.
  if (used_ == 0 && bytes.starts_with("\r\n")) used_ = 2;
  if (bytes == "\r") return Progress::kMore;
  const Progress progress = put_head(*parser_, bytes, used_);
  if (progress != Progress::kDone) return progress;
  if (!inspect()) return Progress::kMalformed;
  bytes.erase(0, used_);
  return progress;
}

// Chunk extensions and trailers are left out, since servers read them in different ways.
Progress HttpRequest::read_chunks(std::string& bytes, std::string& passed) {
  std::string data;
  const Progress progress = read_chunk_data(bytes, data);
  if (!data.empty()) passed += fmt::format("{:x}\r\n{}\r\n", data.size(), data);
  if (progress == Progress::kDone) passed += "0\r\n\r\n";
  return progress;
}

Progress HttpRequest::read_chunk_data(std::string& bytes, std::string& data) {
  return take_chunk_data(*parser_, bytes, data);
}

HttpHead HttpRequest::to_head() const {
  const auto& message = parser_->get();
  HttpHead head = head_with(message);
  head.method = view(message.method_string());
  head.authority = view(message[http::field::host]);
  head.target = path_;
  if (message.count(http::field::content_length) != 0) head.length = length_;
  head.has_body = has_body();
  head.is_websocket = wants_websocket_;
  return head;
}

std::string HttpRequest::head(const std::string& origin, const std::string& login) const {
  const auto& message = parser_->get();
  std::string head = fmt::format("{} {}{} HTTP/1.{}\r\n", view(message.method_string()), origin,
                                 origin.empty() || path_ != "*" ? path_ : "", message.version() % 10);
  // After any other upgrade, such as to HTTP/2, the client could name hosts unseen.
  head += lines_of(message, [this](http::field name) {
    return name == http::field::connection || name == http::field::proxy_connection ||
           name == http::field::proxy_authorization || name == http::field::content_length ||
           name == http::field::http2_settings || (name == http::field::upgrade && !wants_websocket_);
  });
  if (message.count(http::field::content_length) != 0)
    head += fmt::format("Content-Length: {}\r\n", *length_);
  if (!login.empty()) head += fmt::format("Proxy-Authorization: {}\r\n", login);
  // A server that ignores a body would take it for another request.
  const char* connection = keeps_alive_ && !has_body() ? "keep-alive" : "close";
  return head + fmt::format("Connection: {}\r\n\r\n", wants_websocket_ ? "Upgrade" : connection);
}

struct HttpResponse::Parser : http::response_parser<http::string_body> {};

HttpResponse::HttpResponse(bool has_no_body) : parser_(std::make_unique<Parser>()) {
  set_limits(*parser_);
  parser_->skip(has_no_body);
}
HttpResponse::~HttpResponse() = default;

Progress HttpResponse::read_head(std::string& bytes) {
  // Some servers give no reason, and then leave out the space before it too.
  constexpr size_t kStatusEnd = std::string_view("HTTP/1.1 200").size();
  if (bytes.find('\r') == kStatusEnd) bytes.insert(kStatusEnd, 1, ' ');
  const Progress progress = put_head(*parser_, bytes, used_);
  if (progress != Progress::kDone) return progress;
  head_ = bytes.substr(0, used_);
  bytes.erase(0, used_);
  is_chunked_ = !parser_->is_done() && parser_->chunked();
  if (parser_->is_done() || !parser_->need_eof())
    length_ = parser_->is_done() ? 0 : parser_->content_length().value_or(0);
  keeps_alive_ = length_ && parser_->get().keep_alive();
  return progress;
}

Progress HttpResponse::read_chunks(std::string& bytes, std::string& passed) {
  // The parser takes a chunk's line end only with the next chunk's size, and some clients wait for it.
  const size_t ahead = has_passed_line_end_ ? 2 : 0;
  bytes.insert(0, "\r\n", ahead);
  size_t used = 0;
  const Progress progress = put_chunks(*parser_, bytes, used);
  has_passed_line_end_ = progress == Progress::kMore && bytes.compare(used, 2, "\r\n") == 0;
  used = std::max(ahead, has_passed_line_end_ ? used + 2 : used);
  passed.append(bytes, ahead, used - ahead);
  bytes.erase(0, used);
  return progress;
}

Progress HttpResponse::read_chunk_data(std::string& bytes, std::string& data) {
  return take_chunk_data(*parser_, bytes, data);
}

HttpHead HttpResponse::to_head() const {
  const auto& message = parser_->get();
  const size_t codings = message.count(http::field::transfer_encoding);
  if (codings > 1 || (codings == 1 && !iequals(message[http::field::transfer_encoding], "chunked")))
    throw Error("its answer has a transfer coding other than chunked");
  HttpHead head = head_with(message);
  head.status = status();
  if (const auto declared = parser_->content_length(); declared && !is_chunked_) head.length = *declared;
  head.is_websocket = starts_websocket();
  head.has_body = length_ != 0 || is_chunked_;
  return head;
}

unsigned HttpResponse::status() const { return parser_->get().result_int(); }

bool HttpResponse::starts_websocket() const {
  return parser_->get().result() == http::status::switching_protocols && names_websocket(parser_->get());
}

bool HttpResponse::could_keep_alive() const { return length_ && parser_->get().version() == kHttp11; }

std::string HttpResponse::head(std::optional<bool> keep_alive) const {
  if (!keep_alive || keep_alive == keeps_alive_) return head_;
  return fmt::format(
      "{}\r\n{}Connection: {}\r\n\r\n", head_.substr(0, head_.find('\r')),
      lines_of(parser_->get(), [](http::field name) { return name == http::field::connection; }),
      *keep_alive ? "keep-alive" : "close");
}

std::string_view status_words(unsigned status) {
  return view(http::obsolete_reason(http::int_to_status(status)));
}

std::string own_response(unsigned status, const std::string& text) {
  return fmt::format(
      "HTTP/1.1 {} {}\r\nServer: Cordon\r\nContent-Type: text/plain; charset=utf-8\r\n"
      "X-Content-Type-Options: nosniff\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{}",
      status, status_words(status), text.size(), text);
}

}  // namespace cordon
