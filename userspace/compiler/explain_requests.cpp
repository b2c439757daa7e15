// The part of Explainer that answers about HTTP requests, as the gateway would.
#include "base/text.h"
#include "compiler/explain.h"
#include "policy/model/request_rules.h"

namespace cordon {

Answer Explainer::ask_request(const std::string& method_and_url) const {
  std::string_view url = method_and_url;
  WebRequest request{.method = std::string(take_piece(url, ' '))};
  url = trimmed(url.substr(0, url.find('#')));
  const size_t scheme_end = url.find("://") < url.find('/') ? url.find("://") : std::string_view::npos;
  const std::string scheme =
      scheme_end != std::string_view::npos ? lower_case(url.substr(0, scheme_end)) : "https";
  if (scheme != "https" && scheme != "http") throw Error("a request's URL starts with https:// or http://");
  if (scheme_end != std::string_view::npos) url.remove_prefix(scheme_end + 3);
  std::string authority(url.substr(0, url.find_first_of("/?")));
  url.remove_prefix(authority.size());
  if (authority.find(':', authority.rfind(']') + 1) == std::string::npos)
    authority += scheme == "http" ? ":80" : ":443";

  Answer whole_host = ask_connect(authority);
  const Destination host = parse_target(authority);
  request.host = host.name;
  request.port = host.ports.first;
  const RequestRules rules(policy_);
  const bool has_secret = !rules.secrets_of(request.host, request.port).empty();
  if (!whole_host.allowed || !(has_secret || rules.has_rule_for(request.host, request.port)))
    return whole_host;
  if (rules.must_stay_opaque(request.host, request.port)) return {.reason = CORDON_CANNOT_DECRYPT};

  const size_t question_mark = std::min(url.find('?'), url.size());
  request.raw_path = question_mark == 0 ? "/" : url.substr(0, question_mark);
  const std::optional<RequestPath> path = RequestPath::parse(request.raw_path);
  if (!path) return {.reason = CORDON_BAD_REQUEST};
  request.path = *path;
  if (has_secret && is_echo_method(request.method)) return {.reason = CORDON_WOULD_SHOW_SECRET};
  const Ruling by_name = NetworkRules(policy_).on_whole_host(request.host, request.port);
  Ruling ruling;
  std::string_view note;
  for (WebRequest& reading :
       readings_of_request(request, url.substr(std::min(question_mark + 1, url.size())), {})) {
    ruling = rules.judge(reading, by_name);
    if (const auto conditions = rules.graphql_conditions(reading); !ruling.allows() && !conditions.empty()) {
      reading.graphql = conditions[0];
      ruling = rules.judge(reading, by_name);
      if (ruling.allows()) note = "its body decides: only what a rule's graphql= names is allowed";
    }
    if (!ruling.allows()) break;
  }
  return {ruling.allows(), policy_.numbered(ruling.rule), ruling.reason, false, note};
}

}  // namespace cordon
