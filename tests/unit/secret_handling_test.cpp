// Stand-ins, scrubbing, signing, and reading GraphQL.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <nlohmann/json.hpp>

#include "base/encodings.h"
#include "gateway/http/graphql.h"
#include "gateway/secrets/answer_filter.h"
#include "gateway/secrets/aws_signature.h"
#include "launch/secrets/secret_spans.h"
#include "scene.h"
#include "secrets/stand_ins.h"

namespace cordon {
namespace {

constexpr const char* kReal = "ghp_Real/secret+0123456789";
constexpr const char* kStandIn = "ghp_StandInForTheSecret012";

std::vector<Needle> test_needles() {
  std::vector<Needle> needles;
  add_needles(needles, kReal, kStandIn);
  return needles;
}

TEST(StandIn, HasTheShapeAndNothingOfTheSecret) {
  const StandInMaker maker("seed");
  for (const auto& [real, shape] : {std::pair("ghp_abcdefghij0123456789", "ghp_[A-Za-z0-9]{20}"),
                                    {"sk-ant-api03-abcdefghij0123456789", "sk-ant-api03-[A-Za-z0-9]{20}"},
                                    {"AKIAIOSFODNN7EXAMPLE", "AKIA[A-Z0-9]{16}"},
                                    {"0123456789abcdef0123", "[0-9a-f]{20}"}}) {
    EXPECT_THAT(maker.like(real, "a"), testing::AllOf(testing::MatchesRegex(shape), testing::Ne(real)));
    EXPECT_NE(maker.like(real, "a"), maker.like(real, "b"));
  }
  EXPECT_EQ(maker.like("one-Secret-value", "a"), maker.like("two-Secret-value", "a"));
  const std::string token =
      "eyJhbGciOiJub25lIn0." + to_base64url(R"({"email":"me","exp":1})") + ".signature0123";
  EXPECT_FALSE(claims_of(maker.like(token, "a")).contains("email"));
  EXPECT_EQ(claims_of(maker.lasting(token, "a"))["email"], "me");
  EXPECT_FALSE(holds(maker.lasting(token, "a"), "signature"));
}

TEST(Scrubbing, GivesTheSameHoweverAStreamIsCut) {
  EXPECT_TRUE(rc::check([] {
    const std::vector<std::string> parts = {
        kReal, percent_encoded(kReal), to_base64(kReal), "ghp_Real", "x", " ", "\n"};
    std::string text;
    for (const std::string& part : *rc::gen::container<std::vector<std::string>>(rc::gen::elementOf(parts)))
      text += part;
    Scrubber scrubber(test_needles());
    std::string passed;
    for (size_t at = 0, size = 0; at < text.size(); at += size)
      passed += scrubber.pass(text.substr(at, size = *rc::gen::inRange(1, 60)));
    passed += scrubber.finish();
    scrub(text, test_needles());
    RC_ASSERT(passed == text);
    RC_ASSERT(passed.find("secret") == std::string::npos);
  }));
}

TEST(Scrubbing, NoWayToEscapePunctuationOrAQuoteInHexShowsASecret) {
  std::vector<Needle> needles;
  add_needles(needles, "a+Real0123456789abcdef==", "b+Fake9876543210fedcba==");
  add_hex_needle(needles, "RealToken");
  std::string text = R"(a\u002BReal0123456789abcdef\u003d&#61; 3a 52 65 61 6c 54 6f 6b 65 6e 0a)";
  scrub(text, needles);
  EXPECT_EQ(text, R"(a\u002BFake9876543210fedcba\u003d&#61; 3a 78 78 78 78 78 78 78 78 78 0a)");
}

TEST(Scrubbing, WhatIsHeldBackDoesNotTellAGoodGuessFromABadOne) {
  for (const std::string guess : {"ghp_Rea", "ghp_Rex", "ghp_Real/secre", "ghp_Real/secrx"}) {
    Scrubber scrubber(test_needles());
    EXPECT_EQ(scrubber.pass("text " + guess), "text ");
    EXPECT_EQ(scrubber.pass("\n"), guess + "\n");
  }
}

// The example "get-vanilla-query-order-key-case" of AWS's test suite for Signature Version 4.
TEST(AwsSigning, GivesThePublishedSignature) {
  HttpHead request{
      .method = "GET", .authority = "example.amazonaws.com", .target = "/?Param2=value2&Param1=value1"};
  request.add("X-Amz-Date", "20150830T123600Z");
  AwsSignature::parse(
      "AWS4-HMAC-SHA256 Credential=X/20150830/us-east-1/service/aws4_request, SignedHeaders=host;x-amz-date, "
      "Signature=0")
      .value()
      .sign_again(request, {"wJalrXUtnFEMI/K7MDENG+bPxRfiCYEXAMPLEKEY", "AKIDEXAMPLE"}, sha256_in_hex(""));
  EXPECT_THAT(request.get("authorization"),
              testing::EndsWith("b97d918cfa904a5beff61c982a1b6f458b799221646efd99d3219ec94cdf2500"));
}

// "query", the repository of a pull request, or "neither".
std::string kind_of_graphql(const std::string& query) {
  const auto read = GraphqlRequest::parse(
      nlohmann::json{{"query", query}, {"variables", {{"in", {{"repositoryId", "R"}}}}}}.dump());
  return !read ? "neither" : (read->repository_id.empty() ? "query" : read->repository_id);
}

TEST(Graphql, OnlyQueriesAndOnePullRequestAreRecognised) {
  for (const char* query :
       {"{ a }",
        "query Q($a: In = {b: [1]}) @x { a(b: \"} mutation {\") { mutation } } fragment F on T { b }",
        "# mutation\r\nquery { a }"})
    EXPECT_EQ(kind_of_graphql(query), "query") << query;
  EXPECT_EQ(kind_of_graphql("mutation M($in: In!) { createPullRequest(input: $in) { pullRequest { id } } }"),
            "R");
  for (const char* query :
       {"", "mutation { a }", "{ a } mutation { b }", "subscription { a }", "{ a } }", "{ a ( } ) }",
        "query #\rmutation\n{ a }", "{ a(b: \"\"\"x\"\"\") }", "{ a(b: \"x\n\") }", "\ufeff{ a }",
        "mutation { createPullRequest(input: $in) { id } deleteRef(input: $in) { id } }",
        "mutation { createPullRequest: deleteRef(input: $in) { id } }",
        "mutation { createPullRequest(input: $other) { id } }",
        "mutation { createPullRequest(input: $in) { id } } mutation { a }"})
    EXPECT_EQ(kind_of_graphql(query), "neither") << query;
  EXPECT_EQ(
      GraphqlRequest::parse(R"({"query": "mutation { a }", "id": "stored", "query": "{ a }"})").value().body,
      R"({"query":"{ a }"})");
  EXPECT_FALSE(GraphqlRequest::parse(R"([{"query": "{ a }"}])"));
  EXPECT_FALSE(GraphqlRequest::parse(R"({"query": "{ a }", "variables": )" + std::string(100'000, '[') +
                                     std::string(100'000, ']') + "}"));
}

TEST(SecretSpans, AreFoundInTheUsualFiles) {
  const auto found = [](const std::string& text) {
    std::string all;
    for (const SecretSpan& span : recognised_spans(text)) all += fmt::format("{}@{} ", span.value, span.host);
    return all;
  };
  EXPECT_EQ(found("machine A.test login password password one\r\ndefault login x password \"t w\\\"o\"\n"),
            "one@a.test t w\"o@ ");
  EXPECT_EQ(found("https://me:p%40ss@a.test\n"), "p@ss@a.test ");
  EXPECT_EQ(found("registry=https://a.test/\n//a.test/:_authToken=one\nalways-auth=true\n"), "one@a.test ");
  EXPECT_EQ(found("a.test:\n  oauth_token: one\n  user: me\n"), "one@ ");
  EXPECT_EQ(found(R"({"name": "x", "apiKey": "one", "note": "ghp_abcdefghij0123456789"})"),
            "one@ ghp_abcdefghij0123456789@ ");
  EXPECT_EQ(found("\ufeffone\r\n"), "one@ ");
  EXPECT_EQ(found("two words"), "");
  EXPECT_TRUE(holds(failure_of([] { extracted_spans("(", "x"); }), "not a regular expression"));
  EXPECT_TRUE(holds(failure_of([] { extracted_spans("x", "x"); }), "no group"));
}

}  // namespace
}  // namespace cordon
