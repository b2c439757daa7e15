#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace cordon {

// The body of a GraphQL request that does one of the two things that a rule can allow.
struct GraphqlRequest {
  std::string body;  // written anew, so that the server reads what was judged
  std::string
      repository_id;  // empty for a query; otherwise it opens a pull request there, and does nothing else

  // Nothing for any other, and for one that parsers might read in different ways.
  static std::optional<GraphqlRequest> parse(std::string_view json);
};

// Asks GitHub for the id of OWNER/NAME.
std::string repository_id_query(std::string_view repository);
// Empty if the answer has none.
std::string repository_id_in(std::string_view answer);

}  // namespace cordon
