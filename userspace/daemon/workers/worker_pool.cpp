#include "daemon/workers/worker_pool.h"

#include <algorithm>

#include "base/paths.h"

namespace cordon {
namespace {

using namespace std::chrono_literals;

bool compiles(Role role) { return role == Role::kRules || role == Role::kAdmin; }

// Null if the worker has never sent one.
std::shared_ptr<const CheckedTemplate> template_from(Worker& worker, size_t new_words,
                                                     bool is_admin_layer) try {
  if (new_words == 0) return worker.memory().table;
  std::vector<uint32_t> words(std::min<size_t>(new_words, CORDON_SEGMENT_WORDS));
  worker.receive_into(std::as_writable_bytes(std::span(words)));
  auto base = std::make_shared<const CheckedTemplate>(std::move(words), is_admin_layer);
  // It would keep the memory that a large policy took.
  if (new_words > CORDON_SEGMENT_WORDS / 8) {
    worker.stop();
  } else {
    worker.memory().table = base;
  }
  return base;
} catch (const std::exception&) {
  worker.stop();  // It takes this table for the last that we hold.
  throw;
}

}  // namespace

std::shared_ptr<Worker> WorkerPool::borrow(Role role, QuotaOwner owner) {
  auto turn = owner == kAttachmentsOwner ? attachments_.take(static_cast<QuotaOwner>(role))
                                         : (compiles(role) ? compilers_ : others_).take(owner);
  auto taken = std::make_shared<std::list<Idle>>();
  {
    const std::lock_guard lock(mutex_);
    const auto found = std::ranges::find_if(
        idle_, [&](const Idle& idle) { return idle.role == role && idle.owner == owner; });
    if (found != idle_.end()) taken->splice(taken->end(), idle_, found);
  }
  if (taken->empty()) taken->push_back({role, owner, std::make_unique<Worker>(role)});
  return {taken->front().worker.get(), [this, taken, turn](Worker* /*worker*/) {
            const std::lock_guard lock(mutex_);
            taken->front().since = Clock::now();
            idle_.splice(idle_.begin(), *taken);
          }};
}

WorkerPool::Compiled WorkerPool::compile(QuotaOwner owner, const CompileRequest& request, uint32_t revision,
                                         const std::vector<cordon_inherited>& inherited) {
  const bool is_admin_layer = request.kind != CORDON_SANDBOX;
  return with_second_try([&] {
    const auto worker = borrow(is_admin_layer ? Role::kAdmin : Role::kRules, owner);
    auto reply = worker->ask<CompileReply>(request);
    Compiled compiled{reply.rules.value_or(request.rules), std::move(reply.facts)};
    if (!request.table) return compiled;
    auto base = template_from(*worker, reply.table_words, is_admin_layer);
    if (!base) throw NoAnswer(std::string(kWorkerName) + " gave no table", "Try again.");
    compiled.table.emplace(std::move(base), std::move(reply.patch), request.table->serials, inherited,
                           revision);
    return compiled;
  });
}

WorkerPool::Compiled WorkerPool::resolve(QuotaOwner owner, const ResolveRequest& request, int root) {
  auto reply = with_second_try(
      [&] { return borrow(Role::kFiles, owner)->ask<CompileReply>(request, std::array{root}); });
  return {reply.rules.value(), std::move(reply.facts)};
}

void WorkerPool::retire_idle() {
  constexpr size_t kMostIdle = 32;
  std::list<Idle> retired;  // They end after the lock has gone.
  const std::lock_guard lock(mutex_);
  for (auto next = idle_.begin(); next != idle_.end();) {
    const auto idle = next++;
    // A compiler holds the tables that make the next start quick.
    const auto patience = compiles(idle->role) ? std::chrono::seconds(1h) : 30s;
    if (Clock::now() - idle->since > patience) retired.splice(retired.end(), idle_, idle);
  }
  while (idle_.size() > kMostIdle) retired.splice(retired.end(), idle_, std::prev(idle_.end()));
}

}  // namespace cordon
