#include "cli/search.h"

#include <fmt/ranges.h>
#include <pwd.h>

#include <charconv>
#include <set>

#include "base/text.h"
#include "base/wording.h"
#include "cli/launch.h"
#include "launch/connection.h"

namespace cordon {
namespace {

uint32_t user_id(const std::string& name) {
  if (const passwd* account = getpwnam(name.c_str())) return account->pw_uid;
  uint32_t id = 0;
  const auto [end, failure] = std::from_chars(name.data(), name.data() + name.size(), id);
  if (failure != std::errc() || *end != '\0')
    throw Error(fmt::format("there is no user {:.80}", name), "Give a name or a number.");
  return id;
}

// A slip would otherwise look like a clean record.
void check_operation(const std::string& operation) {
  std::set<std::string> known = {std::string(kLostOp), std::string(kLimitOp)};
  for (const std::span<const std::string_view> names :
       {std::span<const std::string_view>(kOpNames), {kNoticeOps}}) {
    for (const std::string_view name : names)
      known.insert({std::string(name), std::string(name.substr(0, name.find('.')))});
  }
  if (known.contains(operation)) return;
  const std::string meant = closest(operation, std::vector(known.begin(), known.end()));
  throw Error(fmt::format("there is no operation \"{:.80}\"", operation),
              meant.empty() ? fmt::format("They are {}.", fmt::join(known, ", "))
                            : fmt::format("Did you mean \"{}\"?", meant));
}

Filter filter_of(const SearchOptions& options) {
  Filter filter = options.filter;
  if (options.since) filter.since_us = parse_time(*options.since, now_us());
  if (options.until) filter.until_us = parse_time(*options.until, now_us());
  if (filter.since_us > filter.until_us) throw Error("--since is later than --until", "Swap them.");
  std::ranges::transform(options.users, std::back_inserter(filter.users), user_id);
  std::ranges::for_each(filter.operations, check_operation);
  for (std::string& target : filter.targets) {
    if (target.starts_with("~/")) target.replace(0, 1, Context::of_this_process("/").homes.front());
  }
  return filter;
}

}  // namespace

void search_events(const SearchOptions& options, const std::function<void(const std::vector<Event>&)>& take) {
  const Filter filter = filter_of(options);
  start_daemon_if_root();
  Channel channel = connect_to_daemon();
  channel.send(LogRequest{filter});
  Message reply = receive_reply(channel);
  for (; std::holds_alternative<EventPage>(reply); reply = receive_reply(channel))
    take(std::get<EventPage>(reply).events);
  print_warnings(std::get<Notes>(reply).problems);
}

std::string describe_filters(const SearchOptions& options) {
  const Filter& filter = options.filter;
  std::vector<std::string> words;
  const auto add = [&words](const char* flag, const std::vector<std::string>& values) {
    for (const std::string& value : values) words.insert(words.end(), {flag, value});
  };
  if (options.since) add("--since", {format_time(parse_time(*options.since, now_us()))});
  if (options.until) add("--until", {format_time(parse_time(*options.until, now_us()))});
  add("--sandbox", filter.sandboxes);
  add("--user", options.users);
  add("--op", filter.operations);
  add("--decision", filter.decisions);
  add("--target", filter.targets);
  add("--container", filter.containers);
  add("--image", filter.images);
  add("--pod", filter.pods);
  add("--namespace", filter.namespaces);
  if (filter.only_unconfined) words.emplace_back("--unconfined");
  if (filter.last != 0) add("--last", {std::to_string(filter.last)});
  return shell_words(words);
}

}  // namespace cordon
