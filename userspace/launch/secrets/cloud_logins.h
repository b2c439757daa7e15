// For an agent that gets its model from Amazon Bedrock or Google's Vertex AI.
#pragma once

#include "launch/secrets/issued_secrets.h"

namespace cordon {

// The context's variables include those of the agent's settings. `origin` is for the rules that these add.
void issue_bedrock_login(const Issuing& issuing, const std::string& origin);
void issue_vertex_login(const Issuing& issuing, const std::string& origin);

}  // namespace cordon
