// What a gateway that decrypts reads: a path, a GraphQL body, and an answer in each of its framings.
#include <algorithm>

#include "fuzz.h"
#include "gateway/http/graphql.h"
#include "gateway/secrets/answer_filter.h"
#include "policy/model/request_path.h"

namespace cordon {
namespace {

constexpr const char* kSecret = "0123456789secret";

void check_path(const std::string& text) {
  const std::optional<RequestPath> path = RequestPath::parse(text);
  if (!path) return;
  require(std::ranges::count(path->readings[RequestPath::kSlashParts], "..") == 0, "no path leads upwards");
  const PathPattern pattern("/a/**/b*");
  require(!pattern.grants(*path) || pattern.catches(*path), "a denial covers all that the same grant would");
}

void check_answer(HttpHead head, std::string_view body) {
  std::vector<Needle> needles;
  add_needles(needles, kSecret, "stand-in");
  const auto filter = AnswerFilter::make(head, needles, false);
  std::string passed;
  for (size_t size = 1; !body.empty() && passed.size() < (1 << 20); size = size * 3 + 1) {
    std::string input(body.substr(0, size));
    body.remove_prefix(input.size());
    for (std::string piece = filter->pass(input); !piece.empty() || !input.empty();
         piece = filter->pass(input))
      passed += piece;
  }
  // Framing is passed on too, and may spell anything.
  const bool is_framed = head.is_websocket || !head.get("content-type").empty();
  require(is_framed || (passed + filter->finish()).find(kSecret) == std::string::npos,
          "no answer shows the secret");
}

}  // namespace

void fuzz(std::string_view input) {
  check_path(take(input));
  if (const auto request = GraphqlRequest::parse(input)) {
    const auto again = GraphqlRequest::parse(request->body);
    require(again && again->body == request->body && again->repository_id == request->repository_id,
            "the server reads what was judged");
  }
  for (const HttpHead& head : {HttpHead{.has_body = true},
                               {.is_websocket = true},
                               {.fields = {{"content-encoding", "gzip"}}, .has_body = true},
                               {.fields = {{"content-type", "application/grpc"}}, .has_body = true}})
    unless_refused([&] { return check_answer(head, input), true; });
}

}  // namespace cordon
