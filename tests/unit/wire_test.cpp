// What the gateway makes of DNS, TLS and HTTP bytes.
#include <fmt/core.h>

#include "gateway/dns/address_book.h"
#include "gateway/dns/dns_message.h"
#include "gateway/http/http_message.h"
#include "gateway/tls/client_hello.h"
#include "scene.h"

namespace cordon {
namespace {

using namespace std::string_literals;

std::string two_bytes(size_t number) { return {static_cast<char>(number >> 8), static_cast<char>(number)}; }

std::string wire_name(const std::string& name) {
  std::string bytes;
  for (const std::string& label : split(name, '.')) bytes += static_cast<char>(label.size()) + label;
  return bytes + '\0';
}

std::string record(const std::string& owner, uint16_t type, const std::string& data) {
  return wire_name(owner) + two_bytes(type) + "\0\1\0\0\0\x3c"s + two_bytes(data.size()) + data;
}

std::string reply_with(const std::vector<std::string>& records) {
  std::string bytes =
      "id\x81\x80\0\1"s + two_bytes(records.size()) + "\0\0\0\0"s + wire_name("a.org") + "\0\1\0\1"s;
  for (const std::string& each : records) bytes += each;
  return bytes;
}

const DnsQuestion kQuestion{"a.org", kTypeA, 0x6964};
constexpr uint16_t kCname = 5;

TEST(Dns, OnlyAddressesOnTheChainCount) {
  const auto reply = DnsReply::parse(
      reply_with({record("c.net", kTypeA, "\xc0\0\2\1"s), record("other.org", kTypeA, "\xc0\0\2\2"s),
                  record("B.net", kCname, wire_name("c.net")), record("A.org", kCname, wire_name("b.NET"))}),
      kQuestion);
  ASSERT_TRUE(reply);
  EXPECT_EQ(reply->aliases, (std::vector<std::string>{"b.net", "c.net"}));
  EXPECT_EQ(reply->addresses, std::vector{*parse_address("192.0.2.1")});
  EXPECT_FALSE(reply->is_failure);
  EXPECT_TRUE(
      DnsReply::parse(reply_with({record("a.org", kCname, wire_name("a.org"))}), kQuestion)->is_failure);
}

TEST(Dns, AReplyMustMatchItsQuestion) {
  EXPECT_TRUE(DnsReply::parse(reply_with({}), kQuestion));
  for (const DnsQuestion& other :
       {DnsQuestion{"b.org", kTypeA, 0x6964}, {"a.org", kTypeAaaa, 0x6964}, {"a.org", kTypeA, 1}}) {
    EXPECT_FALSE(DnsReply::parse(reply_with({}), other));
  }
  EXPECT_FALSE(DnsReply::parse(kQuestion.encode(), kQuestion));
}

TEST(Dns, ADotInsideALabelDoesNotPassForTwoLabels) {
  const auto query = DnsQuery::parse(
      "id\1\0\0\1\0\0\0\0\0\0\x0b"
      "a.example.o\2rg\0\0\1\0\1"s,
      false);
  EXPECT_EQ(query->name(), R"(a\.example\.o.rg)");
}

TEST(Dns, ALongAnswerIsMarkedTruncatedOnlyInADatagram) {
  const auto reply =
      DnsReply::parse(reply_with(std::vector(100, record("a.org", kTypeA, "\xc0\0\2\1"s))), kQuestion);
  for (const bool by_tcp : {false, true}) {
    const auto answer =
        DnsReply::parse(DnsQuery::parse(kQuestion.encode(), by_tcp)->answer(*reply), kQuestion);
    EXPECT_EQ(answer->is_truncated, !by_tcp);
    EXPECT_EQ(answer->addresses.size(), by_tcp ? 100 : 0);
  }
}

TEST(Addressing, NoNameAdmitsTheMachineOrItsLink) {
  const std::vector own = {*parse_address("192.0.2.1"), *parse_address("2001:db8::1")};
  for (const std::string& text : split(
           "127.9.0.1 ::1 ::ffff:127.0.0.1 0.0.0.0 0.1.2.3 :: ::127.0.0.1 169.254.169.254 fe80::1 224.0.0.1 "
           "255.255.255.255 ff02::1 fd00:ec2::254 100.100.100.200 192.0.2.1 2001:db8::1",
           ' ')) {
    EXPECT_TRUE(is_barred(*parse_address(text), own)) << text;
  }
  for (const std::string& text : split("192.0.2.2 10.0.0.1 223.255.255.255 2001:db8::2 fd00::1", ' ')) {
    EXPECT_FALSE(is_barred(*parse_address(text), own)) << text;
  }
}

std::string name_entry(const std::string& name) { return '\0' + two_bytes(name.size()) + name; }
std::string name_extension(const std::string& entries) {
  return "\0\0"s + two_bytes(entries.size() + 2) + two_bytes(entries.size()) + entries;
}

std::string hello_with(const std::string& extensions, size_t record_size = 16384) {
  const std::string body =
      "\3\3" + std::string(32, 'r') + "\0\0\2\x13\1\1\0"s + two_bytes(extensions.size()) + extensions;
  const std::string message = "\1\0"s + two_bytes(body.size()) + body;
  std::string records;
  for (size_t start = 0; start < message.size(); start += record_size) {
    const std::string part = message.substr(start, record_size);
    records.append("\x16\3\1").append(two_bytes(part.size())).append(part);
  }
  return records;
}

TEST(Hello, ItsNameIsFoundAcrossRecordsAndSegments) {
  const std::string bytes = hello_with(name_extension(name_entry("A.org")), 9);
  HelloReader reader;
  for (size_t size = 1; size < bytes.size(); size++)
    ASSERT_EQ(reader.read(bytes.substr(0, size)), Progress::kMore) << size;
  EXPECT_EQ(reader.read(bytes), Progress::kDone);
  EXPECT_EQ(reader.server_name(), "A.org");
}

TEST(Hello, OneThatCouldNameTwoServersIsMalformed) {
  const std::string first = name_entry("a.org");
  const std::string second = name_entry("evil.test");
  EXPECT_EQ(HelloReader().read(hello_with(name_extension(first + second))), Progress::kMalformed);
  EXPECT_EQ(HelloReader().read(hello_with(name_extension(first) + name_extension(second))),
            Progress::kMalformed);
  EXPECT_EQ(HelloReader().read("\x16 is no record"), Progress::kMalformed);
  EXPECT_EQ(HelloReader().read(hello_with("")), Progress::kDone);
}

TEST(Hello, ItsSizeIsLimited) {
  const auto padded = [](size_t size) {
    return hello_with("\0\x15"s + two_bytes(size) + std::string(size, '\0'));
  };
  EXPECT_EQ(HelloReader().read(padded(kMaxHeadBytes)), Progress::kTooLarge);
  EXPECT_EQ(HelloReader().read(padded(kMaxHeadBytes - 100)), Progress::kDone);
}

// What the server would get, with "|" for a line's end.
std::string passed_on(const std::string& text) {
  const std::string whole = replace_all(text, "|", "\r\n");
  HttpRequest request;
  std::string bytes;
  size_t size = 0;
  Progress progress = Progress::kMore;
  while (progress == Progress::kMore && size < whole.size())
    progress = request.read_head(bytes += whole[size++]);
  if (progress != Progress::kDone) return "refused";
  std::string passed = request.head();
  bytes += whole.substr(size);
  if (request.is_chunked() && request.read_chunks(bytes, passed) != Progress::kDone) return "refused";
  return request.authority().name + ": " + replace_all(passed, "\r\n", "|");
}

TEST(Http, AChunkOfAResponseIsPassedOnWholeBeforeTheNextComes) {
  const std::vector<std::string> chunks = {"2\r\nab\r\n", "2\r\n\r\n\r\n", "1;x\r\nc\r\n",
                                           "0\r\nA: b\r\n\r\n"};
  for (const size_t step : {1, 2, 3, 99}) {
    std::string bytes = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";
    HttpResponse response(false);
    Progress progress = response.read_head(bytes);
    for (const std::string& chunk : chunks) {
      std::string passed;
      for (size_t at = 0; at < chunk.size(); at += step)
        progress = response.read_chunks(bytes += chunk.substr(at, step), passed);
      EXPECT_EQ(passed, chunk) << step;
    }
    EXPECT_EQ(progress, Progress::kDone);
  }
}

TEST(Http, ARequestIsWrittenAnew) {
  EXPECT_EQ(passed_on("|GET http://A.org?q HTTP/1.1|host:a.org.|X: 1|  2|Connection: Host, Upgrade|Upgrade: "
                      "h2c|HTTP2-Settings: x|Proxy-Authorization: y||"),
            "a.org: GET /?q HTTP/1.1|host: a.org.|X: 1 2|Connection: keep-alive||");
  EXPECT_EQ(passed_on("PUT / HTTP/1.1|Host: a.org|Transfer-Encoding: chunked||02;x=y|ab|0|Host: evil.test||"),
            "a.org: PUT / HTTP/1.1|Host: a.org|Transfer-Encoding: chunked|Connection: close||2|ab|0||");
  EXPECT_EQ(passed_on("GET / HTTP/1.1|Content-Length: 007|Host: a.org||"),
            "a.org: GET / HTTP/1.1|Host: a.org|Content-Length: 7|Connection: close||");
}

TEST(Http, WhatServersReadInDifferentWaysIsRefused) {
  for (const char* fields :
       {"Host: a.org|Host: a.org", "Host : a.org", "Host: a.org evil.test", "Host: a.org@evil.test",
        "Host: a.org:80@evil.test", "Host: a.org,evil.test", "Host: a.org| evil.test",
        "Host: a.org\revil.test", "Host: [a.org]", "Host: ::1", "Host: a.org:65616", "Host: 2130706433",
        "Host: a.org|Content-Length: 1|Content-Length: 1", "Host: a.org|Content-Length: +1",
        "Host: a.org|Transfer-Encoding: gzip", "Host: a.org|Transfer-Encoding: gzip, chunked",
        "Host: a.org|Transfer-Encoding: identity|Content-Length: 1", "Host: a.org|Content_Length: 1"}) {
    EXPECT_EQ(passed_on(fmt::format("POST / HTTP/1.1|{}||", fields)), "refused") << fields;
  }
  for (const char* target : {"http://evil.test/", "http://a.org:81/", "http://a.org@evil.test/",
                             "https://evil.test/", "HTTP://evil.test/", "@evil.test/", "evil.test"}) {
    EXPECT_EQ(passed_on(fmt::format("GET {} HTTP/1.1|Host: a.org||", target)), "refused") << target;
  }
  EXPECT_EQ(passed_on("PUT / HTTP/1.0|Host: a.org|Transfer-Encoding: chunked||0||"), "refused");
  EXPECT_EQ(passed_on("PUT / HTTP/1.1|Host: a.org|Transfer-Encoding: chunked||10000000000000001|a|0||"),
            "refused");
  EXPECT_NE(passed_on("OPTIONS * HTTP/1.1|Host: a.org:80||"), "refused");
}

TEST(Http, AResponseEndsWhereItsHeadSays) {
  const auto length_of = [](std::string bytes, bool is_for_head = false) {
    HttpResponse response(is_for_head);
    EXPECT_EQ(response.read_head(bytes), Progress::kDone);
    return response.length();
  };
  EXPECT_EQ(length_of("HTTP/1.1 200 OK\r\nContent-Length: 99999999999\r\n\r\n"), 99999999999);
  EXPECT_EQ(length_of("HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\n", true), 0);
  EXPECT_EQ(length_of("HTTP/1.1 304 Not Modified\r\nContent-Length: 5\r\n\r\n"), 0);
  EXPECT_EQ(length_of("HTTP/1.1 204 No Content\r\n\r\n"), 0);
  EXPECT_EQ(length_of("HTTP/1.1 200\r\nContent-Length: 5\r\n\r\n"), 5);
  EXPECT_EQ(length_of("HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 5\r\n\r\n"), 5);
  EXPECT_EQ(length_of("HTTP/1.1 200 OK\r\n\r\n"), std::nullopt);
}

}  // namespace
}  // namespace cordon
