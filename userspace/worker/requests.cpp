#include "worker/requests.h"

#include <sys/prctl.h>

#include <csignal>

#include "audit/journal.h"
#include "audit/search.h"
#include "audit/store_writer.h"
#include "base/accounts.h"
#include "base/paths.h"
#include "events/ocsf_writer.h"
#include "host/requirements.h"
#include "protocol/channel.h"
#include "worker/admin_files.h"
#include "worker/event_decoder.h"
#include "worker/metrics.h"
#include "worker/repeats.h"

namespace cordon {
namespace {

// Ids with no account share one part of the store, as they share their quotas.
uint32_t share_of(uint32_t owner) {
  if (owner == kEveryone) return 0;
  return find_account(owner) ? owner : UINT32_MAX;
}

class Requests {
 public:
  explicit Requests(Channel& channel) : channel_(channel) {}

  void operator()(const CompileRequest& request) {
    CompiledPolicy compiled = compiler_.compile(request);
    const bool is_new = compiled.base && compiled.base != last_sent_;
    const auto words = is_new ? compiled.base->table().words() : std::span<const uint32_t>();
    compiled.reply.table_words = words.size();
    channel_.send(std::move(compiled.reply));
    if (!is_new) return;
    last_sent_ = compiled.base;
    channel_.send_encoded({reinterpret_cast<const char*>(words.data()), words.size_bytes()});
  }
  void operator()(const ResolveRequest& request) {
    channel_.send(resolve_for_daemon(request, channel_.take_descriptors().at(0).get()));
  }
  void operator()(const HostRequest& /*request*/) {
    require_fit_host();
    channel_.send(Host{find_cgroup2().value()});
  }
  void operator()(const ConfigurationRequest& request) { channel_.send(load_configuration(request)); }
  void operator()(const DecodeRequest& request) { channel_.send(decoder_.decode(request)); }
  void operator()(const StoreRequest& request) { channel_.send(store_.write(request)); }
  void operator()(const Health& health) { channel_.send(report_health(health)); }

  void operator()(const SearchRequest& request) {
    // A caller that does not read would keep it waiting after cordond has gone.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    Channel caller(std::move(channel_.take_descriptors().at(0)));
    if (may_exist(request.path)) {
      search_store(request.path, request.filter, request.only_user,
                   [&caller](std::vector<Event> page) { return caller.send(EventPage{std::move(page)}); });
    }
    channel_.send(Done{});
  }

  void operator()(const FormatRequest& request) {
    Formatted formatted;
    if (request.journal_rate) {
      for (const Event& event : throttle_.pass(request.events, *request.journal_rate, now_us()))
        formatted.journal_entries.push_back(journal_fields(event));
    } else {
      for (const Event& event : request.events) formatted.ocsf_lines += ocsf_line(event);
    }
    channel_.send(std::move(formatted));
  }

  void operator()(const auto& /*other*/) { throw Error("the message is not for a worker"); }

 private:
  Channel& channel_;
  RepeatingCompiler compiler_;
  std::shared_ptr<const TableTemplate> last_sent_;
  EventDecoder decoder_;
  StoreWriter store_{share_of};
  Throttle throttle_;
};

}  // namespace

void answer_requests() {
  Channel channel(Fd(STDIN_FILENO), Channel::Descriptors::kAccept, kMaxWorkerMessageBytes);
  Requests requests(channel);
  while (const std::optional<Message> request = channel.receive(kForever)) {
    try {
      std::visit(requests, *request);
    } catch (const std::exception& error) {
      channel.send_failure(error);
    }
  }
}

}  // namespace cordon
